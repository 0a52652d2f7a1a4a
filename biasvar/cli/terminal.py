"""Printing. Whatever a user named stays text: no markup, and no control characters."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

if TYPE_CHECKING:
    from biasvar.report.layout import Columns, Table

_GAP = 2
_NAME_ROOM = 8
_SETTINGS_ROOM = 22


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Go on to write the report when a reader such as `head` has left."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _console() -> Console:
    return _Console(width=min(max(shutil.get_terminal_size().columns, 80), 160))


def _text(text: str, style: str = "") -> Text:
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text), style)


def say(text: str = "", style: str = "") -> None:
    """Print a paragraph, wrapped to the terminal."""
    _console().print(_text(text, style))


def say_unbroken(text: str) -> None:
    """Print a line that holds a path or a command, so that it can be copied."""
    _console().print(_text(text), soft_wrap=True)


def complain(*lines: str) -> None:
    """Print lines on standard error."""
    with contextlib.suppress(BrokenPipeError):
        print(_text("\n".join(lines)).plain, file=sys.stderr)


def show_table(table: "Table") -> None:
    """Print a table, in several panels if it is wide. Nothing is ever cut short."""
    console = _console()
    headings, keys = table.headed(console.width, _GAP)
    labels = ["  " * any(headings) + label for label in _joined(keys, str.ljust)]
    # A name can take a line of its own; settings need their columns.
    room = console.width - min(len(labels[0]), _SETTINGS_ROOM if any(headings) else _NAME_ROOM)
    for i, panel in enumerate(table.panels(room, _GAP)):
        numbers = _joined(panel, str.rjust)
        margin = min(len(labels[0]) + _GAP, console.width - len(numbers[0]))
        lines = [""] * (i > 0) + _beside(labels[0], numbers[0], margin)
        lines.append("─" * (margin + len(numbers[0])))
        above = ""
        for heading, label, cells, flags in zip(
            headings, labels[1:], numbers[1:], table.flags, strict=True
        ):
            if cells.strip():
                lines += [heading] * (heading != above) + _beside(label, cells, margin)
                lines += [f"    ! {flags}"] * bool(flags)
                above = heading
        text = _text("\n".join(lines))
        text.highlight_regex(r"(?m) (fails|missed)$", "bold red")
        text.highlight_regex(r"(?m) unresolved$|^    ! .*", "yellow")
        console.print(text)


def _joined(columns: "Columns", pad: Callable[[str, int], str]) -> list[str]:
    """Return the columns side by side: the line of their names, then one for each row."""
    whole = [[name, *cells] for name, cells in columns.items()]
    widths = [max(map(len, column)) for column in whole]
    return [(" " * _GAP).join(map(pad, line, widths)) for line in zip(*whole, strict=True)]


def _beside(label: str, numbers: str, margin: int) -> list[str]:
    """Return a row's line; or two, if its label would reach the numbers."""
    label, numbers = label.rstrip(), numbers.rstrip()
    if cell_len(label) < margin:
        return [set_cell_size(label, margin) + numbers]
    return [label, " " * margin + numbers]


def show_list(heading: str, items: Iterator[tuple[str, str]]) -> None:
    """Print names beside their descriptions."""
    from rich.table import Table as Grid

    grid = Grid.grid(padding=(0, _GAP))
    grid.add_column(no_wrap=True)
    for name, description in items:
        grid.add_row(_text(f"  {name}"), _text(description))
    say(heading, "bold")
    _console().print(grid)
