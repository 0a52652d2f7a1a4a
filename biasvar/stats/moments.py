"""Running means and squared deviations that merge without loss of precision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biasvar.arrays import Array, packed
from biasvar.jit import kernel
from biasvar.learners.prediction import Expansion, expand


@dataclass
class Moments:
    """The count, mean and summed squared deviation (`m2`) of arrays of shape (C, M)."""

    count: int
    mean: Array
    m2: Array

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> "Moments":
        """Return the moments of no trials."""
        return cls(0, np.zeros(shape), np.zeros(shape))

    def add(self, values: Array | Expansion, origin: Array) -> Array:
        """Take in ``values[t, :, :M] - origin``, and return its sum of squares for each t.

        Trials enter one at a time, so no bit depends on how they were batched.
        """
        if isinstance(values, Expansion):
            rows, basis = packed(values.coefficients[:, None, :]), packed(values.basis)
        else:
            rows, basis = packed(values), np.empty((0, 0))
        squares = np.zeros(len(rows))
        work = np.empty(self.mean.shape[1])
        _welford(rows, basis, packed(origin), self.count, self.mean, self.m2, work, squares)
        self.count += len(rows)
        return squares

    def __add__(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        share = other.count / max(count, 1)
        step = other.mean - self.mean
        m2 = self.m2 + other.m2 + step * step * (self.count * share)
        return Moments(count, self.mean + step * share, m2)


@kernel
def _welford(
    rows: Array,
    basis: Array,
    origin: Array,
    count: int,
    mean: Array,
    m2: Array,
    work: Array,
    squares: Array,
) -> None:
    for t in range(len(rows)):
        share = 1.0 / (count + t + 1)
        for c in range(len(mean)):
            row = rows[t, c]
            if len(basis):
                expand(row, basis, work)
                row = work
            squares[t] += _step(row, origin[c], share, mean[c], m2[c])


@kernel(fastmath={"reassoc", "contract"})
def _step(row: Array, origin: Array, share: float, mean: Array, m2: Array) -> float:
    total = 0.0
    for i in range(len(mean)):
        value = _difference(row[i], origin[i])
        step = _difference(value, mean[i])
        mean[i] += share * step
        m2[i] += (1.0 - share) * step * step
        total += value * value
    return total


@kernel(fastmath=False)
def _difference(a: float, b: float) -> float:
    # Compiled apart, so that the licence to reorder a sum does not reach these subtractions.
    return a - b


@dataclass(frozen=True)
class Pooled:
    """Moments in 1 + G views: all the groups together, then with each group left out.

    Attributes
    ----------
    count : (1 + G, 1)
    mean, m2 : (1 + G, C, M)
    group_means : (G, C, M)
    """

    count: Array
    mean: Array
    m2: Array
    group_means: Array

    @classmethod
    def of(cls, groups: Sequence[Moments | None]) -> "Pooled":
        """Pool the groups; None stands for a group with no trials."""
        empty = Moments.empty(next(g for g in groups if g is not None).mean.shape)
        parts = [empty if group is None else group for group in groups]
        # The first view leaves out an empty group.
        n = np.array([0, *(part.count for part in parts)], float)[:, None, None]
        means = np.array([empty.mean, *(part.mean for part in parts)])
        m2 = np.array([empty.m2, *(part.m2 for part in parts)])
        total = n.sum()
        anchor = means[n.argmax()]  # so that equal means pool to exactly that value
        mean = anchor + (n * (means - anchor)).sum(axis=0) / total
        step = means - mean
        rest = total - n
        left = np.where(rest > 0, rest, np.nan)
        between = n * step * step
        m2_all = (m2 + between).sum(axis=0)
        m2_rest = np.maximum(m2_all - m2 - between * (total / left), 0)
        return cls(rest[:, 0], mean - step * (n / left), m2_rest, means[1:])

    @property
    def sizes(self) -> Array:
        """The number of trials in each group."""
        return self.count[0, 0] - self.count[1:, 0]

    def variance(self) -> Array:
        """Return the unbiased variance, summed over outputs, shape (1 + G, M)."""
        return self.m2.sum(axis=1) / np.where(self.count > 1, self.count - 1, np.nan)

    def overall(self) -> "Pooled":
        """Return the first view alone."""
        return Pooled(self.count[:1], self.mean[:1], self.m2[:1], self.group_means)

    def outputs(self, part: slice) -> "Pooled":
        """Return the moments of some of the outputs."""
        return Pooled(self.count, self.mean[:, part], self.m2[:, part], self.group_means[:, part])
