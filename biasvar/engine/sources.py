"""Where a trial's data come from. Seeds are addresses: any trial can be drawn at once."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.engine.points import Points
from biasvar.errors import InputError
from biasvar.learners.randomness import child_seed
from biasvar.problems.sampler import Sampler, Schema
from biasvar.stats.tally import GROUPS


class Stream(IntEnum):
    """The first part of an address: what the random numbers are for."""

    TEST_POINTS = 0
    DESIGN = 1
    TRIALS = 2
    MEMBER_DATA = 3
    LEARNERS = 4


def address(seed: int, stream: Stream, *place: int) -> np.random.SeedSequence:
    """Return the seed at `place`, which holds up to five numbers below 2³²."""
    return np.random.SeedSequence(seed, spawn_key=(int(stream), *place, *[0] * (5 - len(place))))


class Draw(NamedTuple):
    """Training sets, (T, N, d) and (T, N); and fresh rows to check the identity against."""

    X: Array
    y: Array
    X_fresh: Array
    y_fresh: Array


@dataclass(frozen=True, eq=False)
class Source(ABC):
    """The trials of one training size."""

    n_train: int
    seed: int
    points: Points
    classes: tuple[Hashable, ...] | None
    schema: Schema | None

    #: Whether more data can be drawn than a trial's training set.
    has_fresh_data: ClassVar[bool] = False

    @property
    def fits_per_trial(self) -> int:
        """How many training sets a trial has; they are adjacent in a `Draw`."""
        return 1

    @property
    def n_fresh(self) -> int:
        """How many fresh rows a trial has."""
        return min(max(self.n_train, 4), 16) if self.has_fresh_data else 0

    @property
    def dim(self) -> int:
        """The number of inputs."""
        return self.points.X.shape[1]

    @property
    def run_length(self) -> int:
        """How many trials of a group share a Generator, which costs more than a small trial."""
        return max(min(2048 // self.n_train, 2**16 // ((self.n_train + 4) * self.dim)), 1)

    @abstractmethod
    def _draw_run(self, rng: np.random.Generator) -> Draw:
        """Return `run_length` trials."""

    def draw(self, group: int, start: int, stop: int, key: int | None = None) -> Draw:
        """Return a group's trials from `start` to `stop`; with a `key`, independent ones."""
        stream = Stream.TRIALS if key is None else Stream.MEMBER_DATA
        halves = divmod(key or 0, 2**32)
        first, skipped = divmod(start, self.run_length)
        runs = [
            self._draw_run(
                np.random.default_rng(address(self.seed, stream, self.n_train, group, run, *halves))
            )
            for run in range(first, (stop - 1) // self.run_length + 1)
        ]
        rows = slice(skipped * self.fits_per_trial, (skipped + stop - start) * self.fits_per_trial)
        whole = runs[0] if len(runs) == 1 else map(np.concatenate, zip(*runs, strict=True))
        return Draw(*(packed(part[rows]) for part in whole))

    def member_data(self, trials: Array, key: int) -> tuple[Array, Array]:
        """Return a further training set for each of `trials`, which are of one group."""
        index = trials // GROUPS
        start = int(index.min())
        drawn = self.draw(int(trials[0]) % GROUPS, start, int(index.max()) + 1, key)
        return drawn.X[index - start], drawn.y[index - start]

    @cached_property
    def _learner_seed(self) -> Array:
        return address(self.seed, Stream.LEARNERS, self.n_train).generate_state(1, np.uint64)

    def seeds(self, trials: Array) -> Array:
        """Return the learners' seed for each training set of `trials`."""
        fits = trials[:, None] * self.fits_per_trial + np.arange(self.fits_per_trial)
        return child_seed(self._learner_seed, fits.ravel().astype(np.uint64))


@dataclass(frozen=True, eq=False)
class Simulated(Source):
    """Trials from a `Sampler`. With a `design`, (N, d), only the labels are redrawn."""

    sampler: Sampler
    design: Array | None

    has_fresh_data: ClassVar[bool] = True

    def _draw_run(self, rng: np.random.Generator) -> Draw:
        n = self.run_length
        training = None if self.design is None else np.tile(self.design, (n, 1))
        X, y = self._rows(self.sampler, n * self.n_train, training, rng)
        fresh = None
        if self.points.blocks is None:
            fresh = self.points.X[rng.integers(len(self.points.X), size=n * self.n_fresh)]
        X_fresh, y_fresh = self._rows(self.sampler.test_sampler, n * self.n_fresh, fresh, rng)
        return Draw(
            X.reshape(n, self.n_train, -1),
            y.reshape(n, -1),
            X_fresh.reshape(n, self.n_fresh, -1),
            y_fresh.reshape(n, -1),
        )

    def _rows(
        self, sampler: Sampler, n: int, X: Array | None, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        X, y = sampler.draw(n, rng) if X is None else (X, sampler.draw_labels(X.copy(), rng))
        y = checked(y, (n,), "labels")
        if self.classes is not None and not np.isin(y, range(len(self.classes))).all():
            raise InputError("its labels must be positions in `classes`: 0, 1, ...", "problem")
        return checked(X, (n, self.dim), "inputs"), y


@dataclass(frozen=True, eq=False)
class Resampled(Source):
    """Trials from a pool of real rows: two disjoint training sets each, or one bootstrap set."""

    X: Array
    y: Array
    disjoint: bool

    @property
    def fits_per_trial(self) -> int:
        """Two for disjoint sets: only fits that share no rows are independent."""
        return 2 if self.disjoint else 1

    def _draw_run(self, rng: np.random.Generator) -> Draw:
        size = self.fits_per_trial * self.n_train
        picks = [rng.choice(len(self.y), size, not self.disjoint) for _ in range(self.run_length)]
        rows = np.reshape(picks, (-1, self.n_train))
        return Draw(self.X[rows], self.y[rows], self.X[rows[:, :0]], self.y[rows[:, :0]])


def checked(values: Any, shape: tuple[int, ...], what: str) -> Array:
    """Return what a sampler gave as finite floats of `shape`; a column may stand for a vector."""
    array = np.asarray(values, np.float64)
    if shape not in (array.shape, (*array.shape, 1)) and array.shape != (*shape, 1):
        raise InputError(f"its {what} have shape {array.shape}, not {shape}.", "problem")
    if not np.isfinite(array.sum()):
        raise InputError(f"its {what} are not all finite.", "problem")
    return array.reshape(shape)
