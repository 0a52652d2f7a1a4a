"""Paired differences between rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from biasvar.errors import InputError
from biasvar.plot.layout import listing
from biasvar.plot.scale import Scale, Series
from biasvar.plot.selection import Rows, checked_terms, chosen, shown
from biasvar.plot.style import GREY, look, theme
from biasvar.plot.text import loss_label, plain
from biasvar.results import Result
from biasvar.results.formatting import term_label
from biasvar.results.result import Selector

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PAIRS = 12


@theme()
def differences(
    result: Result,
    a: Rows = None,
    b: Selector | None = None,
    *,
    terms: str | Iterable[str] | None = None,
    ax: Any = None,
) -> Figure:
    """Draw each term of `a` minus that of `b`, with the 95% intervals of `Result.compare`.

    Parameters
    ----------
    result : Result
    a : selector or list of selectors, optional
        As for `Result.select`. By default, up to twelve of the other rows, evenly spread.
    b : selector, optional
        The baseline. By default, the first learner or setting that is not in `a`.
    terms : str or list of str, optional
        Columns of `summary`. By default, the error and its parts other than noise.
    ax : Axes, optional
    """
    firsts = chosen(result, a)
    if b is None:
        rest = [row for row in result.rows if a is None or row not in firsts] or result.rows
        one_label = len({row.entry.label for row in result.rows}) == 1
        b = result.rows.index(rest[0]) if one_label else rest[0].entry.label
    baseline = chosen(result, b)
    firsts = shown([row for row in firsts if row not in baseline], a, _MOST_PAIRS)
    if not firsts:
        raise InputError("differences needs two different rows to compare. Try bars.")
    terms = ["error", *result.terms[:2]] if terms is None else checked_terms(terms, firsts)
    table = pd.concat([result.compare(result.rows.index(row), b) for row in firsts])
    if missing := [term for term in terms if term not in table]:
        raise InputError(f"the baseline has no {missing[0]!r}.", "terms")
    columns = {term: (term, f"{term}_low", f"{term}_high", "heavy_tail") for term in terms}
    series = [Series(*(table[name].to_numpy() for name in columns[term])) for term in terms]
    one_baseline = table["b"].nunique() == 1
    labels = [_label(result, line, one_baseline) for line in table.to_dict("records")]
    panels = listing(labels, ax, least_pitch=0.1 + 0.1 * len(terms))
    ax, scale = panels.axes[0], Scale.of(series, log=False)
    shifts = (np.arange(len(terms)) - (len(terms) - 1) / 2) * 0.66 / len(terms)
    for term, one, shift in zip(terms, series, shifts, strict=True):
        scale.draw(ax, np.arange(len(table)) + shift, one, look(term), term_label(term), "rows")
    for place in range(1, len(table), 2):
        ax.axhspan(place - 0.5, place + 0.5, color="#f3f3f3", linewidth=0, zorder=0)
    ax.axvline(0, color=GREY, linewidth=0.6, zorder=1)
    margin = 0.04 * (scale.high - scale.low)
    ax.set_xlim(min(scale.low, -margin), max(scale.high, margin))
    ax.spines["left"].set_visible(False)
    against = f"\nfrom {plain(table['b'].iloc[0], 36, 1)}" if one_baseline else ""
    ax.set_xlabel(f"difference in {loss_label(result)}{against}")
    return panels.finish()


def _label(result: Result, line: dict[Any, Any], one_baseline: bool) -> str:
    size = f" at N = {line['n_train']}" if len(result.study["n_train"]) > 1 else ""
    parts = [plain(line["a"] + size, 32)]
    if not one_baseline:
        parts.append(plain(f"− {line['b']}", 32, 1))
    # A heavy tail has its own mark.
    if warnings := [f for f in line["flags"].split("; ") if f.endswith(("used", "floored"))]:
        parts.append(plain(f"[{'; '.join(warnings)}]", 36))
    return "\n".join(parts)
