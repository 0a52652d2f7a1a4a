"""The few figures that suit a study."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from biasvar.plot.bars import bars
from biasvar.plot.fits import fits
from biasvar.results import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Choice:
    """A figure not yet drawn: call it to draw it. Its `caption` is one sentence of plain text."""

    draw: Callable[[], Figure]
    caption: str

    def __call__(self) -> Figure:
        """Draw the figure."""
        return self.draw()


def suitable(result: Result) -> dict[str, Choice]:
    """Return the few figures that suit `result`, by file stem and in reading order."""
    found = {}
    if result.rows[0].points.X.shape[1] == 1:
        found["fits"] = Choice(partial(fits, result), "Single fits, their mean and the truth.")
    found["bars"] = Choice(partial(bars, result), "The terms that add up to each error.")
    return found
