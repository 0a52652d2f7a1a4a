"""Exact nearest-neighbour search in one training set."""

import functools
from typing import Any, NamedTuple

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.learners.neighbours import knn_kernel

# Distances to screen at a time: few enough for the cache, but enough for a fast matrix product.
_SCREENED = 2**17
_FEWEST_POINTS = 128


class Ranking(NamedTuple):
    """Each point's nearest rows, nearest first, and their squared distances: (points, depth)."""

    rows: Array
    distances: Array


class Neighbours:
    """Finds the rows of `X`, shape (N, d), that are nearest to given points.

    A k-d tree or a single-precision matrix product proposes rows. Their distances are then
    measured in double precision, so the answer does not depend on which one did.
    """

    def __init__(self, X: Array) -> None:
        self.X = X

    def rank(self, points: Array, depth: int) -> Ranking:
        """Return the `depth` nearest rows of each point, where `depth` is at most N."""
        n, dim = self.X.shape
        shape = len(points), depth
        if n > (500 + 100 * depth) * 1.6 ** min(dim - 1, 50):
            lengths, found = self._tree.query(points, depth)
            _require_finite(lengths.max())
            ranking = Ranking(packed(found.reshape(shape), np.int64), np.empty(shape))
            knn_kernel.rank_found(self.X, points, *ranking)
            return ranking

        ranking = Ranking(np.empty(shape, np.int64), np.empty(shape))
        from_points, from_rows, unit = self._screen(points)
        step = min(max(_SCREENED // n, min(_FEWEST_POINTS, 2**24 // n), 1), len(points))
        buffer = np.empty((step, n), np.float32)
        for start in range(0, len(points), step):
            part = slice(start, start + step)
            bounds = np.matmul(from_points[part], from_rows.T, out=buffer[: len(points) - start])
            outputs = ranking.rows[part], ranking.distances[part]
            knn_kernel.rank_screened(self.X, points[part], bounds.view(np.int32), unit, *outputs)
        return ranking

    @functools.cached_property
    def _tree(self) -> Any:
        from scipy.spatial import cKDTree  # slow to import, and small studies never get here

        return cKDTree(self.X, balanced_tree=False, compact_nodes=False)

    def _screen(self, points: Array) -> tuple[Array, Array, float]:
        """Return two matrices whose product bounds the squared distances below, and its unit."""
        n, dim = self.X.shape
        origin = self.X[:: max(n // 16, 1)].mean(axis=0)
        from_points, from_rows = (np.empty((m, dim + 2), np.float32) for m in (len(points), n))
        unit = knn_kernel.fill_screen(self.X, points, origin, from_rows, from_points)
        _require_finite(8 * unit)
        return from_points, from_rows, unit


def _require_finite(distance: float) -> None:
    if not np.isfinite(distance):
        raise OverflowError("the distances between points are not finite; rescale the inputs.")
