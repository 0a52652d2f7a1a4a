"""Gradient boosting for squared loss."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from biasvar import limits
from biasvar.arrays import Array
from biasvar.ensembles.resampling import subsample
from biasvar.learners.base import Learner, Task
from biasvar.learners.batch import Batch
from biasvar.learners.foreign import Member
from biasvar.learners.prediction import Prediction
from biasvar.learners.trees.tree import Tree
from biasvar.spec import Count, Fraction, Positive, spec


@spec
class GradientBoosting(Learner):
    """A sum of regressors, each fitted to the residuals that those before it left.

    It starts from the mean of the labels, and each round adds `learning_rate` times a member fitted
    to the residuals, which are the negative gradient of squared loss. With trees it is
    scikit-learn's ``GradientBoostingRegressor``.

    Parameters
    ----------
    estimator : learner
        The member: any regressor.
    n_estimators : int
        The number of rounds. A sweep over it shares one fit.
    learning_rate : float
        The shrinkage of each member. Above 2, least-squares members make the residuals grow.
    subsample : float
        The share of the rows, drawn afresh without replacement, that each member sees. The number
        is rounded down, to at least one.
    """

    estimator: Member = Tree(max_depth=3)
    n_estimators: Count = 100
    learning_rate: Positive = 0.1
    subsample: Fraction = 1.0

    path_parameters: ClassVar[tuple[str, ...]] = ("n_estimators",)
    solves: ClassVar[tuple[str, ...]] = ("regression",)

    def __post_init__(self) -> None:
        limits.require_at_most(self.n_estimators, limits.MEMBERS, "rounds", "n_estimators")

    def member_task(self, task: Task) -> Task:
        """Members also predict the training rows. Fresh data would have labels, not residuals."""
        return replace(
            task,
            n_train=int(self._rows_drawn(np.array(task.n_train))),
            n_points=task.n_points + task.n_train,
            loss="squared",
            has_fresh_data=False,
        )

    def fit_predict(self, batch: Batch, path: Sequence[Self]) -> Iterator[Prediction]:
        """Boost once, and report at each `n_estimators` of the path."""
        P = batch.n_points
        batch = replace(batch, own=np.concatenate([batch.own, batch.X], axis=1), loss="squared")
        counts = batch.row_counts()
        sizes = self._rows_drawn(counts.sum(axis=1))
        fitted = np.empty((batch.n_trials, 1, batch.n_points))
        fitted[:] = np.average(batch.y, axis=1, weights=batch.row_weights())[:, None, None]
        done = 0
        for learner in path:
            for index in range(done, learner.n_estimators):
                member = batch.member(index, y=batch.y - fitted[:, 0, P:], draw=None)
                if self.subsample < 1:
                    member = replace(member, counts=subsample(member.seeds, counts, sizes))
                fitted += self.learning_rate * self.estimator.predict(member)
            done = learner.n_estimators
            yield Prediction(fitted[:, :, :P].copy())

    def _rows_drawn(self, n_rows: Array) -> Array:
        # The nudge keeps 0.29 * 100 from rounding down to 28.
        return np.maximum(self.subsample * n_rows + 1e-6, 1).astype(np.int64)
