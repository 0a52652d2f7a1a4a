"""Belkin, Hsu and Xu, Two Models of Double Descent for Weak Features."""

import numpy as np

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

N, DIM, NOISE = 40, 100, 0.2
USED = [1, 10, 20, 25, 30, 34, 37, 40, 43, 46, 50, 60, 70, 85, 100]


@experiment(
    title="Double descent",
    claim="The error of least squares is infinite where it has as many inputs as training rows. "
    "Past that peak the fit of least norm interpolates the data, and yet its error descends.",
    section="One learner",
    order=9,
)
def double_descent(page):
    """Fit the first p of 100 inputs that all matter equally."""
    problem = bv.problems.linear_gaussian(dim=DIM, noise=NOISE)
    fits = bv.sweep(bv.Linear(fit_intercept=False), n_features=USED)
    result = page.simulate(problem, {"least norm": fits}, n_train=N, n_trials=2000, n_test=4096)

    for p in (20, 60, 100):
        page.expect(result, row={"n_features": p}, value=bv.theory.double_descent(p, N, DIM, NOISE))
    page.expect(result, row={"n_features": DIM}, minus={"n_features": 1}, below=0)
    remark = "The formula behind the other references and the curve is commonly quoted too."
    page.expect(result, row={"n_features": N}, heavy_tail=True, published="∞ †", remark=remark)

    p = np.arange(1, DIM + 1)
    figure, ax = bv.plot.new_figure(width=5.2, height=3.3)
    bv.plot.tradeoff(result, terms=["error", "bias2", "variance"], logx=False, ax=ax)
    bv.plot.theory(ax, p, bv.theory.double_descent(p, N, DIM, NOISE))
    ax.set_title("")
    bv.plot.legend(figure)
    page.figure("tradeoff", figure, f"With N = {N}, the error is infinite from p = 39 to 41.")


if __name__ == "__main__":
    run_script(double_descent)
