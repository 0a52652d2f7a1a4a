"""Numbers that could mislead are flagged, and sound ones are not."""

import numpy as np
import pytest
from scipy import stats

import biasvar as bv
from tests.doubles import Mislabelled

SINE = bv.Problem("sin(pi*x)", noise=0.3)


def test_close_votes_widen_the_intervals_to_the_truth():
    # 1-NN says the likelier class 52% of the time everywhere, so its bias is exactly 0.
    problem = bv.ClassificationProblem("0.52 + 0*x")
    result = bv.simulate(problem, bv.KNN(1), n_train=50, n_trials=200)
    row = result.summary.iloc[0]
    assert row.bias_low <= 0 <= row.bias_high
    assert row.bias_effect_low <= 0 <= row.bias_effect_high
    assert result.decomposition("domingos").bias_low[0] <= 0
    assert (result.pointwise.bias_low <= 0).mean() > 0.99
    assert row["flags"] == "close votes"
    assert result.table().loc[0, "bias effect"].endswith("?")


def test_miscalled_votes_along_an_unbiased_boundary_are_allowed_for():
    # By symmetry the main prediction is the Bayes class everywhere, so miscalls only add.
    row = bv.simulate(bv.problems.halfspace(), bv.KNN(5), n_train=80, n_trials=500).summary.iloc[0]
    assert row.bias_effect_low <= 0 < row.bias_effect


def test_a_biased_boundary_is_not_flagged():
    result = bv.simulate(bv.problems.wavy_boundary(), bv.Stump(), n_train=100)
    assert result.pointwise.close_vote.any()
    assert not result.notes


@pytest.mark.parametrize(("inputs", "flagged"), [(stats.t(2), True), (stats.norm(), False)])
def test_a_heavy_tail_over_the_test_points(inputs, flagged):
    problem = bv.Problem("x", inputs=inputs, noise=0.1)
    result = bv.simulate(problem, bv.Polynomial(0), n_train=20, n_trials=200, design="fixed")
    assert ("few test points dominate" in result.summary["flags"][0]) == flagged


def test_a_median_hides_its_members_heavy_tail():
    blend = bv.Blend([bv.Linear(), bv.KNN(3), bv.Polynomial(7)], rule="median")
    result = bv.simulate(SINE, blend, n_train=12, n_test=128)
    assert "members' heavy tail" in result.summary["flags"][0]
    assert not result.summary.heavy_tail[0]
    assert result.table().loc[0, "members' error"].endswith("?")
    assert "±" in result.table().loc[0, "error"]


def test_a_failed_check_is_printed_with_the_result():
    problem = Mislabelled(SINE, bv.Problem("sin(pi*x)", noise=0.5))
    assert "A check fails" in repr(bv.simulate(problem, bv.KNN(), n_train=50, n_trials=200))


def test_a_check_that_could_not_fail_does_not_hold():
    clean = bv.ClassificationProblem("x > 0")
    problem = Mislabelled(clean, bv.ClassificationProblem("x > 0", label_noise=0.1))
    result = bv.simulate(problem, bv.Stump(), n_train=200, n_trials=200, n_test=16)
    assert result.check().status.tolist() == ["unresolved"]


def test_skewed_noise_raises_no_false_alarms():
    problem, options = bv.Problem("x", noise=stats.t(2.5)), {"n_trials": 200, "n_test": 32}
    runs = (bv.simulate(problem, bv.Linear(), n_train=50, seed=s, **options) for s in range(40))
    assert sum("fails" in run.check().status.tolist() for run in runs) <= 2  # 1% would give 0.4


def test_short_runs_say_that_tails_are_untested():
    assert "can go unseen" in " ".join(bv.simulate(SINE, bv.Linear(), n_train=2, n_trials=24).notes)


def test_what_is_undefined_is_left_out():
    learners = {"exact": bv.Bagging(bv.Linear()), "fresh": bv.Blend([bv.Consensus(bv.Tree(), 2)])}
    summary = bv.simulate(bv.Problem("2*x + 1"), learners, n_train=20, n_trials=40).summary
    assert "correlation" not in summary
    assert summary.train_error.isna().tolist() == [False, True]
    two = bv.decompose([[0.2], [0.6]], [1], loss="log").summary
    assert np.isnan(two.variance_se[0])


def test_a_diagnostic_that_no_trial_defines():
    result = bv.simulate(bv.problems.twonorm(), bv.AdaBoost(bv.Tree()), n_train=20, n_trials=40)
    assert "round_error" not in result.summary
    assert result.summary.perfect_rounds[0] == 1


def test_one_input_and_all_inputs_are_different_settings():
    learners = bv.sweep(bv.Tree(), max_features=[1, 1.0])
    summary = bv.simulate(bv.problems.friedman1(), learners, n_train=50, n_trials=100).summary
    assert summary.max_features.tolist() == [1, "1.0"]
    assert summary.error_low[0] > summary.error_high[1]
