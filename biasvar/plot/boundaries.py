"""Decision boundaries in the plane, with maps of bias and variance."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from biasvar.arrays import Array
from biasvar.errors import InputError
from biasvar.plot.colour_scale import colour_bar, colour_scale
from biasvar.plot.layout import Panels
from biasvar.plot.plane import Plane
from biasvar.plot.selection import Rows, chosen, shown
from biasvar.plot.style import COLORS, GREY, INK, theme
from biasvar.plot.text import input_label, plain, row_label
from biasvar.results import Result, Row
from biasvar.results.formatting import term_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FEWEST_LINES, _MOST_LINES = 3, 12
_MOST_VERTICES = 4000
_MOST_DOTS = 300
_NAMED_CLASSES = 6
_TRUE = {"color": INK, "linestyle": (0, (3.5, 1.5)), "linewidth": 1.0, "zorder": 5}


@theme()
def boundaries(result: Result, rows: Rows = None, *, ax: Any = None, axes: Any = None) -> Figure:
    """Draw decision boundaries, a map of bias and a map of variance: three panels for each row.

    For an ensemble, the boundaries are those of its members and itself on the first training
    set. For another learner, they are those of single fits and of the central fit ḡ. For
    regression, each line is where the prediction crosses the median of f.

    Parameters
    ----------
    result : Result
        With two inputs. The picture is as fine as the test points, so give many, or a grid.
    rows : selector or list of selectors, optional
        As for `Result.select`. By default, up to three, evenly spread.
    ax, axes : Axes or sequence of Axes, optional
    """
    picked = shown(chosen(result, rows), rows, 3)
    if (dim := picked[0].points.X.shape[1]) != 2:
        has = f"this study has {dim}" if dim else "this study's are unknown"
        raise InputError(f"boundaries needs two inputs, and {has}.")
    planes, views = [Plane(row.points.X) for row in picked], [row.views() for row in picked]
    panels = Panels.of(3 * len(picked), ax, axes, ncols=3, height=0.45 + 1.85 * len(picked))
    for row, plane, panel in zip(picked, planes, panels.axes[::3], strict=True):
        _fits(panel, result, row, plane)
        panel.set_title(row_label(result, row))
    for column, term in enumerate(result.terms[:2], start=1):
        maps = [view[term][0] for view in views]
        light = [m for m, row in zip(maps, picked, strict=True) if not row.heavy_tail] or maps
        # The top 1% of points must not wash out the rest.
        ends = np.array([np.quantile(values, [0.005, 0.99]) for values in light])
        colours = colour_scale(term, ends if ends.max() > 0 else np.hstack(light), from_zero=True)
        for row, plane, values, panel in zip(
            picked, planes, maps, panels.axes[column::3], strict=True
        ):
            _map(panel, plane, values, colours)
            _truth(panel, plane, row, linewidth=0.6)
            panel.set_title(term_label(term))
    for i, panel in enumerate(panels.axes):
        extent = planes[i // 3].extent
        panel.set(xlim=extent[:2], ylim=extent[2:], box_aspect=1)
        panel.spines[:].set_visible(True)
        panel.locator_params(nbins=4, steps=[1, 2, 5, 10])
    panels.label(*map(input_label, result.study["inputs"]))
    return panels.finish()


def _borders(plane: Plane, scores: Array, truth: Array) -> list[Array]:
    """Return the lines at which the top class of `scores`, shape (C, M), changes."""
    if len(scores) == 1:
        return plane.contours(scores[0], float(np.median(truth)))
    classes = range(len(scores) if len(scores) > 2 else 1)
    leads = (scores[k] - np.delete(scores, k, axis=0).max(axis=0) for k in classes)
    return [line for lead in leads for line in plane.contours(lead, 1e-9)]


def _lines(ax: Axes, plane: Plane, row: Row, fits: Any, **style: Any) -> None:
    """Draw the borders of `fits`; of fewer, if they are so winding as to fill the panel."""
    from matplotlib.collections import LineCollection

    lines: list[Array] = []
    for i, fit in enumerate(fits):
        if i >= _FEWEST_LINES and sum(map(len, lines)) > _MOST_VERTICES:
            break
        lines += _borders(plane, fit, row.points.truth)
    ax.add_collection(LineCollection(lines, **style), autolim=False)


def _truth(ax: Axes, plane: Plane, row: Row, **style: Any) -> None:
    if not row.points.observed:
        _lines(ax, plane, row, [row.points.truth], **(_TRUE | style))


def _fits(ax: Axes, result: Result, row: Row, plane: Plane) -> None:
    fits, members, classes = row.sample("fits"), row.sample("member_fits"), result.study["classes"]
    if len(members):
        thin, bold, names, color = members, fits[0], ("members", "their ensemble"), "#93356f"
    else:
        thin, bold, names, color = fits, row.g_bar, ("single fits", r"$\bar{g}$"), COLORS["bias"]
    faint = {"color": color, "linewidth": 0.45, "alpha": 0.4}
    _lines(ax, plane, row, thin[:_MOST_LINES], label=names[0], **faint)
    _lines(ax, plane, row, [bold], color=color, linewidth=1.7, label=names[1], zorder=4)
    _truth(ax, plane, row, label="Bayes boundary" if classes else "$f$")
    data = row.sample("training_set")[:_MOST_DOTS]
    for k, name in enumerate(classes if classes and len(data) else []):
        ax.plot(
            *data[data[:, -1] == k, :2].T,
            linestyle="none",
            marker="o^sDvP"[k % 6],
            markersize=2.3,
            markeredgewidth=0.4,
            color=GREY,
            markerfacecolor=GREY if k % 2 else "white",
            label=f"class {plain(name, 14, 1)}" if len(classes) <= _NAMED_CLASSES else None,
            zorder=1,
        )


def _map(ax: Axes, plane: Plane, values: Array, colours: dict[str, Any]) -> None:
    place: dict[str, Any] = {"extent": plane.extent, "origin": "lower", "aspect": "auto"}
    image = ax.imshow(plane.patches(values), interpolation="nearest", **place, **colours)
    colour_bar(ax, image, extend="max" if values.max() > colours["norm"].vmax else "neither")
    if colours["norm"].vmin < 0:  # in grey, only an outline tells negative from positive
        from matplotlib.collections import LineCollection

        lines = plane.contours(values, 0.1 * colours["norm"].vmin)
        outline = LineCollection(lines, color=INK, linewidth=0.4, label="encloses values < 0")
        ax.add_collection(outline, autolim=False)
