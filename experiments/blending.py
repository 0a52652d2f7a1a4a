"""Wolpert's and Breiman's stacking: why a blend must be fitted to held-out predictions."""

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

MEMBERS = {"linear": bv.Linear(), "5-NN": bv.KNN(n_neighbors=5), "tree": bv.Tree()}
THREE = list(MEMBERS.values())
BLENDS = {
    "uniform blend": bv.Blend(THREE),
    "linear blend, held out": bv.LinearBlend(THREE, cv=5),
    "stacking, held out": bv.Stacking(THREE, cv=5),
    "linear blend, on training": bv.LinearBlend(THREE, cv="train"),
    "stacking, on training": bv.Stacking(THREE, cv="train"),
}


@experiment(
    title="Linear blending and stacking, on training and on held-out predictions",
    claim="A blend fitted to held-out predictions beats every member, and their plain average. "
    "Fitted to training predictions, it gives all the weight to the member that overfits most.",
    section="Voting and blending",
    order=5,
)
def blending(page):
    """Blend a linear fit, nearest neighbours and a full tree on Friedman #1."""
    problem = bv.problems.friedman1()
    result = page.simulate(problem, MEMBERS | BLENDS, n_train=200, n_trials=200, n_test=4096)

    for kind in ("linear blend", "stacking"):
        page.expect(result, row=f"{kind}, held out", minus="linear", below=0)
        page.expect(result, row=f"{kind}, held out", minus="uniform blend", below=0)
    remark = "A full tree makes no training error, so the blend is that tree, and has its error."
    page.expect(result, row="linear blend, on training", value=13.53, se=0.07, remark=remark)
    page.expect(result, row="stacking, on training", value=13.53, se=0.07)

    fitted = ["linear blend, held out", "linear blend, on training"]
    weights = bv.plot.weights(result, fitted, names=list(MEMBERS))
    page.figure("weights", weights, "The worst member looks perfect on its own training rows.")
    page.figure("bars", bv.plot.bars(result), "The members and their blends, on Friedman #1.")


if __name__ == "__main__":
    run_script(blending)
