"""From one row's tallies to its terms, at each point and overall."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from biasvar.arrays import Array
from biasvar.engine.points import Points
from biasvar.losses import Loss
from biasvar.losses.bregman import Bregman
from biasvar.losses.zero_one import DEFINITIONS
from biasvar.results.record import Entry
from biasvar.stats.estimate import Blocks, Estimate, u_centred
from biasvar.stats.moments import Pooled
from biasvar.stats.tails import is_heavy, tail_shape
from biasvar.stats.tally import Tally

# Against observed labels, these terms take in the noise.
_BIAS_TERMS = ("bias2", "bias", "bias_effect", "average_bias2", "average_bias")
_LOSS_COLUMNS = ("loss", "train_error", "fresh_error")


@dataclass(frozen=True, eq=False)
class Row:
    """One row of a result's summary, with the arrays behind it.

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

    def views(self, definition: str | None = None) -> dict[str, Array]:
        """Return each term at each point, in the 1 + G views of `Pooled`."""
        return self._views(self.pooled("fit"), definition)

    def _views(self, fit: Pooled, definition: str | None) -> dict[str, Array]:
        truth, noise = self.points.truth, 0.0 if self.points.noise is None else self.points.noise
        if "excess" in self.names:
            excess = self.pooled("excess").mean[:, 0]
        else:
            excess = (fit.mean**2).sum(axis=1) + fit.m2.sum(axis=1) / np.maximum(fit.count, 1)
        views = {"error": excess + noise}
        if self.paired:
            views["bias2"], views["variance"] = self.pooled("pair").mean.swapaxes(0, 1)
        elif definition is None:
            views |= self.loss.terms(fit, excess, truth)
        else:
            views |= DEFINITIONS[definition](truth, fit)
        if definition is None:
            views["noise"] = np.broadcast_to(noise, excess.shape)
            if "member_excess" in self.names:
                views |= self._member_views(excess, noise)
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
            for weight, kind in self._member_kinds():
                average += weight * self.loss.terms(kind, member_excess, self.points.truth)[bias]
            views[f"average_{bias}"], views["average_variance"] = average, member_excess - average
        return views

    def _member_kinds(self) -> list[tuple[float, Pooled]]:
        kinds, c = self.pooled("member_fit"), len(self.points.truth)
        weights = enumerate(self.facts["weights"])
        return [(weight, kinds.outputs(slice(k * c, (k + 1) * c))) for k, weight in weights]

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Every overall estimate, by the name of its column."""
        estimates = self.terms()
        if self.facts.get("exchangeable") and self.loss.quadratic and "ambiguity" in estimates:
            estimates |= _exchangeable_members(estimates, self.facts["n_members"])
        if "train_error" in self.mean_losses and not self.entry.own_data:
            estimates["train_error"] = self.mean_losses["train_error"]
        for name in self.names:
            if name.startswith("scalar:") and (means := self.means(name)):
                estimates[name.removeprefix("scalar:")] = means[0]
        return estimates

    def terms(self, definition: str | None = None) -> dict[str, Estimate]:
        """Return the terms that are means over the test points."""
        fit, truth = self.pooled("fit"), self.points.truth
        blocks = None if self.points.blocks is None else Blocks.of(self.points.blocks)
        views = self._views(fit, definition)
        terms = {name: Estimate.of(view, self.sizes, blocks) for name, view in views.items()}
        squared_means = {} if self.paired else {self.parts[0]: [(1.0, fit)]}
        if "member_fit" in self.names:
            squared_means[f"average_{self.parts[0]}"] = self._member_kinds()
        if isinstance(self.loss, Bregman):
            for name, kinds in squared_means.items():
                products = [w * self.loss.group_products(kind, truth) for w, kind in kinds]
                pairs = u_centred(np.sum(products, axis=0), self.sizes)
                terms[name] = replace(terms[name], pairs=pairs)
        return terms

    def means(self, name: str) -> list[Estimate]:
        """Return the mean over trials of each number recorded as `name`; [] if it never was."""
        if not any(name in group.moments and group.moments[name].count for group in self.groups):
            return []
        pooled = self.pooled(name)
        return [Estimate.of(views[:, None], pooled.sizes) for views in pooled.mean[:, 0].T]

    @cached_property
    def mean_losses(self) -> dict[str, Estimate]:
        """The mean per-trial "loss" at the test points, "train_error" and "fresh_error"."""
        return dict(zip(_LOSS_COLUMNS, self.means("losses"), strict=False))

    @cached_property
    def rounding(self) -> float:
        """How large a gap between losses rounding alone could make."""
        error = abs(self.estimates["error"].value)
        last_digit = 1e-13 * float(abs(self.points.truth).max())
        return (
            1e-9 * error
            + last_digit * (last_digit + math.sqrt(error))
            + 1e-12 * (not self.loss.quadratic)
        )

    @cached_property
    def tail_shape(self) -> float:
        """The generalised-Pareto shape of the largest losses; NaN where it says nothing."""
        largest = np.concatenate([group.largest for group in self.groups])
        # An exact fit leaves only rounding, whose tail is heavy and of no consequence.
        spread = largest.max() - largest.min()
        if self.loss.bounded or spread <= self.rounding + 1e-16 * self.points.truth.var():
            return math.nan
        return tail_shape(largest, self.n_used)

    @property
    def heavy_tail(self) -> bool:
        """Whether rare fits dominate the mean loss, so that no mean here can be trusted."""
        return is_heavy(self.tail_shape, self.n_used)

    def loss_quantiles(self) -> Array:
        """Return the 5%, 50% and 95% points of the per-trial loss, from the first trials."""
        losses = self.sample("losses")
        return np.quantile(losses[:, 1], [0.05, 0.5, 0.95]) if len(losses) else np.full(3, np.nan)


def _exchangeable_members(terms: dict[str, Estimate], size: int) -> dict[str, Estimate]:
    """Solve variance = ρσ² + (1 − ρ)σ²/B, given that ambiguity = (1 − ρ)σ²(B − 1)/B."""
    if size < 2:
        return {}
    limit = terms["variance"] - terms["ambiguity"] * (1 / (size - 1))
    removable = terms["ambiguity"] * (size / (size - 1))
    found = {"variance_limit": limit}
    if (limit + removable).value > 0:
        found["correlation"] = limit / (limit + removable)
    if limit.interval()[0] > 0:
        found["members_needed"] = removable / (limit * 0.1)
    return found
