"""Krogh and Vedelsby's identity, for each way of making an ensemble's members differ."""

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

ENSEMBLES = {
    "different models": bv.Blend([bv.Linear(), bv.KNN(), bv.Tree()]),
    "different parameters": bv.Blend([bv.KNN(n_neighbors=k) for k in (1, 3, 10, 30)]),
    "a random algorithm": bv.Reruns(bv.Tree(max_features=3), n_estimators=10),
    "resampled data": bv.Bagging(bv.Tree(), n_estimators=10),
}


@experiment(
    title="The ambiguity identity, under four sources of diversity",
    claim="Under squared loss an average errs less than its members do on average, by exactly "
    "their spread around it: the ambiguity. It does not matter what makes them differ.",
    section="Averaging",
    order=2,
)
def ambiguity(page):
    """Measure the members' error, the ambiguity and the ensemble's error, each by itself."""
    result = page.simulate(bv.problems.friedman1(), ENSEMBLES, n_train=100, n_trials=500)

    table = result.summary.set_index("learner")
    for name, row in table.iterrows():
        page.expect(result, row=name, term="ambiguity", above=0)
        ratio = (row.error + row.ambiguity) / row.member_error
        page.expect(ratio, f"{name}: (error + ambiguity) / members' error", value=1)

    figure = bv.plot.bars(result, of="member_error")
    page.figure("ambiguity", figure, "On Friedman #1, each bar ends at the members' mean error.")


if __name__ == "__main__":
    run_script(ambiguity)
