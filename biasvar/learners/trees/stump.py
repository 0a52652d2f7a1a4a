"""The decision stump: one threshold on one input."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal, Self

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.learners.base import Learner
from biasvar.learners.batch import Batch
from biasvar.learners.prediction import Prediction
from biasvar.learners.trees.ordering import row_order
from biasvar.learners.trees.stump_kernel import fit_predict_stumps
from biasvar.spec import spec


@spec
class Stump(Learner):
    """A classification tree with a single split, for any number of classes.

    The threshold lies midway between two neighbouring values of one input, and the scores are the
    weighted class frequencies on each side. Equally good splits are equally likely to be chosen.
    If no split improves the criterion, the scores are the whole training set's frequencies.
    A row of weight 0 is absent.

    Parameters
    ----------
    criterion : {"gini", "error"}
        What the split minimises. "gini" is the weighted Gini impurity, as in scikit-learn's
        ``DecisionTreeClassifier(max_depth=1)``. "error" is the weighted training error, as in the
        theory of boosting.
    """

    criterion: Literal["gini", "error"] = "gini"

    solves: ClassVar[tuple[str, ...]] = ("classification",)

    def fit_predict(self, batch: Batch, path: Sequence[Self]) -> Iterator[Prediction]:
        """Find each training set's best split."""
        values = np.zeros((batch.n_trials, batch.n_outputs, batch.n_points))
        fit_predict_stumps(
            *sorted_columns(batch),
            packed(batch.y, np.uint32),
            packed(batch.row_weights()),
            packed(batch.seeds, np.uint64),
            self.criterion == "gini",
            packed(batch.shared),
            packed(batch.own),
            values,
        )
        for _ in path:
            yield Prediction(values)


def sorted_columns(batch: Batch) -> tuple[Array, Array]:
    """Return the inputs and their order, each (T, d, N), as the stump kernels take them."""
    columns = batch.memo("stump_columns", lambda X: packed(X.transpose(0, 2, 1)), batch.X)
    return columns, row_order(batch).view(np.uint32)
