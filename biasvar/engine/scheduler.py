"""Hand out pieces of work through joblib, and enter what comes back in the ledgers."""

import contextlib
import itertools
import os
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import joblib
from joblib.parallel import LokyBackend, get_active_backend
from tqdm import tqdm

from biasvar.engine.environment import Caught, follow_parent, quiet_single_threaded
from biasvar.engine.job import Job
from biasvar.engine.ledger import Block, Ledger, blocks, group_size
from biasvar.engine.worker import Failure, Outcome, Piece, run_piece
from biasvar.errors import FitError, InputError
from biasvar.stats.tally import GROUPS

# A piece returns after about this long; sooner while the choice to go parallel is still open.
_PIECE_SECONDS = 2.0
_TRIAL_RUN_SECONDS = 0.1
# Going parallel pays once this many seconds of work are left.
_THREADS_PAY = 0.1
_PROCESSES_PAY = 4.0
_PIECES_PER_WORKER = 48  # joblib has no back-pressure, so work goes out in bounded waves
_MOST_DEATHS = 3


@dataclass
class Order:
    """A job, with the label, ledger and wanted number of trials of each learner on its path."""

    job: Job
    labels: list[str]
    ledgers: list[Ledger]
    goals: list[int]
    pace: float | None = None
    left: float = 0.0  # trials

    def stretches(self) -> Iterator["_Stretch"]:
        """Yield the work that is not done, earliest first."""
        longest = group_size(max(self.goals), 0)
        for block in itertools.takewhile(
            lambda block: block.start < longest, blocks(self.job.source.run_length)
        ):
            for group in range(GROUPS):
                spans: dict[tuple[int, int], list[int]] = {}
                for row, (ledger, goal) in enumerate(zip(self.ledgers, self.goals, strict=True)):
                    span = ledger.next_trial(group, block), min(block.stop, group_size(goal, group))
                    spans.setdefault(span, []).append(row)
                for (start, stop), rows in spans.items():
                    if start < stop:
                        yield _Stretch(self, rows, group, block, start, stop)


class _Stretch(NamedTuple):
    order: Order
    rows: list[int]
    group: int
    block: Block
    start: int
    stop: int


class Scheduler:
    """Runs orders: in this process at first, and on joblib's workers once that pays.

    Parameters
    ----------
    orders : list of Order
    n_jobs : int or None
        As in joblib; None for all cores once that pays.
    most_workers : int
        How many local workers fit in memory.
    skip_failures : bool
    on_progress : callable
        Called whenever the ledgers have gained trials.
    """

    def __init__(
        self,
        orders: Sequence[Order],
        n_jobs: int | None,
        most_workers: int,
        skip_failures: bool,
        on_progress: Callable[[], None],
    ) -> None:
        self._orders, self._skip_failures, self._on_progress = orders, skip_failures, on_progress
        self._most_workers = most_workers
        backend, configured = get_active_backend()
        self._chosen_backend = not isinstance(backend, LokyBackend)
        self._n_jobs = n_jobs or configured or -1
        self._asked_for_workers = self._chosen_backend or (n_jobs or configured) is not None
        self._needs_processes = any(
            part.holds_gil for order in orders for one in order.job.path for part in one.walk()
        )
        self._stack = contextlib.ExitStack()
        self._pool: joblib.Parallel | None = None
        self._workers = 1
        self._pieces_done = 0
        self._warnings: dict[tuple[str, int], Caught] = {}
        self._work_done = 0.0
        self._next_redraw = 0.0

    def __enter__(self) -> "Scheduler":
        self._stack.enter_context(quiet_single_threaded())  # once, not again for every piece
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        layout = "{percentage:3.0f}% |{bar}| {elapsed} gone, {remaining} left"
        self._bar = self._stack.enter_context(
            tqdm(total=1.0, bar_format=layout, delay=1, leave=False, smoothing=0, miniters=0)
            if watched
            else contextlib.nullcontext()
        )
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.close()
        for caught in self._warnings.values():
            times = "once" if caught.count == 1 else f"{caught.count:,} times"
            text = f"{caught.message} [raised {times} during the fits]"
            try:
                warning = caught.category(text)
            except TypeError:  # its constructor wants more than a message
                warning = UserWarning(text)
            warnings.warn(warning, stacklevel=4)

    def run(self) -> None:
        """Bring every ledger up to its goal. The work of a killed worker is given out again."""
        deaths, last_first = 0, None
        while True:
            try:
                return self._run_waves()
            except (BrokenExecutor, CancelledError) as error:
                first = next(self._stretches())
                place = (id(first.order), first.group, first.start)
                deaths, last_first = deaths + 1 if place == last_first else 1, place
                if deaths == _MOST_DEATHS:
                    raise _worker_keeps_dying(first) from error

    def _stretches(self) -> Iterator[_Stretch]:
        """Yield each order's work in turn, so that all advance together and show their pace."""
        queues = deque(order.stretches() for order in self._orders)
        while queues:
            queue = queues.popleft()
            if (stretch := next(queue, None)) is not None:
                queues.append(queue)
                yield stretch

    def _run_waves(self) -> None:
        for order in self._orders:
            order.left = max(
                g - one.n_done for g, one in zip(order.goals, order.ledgers, strict=True)
            )
        waiting, unfinished = self._stretches(), deque[_Stretch]()
        while True:
            self._start_workers_if_they_pay()
            size = 1 if self._pool is None else _PIECES_PER_WORKER * self._workers
            wave = [unfinished.popleft() for _ in range(min(size, len(unfinished)))]
            wave += itertools.islice(waiting, size - len(wave))
            if not wave:
                return
            with contextlib.closing(self._outcomes(wave)) as outcomes:
                for position, outcome in outcomes:
                    self._enter(wave[position], outcome)
                    if outcome.stop < wave[position].stop:
                        unfinished.append(wave[position]._replace(start=outcome.stop))

    def _outcomes(self, wave: list[_Stretch]) -> Any:
        # Pieces are made as they are sent, so that they carry the latest pace.
        pieces = enumerate(map(self._piece, wave))
        if self._pool is None:
            return (_numbered(*piece) for piece in pieces)
        return self._pool(joblib.delayed(_numbered)(*piece) for piece in pieces)

    def _piece(self, stretch: _Stretch) -> Piece:
        order, rows, group, block, start, stop = stretch
        undecided = self._pool is None and not self._asked_for_workers
        return Piece(
            job=replace(order.job, path=tuple(order.job.path[row] for row in rows)),
            group=group,
            start=start,
            stop=stop,
            tallies=[order.ledgers[row].tally(group, block) for row in rows],
            skip_failures=self._skip_failures,
            seconds=_TRIAL_RUN_SECONDS if undecided else _PIECE_SECONDS,
            pace=order.pace,
        )

    def _enter(self, stretch: _Stretch, outcome: Outcome) -> None:
        order = stretch.order
        for row, tally in zip(stretch.rows, outcome.tallies, strict=True):
            order.ledgers[row].enter(stretch.group, stretch.block, tally)
        for caught in outcome.warnings:
            self._warnings.setdefault(caught.place, replace(caught, count=0)).count += caught.count
        if outcome.failure is not None:
            raise _fit_error(stretch, outcome.failure)
        n_new = outcome.stop - stretch.start
        order.pace, order.left = outcome.pace, max(order.left - n_new, 0)
        self._work_done += n_new * (outcome.pace or 0)
        self._pieces_done += 1
        if self._bar is not None and time.monotonic() > self._next_redraw:
            self._next_redraw = time.monotonic() + 0.2
            self._bar.total = self._work_done + self._seconds_left()
            self._bar.update(self._work_done - self._bar.n)
        self._on_progress()

    def _seconds_left(self) -> float:
        paces = [order.pace for order in self._orders if order.pace is not None]
        usual = sum(paces) / max(len(paces), 1)
        return sum(order.left * (order.pace or usual) for order in self._orders)

    def _start_workers_if_they_pay(self) -> None:
        if self._pool is not None or self._n_jobs == 1:
            return
        if not self._asked_for_workers:
            # The first piece's pace includes loading or compiling the kernels.
            worth = _PROCESSES_PAY if self._needs_processes else _THREADS_PAY
            if self._pieces_done < 2 or self._seconds_left() < worth:
                return
        n_jobs, options = self._n_jobs, {}
        if not self._chosen_backend:
            n_jobs = min(joblib.effective_n_jobs(n_jobs), self._most_workers)
            options = {"initializer": follow_parent, "initargs": (os.getpid(),)}
        self._workers = max(joblib.effective_n_jobs(n_jobs), 1)
        self._pool = self._stack.enter_context(
            joblib.Parallel(
                n_jobs,
                prefer="processes" if self._needs_processes else "threads",
                batch_size=1,
                return_as="generator_unordered",
                **options,
            )
        )


def _numbered(position: int, piece: Piece) -> tuple[int, Outcome]:
    return position, run_piece(piece)


def _fit_error(stretch: _Stretch, failure: Failure) -> Exception:
    label, source = stretch.order.labels[stretch.rows[failure.row]], stretch.order.job.source
    if failure.is_input_error:
        return InputError(f"while fitting {label}: {failure.reason}")
    error = FitError(
        f"{label} failed on trial {failure.trial}: {failure.reason}\n"
        f"To draw that dataset again: biasvar.training_set(problem, n_train={source.n_train}, "
        f"trial={failure.trial}, seed={source.seed}), adding `design` if the study has one. "
        'To count failures and go on: on_error="skip".',
        label,
        failure.trial,
        source.n_train,
    )
    if failure.traceback:
        error.add_note(f"\nIn the learner:\n{failure.traceback}")
    return error


def _worker_keeps_dying(stretch: _Stretch) -> FitError:
    label, trial = stretch.order.labels[stretch.rows[0]], stretch.start * GROUPS + stretch.group
    return FitError(
        f"A worker died {_MOST_DEATHS} times running, while {label} was at or near trial {trial}. "
        "A learner may be crashing it or using up the memory; n_jobs=1 will show which.",
        label,
        trial,
        stretch.order.job.source.n_train,
    )
