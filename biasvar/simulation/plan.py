"""What a study will fit, worked out and validated before any fit."""

import functools
import importlib.metadata
import platform
from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar import __version__, limits
from biasvar.engine.design import Design
from biasvar.engine.job import Job
from biasvar.engine.ledger import group_size
from biasvar.engine.sources import Resampled, Source
from biasvar.engine.worker import BATCH_BYTES
from biasvar.errors import InputError
from biasvar.learners.base import paths
from biasvar.learners.sweeps import variants
from biasvar.losses import Loss
from biasvar.results.record import Entry, Record
from biasvar.simulation.options import Options
from biasvar.stats.tally import GROUPS

_DISJOINT = (
    "Training sets are disjoint pairs drawn from one pool of {pool:,} rows. Noise cannot be told "
    "from bias. The intervals cover the choice of training sets from this pool and the choice of "
    "test rows, but not the choice of the pool itself: another sample would move the terms further."
)
_BOOTSTRAP = (
    "Training sets are bootstrap resamples of one pool of {pool:,} rows. They overlap and repeat "
    "rows, so these terms are biased, often much; use them only to compare with published numbers."
)


@dataclass(frozen=True)
class Plan:
    """A study's empty record, and the jobs that fill it: each with the entries on its path."""

    record: Record
    jobs: list[tuple[Job, list[Entry]]]
    most_workers: int

    @classmethod
    def of(cls, problem: Any, learners: Any, design: Design, options: Options) -> "Plan":
        """Return the plan, or raise `InputError` for anything that could not work."""
        flat = variants(learners)
        n_rows = len(flat) * len(options.n_train)
        limits.require_at_most(n_rows, limits.SUMMARY_ROWS, "settings and sizes", "learners")
        loss, sources = design.sources(problem)
        grid = [
            [
                Entry(one.name, one.setting, source.n_train, text, own_data=own_data)
                for source in sources
            ]
            for one in flat
            for text, own_data in [(repr(one.learner), one.learner.draws_own_data)]
        ]
        jobs = [
            (Job(source, loss, tuple(flat[i].learner for i in path)), [grid[i][s] for i in path])
            for path in paths([one.learner for one in flat])
            for s, source in enumerate(sources)
        ]
        for job, entries in jobs:
            task = job.task
            for learner, entry in zip(job.path, entries, strict=True):
                try:
                    learner.validate(task)
                except InputError as error:
                    raise error.under(f"learners.{entry.name}") from None
        study = _describe(problem, loss, sources[0], design, options)
        points = {source.n_train: source.points for source in sources}
        record = Record(study, dict(points.items()), [entry for row in grid for entry in row])
        return cls(record, jobs, _workers_that_fit(jobs, options.n_trials))


@functools.cache
def versions() -> dict[str, str]:
    """Return the versions of the code on which the numbers depend."""
    libraries = ("numpy", "scipy", "numba", "scikit-learn")
    found = {name: importlib.metadata.version(name) for name in libraries}
    return {"biasvar": __version__, "python": platform.python_version(), **found}


def plain_labels(classes: Any) -> list[Any] | None:
    """Return class labels as JSON can hold them."""
    if classes is None:
        return None
    labels = (label.item() if isinstance(label, np.generic) else label for label in classes)
    return [label if isinstance(label, str | int | float) else str(label) for label in labels]


def input_names(dim: int) -> list[str]:
    """Return the names that formulas give to `dim` inputs."""
    return ["x"] if dim == 1 else [f"x{j + 1}" for j in range(dim)]


def _describe(
    problem: Any, loss: Loss, source: Source, design: Design, options: Options
) -> dict[str, Any]:
    if isinstance(source, Resampled):
        kind, points = problem.resampling, "held out"
        caveat = (_DISJOINT if source.disjoint else _BOOTSTRAP).format(pool=len(source.y))
    else:
        kind = design.design if isinstance(design.design, str) else "given"
        points = "sampled" if design.x_test is None else "given"
        points = design.x_test if isinstance(design.x_test, str) else points
        caveat = problem.caveat
    plain_repr = type(problem).__repr__ is object.__repr__
    return {
        "title": options.title,
        "problem": type(problem).__name__ if plain_repr else repr(problem),
        "caveat": caveat,
        "inputs": list(map(str, source.schema.names)) if source.schema else input_names(source.dim),
        "classes": plain_labels(source.classes),
        "loss": loss.name,
        "n_train": list(options.n_train),
        "n_trials": options.n_trials,
        "seed": options.seed,
        "n_test": len(source.points.X),
        "test_points": points,
        "design": kind,
        "rtol": options.rtol,
        "on_error": options.on_error,
        "versions": dict(versions()),
        "complete": False,
    }


def _workers_that_fit(jobs: list[tuple[Job, list[Entry]]], n_trials: int) -> int:
    tallies = [job.tally_bytes() for job, _ in jobs]
    n_groups = sum(group_size(n_trials, group) > 0 for group in range(GROUPS))
    # Each group holds a merged tally and one in progress, and a result merges those once more.
    held = 3 * n_groups * sum(tallies)
    mend = "use fewer test points, settings or training sizes"
    limits.require_memory(held, "the running statistics", "learners", mend)
    batches = [max(job.trial_bytes(), BATCH_BYTES) for job, _ in jobs]
    worker, (_, entries) = max(
        zip(np.add(batches, np.multiply(tallies, 2.0)), jobs, strict=True), key=lambda pair: pair[0]
    )
    mend = "use fewer training rows, inputs, members or test points"
    limits.require_memory(held + worker, "one fit", f"learners.{entries[0].name}", mend)
    return max(int((limits.memory_budget() - held) // worker), 1)
