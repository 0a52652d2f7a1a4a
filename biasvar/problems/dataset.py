"""Real data, whose f is unknown."""

import math
import numbers
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import PlainValidator

from biasvar import limits
from biasvar.arrays import Array
from biasvar.errors import InputError
from biasvar.problems.sampler import Schema
from biasvar.problems.schema import encode
from biasvar.spec import NonNegativeInteger, spec

if TYPE_CHECKING:
    import pandas as pd

FEW_VALUES = 20  # integer targets with no more distinct values than this are taken for classes
_LOSSES = {"regression": ("squared", "poisson"), "classification": ("zero_one", "brier", "log")}
# Data made with default_rng(seed) must not share its random numbers with the choice of test rows.
_HOLD_OUT_KEY = (0x7E57,)


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """A dataset as numbers: the pool from which training sets are drawn, and the test rows.

    Attributes
    ----------
    X, X_test : (n, d) float64
    y, y_test : (n,) float64
        The targets; for classification, positions in `classes`.
    classes : tuple or None
        The labels in order of first appearance; None for regression.
    schema : Schema or None
        None for plain arrays of finite numbers.
    losses : tuple of str
        The losses that suit the targets, the natural one first.
    """

    X: Array
    y: Array
    X_test: Array
    y_test: Array
    classes: tuple[Hashable, ...] | None
    schema: Schema | None
    losses: tuple[str, ...]


def _as_test_size(value: Any) -> float:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) > 0:
        return int(value)
    if isinstance(value, numbers.Real) and 0 < float(value) < 1:
        return float(value)
    raise InputError(f"should be a fraction between 0 and 1, or a number of rows, not {value!r}.")


@spec
class Dataset:
    """A table of real data. Rows are matched by position, never by a DataFrame's index.

    Parameters
    ----------
    X : array, list or DataFrame of shape (n, d)
        A DataFrame's names and types reach learners that are not built in.
    y : array, list or Series of shape (n,)
    X_test, y_test : optional
        The test rows; otherwise they are held out of `X` and `y` at random.
    task : {"regression", "classification"}, optional
        By default the loss decides. With no loss, text, booleans, categories and integers with
        few distinct values (at most 20, and half the rows) are classes.
    test_size : float or int
        The fraction or number of rows to hold out.
    resampling : {"disjoint", "bootstrap"}
        How training sets are drawn. The bootstrap is biased; it is here for comparison.
    seed : int
        Chooses the rows to hold out.
    """

    X: Any
    y: Any
    _: KW_ONLY
    X_test: Any = None
    y_test: Any = None
    task: Literal["regression", "classification"] | None = None
    test_size: Annotated[float, PlainValidator(_as_test_size)] = 0.25
    resampling: Literal["disjoint", "bootstrap"] = "disjoint"
    seed: NonNegativeInteger = 0

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __post_init__(self) -> None:
        import pandas as pd

        table, array_dtype = _as_table(self.X, "X")
        target = _as_target(self.y, len(table), "y", "X")
        _refuse_leak(table, target)
        is_test = self._test_mask(len(table))
        if self.X_test is not None:
            test_table, test_dtype = _as_table(self.X_test, "X_test")
            if (array_dtype is None) != (test_dtype is None):
                raise InputError("should be a DataFrame if X is one, and only then.", "X_test")
            if array_dtype is not None:
                array_dtype = np.result_type(array_dtype, test_dtype)
            test_target = _as_target(self.y_test, len(test_table), "y_test", "X_test")
            _require_same_kind(target, test_target, "y_test", "it")
            table = _stack(table, test_table)
            target = pd.concat([target, test_target], ignore_index=True)
            is_test = np.append(is_test, np.ones(len(test_table), bool))
        key = "test_size" if self.X_test is None else "X_test"
        limits.require_at_most(int(is_test.sum()), limits.TEST_POINTS, "test points", key)
        rows, schema = encode(table, array_dtype)
        if self.X_test is not None:
            _refuse_overlap(rows, target, is_test)
        plain = array_dtype is not None and not schema.non_numeric
        vars(self).update(
            _rows=rows, _schema=None if plain else schema, _target=target, _is_test=is_test
        )
        if self.task:
            self.split()

    def __repr__(self) -> str:
        (n, dim), n_test = vars(self)["_rows"].shape, vars(self)["_is_test"].sum()
        shown = [f"{n - n_test:,} rows", f"{n_test:,} test rows", f"{dim:,} input{'s' * (dim > 1)}"]
        shown += [f"task={self.task!r}"] * bool(self.task)
        shown += [f"resampling={self.resampling!r}"] * (self.resampling != "disjoint")
        return f"Dataset({', '.join(shown)})"

    def split(self, loss: str | None = None) -> Split:
        """Return the pool and the test rows as numbers, for the task that `loss` implies."""
        rows, target, test = (vars(self)[name] for name in ("_rows", "_target", "_is_test"))
        implied = next((task for task, losses in _LOSSES.items() if loss in losses), None)
        if self.task and implied and implied != self.task:
            raise InputError(
                f"{loss!r} is a loss for {implied}, but task is {self.task!r}.", "loss"
            )
        task = self.task or implied or _natural_task(target)
        losses = _LOSSES[task]
        if task == "classification":
            y, classes = _as_classes(target, stated=bool(self.task))
        else:
            y, classes = _as_numbers(target), None
            if y.min() < 0:
                if loss == "poisson":
                    raise InputError(f"'poisson' needs counts, but y holds {y.min():g}.", "loss")
                losses = ("squared",)
        schema = vars(self)["_schema"]
        return Split(rows[~test], y[~test], rows[test], y[test], classes, schema, losses)

    def _test_mask(self, n: int) -> Array:
        if (self.X_test is None) != (self.y_test is None):
            missing = "X_test" if self.X_test is None else "y_test"
            raise InputError("is missing: give X_test and y_test together.", missing)
        if self.X_test is not None and self.test_size != Dataset.test_size:
            raise InputError("has no effect when X_test is given; leave it out.", "test_size")
        size = self.test_size if self.X_test is None else 0
        held = size if isinstance(size, int) else max(1, math.ceil(round(size * n, 6)))
        if n - held < 2:
            raise InputError(
                f"has {n:,} rows, of which {held:,} are held out (test_size); training needs at "
                "least 2.",
                "X",
            )
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=_HOLD_OUT_KEY))
        return rng.permutation(n) < held


def _as_array(values: Any, key: str) -> Array:
    if hasattr(values, "toarray"):
        raise InputError("is sparse; pass its .toarray().", key)
    if np.ma.is_masked(values):
        raise InputError("has masked values; pass its .filled(np.nan).", key)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("has rows of different lengths.", key) from None
    # numpy would make text of the numbers in a mixed list.
    mixed = array.dtype.kind == "U" and not isinstance(values, np.ndarray)
    return np.array(values, object) if mixed else array


def _as_table(X: Any, key: str) -> tuple["pd.DataFrame", Any]:
    """Return `X` as a DataFrame, with its dtype if it was not one."""
    import pandas as pd

    X = X.to_frame() if isinstance(X, pd.Series) else X
    X = X if isinstance(X, pd.DataFrame) else _as_array(X, key)
    if X.ndim not in (1, 2) or not X.size:
        raise InputError(f"should be a table of shape (n, d), but has shape {X.shape}.", key)
    limits.require_at_most(len(X), limits.TRAINING_ROWS, "rows", key)
    limits.require_at_most(X.size // len(X), limits.DIMENSIONS, "columns", key)
    if isinstance(X, np.ndarray):
        names = [f"x{j + 1}" for j in range(X.size // len(X))]
        kept = object if X.dtype == object else None
        return pd.DataFrame(X, columns=names, dtype=kept, copy=False), X.dtype
    if X.columns.has_duplicates:
        twice = X.columns[X.columns.duplicated()][0]
        raise InputError(f"has two columns named {twice!r}; rename one.", key)
    return X, None


def _as_target(y: Any, n: int, key: str, table_key: str) -> "pd.Series":
    import pandas as pd

    y = y if isinstance(y, pd.Series | pd.DataFrame | pd.Categorical) else _as_array(y, key)
    if y.shape not in ((n,), (n, 1)):
        raise InputError(
            f"should have one value for each of the {n:,} rows of {table_key}, but has shape "
            f"{y.shape}.",
            key,
        )
    target = pd.DataFrame(y).iloc[:, 0].reset_index(drop=True).infer_objects().copy()
    bad = np.flatnonzero(target.isna() | (np.isinf(target) if target.dtype.kind == "f" else False))
    if len(bad):
        raise InputError(
            f"is missing or infinite in {len(bad):,} of its rows, first at position {bad[0]}. "
            "Remove those rows, or fill them in.",
            key,
        )
    return target


def _refuse_leak(table: "pd.DataFrame", target: "pd.Series") -> None:
    name = target.name
    if isinstance(name, str) and name in list(table) and list(table[name]) == list(target):
        raise InputError(f"holds the target {name!r} as a column; drop it from X.", "X")


def _refuse_overlap(rows: Array, target: "pd.Series", is_test: Array) -> None:
    """Refuse test rows that repeat the pool's much more often than the pool repeats itself."""
    import pandas as pd

    table = pd.DataFrame(rows).assign(y=target.astype(str))
    keys = pd.util.hash_pandas_object(table, index=False)
    usual, shared = keys[~is_test].duplicated(keep=False).mean(), keys[is_test].isin(keys[~is_test])
    chance = 4 * math.sqrt(usual * (1 - usual) * (1 / len(shared) + 1 / (~is_test).sum()))
    if shared.sum() >= 5 and shared.mean() > usual + chance + 0.05:
        raise InputError(
            f"{shared.sum():,} of its {len(shared):,} rows are training rows too, so the error "
            "would look smaller than it is. Remove them from one side, or give no test rows and "
            "some will be held out.",
            "X_test",
        )


def _require_same_kind(train: "pd.Series", test: "pd.Series", key: str, what: str) -> None:
    first, second = (np.asarray(column.infer_objects().dropna()) for column in (train, test))
    if first.size and second.size and (first.dtype.kind in "biuf") != (second.dtype.kind in "biuf"):
        raise InputError(
            f"{what} has type {test.dtype} here, but {train.dtype} in the training rows.", key
        )


def _stack(train: "pd.DataFrame", test: "pd.DataFrame") -> "pd.DataFrame":
    """Return the test rows below the training rows, so that both are coded alike."""
    import pandas as pd

    for a, b, verb in ((train, test, "lacks X's"), (test, train, "has the extra")):
        if odd := [name for name in a if name not in b]:
            raise InputError(f"{verb} column {odd[0]!r}; both need the same columns.", "X_test")
    shared = {}
    for name in train:
        _require_same_kind(train[name], test[name], "X_test", f"column {name!r}")
        dtype = train[name].dtype
        if isinstance(dtype, pd.CategoricalDtype) and dtype != test[name].dtype:
            new = [value for value in test[name].dropna().unique() if value not in dtype.categories]
            shared[name] = pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered)
    parts = [part.astype(shared) if shared else part for part in (train, test[train.columns])]
    return pd.concat(parts, ignore_index=True)


def _natural_task(target: "pd.Series") -> str:
    kind = target.dtype.kind
    many = kind in "iu" and target.nunique() > np.clip(len(target) / 2, 3, FEW_VALUES)
    return "regression" if kind == "f" or many else "classification"


def _as_classes(target: "pd.Series", stated: bool) -> tuple[Array, tuple[Hashable, ...]]:
    if not stated and target.dtype.kind == "f" and (fractions := target[target % 1 != 0]).size:
        raise InputError(
            f"holds numbers such as {fractions.iloc[0]:g}, and this loss needs classes. Use "
            'squared loss, or set task="classification" if they are labels.',
            "y",
        )
    try:
        positions, labels = target.factorize()
    except TypeError:
        raise InputError("should hold one number or label in each row.", "y") from None
    limits.require_at_most(len(labels), limits.CLASSES, "classes", "y")
    classes = tuple(labels.tolist())
    if len(classes) < 2:
        raise InputError(
            f'has the single class {classes[0]!r}. For numbers, set task="regression".', "y"
        )
    if len(classes) > FEW_VALUES and len(classes) > len(target) / 2 and not stated:
        raise InputError(
            f"has {len(classes):,} distinct values in {len(target):,} rows, such as "
            f"{classes[0]!r}. Give numbers and squared loss for regression, or set "
            'task="classification" if they are labels.',
            "y",
        )
    return positions.astype(np.float64), classes


def _as_numbers(target: "pd.Series") -> Array:
    values = np.asarray(target)
    if values.dtype.kind not in "biuf":
        odd = next((v for v in target if not isinstance(v, numbers.Real)), target[0])
        raise InputError(f"should hold numbers for regression, but holds {odd!r}.", "y")
    return values.astype(np.float64)
