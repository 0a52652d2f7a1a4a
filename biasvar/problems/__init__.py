"""Sources of data: problems with a known truth, named ones among them, and real tables."""

from biasvar.problems.formula import Formula
from biasvar.problems.regression import CountProblem, Problem
from biasvar.problems.sampler import Sampler

__all__ = ["CountProblem", "Formula", "Problem", "Sampler"]
