"""Closed forms to draw beside simulations, and two simulations that need no learner.

The closed forms take numbers or arrays, which broadcast against each other.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from biasvar import limits
from biasvar.arrays import Array
from biasvar.errors import InputError

_CHUNK = 1_000_000


class Estimate(NamedTuple):
    """A simulated value, with its Monte Carlo standard error and 95% interval."""

    estimate: float
    se: float
    low: float
    high: float


class LearningCurve(NamedTuple):
    """Expected squared errors of least squares against noisy labels.

    Attributes
    ----------
    train_error
        On the training set: σ²(1 − (d + 1)/N), for any inputs of full rank.
    same_inputs_error
        On the training inputs with fresh labels: σ²(1 + (d + 1)/N), for any inputs of full rank.
    error
        On fresh inputs, which must be Gaussian: σ²(1 + 1/N)(N − 2)/(N − d − 2). It is infinite
        for N ≤ d + 2.
    """

    train_error: Any
    same_inputs_error: Any
    error: Any


def majority_vote_error(n_voters: ArrayLike, error: ArrayLike) -> Any:
    """Return the exact error of a two-class majority vote of independent voters.

    A tied vote counts as half an error, so an even number of voters does no better than one fewer.

    Parameters
    ----------
    n_voters : int or array
    error : float or array
        The probability that each voter is wrong.

    Examples
    --------
    >>> print(f"{majority_vote_error(21, 0.3):.7f}")
    0.0263899
    """
    majority = (_whole(n_voters, "n_voters", 1) + 1) // 2
    # The upper tail of the binomial distribution, as an incomplete beta function.
    return special.betainc(majority, majority, _numbers(error, "error", 0, 1))


def simulate_majority_vote(
    n_voters: int, error: float, correlation: float = 0.0, n_trials: int = 100_000, seed: int = 0
) -> Estimate:
    """Estimate the error of a two-class majority vote of voters whose mistakes are correlated.

    The model is beta-binomial. Each case has a difficulty p, drawn from the beta distribution
    with mean ε and variance ρε(1 − ε), and each voter then errs independently with probability p.
    A coin settles a tied vote. Other models with the same ε and ρ give other errors.

    Parameters
    ----------
    n_voters : int
    error : float
        ε, the probability that each voter is wrong.
    correlation : float
        ρ, from 0 to 1: the Pearson correlation between any two voters' 0/1 indicators of a mistake.
    n_trials : int
        The number of cases voted on.
    seed : int

    Returns
    -------
    Estimate
        The interval is Clopper and Pearson's, which holds even when no vote went wrong.
    """
    _require_single(
        n_voters=n_voters, error=error, correlation=correlation, n_trials=n_trials, seed=seed
    )
    n_voters, n_trials = int(_whole(n_voters, "n_voters", 1)), int(_whole(n_trials, "n_trials", 2))
    limits.require_at_most(n_trials, limits.TRIALS, "trials", "n_trials")
    error = float(_numbers(error, "error", 0, 1))
    correlation = float(_numbers(correlation, "correlation", 0, 1))
    rng = np.random.default_rng(int(_whole(seed, "seed", 0)))

    lost = 0
    for start in range(0, n_trials, _CHUNK):
        size = min(_CHUNK, n_trials - start)
        wrong = rng.binomial(n_voters, _difficulties(rng, error, correlation, size))
        lost += int(np.count_nonzero(2 * wrong + rng.integers(2, size=size) > n_voters))
    won = n_trials - lost
    return Estimate(
        lost / n_trials,
        (lost * won / (n_trials - 1)) ** 0.5 / n_trials,
        float(special.betaincinv(lost, won + 1, 0.025)) if lost else 0.0,
        float(special.betaincinv(lost + 1, won, 0.975)) if won else 1.0,
    )


def _difficulties(rng: np.random.Generator, error: float, correlation: float, size: int) -> Array:
    if correlation < np.finfo(float).eps or error in (0, 1):
        return np.full(size, error)
    if correlation == 1:
        return (rng.random(size) < error).astype(float)
    concentration = (1 - correlation) / correlation
    return rng.beta(error * concentration, (1 - error) * concentration, size)


def bootstrap_variance(
    sample: ArrayLike,
    statistic: Callable[[Array], float] = np.mean,
    n_resamples: int = 2000,
    seed: int = 0,
) -> Estimate:
    """Estimate a statistic's variance by its variance over resamples drawn with replacement.

    Parameters
    ----------
    sample : array, shape (N, ...)
        Whole rows are resampled.
    statistic : callable
        From an array shaped like `sample` to one number.
    n_resamples : int
    seed : int

    Returns
    -------
    Estimate
        The standard error and the interval (normal, on the log scale) measure the distance from
        infinitely many resamples of this sample, which for the mean is s²(N − 1)/N². They leave
        out how far another sample would move the answer.
    """
    rows = np.asarray(sample)
    if rows.ndim == 0 or len(rows) < 2:
        raise InputError("should hold at least two values.", "sample")
    if not callable(statistic):
        raise InputError(f"should be a function such as np.median, not {statistic!r}.", "statistic")
    _require_single(n_resamples=n_resamples, seed=seed)
    B = int(_whole(n_resamples, "n_resamples", 4))
    limits.require_at_most(B, limits.TRAINING_ROWS, "resamples", "n_resamples")
    rng = np.random.default_rng(int(_whole(seed, "seed", 0)))

    values = np.empty(B)
    for b in range(B):
        value = np.asarray(statistic(rows[rng.integers(len(rows), size=len(rows))]))
        if value.size != 1 or value.dtype.kind not in "biuf" or not np.isfinite(value):
            raise InputError(f"should give one finite number, and gave {value}.", "statistic")
        values[b] = value.item()
    if values.min() == values.max():
        return Estimate(0.0, 0.0, 0.0, 0.0)
    variance = values.var(ddof=1)
    kurtosis = np.mean(((values - values.mean()) ** 2 / variance) ** 2)
    relative_se = np.sqrt((kurtosis - (B - 3) / (B - 1)) / B)
    reach = np.exp(special.ndtri(0.975) * relative_se)
    return Estimate(*(float(variance * factor) for factor in (1, relative_se, 1 / reach, reach)))


def least_squares_curve(
    n_train: ArrayLike, dim: ArrayLike, noise: ArrayLike = 1.0
) -> LearningCurve:
    """Return the learning curves of least squares, with an intercept, on a linear truth.

    Parameters
    ----------
    n_train : int or array
        N, at least ``dim + 1``.
    dim : int or array
        d, the number of inputs.
    noise : float or array
        σ, the noise's standard deviation.
    """
    N, d = _whole(n_train, "n_train", 1), _whole(dim, "dim", 1)
    if np.any(d + 1 > N):
        raise InputError("should be at least dim + 1, the number of coefficients.", "n_train")
    variance = _numbers(noise, "noise", 0) ** 2
    fresh = _over(variance * (1 + 1 / N) * np.maximum(N - 2, 1), N - d - 2)
    return LearningCurve(variance * (1 - (d + 1) / N), variance * (1 + (d + 1) / N), fresh)


def double_descent(
    n_features: ArrayLike, n_train: ArrayLike = 40, dim: int = 100, noise: ArrayLike = 0.2
) -> Any:
    """Return the expected squared error of a minimum-norm fit to some of the inputs.

    The truth is w·x for `dim` standard normal inputs, with equal weights and ‖w‖ = 1. The fit has
    no intercept. With u = p/`dim` the share of the signal that it sees and e = 1 − u + σ², the
    error against noisy labels is e(1 + p/(N − p − 1)) for p ≤ N − 2, infinite up to p = N + 1, and
    then u(1 − N/p) + e(1 + N/(p − N − 1)) (Belkin, Hsu and Xu).

    Parameters
    ----------
    n_features : int or array
        p, the number of inputs that the fit uses.
    n_train : int or array
        N.
    dim : int
    noise : float or array
        σ, the noise's standard deviation.
    """
    _require_single(dim=dim)
    dim = int(_whole(dim, "dim", 1))
    p, N = _whole(n_features, "n_features", 1, dim), _whole(n_train, "n_train", 1)
    used = p / dim
    unexplained = 1 - used + _numbers(noise, "noise", 0) ** 2
    fitted_noise = _over(unexplained * np.minimum(p, N), np.abs(p - N) - 1)
    return used * np.maximum(1 - N / p, 0) + unexplained + fitted_noise


def three_classifiers_bound(error: ArrayLike) -> Any:
    """Return 3ε² − 2ε³, Schapire's bound on the error of `ThreeClassifiers`.

    It holds when each member's error on its own filtered distribution is at most ε ≤ ½.
    """
    epsilon = _numbers(error, "error", 0, 1)
    return 3 * epsilon**2 - 2 * epsilon**3


def ensemble_variance(
    n_estimators: ArrayLike, variance: ArrayLike = 1.0, correlation: ArrayLike = 0.0
) -> Any:
    """Return ρσ² + (1 − ρ)σ²/B, the variance of the average of B exchangeable members.

    Parameters
    ----------
    n_estimators : int or array
        B.
    variance : float or array
        σ², each member's variance.
    correlation : float or array
        ρ, between any two members. It cannot be below −1/(B − 1).
    """
    B, rho = _whole(n_estimators, "n_estimators", 1), _numbers(correlation, "correlation", -1, 1)
    if np.any(rho * (B - 1) < -1):
        raise InputError("B members cannot all correlate below −1/(B − 1).", "correlation")
    return _numbers(variance, "variance", 0) * (rho + (1 - rho) / B)


def _over(noise: Array, freedom: Array) -> Any:
    """Return noise / freedom; with no degrees of freedom left, any noise makes it infinite."""
    return np.where((freedom <= 0) & (noise > 0), np.inf, noise / np.maximum(freedom, 1))[()]


def _numbers(value: Any, key: str, low: float, high: float = np.inf) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "iuf" or not np.all(np.isfinite(array)):
        raise InputError(f"should be a finite number, not {value!r}.", key)
    if np.any((array < low) | (array > high)):
        allowed = f"at least {low}" if high == np.inf else f"from {low} to {high}"
        raise InputError(f"should be {allowed}, not {value!r}.", key)
    return array


def _whole(value: Any, key: str, low: int, high: float = 2**62) -> Array:
    array = _numbers(_numbers(value, key, low), key, low, high)
    if np.any(array % 1):
        raise InputError(f"should be a whole number, not {value!r}.", key)
    return array.astype(np.int64)


def _require_single(**values: Any) -> None:
    for key, value in values.items():
        if np.ndim(value):
            raise InputError("should be a single number; call once for each value.", key)
