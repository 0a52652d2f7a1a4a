"""Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, Figure 10.2."""

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

ROUNDS = [1, 3, 10, 30, 100, 200, 400, 800, 1600]
GINI, LEAST, REAL = "discrete, Gini stumps", "discrete, least-error stumps", "real, Gini stumps"
BOOSTERS = {
    GINI: bv.AdaBoost(bv.Stump(criterion="gini")),
    LEAST: bv.AdaBoost(bv.Stump(criterion="error")),
    REAL: bv.AdaBoost(bv.Stump(criterion="gini"), algorithm="real"),
}
REMARK = (
    "The book states the discrete algorithm, which errs about twice as often after 400 rounds, "
    "with either kind of stump. Its figure is close to that of Real AdaBoost, whose stumps vote "
    "with log odds, so that is probably what was run."
)


def after(rounds, learner):
    """Select one row of the result."""
    return {"learner": learner, "n_estimators": rounds}


@experiment(
    title="AdaBoost on the spheres, discrete and real",
    claim="One stump is barely better than a coin. After 400 rounds, discrete AdaBoost errs 11% of "
    "the time and Real AdaBoost half as often. Its margins still grow once no row is wrong.",
    section="Boosting",
    order=2,
)
def adaboost_spheres(page):
    """Boost stumps in three ways; each sweep over the rounds costs one fit."""
    learners = {name: bv.sweep(one, n_estimators=ROUNDS) for name, one in BOOSTERS.items()}
    result = page.simulate(bv.problems.spheres(), learners, n_train=2000, n_trials=40, n_test=8192)

    page.expect(result, "one stump", row=after(1, GINI), value=0.4598, se=0.0015, published="0.458")
    book = {"published": "0.058", "remark": REMARK}
    page.expect(result, row=after(400, GINI), value=0.1116, se=0.0012, **book)
    page.expect(result, row=after(400, LEAST), value=0.1226, se=0.0010)
    page.expect(result, row=after(400, REAL), value=0.0542, se=0.0006)
    terms = result.select(after(400, LEAST))[0].estimates
    slack = terms["train_error_bound"] - terms["train_error"]
    page.expect(slack, "Π 2√(ε(1 − ε)) less the training error, after 400 rounds", above=0)
    page.expect(result, row=after(800, REAL), term="train_error", value=0)
    label = "real: growth of the least margin, from 800 rounds to 1600"
    growth = {"row": after(1600, REAL), "minus": after(800, REAL)}
    page.expect(result, label, term="min_margin", above=0, **growth)

    figure = bv.plot.boosting(result, terms="error")
    figure.axes[0].plot(400, 0.058, "ko", ms=9, fillstyle="none", label="the book's 5.8%")
    bv.plot.legend(figure)
    page.figure("error", figure, "Test error, with 95% intervals.")
    caption = "The training error stays under its bound, while each round's error ε nears ½."
    page.figure("boosting", bv.plot.boosting(result), caption)
    late = [after(rounds, REAL) for rounds in ROUNDS if rounds >= 100]
    least = bv.plot.boosting(result, late, terms="min_margin", logx=True)
    page.figure("least_margin", least, "Above 0 every training row is right, yet the margin grows.")


if __name__ == "__main__":
    run_script(adaboost_spheres)
