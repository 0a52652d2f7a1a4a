"""The weighted mean of learners, with least-squares weights.

Weights w that sum to 1 give the blend the residual Σ w_b r_b, and so the squared error w'Gw,
where G is the Gram matrix of the members' residuals. Its minimiser, with or without w ≥ 0, is
a multiple of the minimiser of v'Gv / 2 − Σ v_b, which has no constraint on its sum.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.ensembles.combining import normalised
from biasvar.ensembles.fitted import Fitted, weighted
from biasvar.ensembles.held_out import HeldOut
from biasvar.ensembles.parameters import CV, Members, chosen_rule, needs_of
from biasvar.jit import kernel
from biasvar.learners.base import Task
from biasvar.learners.batch import Batch
from biasvar.learners.prediction import Prediction, as_truth, votes
from biasvar.spec import spec

# Added to the diagonal of the residuals' correlations, so that equal members share a weight.
_RIDGE = 1e-9


@spec
class LinearBlend(Fitted):
    """A weighted mean of learners, whose weights minimise the held-out squared error.

    The weights sum to 1, and there is no intercept; `Stacking` lifts both restrictions.
    The members are then refitted on all the rows.

    Parameters
    ----------
    estimators : list of learners
    positive : bool
        Whether the weights must be non-negative. If not, negative class scores become 0.
    cv : int, float, "loo" or "train"
        A number of folds, a fraction of the rows to hold out, leave-one-out, or the training
        rows themselves (which rewards overfitting).
    rule : {"mean", "vote"}, optional
        Whether a classifier gives its probabilities or its vote. By default as in `Blend`.
    """

    estimators: Members
    positive: bool = True
    cv: CV = 5
    rule: Literal["mean", "vote"] | None = None

    def member_needs(self, setting: Task | Batch) -> str:
        """Return what the rule needs."""
        return needs_of(self.rule, setting)

    def combine(self, batch: Batch, held: HeldOut, refitted: Iterator[Array]) -> Prediction:
        """Fit the weights to the members' held-out residuals."""
        rule, classify = chosen_rule(self.rule, batch), batch.classes is not None
        truth = as_truth(batch.y, batch.n_outputs if classify else None)
        residuals = (votes(held.values) if rule == "vote" else held.values) - truth[:, None]
        residuals *= np.sqrt(held.batch.row_weights())[:, None, None]
        weights = _weights(packed(residuals.reshape(*residuals.shape[:2], -1)), self.positive)
        values = weighted(rule, weights, refitted)
        if classify:
            values = normalised(np.maximum(values, 0))
        return Prediction(values, notes={"weights": weights})


@kernel
def _weights(residuals: Array, positive: bool) -> Array:
    """Return weights (T, B) for residuals (T, B, n), solving in units of each member's error."""
    n_trials, b, n = residuals.shape
    weights, gram = np.empty((n_trials, b)), np.empty((b, b))
    norm, target, used = np.empty(b), np.empty(b), np.empty(b, np.bool_)
    for t in range(n_trials):
        least = np.inf
        for j in range(b):
            for k in range(j + 1):
                product = 0.0
                for i in range(n):
                    product += residuals[t, j, i] * residuals[t, k, i]
                gram[j, k] = gram[k, j] = product
            norm[j] = np.sqrt(gram[j, j])
            least = min(least, norm[j])
        if least == 0:  # the members that make no error share the weight
            for j in range(b):
                weights[t, j] = norm[j] == 0
        else:
            for j in range(b):
                for k in range(b):
                    gram[j, k] = 1 + _RIDGE if j == k else gram[j, k] / norm[j] / norm[k]
                target[j], used[j] = least / norm[j], True
            solution = _non_negative(gram, target) if positive else _solve(gram, target, used)
            for j in range(b):
                weights[t, j] = solution[j] * target[j]
        total = 0.0
        for j in range(b):
            total += weights[t, j]
        for j in range(b):
            weights[t, j] /= total
    return weights


@kernel
def _non_negative(gram: Array, target: Array) -> Array:
    """Minimise u'Gu / 2 − target'u over u ≥ 0, by Lawson and Hanson's active-set method."""
    b = len(target)
    u, used = np.zeros(b), np.zeros(b, np.bool_)
    for _ in range(10 * b):  # rounding can make it cycle at the minimum
        entering, steepest = -1, 0.0
        for j in range(b):
            slope = target[j]
            for k in range(b):
                slope -= gram[j, k] * u[k]
            if not used[j] and slope > steepest:
                entering, steepest = j, slope
        if entering < 0:
            break
        used[entering] = True
        while True:  # move towards the free minimum, dropping each member that reaches 0
            free, step, leaving = _solve(gram, target, used), 1.0, -1
            for j in range(b):
                if free[j] < 0 and u[j] / (u[j] - free[j]) <= step:
                    step, leaving = u[j] / (u[j] - free[j]), j
            for j in range(b):
                u[j] = 0.0 if j == leaving else max(u[j] + step * (free[j] - u[j]), 0.0)
            if leaving < 0:
                break
            used[leaving] = False
    return u


@kernel
def _solve(gram: Array, target: Array, used: Array) -> Array:
    """Solve Gu = target for the `used` members, by Cholesky's method; the others get 0."""
    b = len(target)
    lower, u = np.zeros((b, b)), np.zeros(b)
    for j in range(b):
        if used[j]:
            rest = target[j]
            for k in range(j + 1):
                if used[k]:
                    entry = gram[j, k]
                    for m in range(k):
                        entry -= lower[j, m] * lower[k, m]
                    lower[j, k] = np.sqrt(entry) if k == j else entry / lower[k, k]
                    rest -= lower[j, k] * u[k]
            u[j] = rest / lower[j, j]
    for j in range(b - 1, -1, -1):
        if used[j]:
            for k in range(j + 1, b):
                u[j] -= lower[k, j] * u[k]
            u[j] /= lower[j, j]
    return u
