"""Ensembles: learners made of learners."""

from biasvar.ensembles.adaboost import AdaBoost
from biasvar.ensembles.bagging import Bagging
from biasvar.ensembles.blend import Blend, Vote
from biasvar.ensembles.fitted import SelectBest, WeightedMajority
from biasvar.ensembles.gradient_boosting import GradientBoosting
from biasvar.ensembles.linear_blend import LinearBlend
from biasvar.ensembles.stacking import Stacking
from biasvar.ensembles.three_classifiers import ThreeClassifiers
from biasvar.ensembles.uniform import Consensus, FoldEnsemble, Reruns

__all__ = [
    "AdaBoost",
    "Bagging",
    "Blend",
    "Consensus",
    "FoldEnsemble",
    "GradientBoosting",
    "LinearBlend",
    "Reruns",
    "SelectBest",
    "Stacking",
    "ThreeClassifiers",
    "Vote",
    "WeightedMajority",
]
