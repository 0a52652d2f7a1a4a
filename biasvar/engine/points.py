"""The points at which every fit is judged."""

from dataclasses import dataclass

import numpy as np

from biasvar.arrays import Array

# Test points come in this many independent blocks, whose spread gives the error of using them.
BLOCKS = 16


@dataclass(frozen=True)
class Points:
    """Test points and the truth there.

    Attributes
    ----------
    X : (M, d)
        The inputs. d is 0 when they are not known.
    truth : (C, M)
        f, the class probabilities, or the observed labels (one-hot for classes).
    noise : (M,) or None
        The least expected loss; None when `truth` holds observed labels.
    blocks : (M,) or None
        The block of each point; None when the points are the user's choice and not a sample.
    """

    X: Array
    truth: Array
    noise: Array | None
    blocks: Array | None

    @property
    def observed(self) -> bool:
        """Whether the truth is noisy labels, so that noise cannot be told from bias."""
        return self.noise is None

    @property
    def mean_noise(self) -> float:
        """What must be added to a loss against `truth` to give the error."""
        return 0.0 if self.noise is None else float(self.noise.mean())


def block_numbers(n_points: int) -> Array:
    """Return the block of each of `n_points` consecutive points."""
    return np.arange(n_points) * min(BLOCKS, n_points) // n_points


def shuffled_blocks(n_points: int) -> Array:
    """Return blocks for rows that are a sample, but may have been sorted."""
    return np.random.default_rng(0).permutation(block_numbers(n_points))
