"""Breiman, Bagging Predictors, with two stable learners beside his tree."""

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

SINGLE = {"tree": bv.Tree(), "5-NN": bv.KNN(n_neighbors=5), "linear": bv.Linear()}


@experiment(
    title="Bagging stable and unstable learners on Friedman #1",
    claim="Bagging removes variance, so it halves the error of a tree, does little for nearest "
    "neighbours, and nothing for a linear fit.",
    section="Averaging",
    order=6,
)
def friedman_bagging(page):
    """Fit each learner alone, and bagged 25 times."""
    learners = {}
    for name, learner in SINGLE.items():
        learners |= {name: learner, f"bagged {name}": bv.Bagging(learner, n_estimators=25)}
    result = page.simulate(
        bv.problems.friedman1(), learners, n_train=200, n_trials=200, n_test=4096
    )

    remark = "Breiman pruned his trees, and these are grown in full."
    page.expect(result, row="tree", value=13.53, se=0.07, published="11.4 †", remark=remark)
    page.expect(result, row="bagged tree", value=6.63, se=0.05, published="6.1 †")
    page.expect(result, row="bagged 5-NN", minus="5-NN", term="variance", below=0)
    page.expect(result, row="bagged linear", minus="linear", above=-0.05, below=0.05)

    page.figure("bars", bv.plot.bars(result), "Only the tree has much variance to lose.")

    figure = bv.plot.differences(result, pairs=[(f"bagged {name}", name) for name in SINGLE])
    page.figure("differences", figure, "Each bagged learner minus itself alone, on the same data.")


if __name__ == "__main__":
    run_script(friedman_bagging)
