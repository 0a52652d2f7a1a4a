"""The terms of each row, stacked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from biasvar.errors import InputError
from biasvar.plot.layout import Panels
from biasvar.plot.scale import Scale, Series
from biasvar.plot.selection import Rows, chosen, shown
from biasvar.plot.style import COLUMN, look, theme
from biasvar.plot.text import loss_label, row_label
from biasvar.results import Result, Row
from biasvar.results.formatting import term_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: How many rows are listed at most, unless the user chooses them.
LISTED = 30
_MOST_LISTED = 200


@theme()
def bars(result: Result, rows: Rows = None, *, log: bool | None = None, ax: Any = None) -> Figure:
    """Stack the terms of each row as a bar, and mark their sum, the error, with its interval.

    Negative terms run left from 0.

    Parameters
    ----------
    result : Result
    rows : selector or list of selectors, optional
        As for `Result.select`. By default, up to 30, evenly spread.
    log : bool, optional
        Whether to draw points on a logarithmic axis, where bars cannot be stacked. By default,
        when the errors differ more than twentyfold.
    ax : Axes, optional
    """
    picked = shown(chosen(result, rows), rows, LISTED)
    error, at = Series.of(picked, "error"), np.arange(len(picked))
    terms = {term: Series.of(picked, term) for term in result.terms}
    if "noise" in terms and not terms["noise"].value.any():
        del terms["noise"]
    if log is None:
        trusted = error.value[~error.heavy]
        log = len(trusted) > 0 and Scale.of([Series.of(_light(picked), "error")]).log
    panels = listing([row_label(result, row, 30) for row in picked], ax)
    ax = panels.axes[0]
    if log:
        scale = Scale.of([error, *terms.values()], log=True)
        for shift, (term, series) in zip((-0.2, 0.2, 0.0), terms.items(), strict=False):
            scale.draw(ax, at + shift, series, look(term), term_label(term), "rows")
    else:
        scale = _stack(ax, terms, error)
    scale.draw(ax, at, error, look("error"), "error, 95% interval", "rows")
    scale.apply(ax, "x")
    for place, value, heavy in zip(at, error.value, error.heavy, strict=True):
        text = f"{value:.2g}?" if heavy else f"{value:#.3g}".rstrip(".")
        beside = {"xytext": (6, 0), "textcoords": "offset points", "va": "center", "fontsize": 8.5}
        ax.annotate(text, (1, place), xycoords=("axes fraction", "data"), **beside)
    ax.set_xlabel(loss_label(result))
    return panels.finish()


def listing(labels: Sequence[str], ax: Any, least_pitch: float = 0.24) -> Panels:
    """Return one panel with `labels` down its side, the first at the top."""
    if len(labels) > _MOST_LISTED:
        raise InputError(f"that lists {len(labels)}; choose at most {_MOST_LISTED}.", "rows")
    lines = [label.split("\n") for label in labels]
    pitch = max(least_pitch, 0.135 * max(map(len, lines)) + 0.04, 0.8 / len(labels))
    longest = max(len(line) for label in lines for line in label)
    width = max(COLUMN, 2.6 + 0.055 * longest)
    panels = Panels.of(1, ax, width=width, height=0.55 + pitch * len(labels))
    ax = panels.axes[0]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, pad=5)
    return panels


def _light(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if not row.heavy_tail]


def _stack(ax: Axes, terms: dict[str, Series], error: Series) -> Scale:
    """Draw the bars, and return a scale that a heavy tail can stretch threefold at most."""
    import seaborn as sns

    right, left = np.zeros((2, len(error.value)))
    for term, series in terms.items():
        value, style = series.value, look(term)
        fill = sns.light_palette(style.color, 5)[3 if term != "noise" else 1]
        drawn = ax.barh(
            np.arange(len(value)),
            value,
            height=0.64,
            left=np.where(value < 0, left, right),
            facecolor=fill,
            edgecolor="white" if term != "noise" else style.color,
            linewidth=0,
            hatch=style.hatch,
        )
        ax.fill([], [], label=term_label(term))[0].update_from(drawn[0])
        ax.patches[-1].set_label(term_label(term))
        for bar in np.array(drawn.patches)[error.heavy]:
            bar.set_alpha(0.4)
        right, left = right + np.maximum(value, 0), left + np.minimum(value, 0)
    reach = np.where(error.heavy, right, np.fmax(right, error.high))
    trusted = reach[~error.heavy & (reach > 0)]
    seen = reach <= 3 * (trusted.max() if len(trusted) else reach.min())
    top = reach[seen].max() * (1.04 if seen.all() else 1.25) or 1.0
    return Scale(1.2 * left[seen].min(), top)
