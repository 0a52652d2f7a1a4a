"""Printing. Whatever a user named stays text: no markup, and no control characters."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

if TYPE_CHECKING:
    from biasvar.report.layout import Table

_GAP = 2
_NARROWEST_KEY = 16
_ALARMING = {"fails": "bold red", "missed": "bold red", "unresolved": "yellow"}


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
    """Print a table, in several panels if it is wide. Names wrap; numbers are never cut."""
    from rich import box
    from rich.table import Table as Grid

    from biasvar.report.layout import width

    console = _console()
    keys = sum(min(width(*key), _NARROWEST_KEY) + _GAP for key in table.keys.items())
    for i, panel in enumerate(table.panels(console.width - keys, _GAP)):
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
        for name in table.keys:
            grid.add_column(_text(name), overflow="fold")
        for name, cells in panel.items():
            grid.add_column(_text(name), justify="right", no_wrap=True, width=width(name, cells))
        for row, flags in enumerate(table.flags):
            names = [_text(cells[row]) for cells in table.keys.values()]
            if flags:
                names[0].append(f"\n! {flags}", "yellow")
            numbers = (cells[row] for cells in panel.values())
            grid.add_row(*names, *(_text(cell, _ALARMING.get(cell, "")) for cell in numbers))
        console.print(*[""] * (i > 0), grid)


def show_list(heading: str, items: Iterator[tuple[str, str]]) -> None:
    """Print names beside their descriptions."""
    from rich.table import Table as Grid

    grid = Grid.grid(padding=(0, _GAP))
    grid.add_column(no_wrap=True)
    for name, description in items:
        grid.add_row(_text(f"  {name}"), _text(description))
    say(heading, "bold")
    _console().print(grid)
