"""Size limits, set well above real use, so that a slip of the keyboard is refused at once."""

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


def require_at_most(value: int, limit: int, what: str, key: str = "") -> None:
    """Refuse `value` past `limit`; `what` is a plural noun such as "test points"."""
    if value > limit:
        raise InputError(f"{value:,} {what} is past the limit of {limit:,}; use fewer.", key)
