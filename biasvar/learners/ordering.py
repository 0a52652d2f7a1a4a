"""The order of the training rows along each input, which trees and stumps share."""

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.learners.batch import Batch


def row_order(batch: Batch) -> Array:
    """Return each input's argsort, shape (T, d, N) int32, with equal values in row order.

    It is computed once for all the members and rounds that share ``batch.X``.
    """
    return batch.memo("row_order", _sort_inputs, batch.X)[0]


def tied_inputs(batch: Batch) -> Array:
    """Return whether each input has the same value in two rows, shape (T, d) bool."""
    return batch.memo("row_order", _sort_inputs, batch.X)[1]


def _sort_inputs(X: Array) -> tuple[Array, Array]:
    columns = packed(X.transpose(0, 2, 1))
    values = np.sort(columns)
    tied = (values[..., 1:] == values[..., :-1]).any(axis=-1)
    # The default sort is several times as fast, but how it orders equal values depends on the CPU.
    order = np.empty(columns.shape, np.int32)
    order[~tied] = np.argsort(columns[~tied])
    order[tied] = np.argsort(columns[tied], kind="stable")
    return order, tied
