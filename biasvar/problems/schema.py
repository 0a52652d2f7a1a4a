"""A table's rows as floats, and back again with their names and types."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from biasvar.arrays import Array
from biasvar.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

EXACT_INTEGERS = 2**53


@dataclass(frozen=True, eq=False)
class Column:
    """How one column's floats become its values.

    Attributes
    ----------
    dtype : numpy or pandas dtype
        The column's own.
    storage : numpy dtype or None
        The type that the numbers are cast to; None if they are positions in `levels`.
    levels : array or None
        The distinct values, missing ones included.
    """

    dtype: Any
    storage: Any = None
    levels: Any = None

    def decode(self, floats: Array) -> Any:
        """Return the values that `floats` stand for, as a new array."""
        if self.levels is not None:
            return self.levels.take(floats.astype(np.intp))
        if isinstance(self.dtype, np.dtype):
            return floats.astype(self.storage).astype(self.dtype, copy=False)
        import pandas as pd

        return pd.array(floats.astype(self.storage), dtype=self.dtype)


@dataclass(frozen=True, eq=False)
class TableSchema:
    """The `Schema` of a DataFrame, or of an array whose dtype is `array_dtype`."""

    header: "pd.Index"
    codecs: tuple[Column, ...]
    non_numeric: tuple[Hashable, ...]
    array_dtype: Any = None
    all_float64: bool = False

    @property
    def names(self) -> tuple[Hashable, ...]:
        """The columns' names."""
        return tuple(self.header)

    def decode(self, X: Array, columns: Array | None = None) -> "pd.DataFrame | Array":
        """Return rows as the user gave them; `columns` says which ones `X` holds, if not all."""
        import pandas as pd

        header = self.header if columns is None else self.header[columns]
        if self.all_float64 and self.array_dtype is None:
            return pd.DataFrame(X, columns=header, copy=True)
        codecs = self.codecs if columns is None else [self.codecs[j] for j in columns]
        values = [codec.decode(floats) for codec, floats in zip(codecs, X.T, strict=True)]
        if self.array_dtype is not None:
            return np.column_stack([np.asarray(column, self.array_dtype) for column in values])
        # Unless told, pandas would turn a column of objects into one of strings or dates.
        held = [pd.Series(v, dtype=object, copy=False) if v.dtype == object else v for v in values]
        frame = pd.DataFrame(dict(enumerate(held)), copy=False)
        frame.columns = header
        return frame


def encode(frame: "pd.DataFrame", array_dtype: Any = None) -> tuple[Array, TableSchema]:
    """Return a table's rows as floats, and the schema that decodes them."""
    X = np.empty(frame.shape)
    codecs, non_numeric = [], []
    for j, (name, column) in enumerate(frame.items()):
        X[:, j], codec = _encode_column(column)
        codecs.append(codec)
        if codec.levels is not None or not np.isfinite(X[:, j]).all():
            non_numeric.append(name)
    all_float64 = all(codec.dtype == np.float64 for codec in codecs)
    return X, TableSchema(frame.columns, (*codecs,), (*non_numeric,), array_dtype, all_float64)


def _encode_column(column: "pd.Series") -> tuple[Array, Column]:
    numbers = column.infer_objects()
    if numbers.dtype.kind in "biuf" and (
        isinstance(numbers.dtype, np.dtype) or not numbers.hasnans
    ):
        values = numbers.to_numpy()
        floats = values.astype(np.float64)
        if values.dtype.kind == "f" or np.abs(floats).max() < EXACT_INTEGERS:
            return floats, Column(column.dtype, storage=values.dtype)
    try:
        codes, _ = column.factorize(use_na_sentinel=False)
    except TypeError as error:
        raise InputError(
            f"column {column.name!r} holds lists or the like; give each value a column.", "X"
        ) from error
    stored = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    return codes, Column(column.dtype, levels=stored.take(np.unique(codes, return_index=True)[1]))
