"""Save a run's progress as it goes, and whatever ends it."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from biasvar.errors import SaveError
from biasvar.results import storage
from biasvar.results.record import Record

SECONDS_BETWEEN_SAVES = 3.0
# Large results are saved less often, so that saving takes at most this share of the time.
_SHARE_OF_TIME = 0.02


@contextlib.contextmanager
def checkpoints(record: Record, path: Path) -> Iterator[Callable[[], None]]:
    """Yield a function that saves `record` when a save is due; save once more on the way out."""
    due = time.monotonic() + SECONDS_BETWEEN_SAVES

    def save_if_due() -> None:
        nonlocal due
        if (began := time.monotonic()) >= due:
            storage.write(record, path)
            now = time.monotonic()
            due = now + max(SECONDS_BETWEEN_SAVES, (now - began) / _SHARE_OF_TIME)

    with _orderly_termination():
        try:
            yield save_if_due
        except SaveError:
            raise
        except BaseException as error:
            if any(entry.ledger.n_done for entry in record.entries):
                storage.write(record, path)
                error.add_note(f"The finished trials are saved in {path.parent}.")
            raise
        storage.write(record, path)


@contextlib.contextmanager
def _orderly_termination() -> Iterator[None]:
    """Let SIGTERM unwind the stack as Ctrl-C does, unless the program handles it itself."""

    def leave(number: int, frame: Any) -> None:
        raise SystemExit(128 + number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
