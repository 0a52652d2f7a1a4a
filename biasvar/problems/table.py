"""A CSV file as inputs and a target. What is doubtful is refused, with the key that mends it."""

import csv
import re
import unicodedata
from dataclasses import KW_ONLY
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from biasvar import limits
from biasvar.errors import InputError, suggest
from biasvar.spec import NonNegativeInteger, spec

if TYPE_CHECKING:
    import pandas as pd

_MISSING_NUMBERS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
# Numbers in some dress: 1,5  $5  (5)  5%  5 kg  USD 5  2024-01-31.
_LIKE_A_NUMBER = re.compile(r"(?:[A-Z]{3} |[A-Z]{1,2}\$|kr\.? )?[\W_]*\d")
_INDEX_NAME = re.compile(r"unnamed: \d+|level_\d+|index|idx|row|#|no\.?|(.*[ _.])?id", re.I)
_SUMMARY_LABEL = re.compile(r"((grand|sub) ?)?(totals?|sum|mean|average):?", re.I)
_SEPARATORS = {",": '","', ";": '";"', "\t": r'"\t"', "|": '"|"'}


def _as_strings(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list | tuple) else [value]))


Strings = Annotated[tuple[str, ...], BeforeValidator(_as_strings)]
# In TOML's single quotes, a tab written as \t stays two characters.
_TAB = BeforeValidator(lambda given: "\t" if given == "\\t" else given)
Character = Annotated[str, Field(min_length=1, max_length=1), _TAB]


def read_table(path: str | Path, target: str, **options: Any) -> tuple["pd.DataFrame", "pd.Series"]:
    """Return the inputs and the target of a CSV file; `options` are those of `Table`."""
    return Table(Path(path), target, **options).read()


@spec
class Table:
    """A CSV file with a header line, and how to read it.

    Parameters
    ----------
    path : path
    target : str
        The column to predict.
    sep, decimal, thousands : str
        The marks between columns, before decimals and between groups of digits.
    encoding : str
    skiprows, skipfooter : int
        The number of lines to leave out above the header, and at the end.
    na_values : list of str
        What stands for a missing value, beside an empty cell.
    categorical : list of str
        Columns to read as text, whatever they look like.
    drop : list of str
        Columns to leave out; "" for one with no name.
    keep : list of str
        Columns that are inputs although they look like row numbers.
    """

    path: Path
    target: str
    _: KW_ONLY
    sep: Character = ","
    decimal: Literal[".", ","] = "."
    thousands: Character | None = None
    encoding: str = "utf-8"
    skiprows: NonNegativeInteger = 0
    skipfooter: NonNegativeInteger = 0
    na_values: Strings = ()
    categorical: Strings = ()
    drop: Strings = ()
    keep: Strings = ()

    def __post_init__(self) -> None:
        if self.thousands == self.decimal:
            raise InputError(f"cannot be the same as decimal, {self.decimal!r}.", "thousands")
        if self.target in self.drop:
            raise InputError(f"names the target, {self.target!r}.", "drop")
        limits.require_at_most(self.skiprows, limits.TRAINING_ROWS, "lines", "skiprows")

    def read(self) -> tuple["pd.DataFrame", "pd.Series"]:
        """Return the inputs and the target."""
        import pandas as pd

        cells = self._named(self._cells())
        table = pd.DataFrame({name: self._typed(column) for name, column in cells.items()})
        self._refuse_summary_row(table)
        y = table.pop(self.target)
        self._check_target(y)
        if table.columns.empty:
            raise InputError(f"{self.path.name} has no column of inputs beside the target.", "path")
        for _, column in table.items():
            self._refuse_row_numbers(column, alone=table.shape[1] == 1)
        return table.reset_index(drop=True), y.reset_index(drop=True)

    def _error(self, line: int, reason: str, key: str) -> InputError:
        return InputError(f"{self.path.name}, line {line}: {reason}", key)

    def _cells(self) -> "pd.DataFrame":
        """Return the file's rows as text, by line number, with NaN past the end of a short row."""
        import pandas as pd

        name = self.path.name
        try:
            # As text, since pandas' own guesses at types, missing values and an index are silent.
            cells = pd.read_csv(
                self.path.absolute(),
                sep=self.sep,
                encoding=self.encoding,
                skiprows=self.skiprows,
                skipfooter=self.skipfooter,
                header=None,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                compression=None,
                engine="python",  # the C engine fills a short row with empty cells
            )
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}.", "path") from None
        except UnicodeError:
            raise InputError(
                f"{name} is not {self.encoding} text. Save it as CSV in UTF-8, or set encoding: "
                '"cp1252" for Excel\'s CSV on Windows, "utf-16" for its Unicode text.',
                "encoding",
            ) from None
        except LookupError:
            raise InputError(f"there is no encoding {self.encoding!r}.", "encoding") from None
        except pd.errors.EmptyDataError:
            cells = pd.DataFrame()
        except (ValueError, csv.Error) as error:
            raise self._unparsed(str(error)) from None
        if cells.empty:
            raise InputError(f"{name} has no rows to read.", "path")
        limits.require_at_most(len(cells), limits.TRAINING_ROWS, "rows", "path")
        limits.require_at_most(cells.shape[1], limits.DIMENSIONS, "columns", "path")
        height = np.array([1 + "".join(filter(None, row)).count("\n") for row in cells.to_numpy()])
        cells.index = self.skiprows + 1 + height.cumsum() - height
        return cells.apply(_tidied)

    def _unparsed(self, message: str) -> InputError:
        found = re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", message)
        if not found:
            return InputError(
                f"{self.path.name} has a stray quote or the wrong sep: {message}", "sep"
            )
        expected, line, seen = map(int, found.groups())
        reason = (
            f"{seen} fields, but line {self.skiprows + 1}, read as the header, has {expected}. "
        )
        skip = f"If the header is line {line}, set skiprows = {line - 1}."
        if expected <= 1:
            other = f'If columns are not separated by {self.sep!r}, set sep (";" or "\\t"). '
            return self._error(line, reason + other + skip, "path")
        return self._error(
            line,
            f"{reason}Every column needs a name, and a value that holds {self.sep!r} needs quotes. "
            "Set sep if the separator is another, or skiprows if the header is further down.",
            "sep",
        )

    def _named(self, cells: "pd.DataFrame") -> "pd.DataFrame":
        """Return the wanted columns under their names, without the rows that hold nothing."""
        filled = cells.notna() & (cells != "")
        cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
        if len(cells) < 2:
            raise InputError(f"{self.path.name} needs a header line and rows below it.", "path")
        line, names = cells.index[0], cells.iloc[0].fillna("").tolist()
        if self.target not in names:
            raise self._no_target(cells, names)
        for key in ("drop", "categorical", "keep"):
            for name in getattr(self, key):
                if name not in names:
                    raise self._error(line, f"no column is {name!r}. {suggest(name, names)}", key)
        rows = cells.iloc[1:].set_axis(names, axis=1)
        if (short := rows.isna().any(axis=1)).any():
            raise self._error(
                short.idxmax(),
                f"fewer fields than the header's {len(names)}, starting "
                f"{rows.loc[short.idxmax()].iloc[0]!r}. Complete or remove the line; skipfooter "
                "leaves out lines at the end.",
                "path",
            )
        if (again := (rows == names).all(axis=1)).any():
            raise self._error(again.idxmax(), "the header appears again; remove the line.", "path")
        rows = rows.loc[:, ~rows.columns.isin(self.drop)]
        if "" in rows:
            raise self._error(
                line,
                'a column has no name. If it is a saved index, set drop = [""]; else name it.',
                "drop",
            )
        if rows.columns.has_duplicates:
            twice = rows.columns[rows.columns.duplicated()][0]
            raise self._error(line, f"two columns are named {twice!r}; rename one.", "path")
        return rows

    def _no_target(self, cells: "pd.DataFrame", names: list[str]) -> InputError:
        line, header = cells.index[0], "".join(names)
        if "\0" in header:
            return self._error(line, 'this looks like UTF-16; set encoding = "utf-16".', "encoding")
        if (below := (cells == self.target).any(axis=1)).any():
            reason = f"the header seems to be here; set skiprows = {below.idxmax() - 1}."
            return self._error(below.idxmax(), reason, "skiprows")
        if len(names) == 1:
            marks = [shown for mark, shown in _SEPARATORS.items() if mark in header]
            mend = f"Set sep = {marks[0]}" if marks else "Set sep, or skiprows for a title"
            return self._error(line, f"the header is one column, {header[:80]!r}. {mend}.", "sep")
        reason = f"the header has no column {self.target!r}. {suggest(self.target, names[:50])}"
        return self._error(line, reason, "target")

    def _typed(self, text: "pd.Series") -> "pd.Series":
        """Return a column as numbers, booleans or text."""
        missing = text.isin(["", *self.na_values])
        if missing.all() and text.name != self.target:
            raise InputError(f"column {text.name!r} is empty; set drop = [{text.name!r}].", "drop")
        if text.name in self.categorical:
            return text.mask(missing).infer_objects()
        given = text[~missing]
        self._refuse_swallowed_rows(given)
        if not missing.any() and all(cell.lower() in ("true", "false") for cell in given):
            return given.str.lower() == "true"
        if given.size and not any(map(_LIKE_A_NUMBER.match, given.to_numpy())):
            self._refuse_two_spellings(given)
            return text.mask(missing).infer_objects()
        if text.name != self.target:
            given = given[~given.isin(_MISSING_NUMBERS)]
        return self._numbers(given).reindex(text.index)

    def _numbers(self, text: "pd.Series") -> "pd.Series":
        import pandas as pd

        # The column is edited as one string, which is many times faster than cell by cell.
        lines = "".join([cell.replace("\n", "¶") + "\n" for cell in text.to_numpy()])
        lines = lines.replace("−", "-")
        if self.thousands == " ":
            lines = re.sub(r"[^\S\n]", " ", lines)  # spreadsheets use no-break spaces
        valid = re.match(rf"(?:{_number_pattern(self.decimal, self.thousands)}\n)*+", lines)
        if valid and valid.end() < len(lines):
            raise self._not_a_number(text.iloc[valid[0].count("\n") :])
        lines = lines.replace(self.thousands or "", "").replace(self.decimal, ".")
        if re.fullmatch(r"(?:[+-]?\d{1,18}\n)*+", lines):
            return pd.Series(np.array(lines.split(), np.int64), text.index)
        values = pd.Series(np.array(lines.split(), np.float64), text.index)
        if (huge := np.isinf(values)).any():
            raise self._not_a_number(text[huge])
        # Spreadsheets save 3.0 as 3, and that must not change the column's type.
        whole = (values % 1 == 0).all() and values.abs().max() < 2**53
        return values.astype(np.int64) if whole else values

    def _not_a_number(self, bad: "pd.Series") -> InputError:
        line, value = bad.index[0], bad.iloc[0]
        start = f"{value!r} in column {bad.name!r} is not a number. "
        mends = []
        for decimal in (self.decimal, "." if self.decimal == "," else ","):
            for mark in (None, *".,' ’".replace(decimal, "")):
                if re.fullmatch(_number_pattern(decimal, mark), re.sub(r"\s", " ", value)):
                    keys = {"decimal": decimal if decimal != self.decimal else None}
                    mends.append({k: v for k, v in (keys | {"thousands": mark}).items() if v})
                    break
        if mends := [mend for mend in mends if mend]:
            shown = (" and ".join(f'{k} = "{v}"' for k, v in mend.items()) for mend in mends)
            return self._error(line, f"{start}Set {', or '.join(shown)}.", next(iter(mends[0])))
        if re.search(r"\d", value) and not value.startswith("#"):  # as in #DIV/0!
            mend, key = "Write plain numbers, without units", "categorical"
        else:
            mend, key = f"If it means missing, set na_values = [{value!r}]", "na_values"
            mend += "; if the line holds units or notes, remove it"
        return self._error(
            line,
            f"{start}{mend}. If the column holds labels, set categorical = [{bad.name!r}]; to "
            "leave it out, list it in drop.",
            key,
        )

    def _refuse_swallowed_rows(self, text: "pd.Series") -> None:
        if "\n" not in "".join(text.to_numpy()):
            return
        for line, value in text.items():
            if "\n" in value and self.sep in value:
                raise self._error(
                    line,
                    f"a quote in column {text.name!r} runs over several lines, and may hide rows. "
                    f"Remove it, or if it is meant, set categorical = [{text.name!r}].",
                    "categorical",
                )

    def _refuse_summary_row(self, table: "pd.DataFrame") -> None:
        numbers = table.select_dtypes("number")
        above, last = numbers.iloc[:-1], numbers.iloc[-1]
        adds_up = np.isclose(above.sum(), last, rtol=1e-4) & ((above != 0).sum() > 2) & (last != 0)
        labelled = any(
            _SUMMARY_LABEL.fullmatch(str(column.iloc[-1]))
            and (column == column.iloc[-1]).sum() == 1
            for name, column in table.items()
            if name not in self.categorical
        )
        if labelled or adds_up.sum() > len(adds_up) / 2:
            reason = "this looks like a row of totals. Remove it, or set skipfooter."
            reason += " If it is data, list its label's column in categorical." * labelled
            raise self._error(table.index[-1], reason, "skipfooter")

    def _check_target(self, y: "pd.Series") -> None:
        if y.hasnans:
            raise self._error(
                y.isna().idxmax(),
                f"the target {self.target!r} is missing, as in {y.isna().sum():,} of {len(y):,} "
                "rows. Fill them in or remove them; skipfooter leaves out lines at the end.",
                "target",
            )

    def _refuse_two_spellings(self, text: "pd.Series") -> None:
        labels = text.drop_duplicates()
        folded = labels.str.normalize("NFKC").str.casefold().str.rstrip(".")
        folded = folded.str.split().str.join(" ")
        if (twice := folded.duplicated()).any():
            first, second = labels[folded == folded[twice.idxmax()]].iloc[:2]
            raise self._error(
                twice.idxmax(),
                f"{first!r} and {second!r} in column {text.name!r} would be two labels. Spell them "
                f"alike, or if that is meant, set categorical = [{text.name!r}].",
                "categorical",
            )

    def _refuse_row_numbers(self, column: "pd.Series", alone: bool) -> None:
        name = str(column.name)
        if name in (*self.keep, *self.categorical) or column.dtype.kind == "f":
            return
        n = len(column)
        counts = column.dtype.kind == "i" and (column.min(), column.max()) in ((0, n - 1), (1, n))
        if column.is_unique and (_INDEX_NAME.fullmatch(name) or (counts and n > 4 and not alone)):
            raise InputError(
                f"column {name!r} of {self.path.name} looks like row numbers. Set "
                f"drop = [{name!r}], or keep = [{name!r}] if it is an input.",
                "drop",
            )


def _tidied(column: "pd.Series") -> "pd.Series":
    """Return a column without padding, and with one spelling for each accented letter."""
    tidy, cells = column.copy(), column.to_numpy()
    tidy[:] = np.array(
        [cell and unicodedata.normalize("NFC", cell.strip()) for cell in cells], object
    )
    return tidy


def _number_pattern(decimal: str, thousands: str | None) -> str:
    point, whole = re.escape(decimal), r"\d+"
    if thousands:
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{re.escape(thousands)}\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?"
