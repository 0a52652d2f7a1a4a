"""Ensembles: learners made of learners."""

from biasvar.ensembles.bagging import Bagging
from biasvar.ensembles.blend import Blend, Vote
from biasvar.ensembles.fitted import SelectBest, WeightedMajority
from biasvar.ensembles.linear_blend import LinearBlend
from biasvar.ensembles.stacking import Stacking
from biasvar.ensembles.uniform import Consensus, FoldEnsemble, Reruns

__all__ = [
    "Bagging",
    "Blend",
    "Consensus",
    "FoldEnsemble",
    "LinearBlend",
    "Reruns",
    "SelectBest",
    "Stacking",
    "Vote",
    "WeightedMajority",
]
