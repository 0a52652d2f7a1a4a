"""The conditions under which fits run: one numeric thread, and warnings counted, not printed."""

import contextlib
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import psutil
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be limited)
from threadpoolctl import ThreadpoolController


@dataclass
class Caught:
    """A warning, and how often its line raised it."""

    category: type[Warning]
    message: str
    place: tuple[str, int]
    count: int = 0


class _Process:
    """BLAS limits and warning filters belong to the process: the last thread out restores them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.restore = contextlib.ExitStack()
        self.thread = threading.local()
        self.libraries = ThreadpoolController()
        self.n_modules = len(sys.modules)

    def enter(self) -> None:
        with self.lock:
            imported = self.n_modules != len(sys.modules)
            if imported:  # looking for libraries takes milliseconds
                self.libraries, self.n_modules = ThreadpoolController(), len(sys.modules)
            # The thread count changes low bits. OpenMP's is each thread's own, so all set it.
            limit = self.libraries.limit(limits=1)
            if imported or not self.users:
                self.restore.callback(limit.restore_original_limits)
            if not self.users:
                self.restore.enter_context(warnings.catch_warnings(action="always"))
                self.show, warnings.showwarning = warnings.showwarning, self.count  # type: ignore[assignment]
            self.users += 1

    def leave(self) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.restore.close()

    def count(self, message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        caught = getattr(self.thread, "caught", None)
        if caught is None:
            self.show(message, category, filename, lineno, *rest)
        else:
            place = (filename, lineno)
            caught.setdefault(place, Caught(category, str(message), place)).count += 1


_PROCESS = _Process()


@contextlib.contextmanager
def quiet_single_threaded() -> Iterator[dict[tuple[str, int], Caught]]:
    """Limit BLAS and OpenMP to one thread, and yield the warnings that this thread raises."""
    outer = getattr(_PROCESS.thread, "caught", None)
    _PROCESS.enter()
    try:
        _PROCESS.thread.caught = caught = dict[tuple[str, int], Caught]()
        yield caught
    finally:
        _PROCESS.thread.caught = outer
        _PROCESS.leave()


def follow_parent(pid: int) -> None:
    """Make this worker process leave Ctrl-C to its parent, and end when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
