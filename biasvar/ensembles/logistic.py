"""The default final learner of a stack of classifiers."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.jit import kernel
from biasvar.learners.base import Learner
from biasvar.learners.batch import Batch
from biasvar.learners.prediction import Prediction
from biasvar.spec import spec


@spec
class Logistic(Learner):
    """Multinomial logistic regression for inputs that are class scores.

    It minimises the summed log loss plus ‖W‖² / 2. A member's scores sum to 1, so they stand in
    for an intercept; being penalised, it leaves an unseen class a positive probability.
    """

    solves: ClassVar[tuple[str, ...]] = ("classification",)

    def fit_predict(self, batch: Batch, path: Sequence[Self]) -> list[Prediction]:
        """Fit each training set by Newton's method."""
        shared = np.broadcast_to(batch.shared, (batch.n_trials, *batch.shared.shape))
        points = np.concatenate([shared.swapaxes(1, 2), batch.own.swapaxes(1, 2)], axis=2)
        X, y = packed(batch.X.swapaxes(1, 2)), packed(batch.y, np.int64)
        weights, c = packed(batch.row_weights()), batch.n_outputs
        # The inverse Hessian at W = 0. It undoes the members' likeness, which slows the solver.
        guides = np.linalg.inv(np.eye(X.shape[1]) + (X * weights[:, None]) @ X.mT / c)
        logits = _fit_predict(X, y, weights, c, packed(guides), packed(points))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return [Prediction(odds / odds.sum(axis=1, keepdims=True))] * len(path)


# Below, X is (d, N), and W is flat, holding each class's d coefficients in turn.


@kernel
def _fit_predict(
    X: Array, y: Array, weights: Array, n_classes: int, guides: Array, points: Array
) -> Array:
    n_trials, d, n = X.shape
    logits = np.empty((n_trials, n_classes, points.shape[2]))
    p, scratch = np.empty((n_classes, n)), np.empty((n_classes, n))
    gradient = np.empty(n_classes * d)
    for t in range(n_trials):
        W = np.zeros(n_classes * d)
        cost = _cost(X[t], y[t], weights[t], W, p)
        for _ in range(100):
            for c in range(n_classes):
                for i in range(n):
                    scratch[c, i] = weights[t, i] * (p[c, i] - (y[t, i] == c))
            _backward(X[t], scratch, W, gradient)
            step = _newton_step(X[t], weights[t], p, gradient, guides[t], scratch)
            gain = -_dot(gradient, step)
            _move(W, 1.0, step)
            if gain <= 1e-14 * cost:
                break
            before, length = cost, 1.0
            cost = _cost(X[t], y[t], weights[t], W, p)
            while cost > before * (1 + 1e-11) - 1e-4 * length * gain:  # it overshot
                length /= 2
                _move(W, -length, step)
                cost = _cost(X[t], y[t], weights[t], W, p)
        _forward(points[t], W, logits[t])
    return logits


@kernel
def _cost(X: Array, y: Array, weights: Array, W: Array, p: Array) -> float:
    """Return the penalised loss, and leave the rows' class probabilities in `p`."""
    _forward(X, W, p)
    cost = _dot(W, W) / 2
    for i in range(len(y)):
        top, total = -np.inf, 0.0
        for c in range(len(p)):
            top = max(top, p[c, i])
        margin = top - p[y[i], i]
        for c in range(len(p)):
            p[c, i] = np.exp(p[c, i] - top)
            total += p[c, i]
        for c in range(len(p)):
            p[c, i] /= total
        cost += weights[i] * (margin + np.log(total))
    return cost


@kernel
def _newton_step(
    X: Array, weights: Array, p: Array, gradient: Array, guide: Array, scratch: Array
) -> Array:
    """Solve Hessian @ step = -gradient by conjugate gradients, preconditioned by `guide`."""
    size = len(gradient)
    step, curved = np.zeros(size), np.empty(size)
    residual, direction = np.zeros(size), np.zeros(size)
    _move(residual, -1.0, gradient)
    guided = np.empty((len(p), len(guide)))
    _forward(guide, residual, guided)
    _move(direction, 1.0, guided.reshape(size))
    left = _dot(residual, direction)
    enough = max(left * min(1e-3, left), 1e-26)
    for _ in range(2 * size):
        if left <= enough:
            break
        _forward(X, direction, scratch)
        mean = np.zeros(len(weights))
        for c in range(len(p)):
            for i in range(len(weights)):
                mean[i] += p[c, i] * scratch[c, i]
        for c in range(len(p)):
            for i in range(len(weights)):
                scratch[c, i] = weights[i] * p[c, i] * (scratch[c, i] - mean[i])
        _backward(X, scratch, direction, curved)
        length = left / _dot(direction, curved)
        _move(step, length, direction)
        _move(residual, -length, curved)
        _forward(guide, residual, guided)
        before, left = left, _dot(residual, guided.reshape(size))
        for k in range(size):
            direction[k] = guided.flat[k] + left / before * direction[k]
    return step


@kernel
def _forward(X: Array, W: Array, out: Array) -> None:
    """Write W @ X to `out`."""
    np.dot(W.reshape(len(out), len(X)), X, out)


@kernel
def _backward(X: Array, rows: Array, W: Array, out: Array) -> None:
    """Write W + rows @ X.T to `out`."""
    np.dot(rows, X.T, out.reshape(len(rows), len(X)))
    _move(out, 1.0, W)


@kernel(fastmath={"reassoc"})
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _move(point: Array, length: float, direction: Array) -> None:
    for i in range(len(point)):
        point[i] += length * direction[i]
