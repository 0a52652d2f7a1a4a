"""Descriptions that tell whether a problem or learner is still the one that was saved."""

import dataclasses
import functools
import hashlib
import inspect
import numbers
import re
import sys
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np

from biasvar.engine.sources import Source
from biasvar.problems.formula import Formula
from biasvar.spec import arguments

#: Stands for the user's own code, which is compared by what it does and not by its name.
CODE = "code"
_DEEPEST = 30
_LONGEST_LIST = 50
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def fingerprint(value: Any, key: str) -> dict[str, str]:
    """Return the parameters of `value`, at every depth, as text by dotted key."""
    return dict(_walk(value, key, ()))


def has_code(parameters: dict[str, str]) -> bool:
    """Return whether a `fingerprint` leaves something unsaid, so that a probe is needed."""
    return CODE in parameters.values()


def probe(source: Source) -> str:
    """Return a digest of what a problem does: its truth at the test points, and its first data."""
    points = source.points
    return digest(points.X, points.truth, points.noise, *source.draw(0, 0, source.run_length))


def digest(*arrays: Any) -> str:
    """Return a short hash of some arrays."""
    found = hashlib.sha256()
    for array in map(np.asarray, arrays):
        found.update(repr(array.shape).encode())
        if array.dtype.kind in "biufcmMSU":
            found.update(array.tobytes())
        else:  # the bytes are addresses
            found.update("\n".join(map(_text, array.ravel().tolist())).encode())
    return f"data {found.hexdigest()[:16]}"


def _text(value: Any) -> str:
    """Return a repr that is the same in every process."""
    if isinstance(value, str | int | float):
        return repr(value)
    if isinstance(value, Set):
        return f"{{{', '.join(sorted(map(_text, value)))}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    return digest(value) if isinstance(value, np.ndarray) else _ADDRESS.sub("", repr(value))


def _walk(value: Any, key: str, within: tuple[int, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(value, Formula):
        yield key, "".join(repr(value).split())
    elif isinstance(value, numbers.Number | np.generic | str | bytes | None):
        yield key, repr(value.item() if isinstance(value, np.generic) else value)
    elif id(value) in within or len(within) > _DEEPEST or _is_code(value):
        yield key, CODE
    elif hasattr(value, "__array__"):
        yield key, digest(value, list(map(str, getattr(value, "columns", ()))))
    elif isinstance(value, Set) and _is_data(value):
        yield key, _text(value) if len(value) <= _LONGEST_LIST else digest(_text(value))
    elif isinstance(value, list | tuple) and len(value) > _LONGEST_LIST and _is_data(value):
        yield key, digest(np.fromiter(value, object))
    else:
        kind, parts = _parts(value)
        yield key, kind
        yield from _library(value)
        for name, part in parts.items():
            yield from _walk(part, f"{key}.{name}", (*within, id(value)))


def _is_data(values: Any) -> bool:
    return all(
        isinstance(value, str | float | np.ndarray | np.generic | numbers.Number | None)
        or (isinstance(value, list | tuple) and _is_data(value))
        for value in values
    )


def _is_code(value: Any) -> bool:
    return inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value)


def _library(value: Any) -> Iterator[tuple[str, str]]:
    """Yield the name and version of the package that an estimator comes from, such as xgboost."""
    package = type(value).__module__.partition(".")[0]
    version = getattr(sys.modules.get(package), "__version__", None)
    if hasattr(value, "fit") and version is not None and package != "__main__":
        yield "scikit-learn" if package == "sklearn" else package, str(version)


def _parts(value: Any) -> tuple[str, Mapping[Any, Any]]:
    """Return what kind of thing `value` is, and the parameters that make it up."""
    if isinstance(value, list | tuple):
        return f"{len(value)} values", dict(enumerate(value))
    if isinstance(value, Mapping):
        return f"{len(value)} values", {_text(name): part for name, part in value.items()}
    kind = type(value)
    known = kind.__module__.partition(".")[0] in ("biasvar", "sklearn")
    if hasattr(value, "dist") and hasattr(value, "kwds"):  # a frozen scipy distribution
        return str(getattr(value.dist, "name", CODE)), dict(enumerate(value.args)) | value.kwds
    if isinstance(value, functools.partial):
        return CODE, dict(enumerate(value.args)) | value.keywords
    if hasattr(value, "get_params"):
        parts = value.get_params(deep=False)
    elif dataclasses.is_dataclass(value):
        parts = dict(arguments(value))
    else:
        # Other attributes may be caches or counters, which change as the object is used.
        given = inspect.signature(kind.__init__).parameters
        parts = {k: v for k, v in getattr(value, "__dict__", {}).items() if k in given}
        known = False
    return kind.__name__ if known else CODE, parts
