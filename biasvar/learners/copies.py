"""Private, unfitted, reseeded copies of objects that biasvar did not write."""

import contextlib
import copy
import itertools
import random
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from biasvar.errors import InputError

SEED_NAMES = ("random_state", "seed")

# The global generators belong to the whole process, so threads must take turns with them.
_GLOBAL_GENERATORS = threading.RLock()
_STRIDE = 0x9E3779B1  # odd, so that the seeds of one fit never repeat
_SEED_RANGE = 2**31  # some libraries hold a seed in a signed 32-bit integer


def is_sklearn(value: Any) -> bool:
    """Return whether `value` inherits from scikit-learn's BaseEstimator, without importing it."""
    return hasattr(type(value), "__sklearn_clone__")


def unfitted(estimator: Any) -> Any:
    """Return a copy that shares nothing with `estimator`, less any scikit-learn fit."""
    try:
        return copy.deepcopy(estimator.__sklearn_clone__() if is_sklearn(estimator) else estimator)
    except Exception as error:
        raise InputError(
            f"each trial needs its own copy of {type(estimator).__name__}, and copying failed: "
            f"{error}. Keep only parameters in the object, and build the rest in `fit`."
        ) from error


@contextlib.contextmanager
def borrowed_generators() -> Iterator[None]:
    """Hold numpy's and Python's global generators, and give them back as they were."""
    with _GLOBAL_GENERATORS:
        numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
        try:
            yield
        finally:
            np.random.set_state(numpy_state)
            random.setstate(python_state)


def seeded_copy(estimator: Any, seed: int) -> Any:
    """Return a copy whose every source of randomness has its own seed, derived from `seed`.

    That includes the global generators, so call it inside `borrowed_generators`.
    """
    seeds = (value % _SEED_RANGE for value in itertools.count(seed, _STRIDE))
    np.random.seed(next(seeds))
    random.seed(next(seeds))
    parts: dict[int, Any] = {}  # deepcopy records here every object that it makes, at any depth
    fresh = copy.deepcopy(estimator, parts)
    for part in parts.values():
        _reseed(part, seeds)
    return fresh


def _reseed(part: Any, seeds: Iterator[int]) -> None:
    if isinstance(part, np.random.Generator):
        part.bit_generator.state = type(part.bit_generator)(next(seeds)).state
    elif isinstance(part, np.random.RandomState | random.Random):
        part.seed(next(seeds))
    elif isinstance(part, dict):
        part.update({name: next(seeds) for name in SEED_NAMES if _is_seed(part.get(name, ""))})
    else:
        for name in SEED_NAMES:
            derived = isinstance(getattr(type(part), name, None), property)
            if not derived and _is_seed(getattr(part, name, "")):
                object.__setattr__(part, name, next(seeds))  # frozen dataclasses too


def _is_seed(value: Any) -> bool:
    return value is None or isinstance(value, int | np.integer | np.random.SeedSequence)
