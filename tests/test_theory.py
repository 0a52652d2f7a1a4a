import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from biasvar import theory
from biasvar.errors import InputError


def assert_mean_near(values, expected):
    assert abs(np.mean(values) - expected) < 4 * stats.sem(values)


def test_majority_vote_of_21():
    assert theory.majority_vote_error(21, 0.3) == pytest.approx(0.0263899, abs=5e-8)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(1, 60), st.floats(0, 1))
def test_majority_vote_against_the_binomial_sum(n, e):
    terms = [math.comb(n, k) * e**k * (1 - e) ** (n - k) for k in range(n + 1)]
    expected = sum(term * (np.sign(2 * k - n) + 1) / 2 for k, term in enumerate(terms))
    assert theory.majority_vote_error(n, e) == pytest.approx(expected, rel=1e-9, abs=1e-300)


def test_three_classifiers_bound_is_the_error_of_three_voters():
    errors = np.linspace(0, 1, 11)
    assert_allclose(theory.three_classifiers_bound(errors), theory.majority_vote_error(3, errors))


@pytest.mark.parametrize("n", [1, 4, 21])
@pytest.mark.parametrize("rho", [0, 0.05, 0.6, 1])
def test_simulated_vote_against_the_beta_binomial(n, rho):
    k = np.arange(n + 1)
    if rho == 1:
        mass = 0.7 * (k == 0) + 0.3 * (k == n)
    elif rho == 0:
        mass = stats.binom.pmf(k, n, 0.3)
    else:
        mass = stats.betabinom.pmf(k, n, 0.3 * (1 / rho - 1), 0.7 * (1 / rho - 1))
    # The oracle's voters have the stated correlation.
    assert mass @ (k - 0.3 * n) ** 2 == pytest.approx(n * 0.21 * (1 + (n - 1) * rho))
    result = theory.simulate_majority_vote(n, 0.3, rho)
    assert abs(result.estimate - mass @ (np.sign(2 * k - n) + 1) / 2) < 4 * result.se
    assert result.high - result.low == pytest.approx(2 * 1.96 * result.se, rel=0.02)


def test_a_vote_that_never_errs_keeps_an_interval():
    result = theory.simulate_majority_vote(5, 0.0, 0.5, n_trials=100)
    assert result == pytest.approx((0, 0, 0, 1 - 0.025 ** (1 / 100)))


def test_bootstrap_variance_of_the_mean_and_its_error_bar():
    sample = np.random.default_rng(0).exponential(size=12)
    limit = sample.var() / len(sample)
    runs = np.array([theory.bootstrap_variance(sample, np.mean, 200, seed) for seed in range(200)])
    estimate, se, low, high = runs.T
    assert_mean_near(estimate, limit)
    assert se.mean() == pytest.approx(estimate.std(), rel=4 / np.sqrt(2 * 200))
    assert np.mean((low < limit) & (limit < high)) > 0.95 - 4 * np.sqrt(0.95 * 0.05 / 200)


def test_bootstrap_keeps_rows_whole():
    pairs = np.repeat(np.arange(5.0)[:, None], 2, axis=1)
    assert theory.bootstrap_variance(pairs, lambda rows: np.diff(rows).sum(), 20) == (0, 0, 0, 0)


def test_least_squares_curve_against_simulation():
    rng, N, d = np.random.default_rng(0), 15, 3
    X = np.concatenate([np.ones((4000, N, 1)), rng.normal(size=(4000, N, d))], axis=2)
    y = 0.5 * rng.normal(size=(4000, N, 1))
    w = np.linalg.pinv(X) @ y
    curve = theory.least_squares_curve(N, d, 0.5)
    assert_mean_near(((X @ w - y) ** 2).mean(axis=(1, 2)), curve.train_error)
    assert_mean_near(((X @ w) ** 2).mean(axis=(1, 2)) + 0.25, curve.same_inputs_error)
    assert_mean_near((w**2).sum(axis=(1, 2)) + 0.25, curve.error)
    assert np.isinf(theory.least_squares_curve([2, 3, 4], 1).error).tolist() == [True, True, False]


def test_double_descent_reference_values():
    values = theory.double_descent([20, 39, 40, 41, 60])
    assert_allclose(values, [1.724211, np.inf, np.inf, np.inf, 1.566316], atol=5e-7)
    assert theory.double_descent(10, n_train=10, dim=10, noise=0) == 0


def test_ensemble_variance_against_the_covariance_matrix():
    covariance = 2.0 * (0.3 + 0.7 * np.eye(6))
    assert theory.ensemble_variance(6, 2.0, 0.3) == pytest.approx(covariance.mean())


@pytest.mark.parametrize(
    ("function", "arguments", "key"),
    [
        (theory.majority_vote_error, (0, 0.3), "n_voters"),
        (theory.majority_vote_error, (2.5, 0.3), "n_voters"),
        (theory.majority_vote_error, (3, 30), "error"),
        (theory.majority_vote_error, (3, np.nan), "error"),
        (theory.simulate_majority_vote, (3, 0.3, -0.1), "correlation"),
        (theory.simulate_majority_vote, ([3, 5], 0.3), "n_voters"),
        (theory.simulate_majority_vote, (3, 0.3, 0, 10**12), "n_trials"),
        (theory.bootstrap_variance, ([1.0],), "sample"),
        (theory.bootstrap_variance, ([1.0, 2.0], np.sort), "statistic"),
        (theory.bootstrap_variance, ([1.0, np.nan],), "statistic"),
        (theory.least_squares_curve, (3, 3), "n_train"),
        (theory.double_descent, (101,), "n_features"),
        (theory.ensemble_variance, (5, 1, -0.5), "correlation"),
    ],
)
def test_bad_input_is_named(function, arguments, key):
    with pytest.raises(InputError) as raised:
        function(*arguments)
    assert raised.value.key == key
