"""Measure what the 95% intervals of a `Dataset`, and of `decompose(observed=True)`, cover.

Run as ``python benchmarks/real_data.py [--seeds 200]``. Prints a Markdown table.

Each seed draws a new pool and new test rows from a problem whose f is known. The intervals are
held against the terms given that pool, and against those of the population.
"""

import argparse

import joblib
import numpy as np
import pandas as pd

import biasvar as bv
from biasvar.learners.batch import Batch

PROBLEMS = {"squared": bv.problems.friedman1(), "zero_one": bv.problems.twonorm()}
LEARNER = bv.Tree()
N, TRIALS = 50, 100
POOLS = (2 * N, 20 * N)
TEST_ROWS = (100, 1000)
PAIRS, ROWS_PER_PAIR = 2000, 16  # for the terms given a pool


def predict(problem, X, y, rng, shared=None, own=None):
    """Fit each of the training sets `X`, `y`, and return its predicted numbers or classes."""
    n, _, dim = X.shape
    shared = np.empty((0, dim)) if shared is None else shared
    own = np.empty((n, 0, dim)) if own is None else own
    seeds = rng.integers(2**64, size=n, dtype=np.uint64)
    values = LEARNER.predict(Batch(X, y, seeds, shared, own, classes=problem.classes))
    return values[:, 0] if problem.classes is None else values.argmax(axis=1)


def draw_sets(problem, n_sets, size, rng):
    X, y = problem.draw(n_sets * size, rng)
    return X.reshape(n_sets, size, -1), y.reshape(n_sets, size)


def given_pool(problem, X, y, rng):
    """Return the error, bias and variance terms of this pool, from new test rows for each pair."""
    rows = np.array([rng.choice(len(y), 2 * N, replace=False) for _ in range(PAIRS)])
    X_test, y_test = draw_sets(problem, PAIRS, ROWS_PER_PAIR, rng)
    first, second = (predict(problem, X[r], y[r], rng, own=X_test) for r in np.hsplit(rows, 2))

    def loss(a, b):
        return np.mean((a - b) ** 2 if problem.classes is None else a != b)

    error, variance = (loss(first, y_test) + loss(second, y_test)) / 2, loss(first, second) / 2
    return np.array([error, error - variance, variance])


def population(problem, seed):
    """Return the terms as a `Dataset` defines them, and as `decompose` does, from one long run."""
    result = bv.simulate(problem, LEARNER, n_train=N, n_trials=2000, n_test=16384, seed=seed)
    pairs = result.summary if problem.classes is None else result.decomposition("kohavi_wolpert")
    error, variances = (
        result.summary["error"][0],
        (pairs["variance"], result.summary[result.terms[1]]),
    )
    return np.array([[error, error - variance[0], variance[0]] for variance in variances])


def one_seed(loss, truths, seed):
    problem, rng = PROBLEMS[loss], np.random.default_rng([1, seed])
    tests = [problem.draw(m, rng) for m in TEST_ROWS]
    lines = []

    def judge(result, source, targets):
        terms = result.rows[0].estimates
        case = {"loss": loss, "source": source, "test rows": result.study["n_test"]}
        for target, truth in targets.items():
            for part, (term, value) in enumerate(zip(("error", *result.terms), truth, strict=True)):
                (low, high), miss = terms[term].interval(), terms[term].value - value
                found = {"covers": low <= value <= high, "miss": miss, "se": terms[term].se}
                lines.append(case | {"target": target, "part": part} | found)

    for size in POOLS:
        X, y = problem.draw(size, rng)
        targets = {"this pool": given_pool(problem, X, y, rng), "population": truths[0]}
        for X_test, y_test in tests:
            dataset = bv.Dataset(X, y, X_test=X_test, y_test=y_test)
            options = {"n_train": N, "n_trials": TRIALS, "loss": loss, "seed": seed, "n_jobs": 1}
            judge(bv.simulate(dataset, LEARNER, **options), f"pool of {size}", targets)
    for X_test, y_test in tests:
        fits = predict(problem, *draw_sets(problem, TRIALS, N, rng), rng, shared=X_test)
        result = bv.decompose(fits, y_test, loss=loss, observed=True)
        judge(result, "`decompose`", {"population": truths[1]})
    return lines


def show(lines):
    print("| Loss | Training sets | Against | Test rows | error | bias and noise | variance |")
    print("|---" * 7 + "|")
    for case, found in pd.DataFrame(lines).groupby(["loss", "source", "target", "test rows"]):
        cells = [
            f"{100 * t.covers.mean():.0f} ({np.sqrt((t.miss**2).mean() / (t.se**2).mean()):.1f})"
            for _, t in found.groupby("part")
        ]
        print("|", " | ".join(map(str, [*case, *cells])), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    n_seeds = parser.parse_args().seeds
    lines = []
    for loss, problem in PROBLEMS.items():
        truths = np.mean([population(problem, 10**6 + i) for i in range(16)], axis=0)
        runs = (joblib.delayed(one_seed)(loss, truths, seed) for seed in range(n_seeds))
        lines += [line for run in joblib.Parallel(-1)(runs) for line in run]
    print(f"Coverage in % of {n_seeds} seeds (real / reported standard error)\n")
    show(lines)
