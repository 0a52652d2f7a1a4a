"""What a study will fit, worked out and validated before any fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar import limits
from biasvar.engine.design import Design
from biasvar.engine.job import Job
from biasvar.engine.ledger import group_size
from biasvar.engine.sources import Resampled, Source
from biasvar.engine.worker import BATCH_BYTES
from biasvar.errors import InputError
from biasvar.learners.base import paths
from biasvar.learners.sweeps import Variant, variants
from biasvar.losses import Loss
from biasvar.results.record import Entry, Record, describe_study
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
        grid = [_entries(variant, options.n_train) for variant in flat]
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


def _entries(variant: Variant, sizes: tuple[int, ...]) -> list[Entry]:
    text, own_data = repr(variant.learner), variant.learner.draws_own_data
    return [Entry(variant.name, variant.setting, n, text, own_data=own_data) for n in sizes]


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
    return describe_study(
        source.points,
        None if source.schema is None else source.schema.names,
        source.classes,
        title=options.title,
        problem=type(problem).__name__ if plain_repr else repr(problem),
        caveat=caveat,
        loss=loss.name,
        n_train=list(options.n_train),
        n_trials=options.n_trials,
        seed=options.seed,
        test_points=points,
        design=kind,
        rtol=options.rtol,
        on_error=options.on_error,
    )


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
