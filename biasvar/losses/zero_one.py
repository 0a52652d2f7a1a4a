"""0-1 loss and its rival decompositions.

At one point, p holds the classes' true probabilities and q how often each is predicted. The
Bayes class s and the main prediction m are their modes, each shared evenly among tied classes.
"""

from collections.abc import Callable

import numpy as np

from biasvar.arrays import Array
from biasvar.learners.prediction import votes
from biasvar.losses.base import Loss, dot
from biasvar.stats.moments import Pooled


def james(p: Array, fit: Pooled) -> dict[str, Array]:
    """James (2003): error = noise + bias_effect + variance_effect."""
    q = fit.mean
    s, m = votes(p), votes(q)
    return {
        "bias_effect": dot(p, s) - dot(p, m),
        "variance_effect": dot(p, m) - dot(p, q),
        "bias": 1 - dot(s, m),
        "variance": 1 - dot(q, m),
    }


def domingos(p: Array, fit: Pooled) -> dict[str, Array]:
    """Domingos (2000): error = noise_effect + bias + net_variance.

    noise_effect is c₁ · noise. net_variance is c₂ · variance: the variance where the main
    prediction is right, less the part of it that helps where the main prediction is wrong.
    """
    q = fit.mean
    s, m = votes(p), votes(q)
    unbiased_variance = dot(s * m, 1 - q)
    biased_variance = dot(s * (1 - m), q)
    return {
        "noise_effect": dot(s, q) - dot(p, q),  # q_s (1 − p_s) − Σ_{k≠s} q_k p_k
        "bias": 1 - dot(s, m),
        "net_variance": unbiased_variance - biased_variance,
        "unbiased_variance": unbiased_variance,
        "biased_variance": biased_variance,
    }


def kohavi_wolpert(p: Array, fit: Pooled) -> dict[str, Array]:
    """Kohavi and Wolpert (1996): error = noise + bias2 + variance, free of finite-trial bias."""
    q = fit.mean
    moved = fit.variance() / fit.count / 2
    return {
        "noise": np.broadcast_to((1 - dot(p, p)) / 2, moved.shape),
        "bias2": dot(p - q, p - q) / 2 - moved,
        "variance": (1 - dot(q, q)) / 2 + moved,
    }


def breiman(p: Array, fit: Pooled) -> dict[str, Array]:
    """Breiman (1998): error = noise + bias + variance; the excess is bias where m ≠ s."""
    q = fit.mean
    s = votes(p)
    excess, agree = dot(p, s) - dot(p, q), dot(s, votes(q))
    return {
        "noise": np.broadcast_to(1 - dot(p, s), excess.shape),
        "bias": excess * (1 - agree),
        "variance": excess * agree,
    }


#: The alternatives to James's terms.
DEFINITIONS: dict[str, Callable[[Array, Pooled], dict[str, Array]]] = {
    "domingos": domingos,
    "kohavi_wolpert": kohavi_wolpert,
    "breiman": breiman,
}


class ZeroOne(Loss):
    """1{y ≠ g}. A tied prediction counts as a fair draw among the tied classes."""

    name = "zero_one"
    classifies = True
    bounded = True
    parts = ("bias_effect", "variance_effect")

    def encode(self, values: Array) -> Array:
        return votes(values)

    def score(self, truth: Array, encoded: Array) -> Array:
        return truth.max(axis=-2) - dot(truth, encoded)

    def noise(self, truth: Array, variance: Array) -> Array:
        return 1 - truth.max(axis=-2)

    def g_bar(self, mean: Array, truth: Array) -> Array:
        return mean

    def terms(self, fit: Pooled, excess: Array, truth: Array) -> dict[str, Array]:
        return james(truth, fit)

    def pair_terms(self, truth: Array, first: Array, second: Array) -> tuple[Array, Array]:
        """Return Kohavi and Wolpert's terms, the only ones that two fits estimate without bias."""
        return dot(first - truth, second - truth) / 2, (1 - dot(first, second)) / 2
