"""Figures. Each takes a result, returns a matplotlib figure, and leaves global state alone."""

from biasvar.plot.bars import bars
from biasvar.plot.fits import fits
from biasvar.plot.layout import legend, new_figure
from biasvar.plot.saving import save
from biasvar.plot.style import COLORS, theme
from biasvar.plot.suitable import Choice, suitable

__all__ = ["COLORS", "Choice", "bars", "fits", "legend", "new_figure", "save", "suitable", "theme"]
