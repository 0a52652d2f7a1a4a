"""Schapire, The Strength of Weak Learnability: the first boosting algorithm."""

import numpy as np

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

ONE = bv.Stump(criterion="error")
THREE = bv.ThreeClassifiers(ONE)
NINE = bv.ThreeClassifiers(THREE)
VOTES = {"3 stumps": THREE, "9 stumps": NINE, "27 stumps": bv.ThreeClassifiers(NINE)}


@experiment(
    title="Boosting with three classifiers",
    claim="If three classifiers each err at most ε on their own filtered data, their vote errs at "
    "most 3ε² − 2ε³ on the whole. The vote is a classifier too, so the step can be repeated.",
    section="Boosting",
    order=1,
)
def three_classifiers(page):
    """Boost a stump on twonorm, then boost the vote, and then that vote."""
    learners = {"1 stump": ONE} | VOTES
    result = page.simulate(bv.problems.twonorm(), learners, n_train=300, n_trials=300)

    for name, before in zip(VOTES, learners, strict=False):
        terms = result.select(name)[0].estimates
        slack = terms["train_error_bound"] - terms["train_error"]
        page.expect(slack, f"{name}: 3ε² − 2ε³ less the training error", above=0)
        page.expect(result, row=name, minus=before, below=0)

    table = result.summary.set_index("learner").loc[list(VOTES)]
    worst = table[["first_error", "second_error", "third_error"]].max(axis=1)
    figure, ax = bv.plot.new_figure(height=3)
    e, colors = np.linspace(0, 0.5), bv.plot.COLORS
    bound = bv.theory.three_classifiers_bound(e)
    ax.plot(e, e, ":", color="grey", label="no gain")
    ax.plot(e, bound, color=colors["train_error_bound"], label="3ε² − 2ε³")
    ax.plot(worst, table.train_error, "X", color=colors["train_error"], ms=5, label="measured")
    for name in VOTES:
        ax.text(worst[name] + 0.012, table.train_error[name], name, va="center")
    ax.set(xlabel="error ε of the worst member", ylabel="training error of the vote")
    bv.plot.legend(figure)
    page.figure("bound", figure, "Means over training sets. Each vote is a member of the next.")
    page.figure("bars", bv.plot.bars(result), "The test error falls too, though it has no bound.")


if __name__ == "__main__":
    run_script(three_classifiers)
