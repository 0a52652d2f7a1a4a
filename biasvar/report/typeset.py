"""The main table in LaTeX."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from biasvar.report.layout import Table, terms_table, width
from biasvar.report.words import one_line, title_of
from biasvar.results import Result

# What the article class's page holds at \footnotesize, in digits and in lines.
_LINE_LENGTH = 88
_PAGE_LINES = 48
_RULES = 3  # the height of a tabular's head and rules
_GAP = 2
_WIDEST_KEY = 20

_SYMBOLS = {
    **{character: f"\\{character}" for character in "&%#_{}"},
    "$": r"$\$$",  # in text it comes from a bitmap font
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
    table = terms_table(result, terms)
    title = title_of(result)
    caption = " ".join([title if title[-1:] in ".?!" else f"{title}.", table.caption])
    floats = [
        "\n".join(
            [
                r"\begin{table}",
                r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"\caption{{{_text(caption)}{' (Continued.)' if i else ''}}}",
                *(line for tabular in page for line in tabular.code),
                r"\end{table}",
            ]
        )
        for i, page in enumerate(_packed(_tabulars(table), _PAGE_LINES))
    ]
    return "% Needs \\usepackage{booktabs}.\n" + "\n\\clearpage\n".join(floats) + "\n"


class _Piece(NamedTuple):
    """Lines of LaTeX, their height in lines of print, and the heading that they come under."""

    code: list[str]
    height: int
    heading: str = ""


def _packed(pieces: Iterable[_Piece], most: int) -> Iterator[list[_Piece]]:
    page: list[_Piece] = []
    for piece in pieces:
        if page and sum(one.height for one in page) + piece.height > most:
            yield page
            page = []
        page.append(piece)
    yield page


def _tabulars(table: Table) -> Iterator[_Piece]:
    headings, keys = table.headed(_LINE_LENGTH, _GAP)
    widths = [min(width(*key), _WIDEST_KEY) for key in keys.items()]
    left = "".join("l" if w < _WIDEST_KEY else f"p{{{_WIDEST_KEY / 2:g}em}}" for w in widths)

    def line(names: list[str], numbers: Iterable[str]) -> str:
        cells = [
            (_text if w < _WIDEST_KEY else _wrapping)(x) for x, w in zip(names, widths, strict=True)
        ]
        return " & ".join([*cells, *numbers]) + r" \\"

    for panel in table.panels(_LINE_LENGTH - sum(widths) - _GAP * len(widths), _GAP):
        span = rf"\multicolumn{{{len(keys) + len(panel)}}}{{@{{}}l}}"
        rows: list[_Piece] = []
        for i, flags in enumerate(table.flags):
            names = [cells[i] for cells in keys.values()]
            if any(numbers := [_number(cells[i]) for cells in panel.values()]):
                code = [line(names, numbers)]
                code += [rf"{span}{{\quad\em {_text(flags)}}} \\"] * bool(flags)
                wraps = max(map(len, names)) // (_WIDEST_KEY - 5)
                is_first = headings[i] != (rows[-1].heading if rows else "")
                rows.append(_Piece(code, len(code) + wraps + is_first, headings[i]))
        for page in _packed(rows, _PAGE_LINES - _RULES):
            code = [rf"\par\medskip\begin{{tabular}}{{@{{}}{left}{'r' * len(panel)}@{{}}}}"]
            code += [r"\toprule", line(list(keys), map(_text, panel)), r"\midrule"]
            for heading, group in itertools.groupby(page, lambda row: row.heading):
                code += [rf"{span}{{\bfseries {_text(heading)}}} \\"] * bool(heading)
                code += [text for row in group for text in row.code]
            code += [r"\bottomrule", r"\end{tabular}"]
            yield _Piece(code, sum(row.height for row in page) + _RULES)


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
