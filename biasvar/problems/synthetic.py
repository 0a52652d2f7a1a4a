"""What the problems given by functions and distributions share."""

from typing import Any

import numpy as np

from biasvar.arrays import Array
from biasvar.problems.functions import probe_points
from biasvar.problems.inputs import Inputs
from biasvar.problems.sampler import Sampler
from biasvar.spec import arguments, parameters_of


class Synthetic(Sampler):
    """A problem that holds the distribution of its inputs."""

    @property
    def source(self) -> Inputs:
        """The distribution of the inputs."""
        return vars(self)["_source"]

    def draw_inputs(self, n: int, rng: np.random.Generator) -> Array:
        """Return `n` independent inputs, shape (n, d)."""
        return self.source.draw(n, rng)

    def spread_inputs(self, n: int, rng: np.random.Generator) -> Array:
        """Return `n` test points: a Latin hypercube, where the inputs have an inverse CDF."""
        return self.source.spread(n, rng)

    def _settle(self, **values: Any) -> None:
        """Set what follows from the parameters, although the problem is frozen."""
        vars(self).update(values)

    def _adopt(self, source: Inputs) -> Array:
        """Take `source` for the inputs, and return points at which to try the problem."""
        self._settle(_source=source, dim=source.dim)
        return probe_points(source)

    def _describe(self) -> str:
        """Return the call that made a named problem, or else the constructor's."""
        defaults = parameters_of(self)
        given = [f"{k}={_show(v)}" for k, v in arguments(self) if repr(v) != repr(defaults[k])]
        return vars(self).get("_call") or f"{type(self).__name__}({', '.join(given)})"


def _show(value: Any) -> str:
    """Return a repr with no memory address in it, since it goes into reports."""
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_show, value))})"
    if hasattr(value, "dist") and hasattr(value, "kwds"):  # a frozen univariate distribution
        given = [*map(str, value.args), *(f"{k}={v}" for k, v in value.kwds.items())]
        return f"{value.dist.name}({', '.join(given)})"
    if type(value).__repr__ is object.__repr__:
        return f"{type(value).__name__.removesuffix('_frozen')}(...)"
    return getattr(value, "__name__", None) or repr(value)
