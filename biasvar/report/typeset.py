"""The main table in LaTeX."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator

from biasvar.report.layout import Columns, Table, terms_table, width
from biasvar.report.words import one_line, title_of
from biasvar.results import Result

# What the article class's page holds at \footnotesize, in digits and in lines.
_LINE_LENGTH = 80
_PAGE_LINES = 42
_GAP = 2
_WIDEST_KEY = 20

_SYMBOLS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},  # or \\ takes them as arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "-": "-{}",
    "²": r"\textsuperscript{2}",
    "±": r"$\pm$",
    "≈": r"$\approx$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "−": "$-$",
    "∞": r"$\infty$",
    "√": r"$\surd$",
    "ḡ": r"$\bar g$",
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].title().replace('Lamda', 'Lambda')}$"
        for letter in "ΓΔΘΛΞΠΣΦΨΩ"
    },
}


def latex(result: Result, terms: Iterable[str] | None = None) -> str:
    """Return the main table in LaTeX, rounded by its standard errors. It needs only booktabs.

    A table too wide for a page is set in panels, and one too long in several floats.

    Parameters
    ----------
    result : Result
    terms : list of str, optional
        Columns of the summary to show in place of the usual ones.
    """
    table = terms_table(result, None if terms is None else list(terms))
    room = _LINE_LENGTH - sum(min(width(*key), _WIDEST_KEY) + _GAP for key in table.keys.items())
    panels = list(table.panels(room, _GAP))
    title = title_of(result)
    caption = " ".join([title if title[-1:] in ".?!" else f"{title}.", table.caption])
    floats = [
        "\n".join(
            [
                r"\begin{table}",
                r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"\caption{{{_text(caption)}{' (Continued.)' if rows[0] else ''}}}",
                *(_tabular(table, panel, rows) for panel in panels),
                r"\end{table}",
            ]
        )
        for rows in _pages(table, _PAGE_LINES // len(panels) - 2)
    ]
    return "% Needs \\usepackage{booktabs}.\n" + "\n\\clearpage\n".join(floats) + "\n"


def _pages(table: Table, most_lines: int) -> Iterator[list[int]]:
    rows: list[int] = []
    used = 0
    for i, flags in enumerate(table.flags):
        lines = max(math.ceil(len(cells[i]) / (_WIDEST_KEY - 5)) for cells in table.keys.values())
        lines += bool(flags)
        if rows and used + lines > most_lines:
            yield rows
            rows, used = [], 0
        rows.append(i)
        used += lines
    yield rows


def _tabular(table: Table, panel: Columns, rows: list[int]) -> str:
    wrapped = [width(*key) > _WIDEST_KEY for key in table.keys.items()]
    alignment = "".join(f"p{{{_WIDEST_KEY / 2:g}em}}" if wrap else "l" for wrap in wrapped)

    def line(keys: Iterable[str], numbers: Iterable[str]) -> str:
        pairs = zip(keys, wrapped, strict=True)
        cells = [_wrapping(key) if wrap else _text(key) for key, wrap in pairs]
        return " & ".join([*cells, *numbers]) + r" \\"

    lines = [r"\toprule", line(table.keys, map(_text, panel)), r"\midrule"]
    for i in rows:
        keys = (cells[i] for cells in table.keys.values())
        lines.append(line(keys, (_number(cells[i]) for cells in panel.values())))
        if table.flags[i]:
            span = len(table.keys) + len(panel)
            lines.append(rf"\multicolumn{{{span}}}{{l}}{{\quad\em {_text(table.flags[i])}}} \\")
    opening = rf"\par\medskip\begin{{tabular}}{{@{{}}{alignment}{'r' * len(panel)}@{{}}}}"
    return "\n".join([opening, *lines, r"\bottomrule", r"\end{tabular}"])


def _text(text: str) -> str:
    return "".join(_SYMBOLS.get(character, character) for character in one_line(text))


def _wrapping(text: str) -> str:
    """Return a cell that can break within long words too."""
    pieces = re.findall(r"\s*[^\s_]{0,12}_*", text)
    return r"\raggedright " + r"\allowbreak{}".join(map(_text, filter(None, pieces)))


def _number(cell: str) -> str:
    """Set text such as "(3.1 ± 1.2)e-08" or "4e+05?" as mathematics."""
    if cell in ("", "–"):
        return cell and "--"
    cell = re.sub(r"e([+-]\d+)", lambda power: rf" \times 10^{{{int(power[1])}}}", cell)
    return "$" + cell.replace("±", r"\pm").replace("∞", r"\infty") + "$"
