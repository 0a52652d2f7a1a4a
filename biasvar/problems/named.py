"""The standard problems of the literature. Each function's first line is its entry in a list."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Annotated, Any, ParamSpec, TypeVar, cast

from pydantic import Field

from biasvar import limits
from biasvar.problems.classification import (
    ClassConditionalProblem,
    ClassificationProblem,
    Probability,
)
from biasvar.problems.distributions import BlurredSegment, Equicorrelated, Mirrored
from biasvar.problems.inputs import Normal
from biasvar.problems.regression import Noise, Problem
from biasvar.problems.synthetic import Synthetic
from biasvar.spec import Count, NonNegative, arguments, spec

P = ParamSpec("P")
S = TypeVar("S", bound=Synthetic)
Dim = Annotated[Count, Field(le=limits.DIMENSIONS)]

NAMED: dict[str, Callable[..., Any]] = {}


def named(make: Callable[P, S]) -> Callable[P, S]:
    """List `make` in `NAMED`, check its arguments, and give its problem the call as a repr."""

    @functools.wraps(make)
    def checked(*args: P.args, **kwargs: P.kwargs) -> S:
        given = _parameters(make)(*args, **kwargs)
        problem = cast(Callable[..., S], make)(**dict(arguments(given)))
        problem._settle(_call=repr(given))
        return problem

    NAMED[make.__name__] = checked
    return checked


@functools.cache
def _parameters(make: Callable[..., Any]) -> Any:
    defaults = {name: p.default for name, p in inspect.signature(make).parameters.items()}
    types = {name: make.__annotations__[name] for name in defaults}
    return spec(type(make.__name__, (), {"__annotations__": types, **defaults}))


@named
def sine(noise: Noise = 0.0) -> Problem:
    """One period of a sine, sin(πx) on [-1, 1] (Learning From Data)."""
    return Problem("sin(pi*x)", noise=noise)


@named
def parabola(noise: Noise = 0.0) -> Problem:
    """The parabola x² on [-1, 1] (Learning From Data)."""
    return Problem("x^2", noise=noise)


@named
def bishop_sine(noise: Noise = 0.3) -> Problem:
    """A noisy sine, sin(2πx) on [0, 1] (Bishop)."""
    return Problem("sin(2*pi*x)", domain=(0, 1), noise=noise)


@named
def two_bumps(noise: Noise = 0.1) -> Problem:
    """Two Gaussian bumps on [-5, 5] (scikit-learn's bias-variance example)."""
    return Problem("exp(-x^2) + 1.5*exp(-(x - 2)^2)", domain=(-5, 5), noise=noise)


@named
def friedman1(dim: Annotated[Dim, Field(ge=5)] = 10, noise: Noise = 1.0) -> Problem:
    """Friedman #1: five inputs that matter, and the rest idle."""
    f = "10*sin(pi*x1*x2) + 20*(x3 - 0.5)^2 + 10*x4 + 5*x5"
    return Problem(f, domain=(0, 1), dim=dim, noise=noise)


_CIRCUIT = ((0, 100), (40 * math.pi, 560 * math.pi), (0, 1), (1, 11))


@named
def friedman2(noise: Noise = 125.0) -> Problem:
    """Friedman #2: the impedance of a circuit, from four inputs."""
    return Problem("sqrt(x1^2 + (x2*x3 - 1/(x2*x4))^2)", domain=_CIRCUIT, noise=noise)


@named
def friedman3(noise: Noise = 0.1) -> Problem:
    """Friedman #3: the phase shift of a circuit, from four inputs."""
    return Problem("atan2(x2*x3 - 1/(x2*x4), x1)", domain=_CIRCUIT, noise=noise)


@named
def linear_gaussian(dim: Dim = 50, noise: Noise = 1.0) -> Problem:
    """A linear f of standard normal inputs, with equal weights of norm 1."""
    return Problem("sum(x)/sqrt(d)", inputs=Normal(), dim=dim, noise=noise)


@named
def esl_step(dim: Dim = 20, noise: Noise = 0.0) -> Problem:
    """A step in the first input of a unit cube, as regression (ESL, Fig. 7.3)."""
    return Problem("x1 > 0.5", domain=(0, 1), dim=dim, noise=noise)


@named
def halfspace(dim: Dim = 20, label_noise: Probability = 0.0) -> ClassificationProblem:
    """Two classes split by the first input of a unit cube (ESL, Fig. 7.3)."""
    return ClassificationProblem("x1 > 0.5", domain=(0, 1), dim=dim, label_noise=label_noise)


@named
def correlated_threshold(
    dim: Dim = 5, correlation: Probability = 0.95, label_noise: Probability = 0.2
) -> ClassificationProblem:
    """Two noisy classes split by the first of several correlated inputs (ESL, Fig. 8.10)."""
    inputs = Equicorrelated(dim, correlation)
    return ClassificationProblem("x1 > 0.5", inputs=inputs, label_noise=label_noise)


@named
def spheres(dim: Dim = 10, label_noise: Probability = 0.0) -> ClassificationProblem:
    """Two classes, inside and outside a sphere of standard normal inputs (ESL, Fig. 10.2)."""
    from scipy.special import chdtri

    p = f"sum(x^2) > {chdtri(dim, 0.5):.2f}"  # the median of χ², rounded as published
    return ClassificationProblem(p, inputs=Normal(), dim=dim, label_noise=label_noise)


@named
def wavy_boundary(
    softness: NonNegative = 0.1, label_noise: Probability = 0.0
) -> ClassificationProblem:
    """Two classes in the plane, either side of a sine wave, for pictures of boundaries."""
    height = "x2 - 0.5*sin(pi*x1)"
    p = f"sigmoid(({height})/{softness})" if softness else f"{height} > 0"
    return ClassificationProblem(p, dim=2, label_noise=label_noise)


@named
def twonorm(dim: Dim = 20, label_noise: Probability = 0.0) -> ClassConditionalProblem:
    """Two Gaussian classes with opposite means (Breiman)."""
    a = 2 / math.sqrt(dim)
    return ClassConditionalProblem([Normal(a), Normal(-a)], dim=dim, label_noise=label_noise)


@named
def threenorm(dim: Dim = 20, label_noise: Probability = 0.0) -> ClassConditionalProblem:
    """Two classes: a mix of two Gaussians against a third (Breiman)."""
    a = 2 / math.sqrt(dim)
    alternating = Normal(tuple(a * (-1) ** j for j in range(dim)))
    return ClassConditionalProblem([Mirrored((a,) * dim), alternating], label_noise=label_noise)


@named
def ringnorm(dim: Dim = 20, label_noise: Probability = 0.0) -> ClassConditionalProblem:
    """Two classes: a wide Gaussian around a narrow one (Breiman, as mlbench defines it)."""
    distributions = [Normal(0.0, 2.0), Normal(1 / math.sqrt(dim))]
    return ClassConditionalProblem(distributions, dim=dim, label_noise=label_noise)


@named
def waveform(label_noise: Probability = 0.0) -> ClassConditionalProblem:
    """Three classes, each a noisy mix of two triangular waves at 21 points (Breiman)."""
    h1, h2, h3 = (tuple(max(6 - abs(t - c), 0) for t in range(1, 22)) for c in (7, 15, 11))
    distributions = [BlurredSegment(h1, h2), BlurredSegment(h1, h3), BlurredSegment(h2, h3)]
    return ClassConditionalProblem(distributions, label_noise=label_noise)
