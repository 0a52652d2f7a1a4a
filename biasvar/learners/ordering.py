"""The order of the training rows along each input, which trees and stumps share."""

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.learners.batch import Batch


def row_order(batch: Batch) -> Array:
    """Return each input's argsort, shape (T, d, N) int32, with equal values in row order.

    It is computed once for all the members and rounds that share ``batch.X``.
    """
    return batch.memo("row_order", _argsort_inputs, batch.X)


def _argsort_inputs(X: Array) -> Array:
    columns = packed(X.transpose(0, 2, 1))
    order = np.argsort(columns)
    # The default sort is several times as fast, but how it orders equal values depends on the CPU.
    values = np.sort(columns)
    tied = (values[..., 1:] == values[..., :-1]).any(axis=-1)
    order[tied] = np.argsort(columns[tied], kind="stable")
    return packed(order, np.int32)
