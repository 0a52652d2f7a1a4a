"""Any scikit-learn estimator can be a member: here an SVM, a neural network and an RBF network."""

from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

MEMBERS = {
    "SVM": SVC(C=10, gamma=2),
    "neural network": MLPClassifier([8], "tanh", solver="lbfgs", alpha=0.01, tol=1e-3),
    # Gaussian units centred on twelve random training rows, and a linear output.
    "RBF network": make_pipeline(Nystroem(gamma=2, n_components=12), RidgeClassifier(alpha=0.1)),
}


@experiment(
    title="An SVM, a neural network and an RBF network as members",
    claim="Models of different kinds err in different places, so their vote errs less than they "
    "do on average.",
    section="Voting and blending",
    order=6,
)
def sklearn_members(page):
    """Fit each to 50 noisy points in the plane, alone and in a vote."""
    learners = MEMBERS | {"their vote": bv.Vote(list(MEMBERS.values()))}
    problem = bv.problems.wavy_boundary()
    result = page.simulate(problem, learners, n_train=50, n_trials=60, n_test=4096)

    page.expect(result, row="their vote", term="diversity_effect", above=0)

    caption = "Fits to different training sets, and where each model's bias and variance cost most."
    page.figure("boundaries", bv.plot.boundaries(result, list(MEMBERS)), caption)
    gaps = bv.plot.differences(result, b="their vote", terms="error")
    page.figure("differences", gaps, "Each member against the vote, on the same training sets.")


if __name__ == "__main__":
    run_script(sklearn_members)
