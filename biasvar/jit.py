"""Compile kernels on first use, cache them on disk, and say so."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Decorate a function as a numba kernel that releases the GIL; `options` go to `njit`."""
    if function is None:
        return lambda function: kernel(function, **options)
    # Kernels are never passed as C callbacks, and that wrapper is slow to compile.
    defaults: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**(defaults | options))(function)
    with contextlib.suppress(RuntimeError):  # nowhere writable: compile in each process
        compiled.enable_caching()
    return compiled


class _CompileNotice(event.Listener):
    """Explain the pause, once in a process. Loading a kernel from the cache raises no event."""

    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("biasvar.") and not self.announced:
            self.announced = True
            print("biasvar: compiling the code that this study needs (once only)", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
