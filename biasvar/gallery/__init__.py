"""The gallery's machinery: experiments, and the references against which they are judged."""

from biasvar.gallery.pages import Experiment, Page, experiment, experiments, find, names

__all__ = ["Experiment", "Page", "experiment", "experiments", "find", "names"]
