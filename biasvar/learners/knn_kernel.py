"""Compiled steps of k-NN: rank the rows by distance, then average along the ranking.

Distances are squared. Rows at one distance are ranked by position, which fixes the order of
sums and has no other effect.
"""

import numpy as np

from biasvar.arrays import Array
from biasvar.jit import kernel

# Distances this close, relatively, are tied: the order of the columns changes their last bits.
TIE = 1e-11
_RUN = 128
_INFINITY_BITS = 0x7F800000

helper = kernel(no_cpython_wrapper=True, forceinline=True)


@kernel(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True)
def _measure(X: Array, point: Array, rows: Array, distances: Array) -> None:
    for c in range(len(rows)):
        row, total = X[rows[c]], 0.0
        for i in range(len(point)):
            total += _difference(row[i], point[i]) ** 2
        distances[c] = total


@helper
def _difference(a: float, b: float) -> float:
    # Compiled apart, so that the licence to reorder a sum does not reach this subtraction.
    return a - b


@kernel(no_cpython_wrapper=True)
def _sort(X: Array, point: Array, m: int, rows: Array, distances: Array) -> int:
    """Sort the first `m` of ``rows[0]`` by distance, and return which half of the pair has them.

    Short runs are sorted by counting smaller values, which needs no branch, and then merged.
    """
    _measure(X, point, rows[0, :m], distances[0])
    for start in range(0, m, _RUN):
        run = distances[0, start : min(start + _RUN, m)]
        places = rows[1, start:]
        for c in range(len(run)):
            places[c] = -1
        for c in range(len(run)):
            value, place = run[c], 0
            for other in range(len(run)):
                place += run[other] < value
            while places[place] >= 0:
                place += 1
            places[place], distances[1, start + place] = rows[0, start + c], value
    side, width = 1, _RUN
    while width < m:
        for start in range(0, m, 2 * width):
            middle, stop = min(start + width, m), min(start + 2 * width, m)
            a, b = start, middle
            for place in range(start, stop):
                left = b == stop or (a < middle and distances[side, a] <= distances[side, b])
                c = a if left else b
                rows[1 - side, place] = rows[side, c]
                distances[1 - side, place] = distances[side, c]
                a, b = a + left, b + 1 - left
        side, width = 1 - side, 2 * width
    return side


@helper
def _threshold(bounds: Array, depth: int, guess: int) -> int:
    """Return a value that at least `depth` of `bounds` do not pass, and not many more."""
    low, high, step = -1, _INFINITY_BITS, 1 << 20
    while high - low > 1:
        count, limit = np.int32(0), np.int32(guess)
        for i in range(len(bounds)):
            count = np.int32(count + (bounds[i] <= limit))
        if count < depth:
            low = guess
            guess = min(low + step, (low + high) // 2)
        elif count > depth + depth // 8 + 3:
            high = guess
            guess = max(high - step, (low + high) // 2)
        else:
            return guess
        step *= 2
    return high


@kernel
def rank_screened(
    X: Array, points: Array, bounds: Array, unit: float, nearest: Array, distances: Array
) -> None:
    """Write each point's nearest rows and their distances, measuring only likely rows.

    `bounds`, shape (points, N), holds float32 lower bounds on the distances, in multiples of
    `unit`. They are viewed as int32, which keeps their order and can be bisected.
    """
    n, depth = len(X), nearest.shape[1]
    rows, measured = np.empty((2, n + 1), np.int64), np.empty((2, n + 1))
    as_float = np.empty(1, np.float32)
    as_bits = as_float.view(np.int32)
    guess = _INFINITY_BITS // 2
    for q in range(len(points)):
        row, found = bounds[q], rows[0]
        limit = guess = _threshold(row, depth, guess)
        while True:
            m = 0
            for i in range(n):
                found[np.uint64(m)] = i
                m += row[i] <= limit
            side = _sort(X, points[q], m, rows, measured)
            as_float[0] = measured[side, depth - 1] / unit
            if as_bits[0] < limit:  # no row that was left out can be nearer
                break
            limit = as_bits[0] + 1
        for c in range(depth):
            nearest[q, c], distances[q, c] = rows[side, c], measured[side, c]


@kernel
def rank_found(X: Array, points: Array, nearest: Array, distances: Array) -> None:
    """Measure the rows in `nearest`, which come in order of position, and sort them in place."""
    depth = nearest.shape[1]
    rows, measured = np.empty((2, depth), np.int64), np.empty((2, depth))
    for q in range(len(points)):
        for c in range(depth):
            rows[0, c] = nearest[q, c]
        side = _sort(X, points[q], depth, rows, measured)
        for c in range(depth):
            nearest[q, c], distances[q, c] = rows[side, c], measured[side, c]


@kernel
def average(
    nearest: Array,
    distances: Array,
    y: Array,
    counts: Array,
    weights: Array,
    ks: Array,
    classify: bool,
    out: Array,
    short: Array,
) -> None:
    """Write the mean of the k nearest copies of rows for each of `ks`, to `out`, (L, C, points).

    `ks` are sorted, and at most the sum of `counts`; `weights` are of all a row's copies. Rows
    tied for the last places share them. `short` is set where the ranking ends too soon to tell.
    """
    depth, n_outputs = nearest.shape[1], out.shape[1]
    sums, tied = np.empty(n_outputs), np.empty(n_outputs)
    for q in range(len(nearest)):
        for c in range(n_outputs):
            sums[c] = tied[c] = 0.0
        place = done = copies = 0
        weight = level = 0.0
        while done < len(ks):
            tied_copies, tied_weight, limit = 0, 0.0, np.inf
            while place < depth and distances[q, place] <= limit:
                row = nearest[q, place]
                if counts[row]:
                    if tied_copies == 0:
                        limit = distances[q, place] * (1 + TIE)
                    if classify:
                        tied[int(y[row])] += weights[row]
                    else:
                        # Labels are measured from the nearest one, which removes any offset.
                        level = level if copies + tied_copies else y[row]
                        tied[0] += weights[row] * (y[row] - level)
                    tied_copies += counts[row]
                    tied_weight += weights[row]
                place += 1
            short[q] = place == depth and depth < len(y)
            if short[q]:
                break
            while done < len(ks) and ks[done] <= copies + tied_copies:
                share = (ks[done] - copies) / tied_copies
                total = weight + share * tied_weight
                for c in range(n_outputs):
                    out[done, c, q] = level + (sums[c] + share * tied[c]) / total
                done += 1
            copies += tied_copies
            weight += tied_weight
            for c in range(n_outputs):
                sums[c] += tied[c]
                tied[c] = 0.0
