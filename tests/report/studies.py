"""Small studies that the report's tests share."""

import functools

import numpy as np

import biasvar as bv

NAMES = ["<b>", "=1+1", "50%_a", "$x^$", "a|b", "[bold]", "two\nlines \\ & #{~}"]
TITLE = "<script>alert(1)</script> 100% $x^$ λ"


class Fussy:
    """Fails on a quarter of the datasets."""

    def fit(self, X, y):
        if X[0, 0] > 0.5:
            raise ValueError("too far right")
        self.mean = y.mean()

    def predict(self, X):
        return np.full(len(X), self.mean)


def simulate(learners, noise=0.0, **options):
    defaults = {"n_train": 2, "n_trials": 400, "n_test": 64, "n_jobs": 1}
    return bv.simulate(bv.Problem("sin(pi*x)", noise=noise), learners, **defaults | options)


@functools.cache
def sine():
    return simulate({"constant": bv.Polynomial(0), "line": bv.Polynomial(1)}, n_trials=2000)


@functools.cache
def awkward_names():
    return simulate({name: bv.Polynomial(0) for name in NAMES}, title=TITLE, n_trials=40)


@functools.cache
def troubled():
    learners = {"wild": bv.Polynomial(7), "tame": bv.Polynomial(0), "fussy": Fussy()}
    return simulate(learners, noise=0.3, n_train=10, n_trials=2000, on_error="skip")


@functools.cache
def wide_and_long():
    learners = {
        "a_learner_with_a_name_that_goes_on_and_on": bv.sweep(
            bv.Polynomial(), degree=[1, 3], alpha=list(np.geomspace(1e-3, 1, 15))
        ),
        "blend": bv.Blend([bv.Polynomial(0), bv.Polynomial(1)]),
    }
    return simulate(learners, noise=0.3, n_train=[50, 100], n_trials=40)
