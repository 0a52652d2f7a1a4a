"""Descriptions that tell whether a problem or learner is still the one that was saved."""

import dataclasses
import hashlib
import inspect
import numbers
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from biasvar.engine.sources import Source
from biasvar.problems.formula import Formula
from biasvar.spec import arguments

#: Stands for the user's own code, which is compared by what it does and not by its name.
CODE = "code"
_DEEPEST = 30
_LONGEST_LIST = 50


def fingerprint(value: Any, key: str) -> dict[str, str]:
    """Return the parameters of `value`, at every depth, as text by dotted key."""
    return dict(_walk(value, key, ()))


def has_code(parameters: dict[str, str]) -> bool:
    """Return whether a `fingerprint` leaves something unsaid, so that a probe is needed."""
    return any(text.startswith(CODE) for text in parameters.values())


def probe(source: Source) -> str:
    """Return a digest of what a problem does: its truth at the test points, and its first data."""
    points = source.points
    return digest(points.X, points.truth, points.noise, *source.draw(0, 0, source.run_length))


def digest(*arrays: Any) -> str:
    """Return a short hash of some arrays."""
    found = hashlib.sha256()
    for array in map(np.asarray, arrays):
        content = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
        found.update(repr(array.shape).encode() + content)
    return f"data {found.hexdigest()[:16]}"


def _walk(value: Any, key: str, within: tuple[int, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(value, Formula):
        yield key, "".join(repr(value).split())
    elif isinstance(value, numbers.Number | np.generic | str | bytes | None):
        yield key, repr(value.item() if isinstance(value, np.generic) else value)
    elif hasattr(value, "__array__") and not isinstance(value, type):
        yield key, digest(value, list(map(str, getattr(value, "columns", ()))))
    elif isinstance(value, list | tuple) and len(value) > _LONGEST_LIST and _is_data(value):
        yield key, digest(np.array(value, object))
    elif id(value) in within or len(within) > _DEEPEST or _is_code(value):
        yield key, CODE
    else:
        kind, parts = _parts(value)
        yield key, kind
        for name, part in parts.items():
            yield from _walk(part, f"{key}.{name}", (*within, id(value)))


def _is_data(values: Any) -> bool:
    return all(isinstance(value, numbers.Number | str | list | tuple) for value in values)


def _is_code(value: Any) -> bool:
    return inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value)


def _parts(value: Any) -> tuple[str, Mapping[Any, Any]]:
    """Return what kind of thing `value` is, and the parameters that make it up."""
    if isinstance(value, list | tuple):
        return f"{len(value)} values", dict(enumerate(value))
    if isinstance(value, Mapping):
        return f"{len(value)} values", {repr(name): part for name, part in value.items()}
    kind = type(value)
    known = kind.__module__.partition(".")[0] in ("biasvar", "sklearn")
    if hasattr(value, "dist") and hasattr(value, "kwds"):  # a frozen scipy distribution
        return str(getattr(value.dist, "name", CODE)), dict(enumerate(value.args)) | value.kwds
    if hasattr(value, "get_params"):
        parts = value.get_params(deep=False)
    elif dataclasses.is_dataclass(value):
        parts = dict(arguments(value))
    else:
        # Other attributes may be caches or counters, which change as the object is used.
        given = inspect.signature(kind.__init__).parameters
        parts, known = (
            {k: v for k, v in getattr(value, "__dict__", {}).items() if k in given},
            False,
        )
    return kind.__name__ if known else CODE, parts
