import dataclasses
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from biasvar import CountProblem, InputError, Problem

N = 20_000


def rng():
    return np.random.default_rng(1)


def assert_mean(values, expected):
    assert np.all(np.abs(values.mean(0) - expected) <= 4.5 * values.std(0) / len(values) ** 0.5)


@pytest.mark.parametrize("method", ["draw_inputs", "spread_inputs"])
@pytest.mark.parametrize(
    ("given", "mean", "variance"),
    [
        ({"dim": 2}, [0, 0], [1 / 3, 1 / 3]),
        ({"domain": [(0, 6), (1990, 2020)]}, [3, 2005], [3, 75]),
        ({"inputs": stats.expon(), "dim": 3}, [1] * 3, [1] * 3),
        ({"inputs": stats.norm([1, 5], [1, 2])}, [1, 5], [1, 4]),
        ({"inputs": [stats.poisson(3), stats.norm(1, 2)]}, [3, 1], [3, 4]),
        ({"inputs": stats.multivariate_normal([1, 2], [[1, 1], [1, 4]])}, [1, 2], [1, 4]),
        ({"inputs": stats.multivariate_normal(3)}, [3], [1]),
        ({"inputs": stats.dirichlet([1, 1])}, [0.5, 0.5], [1 / 12, 1 / 12]),
    ],
)
def test_inputs_have_their_moments(given, mean, variance, method):
    problem = Problem("x1", **given)
    X = getattr(problem, method)(N, rng())
    assert (X.shape, X.dtype, X.flags.c_contiguous) == ((N, len(mean)), np.float64, True)
    assert getattr(problem, method)(1, rng()).shape == (1, problem.dim)
    assert_mean(X, mean)
    assert_mean((X - mean) ** 2, variance)


def test_spread_inputs_fill_every_slice_independently():
    X = Problem("x1", inputs=stats.norm(), dim=2).spread_inputs(N, rng())
    assert_array_equal(np.sort(np.floor(stats.norm.cdf(X) * N), axis=0).T, [range(N)] * 2)
    assert_mean(X.prod(axis=1), 0)


@pytest.mark.parametrize(
    ("noise", "variance"),
    [
        (0.5, lambda x: 0.25 + 0 * x),
        ("1 + x", lambda x: (1 + x) ** 2),
        (lambda X: np.abs(X), lambda x: x**2),
        (stats.laplace(), lambda x: 2 + 0 * x),
        (stats.poisson(2, loc=-2), lambda x: 2 + 0 * x),
    ],
)
def test_noise_has_the_declared_variance(noise, variance):
    problem = Problem("3*x", noise=noise)
    X, y = problem.draw(N, rng())
    assert_allclose(problem.noise_variance(X), variance(X[:, 0]))
    standard = (y - 3 * X[:, 0]) / variance(X[:, 0]) ** 0.5
    assert_mean(standard, 0)
    assert_mean(standard**2, 1)


def doubles_in_place(X):
    X *= 2
    return X


@pytest.mark.parametrize("f", [lambda X: 2 * X[:, 0], lambda X: 2 * X, doubles_in_place])
def test_callables_give_the_numbers_of_the_formula(f):
    expected = Problem("2*x", noise=0.1).draw(9, rng())
    for got, wanted in zip(Problem(f, noise=0.1).draw(9, rng()), expected, strict=True):
        assert_array_equal(got, wanted)


@pytest.mark.parametrize("f", [3, "3", lambda X: 3])
def test_integer_constants_become_a_float_for_each_row(f):
    assert_array_equal(Problem(f).truth(np.zeros((4, 1))), np.full(4, 3.0), strict=True)


@pytest.mark.parametrize(
    ("f", "given"),
    [
        ("sin(x)/x", {}),
        ("x*log(x)", {"domain": (0, 1)}),
        ("log(x)", {"domain": (0, 1)}),
        ("(exp(x) - 1 - x)/x^2", {"domain": (-1, 0)}),
        ("sin(1/x)", {}),
        ("1/(x^2 + 1e-8)", {}),
        ("1/x", {"domain": (1e-4, 1)}),
        ("exp(50*x)", {}),
        ("exp(3*x)", {"inputs": stats.norm()}),
        ("1/x", {"inputs": stats.gamma(5)}),
        ("1/(x - 0.5)", {"inputs": stats.poisson(2)}),
        ("sin(x1 - x2)/(x1 - x2)", {"dim": 2}),
    ],
)
def test_awkward_but_finite_functions_are_accepted(f, given):
    assert np.isfinite(Problem(f, **given).draw(100, rng())[1]).all()


@pytest.mark.parametrize(
    ("f", "given", "key", "message"),
    [
        ("log(x)", {}, "f", "nan at x = -0."),
        ("sqrt(x)", {"domain": (-1e-5, 1)}, "f", "nan at x = -"),
        ("1/x", {}, "f", "near x = 0."),
        ("1/x", {"domain": (0, 1)}, "f", "without bound"),
        ("1/x", {"inputs": stats.norm()}, "f", "without bound"),
        ("1/x", {"inputs": stats.poisson(2)}, "f", "inf at x = 0."),
        ("100 + 1/(x - 2000.3)", {"domain": (1990, 2020)}, "f", "near x = 2000.3"),
        ("tan(x)", {"domain": (0, 2)}, "f", "near x = 1.5708"),
        ("x3/(x1 - x2)", {"dim": 10}, "f", "without bound"),
        ("x11", {"dim": 10}, "f", "x1 to x10"),
        (lambda X: X, {"dim": 2}, "f", "not shape"),
        (lambda X: X.T, {}, "f", "not shape"),
        (lambda X: X[0], {}, "f", "not shape"),
        (lambda X: np.sum(X**2), {"dim": 2}, "f", "axis=1"),
        (lambda X: np.random.default_rng().random(len(X)), {}, "f", "random"),
        (lambda X: None, {}, "f", "real numbers"),
        (lambda X: X * 1j, {}, "f", "real numbers"),
        (lambda x: 1 if x > 0 else 0, {}, "f", "all rows at once"),
        (None, {}, "f", "formula"),
        ("x", {"noise": -1}, "noise", "at least 0"),
        ("x", {"noise": float("nan")}, "noise", "finite"),
        ("x", {"noise": True}, "noise", "standard deviation"),
        ("x", {"noise": "x"}, "noise", "at x = -0."),
        ("x", {"noise": stats.expon()}, "noise", "mean 1"),
        ("x", {"noise": stats.t(2)}, "noise", "no finite variance"),
        ("x", {"noise": stats.cauchy()}, "noise", "no finite variance"),
        ("x", {"noise": stats.multivariate_normal([0, 0])}, "noise", "univariate"),
        ("x", {"domain": (1, 1)}, "domain", "low < high"),
        ("x", {"domain": (0, np.inf)}, "domain", "finite"),
        ("x", {"domain": (0, 1, 2)}, "domain", "two numbers"),
        ("x", {"domain": [(0, 1), 2]}, "domain", "two numbers"),
        ("x", {"domain": (0, 1), "inputs": stats.norm()}, "domain", "either"),
        ("x1", {"domain": [(0, 1)] * 2, "dim": 3}, "dim", "describes 2"),
        ("x1", {"dim": 10**9}, "dim", "limit"),
        ("x", {"inputs": "normal"}, "inputs", "scipy"),
        ("x", {"inputs": stats.beta}, "inputs", "cannot draw"),
        ("x", {"inputs": stats.norm(0, -1)}, "inputs", "cannot draw"),
        ("x", {"nosie": 1}, "nosie", "'noise'"),
    ],
)
def test_bad_problems_are_refused_by_key(f, given, key, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        Problem(f, **given)
    assert caught.value.key == key


def test_faults_met_while_drawing_are_refused():
    problem = Problem("sqrt(x)", domain=(0, 1), noise="1 - x")
    with pytest.raises(InputError, match=r"^f: .* at x = -4"):
        problem.draw_labels(np.array([[1.0], [-4.0]]), rng())
    with pytest.raises(InputError, match=r"^noise: .* at x = 4"):
        problem.draw_labels(np.array([[1.0], [4.0]]), rng())


def test_copies_are_equal_and_draw_alike():
    problem = Problem("x1*x2", domain=[[0, 1], [2, 3]], noise="x1")
    for copy in pickle.loads(pickle.dumps(problem)), dataclasses.replace(problem):
        assert copy == problem
        assert_array_equal(copy.draw(5, rng())[1], problem.draw(5, rng())[1])


def test_repr_names_functions_and_distributions():
    problem = Problem(
        doubles_in_place, inputs=stats.multivariate_normal(), noise=stats.t(5, scale=2)
    )
    assert repr(problem) == (
        "Problem(f=doubles_in_place, inputs=multivariate_normal(...), noise=t(5, scale=2))"
    )


def test_counts_are_poisson():
    problem = CountProblem("exp(1 + x)")
    X, y = problem.draw(N, rng())
    rate = np.exp(1 + X[:, 0])
    assert_allclose(problem.noise_variance(X), rate)
    assert_mean(y - rate, 0)
    assert_mean((y == 0) - np.exp(-rate), 0)
    assert problem.losses == ("poisson", "squared")
    with pytest.raises(InputError, match=r"^rate: should be between 0"):
        CountProblem("x")
