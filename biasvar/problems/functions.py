"""The user's functions of the inputs: how they are called, and how they are tried beforehand."""

import numbers
import reprlib
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from biasvar.arrays import Array
from biasvar.errors import InputError
from biasvar.problems.formula import Formula
from biasvar.problems.inputs import Box, Inputs


def as_function(value: Any) -> Callable[[Array], Any]:
    """Return a formula, number or callable as a callable."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        value = repr(float(value))
    if isinstance(value, str):
        return Formula(value)
    if not callable(value):
        raise InputError(
            f'should be a formula such as "sin(pi*x)", or a callable, not {reprlib.repr(value)}.'
        )
    return value


Function = Annotated[Any, PlainValidator(as_function)]


def call(function: Callable[[Array], Any], X: Array, key: str) -> Array:
    """Return ``function(X)`` as a new array of floats, of whatever shape."""
    try:
        if isinstance(function, Formula):
            return function(X)
        with np.errstate(all="ignore"):
            values = np.asarray(function(np.array(X, np.float64)))  # it may write to its argument
    except InputError as error:
        raise error.under(key) from None
    except Exception as error:
        raise InputError(
            f"raised {type(error).__name__}: {error}. It is given all rows at once, here as an "
            f"array of shape {np.shape(X)}.",
            key,
        ) from error
    if values.dtype.kind not in "biuf":
        raise InputError(f"should return real numbers, not {reprlib.repr(values.tolist())}.", key)
    return values.astype(np.float64)


def one_per_row(values: Array, n: int, key: str) -> Array:
    """Return flat values, a column or a constant with shape (n,)."""
    if values.shape == (n,):
        return values
    if values.shape == (n, 1):
        return values[:, 0]
    if values.ndim == 0:
        return np.full(n, values)
    raise InputError(
        f"should return one value for each row, shape ({n},), not shape {values.shape}. "
        "The first input is X[:, 0].",
        key,
    )


def evaluate(function: Callable[[Array], Any], X: Array, key: str) -> Array:
    """Return the function's finite value at each row of `X`."""
    values = one_per_row(call(function, X, key), len(X), key)
    require(np.isfinite(values), values, X, "should be finite on the whole domain", key)
    return values


def require(holds: Array, values: Array, X: Array, rule: str, key: str) -> None:
    """Refuse unless `holds` is true in each row, naming the first point where it is not."""
    if not holds.all():
        row = np.argmin(holds.reshape(len(X), -1).all(axis=1))
        raise InputError(f"{rule}, but is {_show(values[row])} at x = {_show(X[row])}.", key)


def probe_points(source: Inputs) -> Array:
    """Return fixed points at which to try a function, some of them very near a box's faces.

    They are random, so that a function undefined at a single point, like sin(x)/x, passes.
    """
    rng = np.random.default_rng(0)
    X = source.draw(int(np.clip(2**18 // source.dim, 64, 4096)), rng)
    if isinstance(source, Box):
        low, high = source.solid_box(X)
        gaps = rng.uniform(1e-6, 2e-6, (2, source.dim)) * (high - low)
        X[-2:] = low + gaps[0], high - gaps[1]
    return X


def require_rowwise(function: Callable[[Array], Array], X: Array, key: str) -> None:
    """Refuse a function whose value at a row is random, or depends on the other rows."""
    whole, part = function(X)[5:12], function(X[5:12])
    if np.abs(whole - part).max() > 1e-4 * np.abs(whole).max():  # float32 models may round apart
        raise InputError(
            "gave two values for one point. It must not be random, and must treat each row on "
            "its own: sum over the inputs with axis=1.",
            key,
        )


def require_no_pole(function: Callable[[Array], Any], source: Inputs, X: Array, key: str) -> None:
    """Close in on the function's most extreme value, and refuse it if it grows like a pole.

    Growth like 1/√distance or faster is refused; a logarithm, whose variance is finite, is not.
    """
    box = source.solid_box(X)
    if box is None:
        return
    low, width = box[0], box[1] - box[0]
    rng = np.random.default_rng(0)
    values = evaluate(function, X, key)
    typical = np.median(values)

    def heights_near(centre: Array, radius: float) -> tuple[Array, Array]:
        points = centre + radius * width * rng.uniform(-1, 1, (48, source.dim))
        points = low + width - np.abs(width - np.abs(points - low))  # reflected into the box
        heights = np.abs(one_per_row(call(function, points, key), len(points), key) - typical)
        return points, np.where(np.isfinite(heights), heights, 0)

    peak, top = X[np.argmax(np.abs(values - typical))], np.abs(values - typical).max()
    for radius in 0.25 ** np.arange(1, 21):
        points, heights = heights_near(peak, radius)
        if heights.max() > top:
            peak, top = points[heights.argmax()], heights.max()
    far, near, nearest = (np.median(heights_near(peak, r)[1]) for r in (1e-4, 1e-7, 1e-10))
    if nearest / 15 > near > 15 * far > 0:
        raise InputError(
            "should be finite on the whole domain, but grows without bound near "
            f"x = {_show(peak.round(9) + 0.0)}.",
            key,
        )


def _show(values: Array) -> str:
    shown = [f"{value:.6g}" for value in np.atleast_1d(values)]
    if len(shown) == 1:
        return shown[0]
    return f"({', '.join(shown[:12])}{', ...' * (len(shown) > 12)})"
