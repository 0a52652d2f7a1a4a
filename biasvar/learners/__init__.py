"""Learners: the batched contract, the built-in ones, and the adapter for all others."""

from biasvar.learners.base import Learner
from biasvar.learners.foreign import Foreign, as_learner
from biasvar.learners.linear.features import Fourier, Gaussian
from biasvar.learners.linear.least_squares import LeastSquares, Linear, Polynomial
from biasvar.learners.linear.perceptron import Perceptron
from biasvar.learners.neighbours.knn import KNN
from biasvar.learners.sweeps import Sweep, sweep
from biasvar.learners.trees.stump import Stump
from biasvar.learners.trees.tree import Tree

__all__ = [
    "KNN",
    "Foreign",
    "Fourier",
    "Gaussian",
    "Learner",
    "LeastSquares",
    "Linear",
    "Perceptron",
    "Polynomial",
    "Stump",
    "Sweep",
    "Tree",
    "as_learner",
    "sweep",
]
