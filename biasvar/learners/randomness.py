"""Counter-based random numbers, so that a trial's draws depend on its seed alone.

A numpy Generator costs more to make than a small trial does to fit. SplitMix64 gives the
i-th number of any seed's stream directly, in numpy and inside kernels alike.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from biasvar.arrays import Array
from biasvar.jit import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_CHILD = np.uint64(0xD1B54A32D192ED03)


@register_jitable
def random_bits(seed: Any, index: Any) -> Any:
    """Return the 64 bits at `index` of the stream of `seed`; both must be uint64.

    Outside a kernel, `seed` and `index` must be arrays: numpy warns when scalars wrap round.
    """
    z = seed + (index + np.uint64(1)) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@register_jitable
def random_uniform(seed: Any, index: Any) -> Any:
    """Return the number in [0, 1) at `index` of the stream of `seed`; both must be uint64."""
    return (random_bits(seed, index) >> np.uint64(11)) * 2.0**-53


@register_jitable
def child_seed(seed: Any, index: Any) -> Any:
    """Return the seed of child `index`, whose stream is unrelated to its parent's."""
    return random_bits(seed ^ _CHILD, index)


@kernel
def child_seeds(seeds: Array, index: int) -> Array:
    """Return `child_seed` of each of `seeds`, without the cost of ten small numpy calls."""
    children = np.empty_like(seeds)
    for t in range(len(seeds)):
        children[t] = child_seed(seeds[t], np.uint64(index))
    return children


def uniforms(seeds: Array, n: int) -> Array:
    """Return the first `n` uniform numbers of each seed's stream, shape (len(seeds), n)."""
    return random_uniform(seeds[:, None], np.arange(n, dtype=np.uint64))
