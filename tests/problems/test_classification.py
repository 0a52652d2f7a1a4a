import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from biasvar import ClassConditionalProblem, ClassificationProblem, InputError
from tests.problems.test_regression import N, assert_mean, rng

X = np.array([[-0.5], [0.0], [0.9]])
TWO = [stats.norm(-1), stats.norm(1)]


@pytest.mark.parametrize(
    "p",
    [
        "x^2",
        ["1 - x^2", "x^2"],
        lambda X: X**2,
        lambda X: X[:, 0] ** 2,
        lambda X: np.hstack([1 - X**2, X**2]),
    ],
)
def test_every_form_of_p_gives_the_same_probabilities(p):
    problem = ClassificationProblem(p)
    assert problem.classes == (0, 1)
    assert_allclose(problem.truth(X), [[0.75, 0.25], [1, 0], [0.19, 0.81]])


def test_label_noise_moves_to_the_other_classes_evenly():
    problem = ClassificationProblem([0.6, 0.4, 0], label_noise=0.1)
    assert_allclose(problem.truth(X), [[0.56, 0.39, 0.05]] * 3)


@pytest.mark.parametrize("classes", [(1, -1), ("b", "a"), (False, True), (None, (1, 2))])
def test_class_names_change_no_number(classes):
    problem = ClassificationProblem("x^2", classes=classes)
    assert problem.classes == classes
    assert_array_equal(problem.draw(50, rng())[1], ClassificationProblem("x^2").draw(50, rng())[1])


def test_posterior_against_the_logistic_curve_far_into_the_tails():
    x = np.array([-300, -1, 0, 2, 300.0])
    p = ClassConditionalProblem(TWO, priors=[0.2, 0.8]).truth(x[:, None])
    assert_allclose(p[:, 1], special.expit(2 * x + np.log(4)), rtol=1e-9)


@pytest.mark.parametrize(
    "problem",
    [
        ClassificationProblem(["x^2/2", "0.5", "(1 - x^2)/2"], label_noise=0.2),
        ClassConditionalProblem([*TWO, stats.uniform()], priors=[0.2, 0.5, 0.3], label_noise=0.3),
        ClassConditionalProblem([stats.poisson(1), stats.poisson(3)], dim=2),
        ClassConditionalProblem([TWO, stats.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]])]),
        ClassConditionalProblem([stats.dirichlet([1, 2, 3]), stats.dirichlet([3, 2, 1])]),
    ],
)
def test_labels_follow_the_truth(problem):
    X, y = problem.draw(N, rng())
    p = problem.truth(X)
    for labels in y, problem.draw_labels(X, np.random.default_rng(2)):
        surprise = (labels[:, None] == np.arange(p.shape[1])) - p
        assert_mean(surprise, 0)
        assert_mean(surprise * p, 0)


def test_spread_inputs_follow_the_mixture():
    x = ClassConditionalProblem(TWO, priors=[0.2, 0.8]).spread_inputs(N, rng())
    assert_mean(x[: N // 2], 0.6)
    assert_mean(x**2, 2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ClassificationProblem("x"), "p: should lie in [0, 1], but is -0."),
        (lambda: ClassificationProblem("sqrt(x)"), "p: should lie in [0, 1], but is nan"),
        (lambda: ClassificationProblem([0.5, 0.6]), "p: should sum to 1"),
        (lambda: ClassificationProblem(["1"]), "p: needs an entry for each class"),
        (lambda: ClassificationProblem(lambda X: np.ones((2, len(X))) / 2), "p: should return"),
        (lambda: ClassificationProblem(0.5, classes=[1, 2, 3]), "classes: names 3 classes"),
        (lambda: ClassificationProblem(0.5, classes=[1, True]), "classes: should be distinct"),
        (lambda: ClassificationProblem(0.5, classes="ab"), "classes: should be a list"),
        (lambda: ClassificationProblem(0.5, label_noise=10), "label_noise: "),
        (lambda: ClassConditionalProblem(TWO, priors=[1, 1]), "priors: should be 2 numbers"),
        (lambda: ClassConditionalProblem(TWO[0]), "at least two classes"),
        (lambda: ClassConditionalProblem([TWO, TWO[0]]), "numbers of inputs: [2, 1]"),
        (lambda: ClassConditionalProblem([TWO[0], stats.poisson(1)]), "discrete in every class"),
        (lambda: ClassConditionalProblem([stats.expon()] * 2).truth(X), "-inf at x = -0.5"),
    ],
)
def test_bad_problems_are_refused(make, message):
    with pytest.raises(InputError, match=re.escape(message)):
        make()
