"""Time every built-in learner, combiner and loss beside scikit-learn, from tiny sizes to large.

Run as ``python benchmarks/sizes.py [-v] [NAME ...]``, on an idle machine. Prints a Markdown table
of the worst and best ratio of scikit-learn's time to biasvar's; ``-v`` adds each size's times.
Both sides draw their data, on one core. Only biasvar computes statistics and checks.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from race import Race, duration, fastest
from scipy import stats
from sklearn import ensemble, linear_model
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import biasvar as bv

# The least time that a side runs at a size. biasvar needs longer, to spread its summary's cost.
OUR_SECONDS, THEIR_SECONDS = 0.25, 0.05
MOST_TRIALS = 1000


class Size(NamedTuple):
    """A training set's shape. `binary` inputs are 0 or 1, and the others uniform."""

    n_train: int
    dim: int
    binary: bool
    n_classes: int


SIZES = [
    Size(5, 1, False, 2),
    Size(5, 200, True, 10),
    Size(100, 2, True, 2),
    Size(100, 200, False, 10),
    Size(1000, 5, False, 10),
    Size(5000, 20, True, 2),
    Size(5000, 200, False, 2),
    Size(20_000, 1, False, 10),
    Size(20_000, 3, True, 10),
    Size(100_000, 1, False, 2),
    Size(100_000, 5, True, 2),
    Size(100_000, 200, False, 10),
]


def make_problem(kind, size):
    def f(X):
        return (X[:, 0] ** 2 + X[:, -1]) / 2

    def p(X):
        k, noise = size.n_classes, 0.0 if kind == "separable" else 0.3
        likeliest = (f(X) * (k - 1) + 0.4).astype(int)
        return ((1 - noise) * np.eye(k) + noise / k).take(likeliest, axis=0)

    inputs = {"inputs": stats.randint(0, 2)} if size.binary else {"domain": (0, 1)}
    if kind == "regression":
        return bv.Problem(f, dim=size.dim, noise=0.2, **inputs)
    if kind == "counts":
        return bv.CountProblem(lambda X: np.exp(f(X)), dim=size.dim, **inputs)
    return bv.ClassificationProblem(p, dim=size.dim, **inputs)


@dataclass
class Pair:
    """A learner, and its counterpart; or a sweep, and a list of counterparts that sample it.

    Sizes past `most_cells`, N times d, are left out to keep the benchmark short. Those below
    `fewest_rows` or past `most_inputs` are ones that a side cannot fit. A trial of the
    counterpart fits as many `datasets` as ours does.
    """

    ours: Any
    theirs: Any
    kind: str = "regression"
    loss: str | None = None
    most_cells: float = 5e5
    fewest_rows: int = 5
    most_inputs: int = 200
    datasets: int = 1
    fewest_trials: int = 2

    def suits(self, size):
        """Return whether the pair is timed at `size`."""
        affordable = size.n_train * size.dim <= self.most_cells
        return affordable and size.n_train >= self.fewest_rows and size.dim <= self.most_inputs

    def paces(self, size):
        """Return biasvar's seconds a trial, and scikit-learn's."""
        problem = make_problem(self.kind, size)
        options = {"loss": self.loss}
        race = Race(problem, self.ours, size.n_train, self.fewest_trials, {}, options, repeats=1)
        if size.n_train * size.dim <= 1e6:
            race.study(2)  # compile
        seconds, result = fastest(lambda: race.study(race.n_trials), 1)
        while seconds < OUR_SECONDS and race.n_trials < MOST_TRIALS:
            race.n_trials = min(int(race.n_trials * 2.5 * OUR_SECONDS / seconds), MOST_TRIALS)
            seconds = race.our_pace() * race.n_trials
        theirs = self._their_pace(problem, size, result.rows[0].points.X)
        return seconds / race.n_trials, theirs * len(result.rows) * self.datasets

    def _their_pace(self, problem, size, points):
        rivals = self.theirs if isinstance(self.theirs, list) else [self.theirs]
        method = "predict_proba" if self.loss in ("brier", "log") else "predict"
        rng, times = np.random.default_rng(0), []
        while sum(times) < THEIR_SECONDS:
            began = time.perf_counter()
            X, y = problem.draw(size.n_train, rng)
            if y.min() < y.max():  # scikit-learn refuses a single class
                for rival in rivals:
                    getattr(clone(rival).fit(X, y), method)(points)
                times.append(time.perf_counter() - began)
        return np.median(times) / len(rivals)


def waves(X):
    angles = (np.pi * X[:, :, None] * [1, 2, 3]).reshape(len(X), -1)
    return np.hstack([np.cos(angles), np.sin(angles)])


def pairs():
    """Return the pairs by name. An ensemble that scikit-learn lacks meets one with like fits."""
    ols, ridge, folds = linear_model.LinearRegression(), linear_model.Ridge, KFold(5)
    tree, classifier = DecisionTreeRegressor(), DecisionTreeClassifier()
    stump = DecisionTreeClassifier(max_depth=1)
    regressors = [bv.Linear(), bv.KNN(3), bv.Tree()]
    their_regressors = [("a", ols), ("b", KNeighborsRegressor(3)), ("c", tree)]
    classifiers = [bv.Stump(), bv.KNN(3), bv.Tree()]
    their_classifiers = [("a", stump), ("b", KNeighborsClassifier(3)), ("c", classifier)]
    voting = ensemble.VotingRegressor(their_regressors)
    soft_voting = ensemble.VotingClassifier(their_classifiers, voting="soft")
    three_trees = ensemble.VotingRegressor([(name, tree) for name in "abc"])
    stacking = ensemble.StackingRegressor(their_regressors, ols, cv=folds)
    class_stacking = ensemble.StackingClassifier(their_classifiers, cv=folds)
    search = GridSearchCV(Pipeline([("a", ols)]), {"a": [m for _, m in their_regressors]}, cv=folds)
    every, small, classes = {"most_cells": np.inf}, {"most_cells": 1e5}, "classification"
    sweeps = {"most_cells": 1e3, "fewest_trials": 40}  # a row's summary costs as much as two fits
    return {
        "Linear": Pair(bv.Linear(), ols, **every),
        "Linear, ridge": Pair(bv.Linear(1.0), ridge(1.0), **every),
        "Polynomial, degree 3": Pair(
            bv.Polynomial(3), make_pipeline(PolynomialFeatures(3), ols), most_inputs=5
        ),
        "LeastSquares, Fourier": Pair(
            bv.LeastSquares(bv.Fourier(), 1.0), make_pipeline(FunctionTransformer(waves), ridge())
        ),
        "KNN, regression": Pair(bv.KNN(), KNeighborsRegressor(), **every),
        "KNN, classification": Pair(bv.KNN(), KNeighborsClassifier(), classes, most_cells=1e6),
        "KNN, k = 100": Pair(bv.KNN(100), KNeighborsRegressor(100), fewest_rows=100),
        "Tree, regression": Pair(bv.Tree(), tree, most_cells=1e6),
        "Tree, classification": Pair(bv.Tree(), classifier, classes, most_cells=1e6),
        "Tree, depth 1": Pair(bv.Tree(1), DecisionTreeRegressor(max_depth=1), most_cells=1e6),
        "Stump": Pair(bv.Stump(), stump, classes, most_cells=1e6),
        "Perceptron": Pair(bv.Perceptron(), linear_model.Perceptron(), classes),
        "Perceptron, separable": Pair(bv.Perceptron(), linear_model.Perceptron(), "separable"),
        "Blend": Pair(bv.Blend(regressors), voting, **small),
        "Blend, median": Pair(bv.Blend(regressors, rule="median"), voting, **small),
        "Blend, product": Pair(
            bv.Blend(classifiers, rule="product"), soft_voting, classes, **small
        ),
        "Vote": Pair(
            bv.Vote(classifiers), ensemble.VotingClassifier(their_classifiers), classes, **small
        ),
        "Bagging, trees": Pair(bv.Bagging(), ensemble.RandomForestRegressor(10), **small),
        "Bagging, forest": Pair(
            bv.Bagging(bv.Tree(max_features="sqrt")), ensemble.RandomForestClassifier(10), classes
        ),
        "Bagging, KNN": Pair(
            bv.Bagging(bv.KNN(3)), ensemble.BaggingRegressor(KNeighborsRegressor(3)), **small
        ),
        "Bagging, subspaces": Pair(
            bv.Bagging(bv.Linear(), max_features=0.5),
            ensemble.BaggingRegressor(ols, max_features=0.5),
        ),
        "Consensus": Pair(bv.Consensus(n_estimators=3), tree, datasets=3, **small),
        "Reruns": Pair(bv.Reruns(n_estimators=3), three_trees, **small),
        "FoldEnsemble": Pair(
            bv.FoldEnsemble(),
            ensemble.BaggingRegressor(tree, 5, max_samples=0.8, bootstrap=False),
            **small,
        ),
        "SelectBest": Pair(bv.SelectBest(regressors), search, **small),
        "WeightedMajority": Pair(
            bv.WeightedMajority(classifiers), class_stacking, classes, fewest_rows=100, **small
        ),
        "LinearBlend": Pair(bv.LinearBlend(regressors), stacking, **small),
        "Stacking, regression": Pair(bv.Stacking(regressors), stacking, **small),
        "Stacking, classification": Pair(
            bv.Stacking(classifiers), class_stacking, classes, fewest_rows=100, **small
        ),
        "AdaBoost, stumps": Pair(
            bv.AdaBoost(n_estimators=20), ensemble.AdaBoostClassifier(n_estimators=20), classes
        ),
        "AdaBoost, trees": Pair(
            bv.AdaBoost(bv.Tree(3), 10),
            ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=10),
            classes,
            **small,
        ),
        "GradientBoosting": Pair(
            bv.GradientBoosting(n_estimators=20),
            ensemble.GradientBoostingRegressor(n_estimators=20),
        ),
        "ThreeClassifiers": Pair(
            bv.ThreeClassifiers(), ensemble.AdaBoostClassifier(n_estimators=3), classes
        ),
        "Brier loss, Tree": Pair(bv.Tree(), classifier, classes, "brier", **small),
        "log loss, Tree": Pair(bv.Tree(), classifier, classes, "log", **small),
        "Poisson loss, Tree": Pair(bv.Tree(), tree, "counts", "poisson", **small),
        "500-row sweep, ridge": Pair(
            bv.sweep(bv.Linear(), alpha=np.geomspace(1e-3, 1e3, 500)),
            [ridge(alpha) for alpha in np.geomspace(1e-3, 1e3, 20)],
            **sweeps,
        ),
        "500-row sweep, Tree": Pair(
            bv.sweep(bv.Tree(), max_depth=range(1, 21), min_samples_leaf=range(1, 26)),
            [DecisionTreeRegressor(max_depth=k, min_samples_leaf=26 - k) for k in range(1, 21)],
            **sweeps,
        ),
    }


def describe(size, kind):
    words = f"N = {size.n_train:,}, d = {size.dim}" + ", binary inputs" * size.binary
    return words if kind in ("regression", "counts") else f"{words}, {size.n_classes} classes"


def lines(names=(), verbose=False):
    """Yield the lines of a Markdown table, for the pairs whose names contain one of `names`."""
    yield "| Learner | Worst ratio | Where | Best ratio | Sizes |"
    yield "|---" * 5 + "|"
    for name, pair in pairs().items():
        if names and not any(part in name for part in names):
            continue
        ratios = {}
        for size in filter(pair.suits, SIZES):
            where = describe(size, pair.kind)
            with warnings.catch_warnings(action="ignore"):
                ours, theirs = pair.paces(size)
            ratios[where] = theirs / ours
            if verbose:
                times = f"{duration(ours)} against {duration(theirs)}, {theirs / ours:.3g}×"
                print(f"{name}; {where}: {times}", file=sys.stderr)
        where = min(ratios, key=ratios.get)
        worst = f"{ratios[where]:.3g}×" + ", **slower**" * bool(ratios[where] < 1)
        yield f"| {name} | {worst} | {where} | {max(ratios.values()):.3g}× | {len(ratios)} |"


if __name__ == "__main__":
    for line in lines([word for word in sys.argv[1:] if word != "-v"], "-v" in sys.argv):
        print(line, flush=True)
