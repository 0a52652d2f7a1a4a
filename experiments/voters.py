"""Condorcet's jury, and what is left of it when the jurors' mistakes are correlated."""

import numpy as np
from scipy import stats

import biasvar as bv
from biasvar.cli import run_script
from biasvar.gallery import experiment

ERROR = 0.3
CORRELATIONS = [0, 0.05, 0.2, 0.5]
SIZES = [1, 5, 11, 21, 31, 41]


def exact(n_voters, correlation):
    """Return the chance that most of an odd number of voters are wrong."""
    if correlation == 0:
        return bv.theory.majority_vote_error(n_voters, ERROR)
    shape = (1 - correlation) / correlation
    return stats.betabinom.sf(n_voters // 2, n_voters, shape * ERROR, shape * (1 - ERROR))


@experiment(
    title="21 voters, independent and correlated",
    claim="If 21 independent voters are each wrong 30% of the time, their majority is wrong 2.6% "
    "of the time. Let their mistakes correlate by only 0.2, and it is wrong 20% of the time.",
    section="Voting and blending",
    order=1,
)
def voters(page):
    """Hold 100 votes a trial, and compare the share that go wrong with the exact one."""
    n_votes = 100 * page.trials(2000)
    found = {
        (n, rho): bv.theory.simulate_majority_vote(n, ERROR, rho, n_votes, page.seed)
        for n in SIZES
        for rho in CORRELATIONS
    }

    rounded = {"value": 0.0263899, "tolerance": 5e-8}  # to seven decimals
    page.expect(exact(21, 0), "21 independent voters, exactly", published="0.026", **rounded)
    page.expect(found[21, 0], "21 independent voters, simulated", **rounded)
    for rho in CORRELATIONS[1:]:
        page.expect(found[21, rho], f"21 voters with correlation {rho}", value=exact(21, rho))

    figure, ax = bv.plot.new_figure(height=2.9)
    odd, color = np.arange(1, 42, 2), bv.plot.COLORS["error"]
    for rho in CORRELATIONS:
        bv.plot.theory(ax, odd, exact(odd, rho), label="exact")
        shares = [found[n, rho].estimate for n in SIZES]
        ax.plot(SIZES, shares, "o", color=color, label="simulated")
        ax.text(42.5, shares[-1], f"ρ = {rho}", va="center")
    ax.set(xlabel="voters", ylabel="error of the majority", xticks=SIZES, xlim=(-1, 50))
    bv.plot.legend(figure)
    caption = "Any two voters' mistakes have correlation ρ, and their count is beta-binomial."
    page.figure("voters", figure, caption)


if __name__ == "__main__":
    run_script(voters)
