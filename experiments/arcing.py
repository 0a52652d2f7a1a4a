"""Breiman, Arcing Classifiers: bagging against boosting by resampling, on his four problems."""

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

LEARNERS = {
    "tree": bv.Tree(),
    "bagging": bv.Bagging(bv.Tree(), n_estimators=50),
    "arcing": bv.AdaBoost(bv.Tree(), n_estimators=50, resample=True),
}
BAYES = {"waveform": 0.1331, "twonorm": 0.022750, "ringnorm": 0.014965}
# Problem, learner, the checked error (± 0.003), and the one that is commonly quoted (†).
CHECKED = [
    ("waveform", "tree", 0.296, "0.290 †"),
    ("waveform", "bagging", 0.199, ""),
    ("waveform", "arcing", 0.181, "0.178 †"),
    ("twonorm", "tree", 0.215, "0.221 †"),
    ("twonorm", "bagging", 0.073, ""),
    ("twonorm", "arcing", 0.045, "0.048 †"),
    ("ringnorm", "tree", 0.228, "0.214 †"),
    ("ringnorm", "bagging", 0.103, ""),
    ("ringnorm", "arcing", 0.071, "0.069 †"),
]


@experiment(
    title="Bagging against arcing on Breiman's problems",
    claim="Most of a full tree's excess error is variance. Bagging removes much of it, and arcing, "
    "which resamples the rows that were missed, removes more.",
    section="Boosting",
    order=5,
)
def arcing(page):
    """Fit one tree, 50 bagged and 50 arced, to 300 rows of each problem."""
    size = {"n_train": 300, "n_trials": 100, "n_test": 8192}
    results = {
        name: page.simulate(bv.problems.NAMED[name](), LEARNERS, name=name, **size)
        for name in ("waveform", "twonorm", "threenorm", "ringnorm")
    }

    for name, row, value, quoted in CHECKED:
        page.expect(
            results[name], f"{name}: {row}", row=row, value=value, se=0.003, published=quoted
        )
    for name, value in BAYES.items():
        page.expect(results[name], f"{name}: Bayes error", row="tree", term="noise", value=value)
    for name, result in results.items():
        page.expect(result, f"{name}: arcing − bagging", row="arcing", minus="bagging", below=0)

    figure, axes = bv.plot.new_figure(2, 2, height=3.4, sharex=True)
    for ax, (name, result) in zip(axes.flat, results.items(), strict=True):
        bv.plot.bars(result, ax=ax)
        ax.set_title(name)
        ax.label_outer()
    axes[0, 0].set_xlim(0, 0.35)
    bv.plot.legend(figure)
    page.figure("bars", figure, "The error, split as James does. The noise is the Bayes error.")


if __name__ == "__main__":
    run_script(arcing)
