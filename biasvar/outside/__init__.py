"""Predictions made outside biasvar, decomposed by the same statistics."""

from biasvar.outside.decomposition import decompose

__all__ = ["decompose"]
