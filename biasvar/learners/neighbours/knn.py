"""Nearest neighbours, for regression and classification."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.errors import InputError
from biasvar.learners.base import Learner, Task
from biasvar.learners.batch import Batch
from biasvar.learners.neighbours import knn_kernel
from biasvar.learners.neighbours.search import Neighbours, Ranking
from biasvar.learners.prediction import Prediction
from biasvar.spec import Count, spec

# The most values of k that are averaged together, and the most entries in one ranking.
_TOGETHER = 128
_RANKED = 2**21


@spec
class KNN(Learner):
    """The mean label, or the class frequencies, of the nearest training rows.

    Distance is Euclidean. Rows that tie for the last places share them evenly, so the order of
    rows and columns has no effect. Row weights weight the mean, and a row of weight 0 is no
    neighbour. If an ensemble leaves fewer than `n_neighbors` rows, all of them are used.

    Parameters
    ----------
    n_neighbors : int, default 5
    """

    path_parameters: ClassVar[tuple[str, ...]] = ("n_neighbors",)

    n_neighbors: Count = 5

    def fit_predict(self, batch: Batch, path: Sequence[Self]) -> Iterator[Prediction]:
        """Rank each point's neighbours once, and average for every k of `path`."""
        X, y, weights = packed(batch.X), packed(batch.y), batch.row_weights()
        # A resample may hold only rows whose weights have underflowed to 0.
        weights = packed(np.where(weights.any(axis=1, keepdims=True), weights, batch.row_counts()))
        counts = packed(batch.row_counts() * (weights > 0), np.int64)
        classify = batch.classes is not None
        for start in range(0, len(path), _TOGETHER):
            ks = np.array([learner.n_neighbors for learner in path[start : start + _TOGETHER]])
            values = np.empty((batch.n_trials, len(ks), batch.n_outputs, batch.n_points))
            kept = _kept_rankings(batch, ks[-1])
            for t in range(batch.n_trials):
                trial = _Trial(Neighbours(X[t]), y[t], counts[t], weights[t], ks, classify)
                points = np.concatenate([batch.shared, batch.own[t]], dtype=float)
                depth = trial.first_depth(spare=kept is not None)
                if kept is None or not 0 < depth * len(points) <= _RANKED:
                    trial.search(points, depth, values[t])
                    continue
                if t not in kept:
                    kept[t] = trial.neighbours.rank(points, depth)
                trial.average(points, kept[t], values[t])
            yield from (Prediction(packed(values[:, j])) for j in range(len(ks)))

    def validate(self, task: Task) -> None:
        """Refuse more neighbours than training rows."""
        super().validate(task)
        if self.n_neighbors > task.n_train:
            raise InputError(
                f"should be at most the number of training rows, {task.n_train}, not "
                f"{self.n_neighbors}.",
                "n_neighbors",
            )

    def footprint(self, task: Task) -> int:
        """Count the predictions of a path that ends here, and a ranking kept for an ensemble."""
        path = min(self.n_neighbors, _TOGETHER) * task.n_outputs * task.n_points
        ranking = min(_with_spare(self.n_neighbors) * task.n_points, _RANKED)
        return super().footprint(task) + 8 * path + 16 * ranking


def _kept_rankings(batch: Batch, k: int) -> dict[int, Ranking] | None:
    """Return the rankings, by trial, that members with the same rows and points share."""
    if batch.counts is None and batch.weights is None:
        return None
    return batch.memo(f"{k} neighbours", lambda *_: {}, batch.X, batch.shared, batch.own)


def _with_spare(k: int) -> int:
    """Return how many rows almost surely hold more than `k` copies in a bootstrap sample."""
    return k + math.ceil(5 * math.sqrt(k)) + 6


@dataclass
class _Trial:
    """One training set, and the values of k."""

    neighbours: Neighbours
    y: Array
    counts: Array
    weights: Array
    ks: Array
    classify: bool
    copies: int = field(init=False)

    def __post_init__(self) -> None:
        self.copies = int(self.counts.sum())
        self.ks = np.minimum(self.ks, self.copies, dtype=np.int64)

    def first_depth(self, spare: bool) -> int:
        """Return how many rows to rank. One more than k shows whether the last place is tied."""
        n, k = len(self.y), int(self.ks[-1])
        return min(math.ceil(_with_spare(k) * max(n / self.copies, 1)) if spare else k + 1, n)

    def search(self, points: Array, depth: int, out: Array) -> None:
        """Write the predictions at `points` to `out`, shape (L, C, points)."""
        step = max(_RANKED // depth, 1)
        for start in range(0, len(points), step):
            part = slice(start, start + step)
            self.average(points[part], self.neighbours.rank(points[part], depth), out[:, :, part])

    def average(self, points: Array, ranking: Ranking, out: Array) -> None:
        """Do as `search`, from a ranking; look further where ties or absent rows exhaust it."""
        values, short = packed(out), np.empty(len(points), bool)
        data = self.y, self.counts, self.weights, self.ks, self.classify
        knn_kernel.average(*ranking, *data, values, short)
        if short.any():
            # Many ties mean discrete inputs, and so many points are the same.
            distinct, which = np.unique(points[short], axis=0, return_inverse=True)
            further = np.empty((*out.shape[:2], len(distinct)))
            self.search(distinct, min(4 * ranking.rows.shape[1] + 8, len(self.y)), further)
            values[:, :, short] = further[:, :, which.ravel()]
        out[...] = values
