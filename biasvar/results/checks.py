"""Identities that a right study satisfies, each with sides that are measured apart."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from biasvar.arrays import Array
from biasvar.results.formatting import term_label
from biasvar.results.row import Row
from biasvar.stats.estimate import Estimate

# The chance of any false alarm in a whole table. It is well under the 1% that is promised,
# because losses are skewed and Student's t is then optimistic.
FALSE_ALARMS = 0.001
# A tolerance wider than this share of the sides could hide a real fault.
_RESOLVED = 0.5
# A mean of skewed losses is usually too low, and its standard error with it. Where the fresh
# losses are skewed, a shortfall of up to this many tolerances proves nothing.
_SHORTFALL = 4


@dataclass(frozen=True)
class Identity:
    """Two sides that should agree. `gap` is None where they should to within rounding."""

    row: Row
    text: str
    left: float
    right: float
    gap: Estimate | None = None
    allowance: float = 0.0
    may_fall_short: bool = False

    def verdict(self, level: float) -> dict[str, float | str]:
        """Return this identity's columns of the table of checks."""
        gap, scale = self.left - self.right, max(abs(self.left), abs(self.right))
        rounding = self.row.rounding + 1e-9 * scale
        chance = 0.0 if self.gap is None else self.gap.quantile(level) * self.gap.se
        tolerance = rounding + chance + self.allowance
        if math.isnan(tolerance) or (self.gap is not None and self.row.heavy_tail):
            status = "unresolved"
        elif abs(gap) > tolerance:
            excused = self.may_fall_short and -_SHORTFALL * tolerance < gap < 0
            # With groups of no trials, the standard error is too rough to convict.
            excused |= self.gap is not None and not self.row.sizes.all()
            status = "unresolved" if excused else "fails"
        else:
            # Two sides that are both exactly 0 leave nothing unresolved.
            vague = chance + self.allowance > _RESOLVED * scale + rounding and scale > rounding
            status = "unresolved" if vague else "holds"
        sides = {"left": self.left, "right": self.right, "gap": gap, "tolerance": tolerance}
        return {"identity": self.text, **sides, "status": status}


def identities(row: Row) -> Iterator[Identity]:
    """Yield the identities that apply to `row`, that of its decomposition first."""
    terms = row.estimates
    total = sum((terms[name] for name in row.parts[1:]), terms[row.parts[0]])
    text = f"error = {' + '.join(map(term_label, row.parts))}"
    if "fresh_error" in row.mean_losses:
        fresh = row.mean_losses["fresh_error"]
        # The error term has the sum's sampling error, without its parts' finite-trial corrections.
        gap = fresh - terms["error"]
        skewed = not row.loss.bounded and _is_skewed(row.sample("losses"))
        text = f"{text}, on fresh data"
        yield Identity(row, text, fresh.value, total.value, gap, _unseen(row), skewed)
    else:
        yield Identity(row, f"{text}, as arithmetic", row.mean_losses["loss"].value, total.value)
    if "ambiguity" in terms:
        right = terms["ambiguity"].value + terms["error"].value
        yield Identity(
            row, "members' error = ambiguity + error", terms["member_error"].value, right
        )
    if row.entry.own_data and "variance_limit" in terms:
        size, variance = row.facts["n_members"], terms["variance"]
        share = (variance + terms["ambiguity"]) * (1 / size)
        text = "variance = one member's variance / members"
        yield Identity(row, text, variance.value, share.value, variance - share)


def confidence(found: Sequence[Identity]) -> float:
    """Return the level for each identity that holds false alarms down over all of them."""
    return 1 - FALSE_ALARMS / max(sum(identity.gap is not None for identity in found), 1)


def history(identity: Identity, level: float) -> Iterator[dict[str, float]]:
    """Yield the fresh-data gap and its tolerance after more and more of the trials."""
    row = identity.row
    kept = row.sample("losses")
    if identity.gap is None or not len(kept):
        return
    kept = kept[np.argsort(kept[:, 0])]
    gaps = kept[:, 3] - kept[:, 1]
    for n in np.unique(np.geomspace(10, max(len(gaps), 10), 30).astype(int)):
        if n <= len(gaps) and n < row.n_used:
            se = math.sqrt(gaps[:n].var(ddof=1) / n + identity.gap.point_variance)
            t = max(stdtrit(n - 1, (1 + level) / 2), identity.gap.quantile(level))
            tolerance = t * se + identity.allowance + row.rounding
            yield {"n_trials": int(n), "gap": gaps[:n].mean(), "tolerance": tolerance}
    final = identity.verdict(level)
    yield {"n_trials": row.n_used, **{name: float(final[name]) for name in ("gap", "tolerance")}}


def _unseen(row: Row) -> float:
    """Return the error that rare mistakes could add while showing in no standard error.

    Where errors are rare, the test points or the fresh rows may hold none at all.
    """
    sampled = row.points.blocks is not None and row.loss.bounded
    from_points = 1 / len(row.points.X) if sampled else 0.0
    return 3 * row.loss.surprise * (from_points + 1 / (row.facts.get("n_fresh", 4) * row.n_used))


def _is_skewed(kept: Array) -> bool:
    """Return whether the trials' fresh losses are more skewed than Gaussian noise makes them."""
    if len(kept) < 3:
        return False
    deviations = kept[:, 3] - kept[:, 3].mean()
    return bool((deviations**3).mean() > (deviations**2).mean() ** 1.5)
