"""The protocol for a problem whose truth is known."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from biasvar.arrays import Array
from biasvar.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class Schema(Protocol):
    """How a table's rows are held as floats, and how they become a table again."""

    @property
    def names(self) -> tuple[Hashable, ...]:
        """The columns' names."""

    @property
    def non_numeric(self) -> tuple[Hashable, ...]:
        """The columns that hold codes or missing values, which built-in learners cannot use."""

    def decode(self, X: Array, columns: Array | None = None) -> "pd.DataFrame | Array":
        """Return rows as the user gave them; `columns` says which ones `X` holds, if not all."""


class Sampler(ABC):
    """A source of datasets with a known truth. Subclass it to write your own problem.

    Write `draw_inputs`, `draw_labels` and `truth`; then `noise_variance` for noisy regression,
    or set `classes` for classification. Take all randomness from `rng`. Rows must be
    independent: one call draws the rows of many training sets.

    Attributes
    ----------
    classes : tuple or None
        The class labels; None for regression.
    schema : Schema or None
        Set when the inputs stand for the rows of a table.
    caveat : str
        A sentence that must accompany every result of this problem.
    """

    if TYPE_CHECKING:  # read-only, so that a subclass may give a field, attribute or property

        @property
        def classes(self) -> tuple[Hashable, ...] | None: ...  # noqa: D102
        @property
        def schema(self) -> Schema | None: ...  # noqa: D102
        @property
        def caveat(self) -> str: ...  # noqa: D102
    else:
        classes = None
        schema = None
        caveat = ""

    @abstractmethod
    def draw_inputs(self, n: int, rng: np.random.Generator) -> Array:
        """Return `n` independent inputs, shape (n, d)."""

    @abstractmethod
    def draw_labels(self, X: Array, rng: np.random.Generator) -> Array:
        """Return a noisy label for each row of `X`: a number, or a position in `classes`."""

    @abstractmethod
    def truth(self, X: Array) -> Array:
        """Return f at each row of `X`, shape (n,), or the class probabilities, shape (n, K)."""

    def noise_variance(self, X: Array) -> Array:
        """Return the variance of the label at each row of `X`, shape (n,). Regression only."""
        return np.zeros(len(X))

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return `n` independent rows: their inputs and their labels."""
        X = self.draw_inputs(n, rng)
        return X, self.draw_labels(X, rng)

    def spread_inputs(self, n: int, rng: np.random.Generator) -> Array:
        """Return `n` test points, each distributed as an input, but evenly spread if possible."""
        return self.draw_inputs(n, rng)

    @property
    def test_sampler(self) -> "Sampler":
        """The source of test points and fresh data, where it differs from the training one."""
        return self

    @property
    def losses(self) -> tuple[str, ...]:
        """The losses that suit this problem, the natural one first."""
        return ("squared",) if self.classes is None else ("zero_one", "brier", "log")


class _Adapted(Sampler):
    """An object with a sampler's methods, completed by the defaults of `Sampler`."""

    def __init__(self, own: Any) -> None:
        self.own = own
        for name in ("noise_variance", "draw", "spread_inputs", "classes", "caveat"):
            if hasattr(own, name):
                setattr(self, name, getattr(own, name))

    def draw_inputs(self, n: int, rng: np.random.Generator) -> Array:
        return self.own.draw_inputs(n, rng)

    def draw_labels(self, X: Array, rng: np.random.Generator) -> Array:
        return self.own.draw_labels(X, rng)

    def truth(self, X: Array) -> Array:
        return self.own.truth(X)


def as_sampler(problem: Any) -> Sampler:
    """Return `problem` as a `Sampler`: itself, or any object with the three methods adapted."""
    if isinstance(problem, Sampler):
        return problem
    needed = sorted(Sampler.__abstractmethods__)
    if not isinstance(problem, type) and all(hasattr(problem, name) for name in needed):
        return _Adapted(problem)
    hint = " Call it to make the problem." if callable(problem) else ""
    raise InputError(
        f"should be a Problem, a Dataset, or an object with the methods {', '.join(needed)}; "
        f"not a {type(problem).__name__}.{hint}",
        "problem",
    )
