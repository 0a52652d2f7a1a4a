"""The array type, and the one form in which arrays reach compiled code."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]


def packed(values: ArrayLike, dtype: DTypeLike = np.float64) -> Array:
    """Return `values` contiguous and writable, since numba compiles again for any other form."""
    array = np.ascontiguousarray(values, dtype)
    return array if array.flags.writeable else array.copy()
