"""The options that `run` and `reproduce` share."""

import contextlib
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from cyclopts import Parameter, Token

from biasvar.errors import InputError

_CONNECT_SECONDS = 5


def _whole(_: Any, tokens: Sequence[Token]) -> int:
    """Read 10000, 10_000 or 1e4. Left to itself, cyclopts would round 2.5."""
    text = tokens[0].value
    if not re.fullmatch(r"-?\d+(_\d+)*|\d+[eE]\d\d?", text):
        raise ValueError(f"should be a whole number, not {text!r}.")
    return int(Decimal(text))


Whole = Annotated[int | None, Parameter(converter=_whole)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options:
    """How to run.

    Parameters
    ----------
    n_trials
        The number of training sets, in place of the study's own.
    n_jobs
        The number of workers. By default, all cores once that pays.
    seed
        The seed, in place of the study's own.
    overwrite
        Start afresh, and replace a result that the directory holds.
    scheduler
        The address of a dask scheduler whose workers do the fits.
    """

    n_trials: Whole = None
    n_jobs: Whole = None
    seed: Whole = None
    overwrite: Annotated[bool, Parameter(negative=(), show_default=False)] = False
    scheduler: str | None = None


def given(**values: Any) -> dict[str, Any]:
    """Return the options that were set."""
    return {name: value for name, value in values.items() if value is not None}


def flag(name: str) -> str:
    """Return the command line's spelling of an argument of `simulate`."""
    return f"--{name.replace('_', '-')}"


@contextlib.contextmanager
def workers(scheduler: str | None) -> Iterator[None]:
    """Send the fits to a dask scheduler, if there is one."""
    if scheduler is None:
        yield
        return
    if not scheduler.strip():  # dask would start a cluster of its own
        raise InputError("is empty; give the scheduler's address.", "--scheduler")
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise InputError("needs dask: pip install 'biasvar[dask]'.", "--scheduler") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs tracebacks
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a dask scheduler at {scheduler!r}: {error}. Give the address that "
            "`dask scheduler` printed, such as tcp://127.0.0.1:8786.",
            "--scheduler",
        ) from None
    with client:
        if not client.nthreads():
            raise InputError(
                f"{scheduler} has no workers. Start some with `dask worker {scheduler}`.",
                "--scheduler",
            )
        with joblib.parallel_config(backend="dask"):
            yield
