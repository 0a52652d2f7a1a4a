"""What a reader must be told before trusting a row."""

from collections.abc import Iterator, Sequence
from typing import Any

from biasvar.results.formatting import term_label
from biasvar.results.row import Row

_NAMED_ROWS = 3


def flags(row: Row) -> list[str]:
    """Return the few words that go beside `row` wherever it appears."""
    found = []
    if row.heavy_tail:
        found.append("heavy tail")
    if row.n_failed:
        found.append(f"{row.n_used:,} of {row.n_used + row.n_failed:,} trials used")
    if _is_floored(row):
        found.append("zeros floored")
    if _bias_is_negative(row):
        found.append(f"{term_label(row.parts[0])} ≈ 0")
    return found


def notes(rows: Sequence[Row], unusable: Sequence[Row], study: dict[str, Any]) -> Iterator[str]:
    """Yield a sentence or two for each thing that limits the numbers."""
    if study.get("caveat"):
        yield study["caveat"]
    if not study.get("complete", True):
        yield "This run was broken off. Run the same study again to finish it."
    for row in unusable:
        yield (
            f"{_label(row, study)} has no estimates: {row.n_used} of its trials gave a fit, and a "
            f"variance needs two.{_first_failure(row)}"
        )
    if heavy := [row for row in rows if row.heavy_tail]:
        low, median, high = heavy[0].loss_quantiles()
        fixed = ' Try design="fixed", a penalty or more training rows.'
        yield (
            f"Heavy tail in {_names(heavy, study)}: a few extreme fits dominate the mean loss, so "
            "the means and their error bars cannot be trusted, and the true variance may be "
            f"infinite. Report quantiles of the loss: for {_label(heavy[0], study)} the median is "
            f"{median:.3g}, 90% of trials lie between {low:.3g} and {high:.3g}, and the tail's "
            f"shape is {heavy[0].tail_shape:.2f}.{fixed if study.get('design') == 'random' else ''}"
        )
    if failed := [row for row in rows if row.n_failed]:
        yield (
            f"Fits failed in {_names(failed, study)}. Those trials are left out, so the estimates "
            f"describe only the datasets on which the learner works.{_first_failure(failed[0])}"
        )
    if floored := [row for row in rows if _is_floored(row)]:
        yield (
            f"{_names(floored, study)} (or a member) predicted 0 in places, where the loss can "
            f"be infinite. Such predictions count as {floored[0].loss.floor:g}, so these rows "
            "depend on that floor; the column `floored` gives their share."
        )
    if negative := [row for row in rows if _bias_is_negative(row)]:
        yield (
            f"The {term_label(negative[0].parts[0])} of {_names(negative, study)} is negative. An "
            "unbiased estimate of a small square can be; read it as not distinguishable from 0."
        )
    yield from _precision_notes(rows, study)


def _precision_notes(rows: Sequence[Row], study: dict[str, Any]) -> Iterator[str]:
    if limited := [row for row in rows if row.entry.stopped == "test points"]:
        yield (
            f"More trials cannot bring {_names(limited, study)} to rtol={study['rtol']:g}: the "
            "choice of test points dominates the error bars. Use more test points."
        )
    short = [row for row in rows if row.entry.stopped == "n_trials"]
    if heavy := [row for row in short if row.heavy_tail]:
        yield (
            f"More trials cannot be relied on to bring {_names(heavy, study)} to "
            f"rtol={study['rtol']:g}: heavy tails dominate."
        )
    if light := [row for row in short if not row.heavy_tail]:
        yield f"{_names(light, study)} did not reach rtol={study['rtol']:g}. Raise n_trials."


def _is_floored(row: Row) -> bool:
    return "floored" in row.estimates and row.estimates["floored"].value > 0


def _bias_is_negative(row: Row) -> bool:
    return row.estimates[row.parts[0]].value < -row.rounding and not row.heavy_tail


def _first_failure(row: Row) -> str:
    failures = [group.facts["first_failure"] for group in row.groups if group.n_failed]
    if not failures:
        return ""
    trial, reason = min(failures)
    return f" The first failure of {row.entry.label} was on trial {trial}: {reason}"


def _label(row: Row, study: dict[str, Any]) -> str:
    several = len(study["n_train"]) > 1
    return f"{row.entry.label} at N = {row.entry.n_train}" if several else row.entry.label


def _names(rows: Sequence[Row], study: dict[str, Any]) -> str:
    named = ", ".join(_label(row, study) for row in rows[:_NAMED_ROWS])
    return named + (f" and {len(rows) - _NAMED_ROWS} more" if len(rows) > _NAMED_ROWS else "")
