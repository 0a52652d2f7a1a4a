"""Results: estimates, checks and tables, all derived from the engine's tallies."""

from biasvar.results.result import Result, load
from biasvar.results.row import Row

__all__ = ["Result", "Row", "load"]
