"""What a study will fit, worked out and validated before any fit."""

from dataclasses import dataclass
from typing import Any

from biasvar import limits
from biasvar.engine.design import Design
from biasvar.engine.job import Job
from biasvar.engine.sources import Resampled, Source
from biasvar.engine.worker import BATCH_BYTES
from biasvar.learners.base import paths
from biasvar.learners.sweeps import Variant, variants
from biasvar.losses import Loss
from biasvar.problems.sampler import as_sampler
from biasvar.results.record import Entry, Record, describe_study
from biasvar.simulation.options import Options
from biasvar.stats.tally import GROUPS

_INTERPRETER_BYTES = 250_000_000  # a worker process, with its libraries loaded
_TALLY_OVERHEAD = 8_000  # bytes of kept losses, and of Python's own objects
_TALLIES_PER_WORKER = 6  # on their way out, in use, and on their way back

_DISJOINT = (
    "Training sets are disjoint pairs drawn from one pool of {pool:,} rows. Noise cannot be told "
    "from bias. The intervals cover the choice of training sets from this pool and the choice of "
    "test rows, but not the choice of the pool itself: another sample could move the terms by "
    "several times these error bars. Rows are taken to be independent."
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
                learner.validate_as(f"learners.{entry.name}", task)
        study = _describe(problem, loss, sources[0], design, options)
        points = {source.n_train: source.points for source in sources}
        record = Record(study, dict(points.items()), [entry for row in grid for entry in row])
        return cls(record, jobs, _workers_that_fit(jobs, options.n_trials))


def _entries(variant: Variant, sizes: tuple[int, ...]) -> list[Entry]:
    text, own_data = repr(variant.learner), variant.learner.draws_own_data
    fits = not any(part.draws_own_data for part in variant.learner.walk())
    return [
        Entry(variant.name, variant.setting, n, text, own_data=own_data, fits_training_set=fits)
        for n in sizes
    ]


def _describe(
    problem: Any, loss: Loss, source: Source, design: Design, options: Options
) -> dict[str, Any]:
    if isinstance(source, Resampled):
        kind, points = problem.resampling, "held out"
        caveat = (_DISJOINT if source.disjoint else _BOOTSTRAP).format(pool=len(source.y))
        if source.disjoint and loss.name == "zero_one":
            caveat += " The terms are Kohavi and Wolpert's."
    else:
        kind = design.design if isinstance(design.design, str) else "given"
        points = "sampled" if design.x_test is None else "given"
        points = design.x_test if isinstance(design.x_test, str) else points
        caveat = as_sampler(problem).caveat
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
    """Return how many workers the memory allows, or refuse a study that it cannot hold."""
    held, for_result, for_worker, name = memory_needs(jobs, n_trials)
    mend = "use fewer test points, settings or training sizes"
    limits.require_memory(held + for_result, "the running statistics", "learners", mend)
    mend = "use fewer training rows, inputs, members or test points"
    limits.require_memory(held + for_worker, "one fit", f"learners.{name}", mend)
    in_processes = any(job.holds_gil for job, _ in jobs)
    each = for_worker + _INTERPRETER_BYTES * in_processes
    return max((limits.memory_budget() - held) // each, 1)


def memory_needs(jobs: list[tuple[Job, list[Entry]]], n_trials: int) -> tuple[int, int, int, str]:
    """Return the bytes held throughout, and those more for the result and for each worker.

    Last comes the name of the learner that needs most of a worker.
    """
    tallies = [job.tally_bytes() + _TALLY_OVERHEAD * len(job.path) for job, _ in jobs]
    # Each group holds a merged tally and one in progress, and a result merges those once more.
    held = 3 * min(n_trials, GROUPS) * sum(tallies)
    # A row's error bars come from its statistics with each group left out in turn.
    for_result = 3 * (GROUPS + 1) * max(job.tally_bytes() // len(job.path) for job, _ in jobs)
    for_worker, name = max(
        (job.trial_bytes() + 2 * BATCH_BYTES + _TALLIES_PER_WORKER * tally, entries[0].name)
        for (job, entries), tally in zip(jobs, tallies, strict=True)
    )
    return held, for_result, for_worker, name
