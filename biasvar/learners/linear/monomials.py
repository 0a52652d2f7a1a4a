"""The monomials of a polynomial, as tables that compiled code can follow."""

import functools
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from biasvar.arrays import Array


class Monomials(NamedTuple):
    """All p monomials up to a total degree, lowest degree first; the constant is number 0.

    Attributes
    ----------
    factors : (p, 2) int64
        Each is an earlier monomial times one input: that monomial, and that input.
    steps : (n, 3) int64
        Horner's scheme for moving the origin. Each step is (target, source, input).
    """

    factors: Array
    steps: Array


@functools.lru_cache(maxsize=256)
def monomials(dim: int, degree: int) -> Monomials:
    """Return the tables for `dim` inputs. Those of a lower degree are numbered alike."""
    terms = [
        term for n in range(degree + 1) for term in combinations_with_replacement(range(dim), n)
    ]
    number = {term: j for j, term in enumerate(terms)}
    factors = [(number[term[:-1]], term[-1]) if term else (0, 0) for term in terms]
    steps = sorted(
        (i, place - term.index(i), -number[term], number[term[:place] + term[place + 1 :]])
        for term in terms
        for place, i in enumerate(term)
    )
    ordered = [(target, -source, i) for i, _, source, target in steps]
    return Monomials(np.array(factors, np.int64), np.array(ordered, np.int64).reshape(-1, 3))
