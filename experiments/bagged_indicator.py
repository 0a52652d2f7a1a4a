"""Bühlmann and Yu, Analyzing Bagging: the simplest hard decision. Also a learner of one's own."""

import numpy as np

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

N = 200
SIZES = [1, 2, 5, 10, 20]


class AboveMean:
    """Predict 1 at and above the mean of the training inputs, and 0 below it."""

    def fit(self, X, y):
        """Find the threshold."""
        self.mean = X.mean()
        return self

    def predict(self, X):
        """Compare each input with the threshold."""
        return (X[:, 0] >= self.mean).astype(float)


@experiment(
    title="Bagging an indicator",
    claim="At its threshold, the indicator 1{mean ≤ x} is a coin toss, with variance 1/4. Bagging "
    "makes the hard decision a soft one, uniform from 0 to 1, and the variance falls to 1/12.",
    section="Averaging",
    order=4,
)
def bagged_indicator(page):
    """Estimate a step at 0 from inputs whose true mean is 0."""
    problem = bv.Problem("x >= 0", domain=(-1, 1))
    bagged = bv.sweep(bv.Bagging(AboveMean()), n_estimators=SIZES)
    at_step = page.simulate(
        problem, {"bagged": bagged}, n_train=N, n_trials=2000, x_test=[0], name="threshold"
    )
    pair = {"indicator": AboveMean(), "bagged 20 times": bv.Bagging(AboveMean(), n_estimators=20)}
    x = np.linspace(-0.15, 0.15, 301)
    around = page.simulate(problem, pair, n_train=N, n_trials=500, x_test=x, name="around")

    page.expect(at_step, row={"n_estimators": 1}, term="variance", value=1 / 4, published="1/4 †")
    for B in (2, 5, 20):
        page.expect(at_step, row={"n_estimators": B}, term="variance", value=1 / 12 + 1 / (6 * B))
    page.expect(
        at_step,
        "infinitely many resamples: variance",
        row={"n_estimators": 20},
        term="variance_limit",
        value=1 / 12,
        published="1/12 †",
        remark="For large N, B resamples leave a variance of 1/12 + 1/(6B).",
    )

    figure = bv.plot.tradeoff(at_step, terms="variance")
    (ax,), B = figure.axes, np.geomspace(1, SIZES[-1])
    bv.plot.theory(ax, B, 1 / 12 + 1 / (6 * B), "variance", "theory: 1/12 + 1/(6$B$)")
    ax.axhline(1 / 12, color="grey", lw=0.8, ls=":", label="1/12")
    ax.set(title="", ylabel="variance at the threshold")
    bv.plot.legend(figure)
    page.figure("fits", bv.plot.fits(around), "Bagging turns each step into a ramp.")
    page.figure("variance", figure, "Most of the gain comes from the first few resamples.")


if __name__ == "__main__":
    run_script(bagged_indicator)
