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

# Code that allocates nothing needs no reference counts, which cost more than its short loops.
helper = kernel(_nrt=False, fastmath=False, no_cpython_wrapper=True, forceinline=True)


@kernel(fastmath={"reassoc", "contract"}, _nrt=False, no_cpython_wrapper=True, forceinline=True)
def _distance(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        step = _difference(a[i], b[i])
        total += step * step
    return total


@helper
def _difference(a: float, b: float) -> float:
    # Compiled apart, so that the licence to reorder a sum does not reach this subtraction.
    return a - b


@kernel(_nrt=False, no_cpython_wrapper=True)
def _sort(X: Array, point: Array, m: int, rows: Array, distances: Array) -> int:
    """Sort the first `m` of ``rows[0]`` by distance, and return which half of the pair has them.

    Short runs are sorted by counting smaller values, which needs no branch, and then merged.
    """
    for c in range(m):
        distances[0, c] = _distance(X[rows[0, c]], point)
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
def _count(bounds: Array, limit: int) -> int:
    # In 32 bits, so that twice as many fit in a vector.
    count, narrow = np.int32(0), np.int32(limit)
    for i in range(len(bounds)):
        count = np.int32(count + (bounds[i] <= narrow))
    return int(count)


@helper
def _threshold(bounds: Array, depth: int, guess: int) -> int:
    """Return a value that at least `depth` of `bounds` do not pass, and not many more."""
    low, high, step = -1, _INFINITY_BITS, 1 << 20
    while high - low > 1:
        count = _count(bounds, guess)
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
def fill_screen(
    X: Array, points: Array, origin: Array, from_rows: Array, from_points: Array
) -> float:
    """Write two float32 matrices whose product bounds the distances below, and return its unit.

    The product is ‖p‖² − 2p·x + ‖x‖², with the norms shrunk by more than it can be rounded.
    """
    n, d = X.shape
    norms = np.empty(n + len(points))
    unit = 1e-290
    for r in range(len(norms)):
        norms[r] = _distance(X[r] if r < n else points[r - n], origin)
        if not norms[r] < np.inf:
            return np.inf
        unit = max(unit, norms[r])
    root, shrink = unit**-0.5, (1 - (d + 8) * 2.0**-23) / unit
    for r in range(len(norms)):
        row, out = (X[r], from_rows[r]) if r < n else (points[r - n], from_points[r - n])
        scale = -2 * root if r < n else root
        for i in range(d):
            out[i] = scale * (row[i] - origin[i])
        norm = shrink * norms[r] - 1e-30  # for products that underflow
        out[d], out[d + 1] = (1.0, norm) if r < n else (norm, 1.0)
    return unit


@helper
def _gather(bounds: Array, limit: int, rows: Array) -> int:
    """Write the positions of the `bounds` that do not pass `limit`, and return their number."""
    m = 0
    for start in range(0, len(bounds), _RUN):
        run = bounds[start : start + _RUN]
        if _count(run, limit):
            for i in range(len(run)):
                rows[np.uint64(m)] = start + i
                m += run[i] <= limit
    return m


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
        row = bounds[q]
        limit = guess = _threshold(row, depth, guess)
        while True:
            side = _sort(X, points[q], _gather(row, limit, rows[0]), rows, measured)
            as_float[0] = measured[side, depth - 1] / unit
            if as_bits[0] < limit:  # no row that was left out can be nearer
                break
            limit = as_bits[0] + 1
        for c in range(depth):
            nearest[q, c], distances[q, c] = rows[side, c], measured[side, c]


@kernel(_nrt=False)
def rank_found(X: Array, points: Array, nearest: Array, distances: Array) -> None:
    """Measure the rows in `nearest`, which are in order but for ties, and finish sorting them."""
    for q in range(len(points)):
        rows, measured = nearest[q], distances[q]
        for c in range(len(rows)):
            row, place = rows[c], c
            value = _distance(X[row], points[q])
            while place and (measured[place - 1], rows[place - 1]) > (value, row):
                rows[place], measured[place] = rows[place - 1], measured[place - 1]
                place -= 1
            rows[place], measured[place] = row, value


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
