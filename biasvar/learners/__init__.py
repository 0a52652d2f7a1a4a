"""Learners: the batched contract, the built-in ones, and the adapter for all others."""

from biasvar.learners.perceptron import Perceptron
from biasvar.learners.stump import Stump

__all__ = [
    "Perceptron",
    "Stump",
]
