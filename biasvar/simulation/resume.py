"""Carry a saved run's trials into a new run, if they are still trials of the same study."""

from pathlib import Path
from typing import Any

import numpy as np

from biasvar.engine.job import Job
from biasvar.engine.worker import Piece, run_piece
from biasvar.errors import InputError
from biasvar.learners.base import Learner
from biasvar.results.record import Entry, Record
from biasvar.simulation.fingerprints import CODE, fingerprint, has_code, probe
from biasvar.simulation.plan import Plan
from biasvar.stats.tally import GROUPS, Tally

_FIXED_OPTIONS = ("seed", "loss", "design", "test_points", "classes", "inputs")
_NUMERIC_LIBRARIES = ("biasvar", "numpy", "scipy", "numba")
_AFRESH = (
    "Nothing there was changed. To start afresh, choose another directory, or replace that "
    "result with overwrite=True (--overwrite on the command line)."
)


def stamp(plan: Plan, problem: Any) -> None:
    """Write into the plan's record what a later run must match."""
    record = plan.record
    record.fingerprint = {name: repr(record.study[name]) for name in _FIXED_OPTIONS}
    if record.study["test_points"] != "train":
        record.fingerprint["n_test"] = repr(record.study["n_test"])
    record.fingerprint |= {name: record.study["versions"][name] for name in _NUMERIC_LIBRARIES}
    record.fingerprint |= fingerprint(problem, "problem")
    sources = {job.source.n_train: job.source for job, _ in plan.jobs}
    probes = {n_train: probe(source) for n_train, source in sources.items()}
    for job, entries in plan.jobs:
        for learner, entry in zip(job.path, entries, strict=True):
            entry.fingerprint = fingerprint(learner, f"learners.{entry.name}")
            entry.fingerprint["data"] = probes[job.source.n_train]
            if any(part.holds_gil for part in learner.walk()):
                entry.fingerprint["scikit-learn"] = record.study["versions"]["scikit-learn"]


def adopt(plan: Plan, saved: Record, directory: Path) -> None:
    """Give the plan's entries the saved ledgers, or raise `InputError` saying what changed."""
    earlier = {_key(e): e for e in (*saved.set_aside, *saved.entries) if e.ledger.n_done}
    if not earlier:
        return
    try:
        _require_same(saved.fingerprint, plan.record.fingerprint)
        _require_same_sizes(saved, plan.record)
        for job, entries in plan.jobs:
            for learner, entry in zip(job.path, entries, strict=True):
                if old := earlier.pop(_key(entry), None):
                    _require_same_row(old, entry, learner, job, plan.record.study["n_trials"])
                    entry.ledger = old.ledger
    except _ChangedError as change:
        raise InputError(f"{directory} holds another study: {change} {_AFRESH}", "out") from None
    plan.record.set_aside = list(earlier.values())
    plan.record.points |= {
        e.n_train: saved.points[e.n_train]
        for e in earlier.values()
        if e.n_train not in plan.record.points
    }


class _ChangedError(Exception):
    pass


def _key(entry: Entry) -> tuple[Any, ...]:
    return entry.name, repr(sorted(entry.setting.items())), entry.n_train


def _require_same(old: dict[str, str], new: dict[str, str]) -> None:
    for key in new | old:
        was, now = (side.get(key, "absent") for side in (old, new))
        if was == now:
            continue
        if key == "data":
            raise _ChangedError(
                "the problem gives other values or data than it did; was f, the noise, the design "
                "or x_test edited?"
            )
        was, now = (
            text.replace(CODE, "Python code") if text == CODE else text for text in (was, now)
        )
        raise _ChangedError(f"{key} was {was}, and is now {now}.")


def _require_same_sizes(saved: Record, record: Record) -> None:
    """More training sizes extend a study; a size in place of another is a new one."""
    was, now = saved.study["n_train"], record.study["n_train"]
    if not set(was) <= set(now):
        raise _ChangedError(f"n_train was {was}, and is now {now}; sizes may only be added.")


def _require_same_row(old: Entry, new: Entry, learner: Learner, job: Job, n_trials: int) -> None:
    _require_same(old.fingerprint, new.fingerprint)
    if old.ledger.extent > n_trials:
        raise _ChangedError(
            f"{old.label} has reached trial {old.ledger.extent:,}, past n_trials={n_trials:,}, and "
            "trials cannot be taken out."
        )
    if has_code(old.fingerprint) and not _predicts_as_saved(
        old, Job(job.source, job.loss, (learner,))
    ):
        raise _ChangedError(
            f"{old.label} no longer predicts what it did on the same data. Its code was edited, or "
            "it has randomness that no seed controls."
        )


def _predicts_as_saved(entry: Entry, job: Job) -> bool:
    """Fit one saved trial again, and compare its predictions."""
    saved = next((group for group in entry.ledger.groups() if "fits" in group.kept), None)
    if saved is None:
        return True
    index, group = divmod(int(saved.kept["losses"][0, 0]), GROUPS)
    (again,) = run_piece(Piece(job, group, index, index + 1, [Tally()])).tallies
    return "fits" in again.kept and np.array_equal(again.kept["fits"][0], saved.kept["fits"][0])
