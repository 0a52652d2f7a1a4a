"""Write a report's files."""

import base64
import dataclasses
import io
import json
import os
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from biasvar.report import exports, page, typeset
from biasvar.report.folder import Folder, digest, held
from biasvar.report.words import title_of
from biasvar.results import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from biasvar.gallery import Experiment, Page

_PIXELS_PER_INCH = 120  # at which the page shows a figure


class Source(NamedTuple):
    """The file from which a study was run, and the command that ran it."""

    name: str
    text: str
    command: str


class Picture(NamedTuple):
    """A figure in the page: `data` is a PNG file in base 64, to be shown `width` pixels wide."""

    name: str
    caption: str
    data: str
    width: int


def write(result: Result, directory: str | os.PathLike[str]) -> Path:
    """Write the report of `result`: its page, its tables, and the figures that suit it.

    Files of an earlier report in `directory` are replaced or removed; no others are deleted.

    Parameters
    ----------
    result : Result
    directory : path
        It gets report.html, summary.csv, checks.csv, summary.tex, summary.md, and each figure as
        PDF and PNG.

    Returns
    -------
    Path
        That of report.html.
    """
    with held(Path(directory)) as folder:
        fill(folder, result, None)
    return Path(directory) / "report.html"


def fill(folder: Folder, result: Result, source: Source | None) -> None:
    """Write a study's report. Without a `source`, that of an earlier report of it is kept."""
    from biasvar import plot

    stamp = _stamp(result)
    if source is None and folder.earlier.get("result") == stamp:
        source = Source(*folder.earlier["source"])
    if source is not None:
        folder.manifest |= {"result": stamp, "source": source}
    folder.clear()
    _put_tables(folder, {"": result})
    pictures, missing = [], []
    for name, choice in plot.suitable(result).items():
        try:
            pictures.append(_put_figure(folder, name, choice(), choice.caption))
        except (ArithmeticError, LookupError, ValueError) as error:  # the page must not go with it
            missing.append(f"The figure {name} could not be drawn: {error}")
            warnings.warn(missing[-1], stacklevel=3)
    parts = {"pictures": pictures, "missing": missing, "source": source}
    html = page.render(title_of(result), {"": result}, **parts)
    folder.put("report.html", html)


def fill_experiment(folder: Folder, experiment: "Experiment", found: "Page", command: str) -> None:
    """Write an experiment's report, and leave in its manifest what the gallery's index shows."""
    source = Source(experiment.source.name, experiment.source.read_text(encoding="utf-8"), command)
    verdicts = [dataclasses.asdict(verdict) for verdict in found.verdicts]
    folder.clear()
    folder.put("references.csv", exports.csv(pd.DataFrame(verdicts)))
    if found.results:
        _put_tables(folder, found.results)
        folder.manifest |= {"result": _stamp(next(iter(found.results.values()))), "source": source}
    else:
        folder.put("summary.csv", exports.csv(pd.DataFrame(verdicts)))
    pictures = [_put_figure(folder, name, *one, small=True) for name, one in found.figures.items()]
    about = {"claim": experiment.claim, "verdicts": verdicts}
    html = page.render(experiment.title, found.results, pictures=pictures, source=source, **about)
    folder.put("report.html", html)
    folder.manifest["experiment"] = about | {
        "title": experiment.title,
        "section": experiment.section,
        "place": experiment.place,
        "figures": list(found.figures),
        "command": command,
    }


def _stamp(result: Result) -> str:
    """Return what tells this result from any other that the directory may come to hold."""
    return digest((json.dumps(result.study) + exports.csv(result.summary)).encode())


def _put_tables(folder: Folder, results: Mapping[str, Result]) -> None:
    def stacked(frames: list[pd.DataFrame]) -> str:
        if len(frames) == 1:
            return exports.csv(frames[0])
        names = [name or "main" for name in results]
        return exports.csv(pd.concat(frames, keys=names, names=["study"]).reset_index(level=0))

    folder.put("summary.csv", stacked([result.summary for result in results.values()]))
    folder.put("checks.csv", stacked([result.check() for result in results.values()]))
    folder.put("summary.tex", "\n".join(map(typeset.latex, results.values())))
    folder.put("summary.md", "\n".join(map(exports.markdown, results.values())))


def _put_figure(
    folder: Folder, name: str, figure: "Figure", caption: str, *, small: bool = False
) -> Picture:
    """Write a figure, and return the page's copy. A `small` PNG file is that copy."""
    from PIL import Image

    from biasvar import plot

    with tempfile.TemporaryDirectory() as scratch:
        pdf, png = (plot.save(figure, Path(scratch, x)).read_bytes() for x in ("a.pdf", "a.png"))
    light = png
    # A palette makes the file about a third of the size, but would band a colour bar.
    if not any(ax.child_axes for ax in figure.axes):
        Image.open(io.BytesIO(png)).convert("RGB").quantize().save(paletted := io.BytesIO(), "png")
        light = paletted.getvalue()
    folder.put(f"{name}.pdf", pdf)
    folder.put(f"{name}.png", light if small else png)
    width = round(figure.get_figwidth() * _PIXELS_PER_INCH)
    return Picture(name, caption, base64.b64encode(light).decode(), width)
