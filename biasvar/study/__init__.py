"""Study files: the objects of the Python interface, written as TOML."""

from biasvar.study.file import Study, read_study
from biasvar.study.learners import feature_kinds, learner_kinds

__all__ = ["Study", "feature_kinds", "learner_kinds", "read_study"]
