"""The small, mergeable summary of a stretch of trials."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from biasvar.arrays import Array
from biasvar.learners.prediction import Expansion
from biasvar.stats.moments import Moments
from biasvar.stats.tails import KEPT_IN_GROUP

# Trial t belongs to group t mod GROUPS. Error bars come from leaving out one group at a time.
GROUPS = 20


@dataclass
class Tally:
    """What one learner did on consecutive trials of one group.

    Attributes
    ----------
    n_used, n_failed : int
    moments : dict of str to Moments
    kept : dict of str to array
        Values of the run's first few trials, along axis 0.
    largest : array
        The largest per-trial losses, sorted.
    facts : dict
        What the trials share, such as the number of members; and the first failure.
    """

    n_used: int = 0
    n_failed: int = 0
    moments: dict[str, Moments] = field(default_factory=dict)
    kept: dict[str, Array] = field(default_factory=dict)
    largest: Array = field(default_factory=lambda: np.empty(0))
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def n_done(self) -> int:
        """The trials that need not be run again."""
        return self.n_used + self.n_failed

    def add(self, name: str, values: Array | Expansion, origin: Array | None = None) -> Array:
        """Add trials to the moments called `name`; see `Moments.add`."""
        if origin is None:
            assert not isinstance(values, Expansion)
            values = values if values.ndim == 3 else values[:, None, :]
            origin = np.zeros(values.shape[1:])
        if name not in self.moments:
            self.moments[name] = Moments.empty(origin.shape)
        return self.moments[name].add(values, origin)

    def keep(self, name: str, values: Array) -> None:
        """Append `values` to those kept as `name`."""
        if len(values):
            self.kept[name] = np.concatenate([self.kept.get(name, values[:0]), values], dtype=float)

    def rank(self, losses: Array) -> None:
        """Keep those of `losses` that are among the largest."""
        self.largest = _largest(self.largest, losses)

    def __add__(self, later: "Tally") -> "Tally":
        return Tally(
            self.n_used + later.n_used,
            self.n_failed + later.n_failed,
            _union(self.moments, later.moments, operator.add),
            _union(self.kept, later.kept, lambda a, b: np.concatenate([a, b])),
            _largest(self.largest, later.largest),
            later.facts | self.facts,
        )


def _largest(a: Array, b: Array) -> Array:
    return np.sort(np.concatenate([a, b]))[-KEPT_IN_GROUP:].copy()


def _union(a: dict[str, Any], b: dict[str, Any], join: Callable[[Any, Any], Any]) -> dict[str, Any]:
    return a | {name: join(a[name], value) if name in a else value for name, value in b.items()}
