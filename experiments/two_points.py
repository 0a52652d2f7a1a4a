"""More models for two points of a sine, as in Abu-Mostafa et al., Learning From Data."""

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

MODELS = {
    "h = ax": bv.Linear(fit_intercept=False),
    "h = ax + b": bv.Linear(),
    "h = ax²": bv.LeastSquares(["x^2"], fit_intercept=False),
    "h = ax² + b": bv.LeastSquares(["x^2"]),
}


@experiment(
    title="Four models for two points of a sine, two with infinite variance",
    claim="The line through the origin does best. Both parabolas have infinite variance: rare "
    "training sets throw them arbitrarily far, so their rows are flagged, and given no interval.",
    section="One learner",
    order=2,
)
def two_points(page):
    """Fit each model to the same pairs of points."""
    result = page.simulate(bv.problems.sine(), MODELS, n_train=2, n_trials=200_000)

    page.expect(result, row="h = ax", term="bias2", value=0.270644)
    page.expect(result, row="h = ax", term="variance", value=0.236576)
    page.expect(result, row="h = ax²", heavy_tail=True)
    page.expect(result, row="h = ax² + b", heavy_tail=True)

    # For both lines ḡ passes through the origin, so any one test point gives its slope.
    ends = result.pointwise.sort_values("x").groupby("learner").last()
    for model, slope in {"h = ax": 1.42803, "h = ax + b": 0.775929}.items():
        x, g_bar, se = ends.loc[model, ["x", "g_bar", "g_bar_se"]]
        page.expect((g_bar / x, se / x), f"{model}: slope of ḡ", value=slope)

    page.figure(
        "fits", bv.plot.fits(result), "Single fits and f, with ḡ or, for a heavy tail, the median."
    )
    page.figure("bars", bv.plot.bars(result), "An infinite error has no mean to settle on.")


if __name__ == "__main__":
    run_script(two_points)
