"""From one row's tallies to its terms at each test point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from biasvar.arrays import Array
from biasvar.engine.points import Points
from biasvar.learners.prediction import votes
from biasvar.losses import Loss
from biasvar.losses.zero_one import DEFINITIONS, CloseVotes, ZeroOne
from biasvar.results.record import Entry
from biasvar.stats.moments import Pooled
from biasvar.stats.tally import Tally

# Against observed labels, these terms take in the noise.
_BIAS_TERMS = ("bias2", "bias", "bias_effect", "average_bias2", "average_bias")


@dataclass(frozen=True, eq=False)
class Tallies:
    """One row's tallies, and the terms that they give at each test point.

    Attributes
    ----------
    entry : Entry
        Its `name`, `setting`, `n_train` and `label`.
    points : Points
        The test points `X`, and the `truth` there.
    loss : Loss
    groups : list of Tally
    """

    entry: Entry
    points: Points
    loss: Loss
    groups: list[Tally]

    @property
    def n_used(self) -> int:
        """The number of trials behind the estimates."""
        return sum(group.n_used for group in self.groups)

    @property
    def n_failed(self) -> int:
        """The number of trials left out because their fit failed."""
        return sum(group.n_failed for group in self.groups)

    @cached_property
    def sizes(self) -> Array:
        """The number of trials used in each group."""
        return np.array([group.n_used for group in self.groups], float)

    @cached_property
    def facts(self) -> dict:
        """What the trials share; for an ensemble, `n_members` and `exchangeable`."""
        return {name: value for group in self.groups[::-1] for name, value in group.facts.items()}

    @cached_property
    def names(self) -> list[str]:
        """The names of the moments that were recorded."""
        return list(dict.fromkeys(name for group in self.groups for name in group.moments))

    @property
    def paired(self) -> bool:
        """Whether each trial is a pair of fits on disjoint training sets."""
        return "pair" in self.names

    @property
    def parts(self) -> tuple[str, ...]:
        """The terms that add up to the error."""
        bias, variance = ("bias2", "variance") if self.paired else self.loss.parts
        return (
            (f"{bias}_plus_noise", variance) if self.points.observed else (bias, variance, "noise")
        )

    def pooled(self, name: str) -> Pooled:
        """Return the moments recorded as `name`."""
        return Pooled.of([group.moments.get(name) for group in self.groups])

    def sample(self, name: str) -> Array:
        """Return values kept from the first trials, along axis 0; empty if there are none.

        Parameters
        ----------
        name : str
            "fits", shape (n, C, M). With up to two inputs, also trial 0's "member_fits",
            (n, C, M), and "training_set", (N, d + 1) with the label last. Or a diagnostic such
            as "weights". Or "losses": columns of trial number, loss, training and fresh error.
        """
        names = (name, f"scalar:{name}", f"vector:{name}")
        parts = [group.kept[n] for group in self.groups for n in names if n in group.kept]
        return np.concatenate(parts) if parts else np.empty(0)

    @property
    def g_bar(self) -> Array:
        """The central prediction, shape (C, M). Under 0-1 loss: each class's share of the fits."""
        return self.loss.g_bar(self.pooled("fit").mean[0], self.points.truth)

    def views(self, fit: Pooled | None = None, definition: str | None = None) -> dict[str, Array]:
        """Return each term at each point, in the 1 + G views of `fit`, or of ``pooled("fit")``."""
        fit = fit or self.pooled("fit")
        truth, noise = self.points.truth, 0.0 if self.points.noise is None else self.points.noise
        if "excess" in self.names:
            excess = self.pooled("excess").mean[:, 0]
        elif self.loss.linear:
            excess = self.loss.score(truth, fit.mean)
        else:
            excess = (fit.mean**2).sum(axis=1) + fit.m2.sum(axis=1) / np.maximum(fit.count, 1)
        views = {"error": excess + noise}
        if self.paired:
            views["bias2"], views["variance"] = self.pooled("pair").mean.swapaxes(0, 1)
        else:
            if definition is None:
                terms = self.loss.terms(fit, excess, truth)
            else:
                terms = DEFINITIONS[definition](truth, fit, votes(fit.mean))
            # One trial alone has no bias or variance, so two trials give these no error bar.
            views |= {name: np.where(fit.count > 1, term, np.nan) for name, term in terms.items()}
        if definition is None:
            views["noise"] = np.broadcast_to(noise, excess.shape)
            if "member_excess" in self.names:
                views |= self._member_views(excess, noise)
        return self._named(views)

    def close_votes(self, fit: Pooled) -> CloseVotes | None:
        """Return where the main prediction is in doubt, if the terms depend on it."""
        by_mode = isinstance(self.loss, ZeroOne) and not self.paired
        return CloseVotes.of(fit.mean[0], self.n_used) if by_mode else None

    def vote_changes(
        self, close: CloseVotes, fit: Pooled, definition: str | None = None
    ) -> dict[str, Array]:
        """Return `CloseVotes.changes` by the names of `views`."""
        return self._named(close.changes(definition or "james", self.points.truth, fit))

    def _named(self, views: dict[str, Array]) -> dict[str, Array]:
        if not self.points.observed:
            return views
        if "bias_effect" in views:  # against labels, James's bias and its effect are one number
            del views["bias"]
        return {
            f"{name}_plus_noise" if name in _BIAS_TERMS else name: value
            for name, value in views.items()
            if name not in ("noise", "noise_effect")
        }

    def _member_views(self, excess: Array, noise: Array | float) -> dict[str, Array]:
        member_excess = self.pooled("member_excess").mean[:, 0]
        views = {"member_error": member_excess + noise}
        if "ambiguity" in self.names:
            views["ambiguity"] = views["diversity"] = self.pooled("ambiguity").mean[:, 0]
        else:
            views["diversity_effect"] = member_excess - excess
        if "member_fit" in self.names:
            bias = self.loss.parts[0]
            average = np.zeros_like(excess)
            for weight, kind in self.member_kinds():
                average += weight * self.loss.terms(kind, member_excess, self.points.truth)[bias]
            views[f"average_{bias}"], views["average_variance"] = average, member_excess - average
        return views

    def member_kinds(self) -> list[tuple[float, Pooled]]:
        """Return the weight and the moments of each kind of member."""
        kinds, c = self.pooled("member_fit"), len(self.points.truth)
        weights = enumerate(self.facts["weights"])
        return [(weight, kinds.outputs(slice(k * c, (k + 1) * c))) for k, weight in weights]
