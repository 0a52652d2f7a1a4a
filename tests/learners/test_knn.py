from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from biasvar.errors import InputError
from biasvar.learners import KNN
from biasvar.learners.base import Task
from biasvar.learners.neighbours.search import Neighbours
from biasvar.learners.prediction import as_truth
from tests.contract import check_contract, fit_path, make_batch


def naive(k, batch):
    """Give every copy of a row a share of 1, 0, or an even part of the places left."""
    values = np.empty((batch.n_trials, batch.n_outputs, batch.n_points))
    for t, counts in enumerate(batch.row_counts()):
        rows = np.repeat(np.arange(len(counts)), counts)
        labels = as_truth(batch.y[t, rows], batch.classes and len(batch.classes))
        for q, point in enumerate(np.r_[batch.shared, batch.own[t]]):
            distances = ((batch.X[t, rows] - point) ** 2).sum(axis=1)
            last = np.sort(distances)[:k][-1]
            nearer, tied = distances < last, distances == last
            shares = nearer + tied * (min(k, len(rows)) - nearer.sum()) / tied.sum()
            shares *= 1 if batch.weights is None else batch.weights[t, rows]
            values[t, :, q] = labels @ shares / shares.sum()
    return values


def with_inputs(batch, change):
    return replace(batch, X=change(batch.X), shared=change(batch.shared), own=change(batch.own))


def on_lattice(batch, steps):
    return with_inputs(batch, lambda X: np.round(X * steps))


@pytest.mark.parametrize("classes", [None, 3])
def test_contract(classes):
    check_contract([KNN(k) for k in (1, 2, 5, 24)], classes)


@pytest.mark.parametrize("classes", [None, 3])
@pytest.mark.parametrize(("n_train", "dim"), [(200, 10), (5000, 2), (1500, 60)])
def test_against_scikit_learn(n_train, dim, classes):
    batch, ks = make_batch(1, n_train, dim, n_shared=200, classes=classes), [1, 7, 180]
    points = np.r_[batch.shared, batch.own[0]]
    for k in ks:
        model = (KNeighborsClassifier if classes else KNeighborsRegressor)(k)
        model.fit(batch.X[0], batch.y[0])
        expected = model.predict_proba(points).T if classes else model.predict(points)[None]
        assert_allclose(KNN(k).predict(batch)[0], expected, atol=1e-12)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    seed=st.integers(0, 1000),
    n_train=st.sampled_from([1, 3, 30, 400, 3000]),
    dim=st.integers(1, 3),
    steps=st.sampled_from([0, 1, 4, 1000]),
    classes=st.sampled_from([None, 3]),
    counts=st.booleans(),
    weights=st.booleans(),
)
def test_ties_counts_and_weights_against_a_naive_loop(steps, **options):
    batch, ks = on_lattice(make_batch(1, **options), steps), [1, 4, 150]
    for k, together in zip(ks, fit_path([KNN(k) for k in ks], batch), strict=True):
        assert_allclose(together, naive(k, batch), atol=1e-12)
        assert_array_equal(together, KNN(k).predict(batch))


def test_a_long_path_equals_separate_fits():
    batch = make_batch(2, 150)
    together = fit_path([KNN(k) for k in range(1, 151)], batch)
    for k in (1, 128, 129, 150):
        assert_array_equal(together[k - 1], KNN(k).predict(batch))


def test_ties_that_rounding_hides_do_not_follow_column_order():
    whole = on_lattice(make_batch(n_train=200, dim=5, n_shared=50), 2)
    tenths = with_inputs(whole, lambda X: X / 10)
    for batch in (tenths, with_inputs(tenths, lambda X: X[..., ::-1].copy())):
        assert_allclose(KNN(3).predict(batch), naive(3, whole), atol=1e-12)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X + 1e9,
        lambda X: X * 1e-100,
        lambda X: X * 1e100,
        lambda X: X * [1, 1e-4, 1e3],
        lambda X: X + 1e7 * (X[..., :1] > 0),
    ],
)
def test_offsets_scales_and_distant_clusters(change):
    batch = with_inputs(make_batch(n_train=300), change)
    assert_allclose(KNN(3).predict(batch), naive(3, batch), atol=1e-12)


def test_an_offset_in_the_labels_passes_through():
    batch = make_batch(n_train=300)
    high = batch.y + 1e9
    expected = KNN(200).predict(replace(batch, y=high - 1e9))
    assert_allclose(KNN(200).predict(replace(batch, y=high)) - 1e9, expected, rtol=0, atol=2**-23)


def test_members_share_one_search(monkeypatch):
    searches, rank = [], Neighbours.rank
    monkeypatch.setattr(Neighbours, "rank", lambda *given: searches.append(1) or rank(*given))
    batch = make_batch(2, 100)
    for index in range(5):
        member = batch.member(index, counts=make_batch(2, 100, seed=index, counts=True).counts)
        assert_allclose(KNN(3).predict(member), naive(3, member), atol=1e-12)
    assert len(searches) == batch.n_trials


def test_a_member_may_hold_fewer_rows_than_k_and_only_distant_ones():
    batch = make_batch(1, 200, 1)
    KNN(3).predict(batch.member(0, counts=np.ones((1, 200), np.int64)))
    kept = batch.X[..., 0] >= np.sort(batch.X.ravel())[-2]
    member = batch.member(1, counts=kept.astype(np.int64))
    assert_allclose(KNN(3).predict(member), batch.y[kept].mean())


def test_a_row_of_weight_zero_is_no_neighbour():
    batch = make_batch()
    kept = make_batch(counts=True).counts > 0
    weighted = KNN(2).predict(replace(batch, weights=kept.astype(float)))
    assert_allclose(weighted, naive(2, replace(batch, counts=kept.astype(int))))


def test_rows_that_all_have_weight_zero_weigh_the_same():
    batch = make_batch(counts=True)
    assert_allclose(KNN(2).predict(replace(batch, weights=np.zeros((4, 24)))), naive(2, batch))


@pytest.mark.parametrize("n_train", [20, 3000])
def test_overflow_is_an_error(n_train):
    with pytest.raises(OverflowError, match="rescale"):
        KNN(1).predict(with_inputs(make_batch(1, n_train, 1), lambda X: X * 1e200))


def test_more_neighbours_than_rows_is_refused():
    with pytest.raises(InputError, match=r"n_neighbors: should be at most .* 10, not 11"):
        KNN(11).validate(Task(10, 1, 5))
