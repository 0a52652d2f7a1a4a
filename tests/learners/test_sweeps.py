import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Lasso, Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from biasvar import KNN, Bagging, Blend, Gaussian, LeastSquares, Linear, Polynomial, Tree
from biasvar.errors import InputError
from biasvar.learners.base import paths
from biasvar.learners.sweeps import Variant, sweep, variants


class Shrunk:
    def __init__(self, amount=0.0):
        self.amount = amount
        self.kept = 1 - amount

    def fit(self, X, y):
        self.mean = self.kept * y.mean()

    def predict(self, X):
        return np.full(len(X), self.mean)


@dataclass(frozen=True)
class Frozen:
    level: float = 0.0

    def fit(self, X, y):
        pass

    def predict(self, X):
        return np.full(len(X), self.level)


def learners_of(swept):
    return [variant.learner for variant in variants(swept)]


def test_a_sweep_is_the_product_of_its_values_as_plain_scalars():
    flat = variants({"p": sweep(Polynomial(), degree=np.arange(2), alpha=np.array([0.5, 2.0]))})
    assert flat == [
        Variant("p", {"degree": d, "alpha": a}, Polynomial(degree=d, alpha=a))
        for d in (0, 1)
        for a in (0.5, 2.0)
    ]
    assert {type(value) for v in flat for value in v.setting.values()} == {int, float}


@settings(derandomize=True, deadline=None, max_examples=20)
@given(*[st.lists(st.integers(1, 50), min_size=1, max_size=4, unique=True)] * 2)
def test_sweeping_a_sweep_extends_it(depths, leaves):
    twice = sweep(sweep(Tree(), max_depth=depths), min_samples_leaf=leaves)
    assert learners_of(twice) == [
        Tree(max_depth=depth, min_samples_leaf=leaf) for depth in depths for leaf in leaves
    ]


def test_names_reach_inside_members_lists_and_feature_maps():
    assert learners_of(sweep(Bagging(Tree()), estimator__max_depth=[2, None])) == [
        Bagging(Tree(max_depth=2)),
        Bagging(Tree()),
    ]
    assert learners_of(sweep(Blend([Linear(), KNN()]), estimators__0__alpha=[3.0])) == [
        Blend([Linear(alpha=3.0), KNN()])
    ]
    (fitted,) = learners_of(sweep(LeastSquares(features=Gaussian()), features__width=[0.25]))
    assert fitted.features.width == 0.25


def test_names_reach_inside_a_pipeline_and_leave_the_callers_objects_alone():
    pipeline, steps = make_pipeline(StandardScaler(), Ridge()), [Ridge(), Lasso()]
    swept = sweep(Bagging(pipeline), estimator__ridge__alpha=[2.0, 3.0], estimator__ridge=steps)
    last = [repr(bag.estimator.estimator[-1]) for bag in learners_of(swept)]
    assert last == [f"{name}(alpha={a})" for a in (2.0, 3.0) for name in ("Ridge", "Lasso")]
    assert [step.alpha for step in [pipeline[-1], *steps]] == [1.0, 1.0, 1.0]


def test_a_plain_objects_constructor_runs_again():
    original = Shrunk()
    original.note = "kept"
    changed = [one.estimator for one in learners_of(sweep(original, amount=[0.25, 0.5]))]
    assert [(one.kept, one.note) for one in changed] == [(0.75, "kept"), (0.5, "kept")]
    assert original.amount == 0.0
    assert learners_of(sweep(Frozen(), level=[2.0]))[0].estimator == Frozen(2.0)


@pytest.mark.parametrize(
    "base, values",
    [
        (Bagging(SVR()), {"estimator__C": [1.0, 2.0]}),
        (Bagging(), {"estimator": [SVR(), Ridge()]}),
        (Bagging(LeastSquares(features=Gaussian())), {"estimator__features__width": [0.1, 0.2]}),
    ],
)
def test_settings_that_differ_only_along_a_path_share_a_fit(base, values):
    swept = sweep(base, n_estimators=[1, 2, 3], **values)
    assert paths(learners_of(swept)) == [[0, 2, 4], [1, 3, 5]]


def test_values_that_are_not_scalars_are_described_in_the_setting():
    flat = variants(sweep(MLPRegressor(), hidden_layer_sizes=[(4,), (4, 4)]))
    assert [v.setting["hidden_layer_sizes"] for v in flat] == ["(4,)", "(4, 4)"]
    assert flat[1].learner.estimator.hidden_layer_sizes == (4, 4)
    kernels = variants(sweep(SVR(), kernel=[lambda a, b: a @ b.T, lambda a, b: 2 * a @ b.T]))
    assert [v.setting["kernel"] for v in kernels] == ["function 1", "function 2"]


@pytest.mark.parametrize(
    "learner, values, message",
    [
        (Tree(), {}, "needs a parameter"),
        (Tree(), {"max_dept": [1]}, "^max_dept: .*Did you mean 'max_depth'"),
        (Bagging(Tree()), {"max_depth": [1]}, "Did you mean 'estimator__max_depth'"),
        (Bagging(Tree()), {"estimator__max_dept": [1]}, "^estimator__max_dept: .*'max_depth'"),
        (Bagging(Tree()), {"estimator__max_depth": [-1]}, "^estimator__max_depth: .*-1"),
        (Blend([Tree()]), {"estimators__1__max_depth": [1]}, "Choose from: 0"),
        (Tree(), {"max_depth__x": [1]}, "None has no parameters"),
        (SVR(), {"gama": [1]}, "^gama: .*Did you mean 'gamma'"),
        (SVR(), {"C": [1, -1]}, "^C: .*-1"),
        (make_pipeline(SVR()), {"C": [1]}, "Did you mean 'svr__C'"),
        (Shrunk(), {"amout": [1]}, "Did you mean 'amount'"),
        (RandomForestRegressor(), {"random_state": [1, 2]}, "afresh in every trial"),
        (Tree(), {"max_depth": []}, "^max_depth: has no values"),
        (Tree(), {"max_depth": [1, 2, 1]}, "^max_depth: 1 comes twice"),
        (Tree(), {"max_depth": 3}, "should be a list"),
        (SVR(), {"kernel": "rbf"}, "should be a list"),
        (Tree(), {"max_depth": range(1, 10**12)}, "past the limit"),
        (Tree(), {"max_depth": itertools.count(1)}, "past the limit"),
        (Tree(), {"max_depth": range(1, 200), "min_samples_leaf": range(1, 200)}, "39,601"),
        (sweep(Tree(), max_depth=[1]), {"max_depth": [2]}, "already swept"),
    ],
)
def test_a_bad_sweep_is_refused_at_once(learner, values, message):
    with pytest.raises(InputError, match=message):
        sweep(learner, **values)


def test_a_sweep_is_not_a_member():
    with pytest.raises(InputError, match=r"^estimator: a sweep cannot be a member"):
        Bagging(sweep(Tree(), max_depth=[1, 2]))


def test_default_names_are_short_and_unique():
    flat = variants(
        [
            Tree(),
            Tree(max_depth=2),
            Tree(),
            sweep(Bagging(KNN(), n_estimators=7), n_estimators=[1, 2]),
            make_pipeline(StandardScaler(), SVR()),
            Shrunk(),
        ]
    )
    assert [v.name for v in flat] == [
        *["Tree", "Tree(max_depth=2)", "Tree 2", "Bagging(KNN)", "Bagging(KNN)", "Pipeline"],
        "Shrunk(amount=0.0, kept=1.0)",
    ]


def test_an_estimator_that_iterates_is_one_learner():
    assert [v.name for v in variants(RandomForestRegressor())] == ["RandomForestRegressor"]


@pytest.mark.parametrize(
    "learners, message",
    [
        ([], "^learners: give at least one"),
        ({"svm": SVR}, r"^learners.svm: SVR is a class"),
        ([Tree(), 3], "^learners.1: .*lacks `fit` and `predict`"),
        ("tree", "^learners: .*str lacks"),
        ({1: Tree()}, "should be text"),
    ],
)
def test_bad_learners_are_named(learners, message):
    with pytest.raises(InputError, match=message):
        variants(learners)
