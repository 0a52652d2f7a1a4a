"""The options of a study, validated."""

import itertools
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from biasvar import limits
from biasvar.errors import InputError
from biasvar.spec import Count, Fraction, Integer, NonNegativeInteger, spec


def _listed(value: Any) -> Any:
    if not np.iterable(value) or isinstance(value, str):
        return (value,)
    sizes = tuple(itertools.islice(value, limits.SUMMARY_ROWS + 1))
    limits.require_at_most(len(sizes), limits.SUMMARY_ROWS, "sizes or more")
    return sizes


@spec
class Options:
    """The arguments of `simulate` that are plain numbers and words."""

    n_train: Annotated[tuple[Count, ...], BeforeValidator(_listed)]
    n_trials: Integer = 2
    seed: NonNegativeInteger = 0
    loss: str | None = None
    n_test: Count = 1024
    n_jobs: Integer | None = None
    rtol: Fraction | None = None
    on_error: Literal["raise", "skip"] = "raise"
    title: str = ""

    def __post_init__(self) -> None:
        if not self.n_train or len(set(self.n_train)) < len(self.n_train):
            raise InputError("should be one size, or a list with each size once.", "n_train")
        if self.n_trials < 2:
            raise InputError(f"is {self.n_trials}, and a variance needs two trials.", "n_trials")
        if self.n_test < 2:
            raise InputError("should be at least 2; to test at one point, give x_test.", "n_test")
        if self.n_jobs == 0:
            raise InputError("should be a number of workers, or -1 for all cores.", "n_jobs")
        limits.require_at_most(max(self.n_train), limits.TRAINING_ROWS, "rows", "n_train")
        limits.require_at_most(self.n_trials, limits.TRIALS, "trials", "n_trials")
        limits.require_at_most(self.n_test, limits.TEST_POINTS, "test points", "n_test")
