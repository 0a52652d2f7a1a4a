"""The adapter for any object with `fit` and `predict`."""

from typing import Annotated, Any

from pydantic import PlainValidator

from biasvar.learners.base import Learner


def as_learner(value: Any) -> Learner:
    """Return `value` as a `Learner`."""
    if isinstance(value, Learner):
        return value
    raise NotImplementedError


Member = Annotated[Learner, PlainValidator(as_learner)]
