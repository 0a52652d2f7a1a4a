"""Learners: the batched contract, the built-in ones, and the adapter for all others."""

from biasvar.learners.base import Learner
from biasvar.learners.foreign import Foreign, as_learner
from biasvar.learners.perceptron import Perceptron
from biasvar.learners.stump import Stump
from biasvar.learners.sweeps import Sweep, sweep
from biasvar.learners.tree import Tree

__all__ = [
    "Foreign",
    "Learner",
    "Perceptron",
    "Stump",
    "Tree",
    "Sweep",
    "as_learner",
    "sweep",
]
