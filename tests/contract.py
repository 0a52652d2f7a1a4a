"""The one suite that every learner and ensemble passes."""

import pickle
from dataclasses import fields, replace

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from biasvar.learners.base import Learner, Task, paths
from biasvar.learners.batch import Batch


def make_batch(
    n_trials=4,
    n_train=24,
    dim=3,
    n_shared=7,
    n_own=5,
    classes=None,
    seed=0,
    counts=False,
    weights=False,
    **changes,
):
    """Return a random batch with no tied inputs; `changes` set fields of `Batch`.

    `classes` is None, a number or the labels. `counts` and `weights` are False, True (random)
    or arrays. The batch can `draw` fresh datasets.
    """
    rng = np.random.default_rng(seed)
    classes = tuple(range(classes)) if isinstance(classes, int) else classes

    def dataset(trial, key):
        rng = np.random.default_rng([seed, int(trial), int(key)])
        X = rng.uniform(-1, 1, (n_train, dim))
        y = np.sin(2 * X[:, 0]) + X[:, -1] / 2 + rng.normal(0, 0.3, n_train)
        if classes is not None:
            y = np.digitize(y, np.linspace(-1.3, 1.3, len(classes) + 1)[1:-1]).astype(float)
        return X, y

    def draw(trials, key):
        X, y = zip(*(dataset(trial, key) for trial in trials), strict=True)
        return np.array(X), np.array(y)

    trials = np.arange(n_trials)
    X, y = draw(trials, 2**64)  # a key that no learner can ask for
    made = {
        "X": X,
        "y": y,
        "seeds": rng.integers(2**64, size=n_trials, dtype=np.uint64),
        "shared": rng.uniform(-1, 1, (n_shared, dim)),
        "own": rng.uniform(-1, 1, (n_trials, n_own, dim)),
        "classes": None if classes is None else tuple(classes),
        "trials": trials,
        "draw": draw,
    }
    if counts is True:
        counts = rng.multinomial(n_train, np.full(n_train, 1 / n_train), n_trials)
    if weights is True:
        weights = rng.uniform(0.2, 2, y.shape)
    made["counts"] = None if counts is False else counts
    made["weights"] = None if weights is False else weights
    return Batch(**made | changes)


def task_of(batch):
    """Return the `Task` that `batch` is an instance of."""
    _, n_train, dim = batch.X.shape
    weighted = batch.weights is not None
    return Task(n_train, dim, batch.n_points, batch.classes, batch.needs, batch.loss, weighted)


def fit_path(learners, batch):
    """Return each learner's predictions, sharing fits as the engine does."""
    batch = replace(batch, _memo={})
    values = [None] * len(learners)
    for group in paths(learners):
        path = [learners[position] for position in group]
        # Collected first, so that an array that is yielded and then overwritten shows.
        predictions = list(path[0].fit_predict(batch, path))
        for position, prediction in zip(group, predictions, strict=True):
            values[position] = prediction.dense()
    for value in values:
        _check_form(value, batch)
    return np.array(values)


def check_contract(
    learner_or_path,
    classes=None,
    *,
    repeated_rows=True,
    absent_rows=True,
    weights=True,
    one_row=True,
    tolerance=1e-9,
    **options,
):
    """Assert all that `Learner` promises, of one learner or a list; `options` go to `make_batch`.

    Switch off `repeated_rows` (counts act as copies) where random choices follow the rows'
    positions, `absent_rows` (a count of 0 has no influence) only where counts are ignored by
    design, `weights` where they are refused, and `one_row` where `validate` refuses N = 1.
    """
    single = isinstance(learner_or_path, Learner)
    learners = [learner_or_path] if single else list(learner_or_path)
    plain = make_batch(classes=classes, **options)
    resampled = make_batch(classes=classes, **options | {"counts": True, "weights": weights})

    for batch in (plain, resampled):
        for learner in learners:
            learner.validate(task_of(batch))
            assert learner.footprint(task_of(batch)) > 0
        _check_bits(learners, batch)
    _check_points(learners, plain, tolerance)
    if repeated_rows:
        _check_repeated_rows(learners, resampled, tolerance)
    if absent_rows:
        _check_absent_rows(learners, resampled, tolerance)
    if classes is not None:
        _check_missing_classes(learners, plain)
    fit_path(learners, replace(plain, X=np.zeros_like(plain.X)))
    if one_row:
        fit_path(learners, make_batch(classes=classes, **options | {"n_train": 1}))


def _check_form(values, batch):
    assert values.shape == (batch.n_trials, batch.n_outputs, batch.n_points)
    assert values.dtype == np.float64
    assert np.isfinite(values).all()
    if batch.classes is not None:
        assert (values >= 0).all()
        assert_allclose(values.sum(axis=1), 1, atol=1e-9, err_msg="scores sum to 1")


def _check_bits(learners, batch):
    values = {field.name: getattr(batch, field.name) for field in fields(batch)}
    before = {name: v.copy() for name, v in values.items() if isinstance(v, np.ndarray)}
    together = fit_path(learners, batch)
    for name, original in before.items():
        assert_array_equal(getattr(batch, name), original, err_msg=f"{name} is untouched")

    for t in range(batch.n_trials):
        alone = fit_path(learners, batch.take([t]))
        assert_array_equal(alone[:, 0], together[:, t], err_msg="batch equals one at a time")
    for learner, expected in zip(learners, together, strict=True):
        (alone,) = fit_path([learner], batch)
        assert_array_equal(alone, expected, err_msg=f"path equals a separate fit of {learner}")
    twice = fit_path([*learners, learners[0]], batch)
    assert_array_equal(twice[[0, -1]], together[[0, 0]], err_msg="a path may repeat a learner")
    copies = pickle.loads(pickle.dumps(learners))
    assert_array_equal(fit_path(copies, batch), together, err_msg="survives pickling")


def _check_points(learners, batch, tolerance):
    expected, m = fit_path(learners, batch), len(batch.shared)
    points = np.concatenate([np.tile(batch.shared, (batch.n_trials, 1, 1)), batch.own], axis=1)
    all_own = fit_path(learners, replace(batch, shared=batch.shared[:0], own=points))
    _close(all_own, expected, tolerance, "shared and own points agree")
    no_own = replace(batch, own=batch.own[:, :0].copy())
    _close(fit_path(learners, no_own), expected[..., :m], tolerance, "K may be 0")


def _check_repeated_rows(learners, batch, tolerance):
    for t in range(batch.n_trials):
        one = batch.take([t])
        names = [name for name in ("X", "y", "weights") if getattr(one, name) is not None]
        copies = {name: np.repeat(getattr(one, name), one.counts[0], axis=1) for name in names}
        repeated = fit_path(learners, replace(one, counts=None, **copies))
        _close(fit_path(learners, one), repeated, tolerance, "counts equal repeated rows")


def _check_absent_rows(learners, batch, tolerance):
    absent = batch.counts == 0
    X = np.where(absent[..., None], 0.37 - 3 * batch.X, batch.X)
    wrong = batch.y + 100 if batch.classes is None else (batch.y + 1) % batch.n_outputs
    changed = fit_path(learners, replace(batch, X=X, y=np.where(absent, wrong, batch.y)))
    _close(changed, fit_path(learners, batch), tolerance, "rows of count 0 have no influence")


def _check_missing_classes(learners, batch):
    def relabelled(relabel):
        def draw(trials, key):
            X, y = batch.draw(trials, key)
            return X, relabel(y)

        return fit_path(learners, replace(batch, y=relabel(batch.y), draw=draw))

    for only in (0, batch.n_outputs - 1):
        scores = relabelled(lambda y, only=only: np.full_like(y, only))
        assert (scores.argmax(axis=2) == only).all(), "the only class seen is predicted"
    if batch.n_outputs > 2:
        scores = relabelled(lambda y: np.where(y == 1, 0.0, y))
        rest = np.delete(scores, 1, axis=2).max(axis=2)
        assert (scores[:, :, 1] <= rest + 1e-12).all(), "a class never seen does not win"


def _close(actual, expected, tolerance, promise):
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=promise)
