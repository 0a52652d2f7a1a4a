import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import gmean

from biasvar.ensembles.combining import Combiner
from biasvar.learners.prediction import votes

ORACLES = {
    "mean": np.mean,
    "sum": np.sum,
    "vote": lambda scores, axis: votes(scores).sum(axis),
    "product": gmean,
    "min": np.min,
    "max": np.max,
    "median": np.median,
}


def combine(rule, members, weights=None, classify=True, **options):
    combiner = Combiner(rule, classify, **options)
    for i, values in enumerate(members):
        combiner.add(values, 1.0 if weights is None else weights[i])
    return combiner.result()


def at_one_point(*scores):
    return np.array(scores, float)[:, None, :, None]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=5).filter(any), st.integers(2, 4))
def test_whole_weights_against_repeated_members(weights, n_classes):
    rng = np.random.default_rng(weights)
    scores = rng.dirichlet(np.ones(n_classes), (len(weights), 2, 5)).swapaxes(2, 3)
    repeated = np.repeat(scores, weights, axis=0)
    for rule, oracle in ORACLES.items():
        expected = oracle(repeated, axis=0)
        scaled = expected / expected.sum(axis=1, keepdims=True)
        assert_allclose(combine(rule, scores, np.array(weights) / 10), scaled)
        if rule not in ("sum", "vote"):
            assert_allclose(combine(rule, scores, weights, classify=False), expected)


@pytest.mark.parametrize("rule", ORACLES)
def test_each_trial_may_have_its_own_weights(rule):
    scores = np.random.default_rng(0).dirichlet(np.ones(3), (3, 2, 5)).swapaxes(2, 3)
    weights = np.array([[1.0, 0], [0, 2], [3, 1]])
    for t in range(2):
        alone = combine(rule, scores[:, [t]], weights[:, t])
        assert_array_equal(combine(rule, scores, weights)[[t]], alone)


def test_ties_favour_no_class():
    assert_array_equal(combine("vote", at_one_point([0.9, 0.1], [0.4, 0.6])).ravel(), 0.5)
    split = combine("vote", at_one_point([0.1 + 0.2, 0.3, 0.3, 0.1], [0, 0, 0, 1]))
    assert_allclose(split.ravel(), [1 / 6, 1 / 6, 1 / 6, 1 / 2])


@pytest.mark.parametrize("rule", ["product", "min", "median"])
def test_all_classes_tie_when_each_is_vetoed(rule):
    assert_allclose(combine(rule, at_one_point(*np.eye(3))).ravel(), 1 / 3)


def test_a_long_product_does_not_underflow():
    members = at_one_point([1e-9, 1], [1, 1e-3]).repeat(300, axis=0)
    assert_allclose(combine("product", members).ravel(), [1 / 1001, 1000 / 1001])


def test_a_negative_number_has_a_geometric_mean_only_where_the_loss_floors_it():
    members = at_one_point([-2], [10])
    with pytest.raises(ValueError, match="predicted -2"):
        combine("product", members, classify=False)
    assert_allclose(combine("product", members, classify=False, loss="poisson"), 1e-7)


@pytest.mark.parametrize("rule", ORACLES)
def test_nan_is_never_outvoted(rule):
    assert np.isnan(combine(rule, at_one_point([1, 0], [np.nan, np.nan], [1, 0]))).all()
