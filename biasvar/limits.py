"""Size limits, set well above real use, so that a slip of the keyboard is refused at once."""

import psutil

from biasvar.errors import InputError

TRAINING_ROWS = 10_000_000
TEST_POINTS = 1_000_000
DIMENSIONS = 10_000
CLASSES = 1_000
TRIALS = 10_000_000_000
SUMMARY_ROWS = 10_000
MEMBERS = 100_000
NESTING = 10
FORMULA_LENGTH = 10_000
# Past this, the fourth powers behind a standard error would overflow.
LARGEST_PREDICTION = 1e60


def require_at_most(value: int, limit: int, what: str, key: str = "") -> None:
    """Refuse `value` past `limit`; `what` is a plural noun such as "test points"."""
    if value > limit:
        raise InputError(f"{value:,} {what} is past the limit of {limit:,}; use fewer.", key)


def memory_budget() -> int:
    """Return the bytes that a study may plan to use."""
    return int(0.8 * psutil.virtual_memory().total)


def require_memory(needed: float, what: str, key: str = "", mend: str = "use fewer") -> None:
    """Refuse work that would not fit in this machine's memory."""
    if needed > memory_budget():
        raise InputError(
            f"{what} would need about {needed / 1e9:,.1f} GB of memory, and this machine can "
            f"spare {memory_budget() / 1e9:,.1f} GB; {mend}.",
            key,
        )
