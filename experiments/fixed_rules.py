"""Combine three classifiers, or choose among them? The rules are those of Kittler and others."""

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

MEMBERS = {
    "15-NN": bv.KNN(n_neighbors=15),
    "forest": bv.Bagging(bv.Tree(max_features="sqrt"), n_estimators=10, rule="mean"),
    "AdaBoost": bv.AdaBoost(n_estimators=20),
}
THREE = list(MEMBERS.values())
RULES = ["vote", "median", "mean", "product", "min", "max"]
COMBINED = {rule: bv.Blend(THREE, rule=rule) for rule in RULES}
COMBINED["weighted majority"] = bv.WeightedMajority(THREE, beta=0.8)
LEARNERS = MEMBERS | COMBINED | {"select best": bv.SelectBest(THREE)}


@experiment(
    title="Fixed rules and weighted majority against selecting the best",
    claim="When the members are close, a plain vote beats choosing one by cross-validation. "
    "When one is far ahead, choosing wins. A weighted majority does well in both cases.",
    section="Voting and blending",
    order=4,
)
def fixed_rules(page):
    """Run the same learners on a problem that suits them all, and on one that suits 15-NN."""
    size = {"n_train": 100, "n_trials": 100}
    close = page.simulate(bv.problems.waveform(), LEARNERS, name="waveform", **size)
    uneven = page.simulate(bv.problems.twonorm(), LEARNERS, name="twonorm", **size)

    for name, result, a, b in [
        ("waveform", close, "vote", "select best"),
        ("waveform", close, "weighted majority", "select best"),
        ("twonorm", uneven, "select best", "vote"),
        ("twonorm", uneven, "weighted majority", "vote"),
    ]:
        page.expect(result, f"{name}: {a} − {b}", row=a, minus=b, below=0)

    panels = {"waveform: the members are close": close, "twonorm: 15-NN is far ahead": uneven}
    gaps, gap_axes = bv.plot.new_figure(1, 2, height=2.8)
    votes, vote_axes = bv.plot.new_figure(1, 2)
    for i, (title, result) in enumerate(panels.items()):
        bv.plot.differences(result, b="select best", terms="error", ax=gap_axes[i])
        bv.plot.weights(result, "weighted majority", names=list(MEMBERS), ax=vote_axes[i])
        for ax in (gap_axes[i], vote_axes[i]):
            ax.set_title(title)
    bv.plot.legend(votes)
    page.figure("differences", gaps, "Left of the line is better than selecting; 95% intervals.")
    page.figure("weights", votes, "Each held-out mistake multiplies a member's weight by 0.8.")


if __name__ == "__main__":
    run_script(fixed_rules)
