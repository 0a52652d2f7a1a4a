"""The order of the training rows along each input, which trees and stumps share."""

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.jit import kernel
from biasvar.learners.batch import Batch

_LEVELS = 256


def row_order(batch: Batch) -> Array:
    """Return each input's argsort, shape (T, d, N) int32, with equal values in row order.

    It is computed once for all the members and rounds that share ``batch.X``.
    """
    return batch.memo("row_order", _sort_inputs, batch.X)[0]


def tied_inputs(batch: Batch) -> Array:
    """Return whether each input has the same value in two rows, shape (T, d) bool."""
    return batch.memo("row_order", _sort_inputs, batch.X)[1]


def _sort_inputs(X: Array) -> tuple[Array, Array]:
    """Sort keys whose last bits are the row's number: numpy's stable argsort is far slower."""
    X = packed(X)
    n_trials, n, d = X.shape
    order, (tied, unsorted) = np.empty((n_trials, d, n), np.int32), np.empty((2, n_trials, d), bool)
    if n > _LEVELS and _count_out(X, order):
        tied[:] = True
        return order, tied
    row_bits = (1 << n.bit_length()) - 1
    keys = np.empty((n_trials, d, n), np.int64)
    lost = np.zeros((n_trials, d), np.int64)
    _make_keys(X.view(np.int64), row_bits, keys, lost)
    keys.sort()
    _read_keys(X, keys, lost, row_bits, order, tied, unsorted)
    # Values that differ only in those last bits may be out of order.
    for t, j in zip(*unsorted.nonzero(), strict=True):
        order[t, j] = order[t, j, np.argsort(X[t, order[t, j], j], kind="stable")]
        values = X[t, order[t, j], j]
        tied[t, j] = (values[1:] == values[:-1]).any()
    return order, tied


@kernel
def _count_out(X: Array, order: Array) -> bool:
    """Sort by counting if every value is a whole number below `_LEVELS`, and return whether so."""
    n_trials, n, d = X.shape
    levels, places = np.empty((d, n), np.uint8), np.empty((d, _LEVELS), np.uint32)
    for t in range(n_trials):
        for j in range(d):
            for level in range(_LEVELS):
                places[j, level] = 0
        for i in range(n):
            for j in range(d):
                value = X[t, i, j]
                if not (0 <= value < _LEVELS and value == np.int32(value)):
                    return False
                levels[j, i] = value
                places[j, levels[j, i]] += 1
        for j in range(d):
            start = 0
            for level in range(_LEVELS):
                places[j, level], start = start, start + places[j, level]
            for i in range(n):
                place = places[j, levels[j, i]]
                order[t, j, place], places[j, levels[j, i]] = i, place + 1
    return True


@kernel
def _make_keys(bits: Array, row_bits: int, keys: Array, lost: Array) -> None:
    n_trials, n, d = bits.shape
    for t in range(n_trials):
        for i in range(n):
            for j in range(d):
                # A float is a sign and a magnitude that sorts as an integer does.
                magnitude = bits[t, i, j] & 0x7FFF_FFFF_FFFF_FFFF
                keys[t, j, i] = (-magnitude if bits[t, i, j] < 0 else magnitude) & ~row_bits | i
                lost[t, j] |= magnitude & row_bits


@kernel
def _read_keys(
    X: Array, keys: Array, lost: Array, row_bits: int, order: Array, tied: Array, unsorted: Array
) -> None:
    n_trials, d, n = keys.shape
    for t in range(n_trials):
        for j in range(d):
            for i in range(n):
                order[t, j, i] = keys[t, j, i] & row_bits
            equal = falling = False
            for i in range(n - 1):
                if 0 <= keys[t, j, i] ^ keys[t, j, i + 1] <= row_bits:
                    if not lost[t, j]:  # as with whole numbers: equal keys are equal values
                        equal = True
                        break
                    value, following = X[t, order[t, j, i], j], X[t, order[t, j, i + 1], j]
                    equal |= value == following
                    falling |= value > following
            tied[t, j], unsorted[t, j] = equal, falling
