"""Exact nearest-neighbour search in one training set."""

import functools
from typing import Any, NamedTuple

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.learners import knn_kernel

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
            ranking = Ranking(packed(np.sort(found.reshape(shape)), np.int64), np.empty(shape))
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
        """Return two matrices whose product bounds the squared distances below, and its unit.

        The product is ‖p‖² − 2p·x + ‖x‖², with the norms shrunk by more than it can be rounded.
        """
        dim = self.X.shape[1]
        origin = self.X[:: max(len(self.X) // 16, 1)].mean(axis=0)
        rows, points = self.X - origin, points - origin
        row_norms, point_norms = (np.einsum("ij,ij->i", a, a) for a in (rows, points))
        unit = float(np.maximum(row_norms.max(), point_norms.max()))
        _require_finite(8 * unit)
        unit = max(unit, 1e-290)
        shrink = (1 - (dim + 8) * 2.0**-23) / unit
        from_points, from_rows = (np.ones((len(a), dim + 2), np.float32) for a in (points, rows))
        np.multiply(points, unit**-0.5, out=from_points[:, :dim])
        np.multiply(rows, -2 * unit**-0.5, out=from_rows[:, :dim])
        from_points[:, dim] = shrink * point_norms - 1e-30  # for products that underflow
        from_rows[:, dim + 1] = shrink * row_norms
        return from_points, from_rows, unit


def _require_finite(distance: float) -> None:
    if not np.isfinite(distance):
        raise OverflowError("the distances between points are not finite; rescale the inputs.")
