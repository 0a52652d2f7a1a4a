"""Resamples, held as how often each row is drawn, so that no data is copied or sorted again.

Each function draws from the multiset that `counts` describes, exactly as it would from the
repeated rows. Pass the seeds of the member that will be fitted on the resample: the draws
come from a stream of their own, unrelated to the numbers that the member takes from them.
"""

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.jit import kernel
from biasvar.learners.randomness import child_seed, random_uniform

# Children of a seed that no member can have, since `limits.MEMBERS` is far smaller.
_ROWS, _COLUMNS, _FOLDS = np.arange(3, dtype=np.uint64) + np.uint64(2**62)


def bootstrap(seeds: Array, counts: Array, sizes: Array | int) -> Array:
    """Draw rows with replacement.

    Parameters
    ----------
    seeds : (T,) uint64
    counts : (T, N) int64
        How often each row is in the set drawn from; no trial's may be all 0.
    sizes : int or (T,) int64
        How many rows to draw.

    Returns
    -------
    (T, N) int64
        How often each row was drawn.
    """
    return _bootstrap(packed(seeds, np.uint64), packed(counts, np.int64), _each(sizes, seeds))


def subsample(seeds: Array, counts: Array, sizes: Array | int) -> Array:
    """Draw rows without replacement, or all if there are too few. Arguments as `bootstrap`."""
    return _subsample(
        packed(seeds, np.uint64), packed(counts, np.int64), _each(sizes, seeds), _ROWS
    )


def weighted_resample(seeds: Array, weights: Array, sizes: Array | int) -> Array:
    """Draw rows with replacement, in proportion to `weights`. Otherwise as `bootstrap`.

    `weights` is (T, N), each row's total over its copies, as `Batch.row_weights` gives it.
    A row of weight 0 is never drawn, and every trial needs a positive weight.
    """
    return _weighted_resample(packed(seeds, np.uint64), packed(weights), _each(sizes, seeds))


def random_columns(seeds: Array, dim: int, size: int) -> Array:
    """Return `size` distinct columns out of `dim` for each trial, ascending, shape (T, size)."""
    every = np.ones((len(seeds), dim), np.int64)
    chosen = _subsample(packed(seeds, np.uint64), every, _each(size, seeds), _COLUMNS)
    return packed(np.nonzero(chosen)[1].reshape(-1, size), np.int64)


def take_columns(X: Array, columns: Array) -> Array:
    """Return each trial's `columns`, shape (T, size), of its points `X`, shape (T, n, d)."""
    return _take_columns(packed(X), packed(columns, np.int64))


def shuffled_rows(seeds: Array, counts: Array) -> Array:
    """Return each trial's rows of positive count in random order, then -1s, shape (T, N)."""
    return _shuffled_rows(packed(seeds, np.uint64), packed(counts, np.int64))


def _each(sizes: Array | int, seeds: Array) -> Array:
    return np.full(len(seeds), sizes, np.int64)


@kernel
def _bootstrap(seeds: Array, counts: Array, sizes: Array) -> Array:
    n_trials, n = counts.shape
    drawn = np.zeros((n_trials, n), np.int64)
    for t in range(n_trials):
        seed, total, repeats = child_seed(seeds[t], _ROWS), 0, 0
        for i in range(n):
            total += counts[t, i]
            repeats |= counts[t, i] ^ 1
        row_of_copy = np.empty(total if repeats else 0, np.int64)
        if repeats:
            copy = 0
            for i in range(n):
                for _ in range(counts[t, i]):
                    row_of_copy[copy] = i
                    copy += 1
        for j in range(sizes[t]):
            copy = int(random_uniform(seed, np.uint64(j)) * total)
            drawn[t, row_of_copy[copy] if repeats else copy] += 1
    return drawn


@kernel
def _subsample(seeds: Array, counts: Array, sizes: Array, stream: np.uint64) -> Array:
    """Take each copy in turn, with probability (still wanted) / (still to come)."""
    n_trials, n = counts.shape
    drawn = np.zeros((n_trials, n), np.int64)
    for t in range(n_trials):
        seed, wanted, to_come = child_seed(seeds[t], stream), sizes[t], 0
        for i in range(n):
            to_come += counts[t, i]
        for i in range(n):
            for _ in range(counts[t, i]):
                taken = int(random_uniform(seed, np.uint64(to_come)) * to_come) < wanted
                drawn[t, i] += taken
                wanted -= taken
                to_come -= 1
    return drawn


@kernel
def _weighted_resample(seeds: Array, weights: Array, sizes: Array) -> Array:
    """Invert the cumulative weights, starting each search from a table of n quantiles."""
    n_trials, n = weights.shape
    drawn = np.zeros((n_trials, n), np.int64)
    cumulative, start = np.empty(n), np.empty(n, np.int64)
    for t in range(n_trials):
        seed, total, last = child_seed(seeds[t], _ROWS), 0.0, 0
        for i in range(n):
            total += weights[t, i]
            cumulative[i] = total
            if weights[t, i] > 0:
                last = i
        i = 0
        for cell in range(n):
            while i < last and cumulative[i] / total <= cell / n:
                i += 1
            start[cell] = i
        for j in range(sizes[t]):
            u = random_uniform(seed, np.uint64(j))
            i = start[int(u * n)]
            while i < last and cumulative[i] <= u * total:
                i += 1
            drawn[t, i] += 1
    return drawn


@kernel
def _shuffled_rows(seeds: Array, counts: Array) -> Array:
    n_trials, n = counts.shape
    order = np.empty((n_trials, n), np.int64)
    for t in range(n_trials):
        seed, placed = child_seed(seeds[t], _FOLDS), 0
        for i in range(n):
            order[t, i] = -1
            if counts[t, i] > 0:
                j = int(random_uniform(seed, np.uint64(placed)) * (placed + 1))
                order[t, placed] = order[t, j]
                order[t, j] = i
                placed += 1
    return order


@kernel
def _take_columns(X: Array, columns: Array) -> Array:
    taken = np.empty((len(X), X.shape[1], columns.shape[1]))
    for t in range(len(X)):
        for j in range(columns.shape[1]):
            column = columns[t, j]
            for i in range(X.shape[1]):
                taken[t, i, j] = X[t, i, column]
    return taken
