"""The perceptron learning algorithm, and its pocket variant."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np

from biasvar import limits
from biasvar.arrays import packed
from biasvar.errors import InputError
from biasvar.learners.base import Learner, Task
from biasvar.learners.batch import Batch
from biasvar.learners.linear.perceptron_kernel import classify, train
from biasvar.learners.prediction import Prediction
from biasvar.spec import Count, spec


@spec
class Perceptron(Learner):
    """A linear classifier that corrects one randomly chosen mistake at a time.

    Each class in the training set has a weight vector, with an intercept, that starts at zero.
    A row is a mistake unless its own class scores strictly highest. An update adds the row to its
    class's weights and subtracts it from the best rival's (tied rivals share it). For two classes
    that is the textbook w ← w + yx. Training ends when no mistake is left.

    A mistake is chosen with probability proportional to its row's weight. Inputs are not rescaled.
    The result is a class, not a probability, so the Brier and log losses are refused.

    Parameters
    ----------
    max_iter : int
        The most updates; raise it for many inputs or classes. (scikit-learn's ``max_iter`` counts
        passes over the data.) A sweep over it shares one fit.
    pocket : bool
        Predict with the first weights that reached the least weighted training error, in place of
        the last ones. Use it when no hyperplane separates the classes. Each update then costs
        a pass over the data.
    """

    max_iter: Count = 1000
    pocket: bool = False

    path_parameters: ClassVar[tuple[str, ...]] = ("max_iter",)
    solves: ClassVar[tuple[str, ...]] = ("classification",)

    def __post_init__(self) -> None:
        limits.require_at_most(self.max_iter, limits.TRIALS, "updates", "max_iter")

    def validate(self, task: Task) -> None:
        """Refuse a loss or an ensemble that needs probabilities."""
        super().validate(task)
        if task.needs == "probability":
            raise InputError(
                "Perceptron gives classes, and probabilities are needed here. Use 0-1 loss and "
                "votes, or a learner such as scikit-learn's LogisticRegression."
            )

    def fit_predict(self, batch: Batch, path: Sequence[Self]) -> Iterator[Prediction]:
        """Train once, keeping the weights at each `max_iter` of the path."""
        stops = packed([learner.max_iter for learner in path], np.int64)
        (T, N, d), C = batch.X.shape, batch.n_outputs
        models, present = np.empty((len(path), T, C, d + 1)), np.zeros((T, C), np.bool_)
        scores = np.empty(C)
        train(
            packed(batch.X),
            packed(batch.y, np.int64),
            packed(batch.row_weights()),
            packed(batch.row_counts().sum(axis=1), np.int64),
            packed(batch.seeds, np.uint64),
            stops,
            self.pocket,
            models,
            present,
            np.zeros((2, T, C, d + 1)),
            np.zeros((2, N + 1)),
            scores,
        )
        for model in models:
            values = np.empty((T, C, batch.n_points))
            classify(model, present, packed(batch.shared), packed(batch.own), scores, values)
            yield Prediction(values)
