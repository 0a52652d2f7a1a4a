import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

from biasvar.ensembles.resampling import (
    bootstrap,
    random_columns,
    shuffled_rows,
    subsample,
    weighted_resample,
)
from biasvar.learners.randomness import uniforms
from tests.ensembles.members import assert_mean

SEEDS = np.arange(20_000, dtype=np.uint64)
COUNTS = np.array([0, 1, 3, 0, 2, 0])


def tiled(row):
    return np.tile(row, (len(SEEDS), 1))


@pytest.mark.parametrize(
    ("draw", "source", "law"),
    [
        (bootstrap, COUNTS, stats.multinomial(4, COUNTS / 6)),
        (bootstrap, np.ones(4, int), stats.multinomial(4, [0.25] * 4)),
        (subsample, COUNTS, stats.multivariate_hypergeom(COUNTS, 4)),
        (weighted_resample, [0, 0.7, 0.1, 0, 1.2], stats.multinomial(4, [0, 0.35, 0.05, 0, 0.6])),
    ],
)
def test_outcomes_against_their_exact_law(draw, source, law):
    outcomes, seen = np.unique(draw(SEEDS, tiled(source), 4), axis=0, return_counts=True)
    p = law.pmf(outcomes)
    assert p.min() > 0
    assert p.sum() > 1 - 1e-3
    assert stats.chisquare(seen, p / p.sum() * len(SEEDS)).pvalue > 1e-4


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=9).filter(any), st.integers(1, 40))
def test_counts_are_drawn_from_as_repeated_rows(counts, size):
    seeds, rows = SEEDS[:5], np.repeat(np.arange(len(counts)), counts)
    for draw in (bootstrap, subsample, weighted_resample):
        drawn = draw(seeds, np.tile(counts, (5, 1)), size)
        copies = draw(seeds, np.ones((5, len(rows)), int), size)
        assert_array_equal(drawn, [np.bincount(rows, one, len(counts)) for one in copies])
        assert (drawn.sum(axis=1) == (min(size, len(rows)) if draw is subsample else size)).all()


def test_a_bootstrap_holds_the_known_share_of_rows():
    assert_mean((bootstrap(SEEDS, tiled([1] * 20), 20) > 0).mean(axis=1), 1 - 0.95**20)


def test_rows_columns_and_a_members_own_numbers_are_independent():
    row = subsample(SEEDS, tiled([1, 1]), 1)[:, 1]
    column = random_columns(SEEDS, 2, 1)[:, 0]
    fold = shuffled_rows(SEEDS, tiled([1, 1]))[:, 0]
    bits = np.column_stack([row, column, fold, uniforms(SEEDS, 3) < 0.5]).astype(int)
    assert stats.chisquare(np.bincount(bits @ 2 ** np.arange(6), minlength=64)).pvalue > 1e-4


def test_every_order_of_the_present_rows_is_equally_likely():
    order = shuffled_rows(SEEDS, tiled(COUNTS))
    assert_array_equal(np.sort(order[:, :3]), tiled([1, 2, 4]))
    assert (order[:, 3:] == -1).all()
    _, seen = np.unique(order, axis=0, return_counts=True)
    assert len(seen) == 6
    assert stats.chisquare(seen).pvalue > 1e-4
