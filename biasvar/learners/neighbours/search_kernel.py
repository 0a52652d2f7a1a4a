"""Compiled steps of the search for nearest rows. Distances are squared."""

import numpy as np

from biasvar.arrays import Array
from biasvar.jit import kernel
from biasvar.learners.randomness import random_bits

# Distances this close, relatively, are tied: the order of the columns changes their last bits.
TIE = 1e-11
# In the screen's unit no distance passes 4, so no threshold reaches a row with this norm.
ABSENT = 16.0
_FARTHEST_BITS = int(np.float32(8).view(np.int32))
_RUN = 128
# Keys to be sorted need room for this many more, to fill whole vectors.
PADDING = 16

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
def sort(keys: Array, rows: Array, m: int) -> int:
    """Sort the first `m` of ``rows[0]`` by ``keys[0]``, and return which half of each has them.

    Short runs are sorted by counting smaller values, which needs no branch, and then merged.
    """
    for start in range(0, m, _RUN):
        run = keys[0, start : min(start + _RUN, m)]
        places, placed, equals = rows[1, start:], keys[1, start:], rows[2]
        for c in range(len(run)):
            equals[c] = 0
        padded = keys[0, start : start + (len(run) + PADDING - 1) // PADDING * PADDING]
        for c in range(len(run), len(padded)):
            padded[c] = np.inf
        for c in range(len(run)):
            value, smaller = run[c], 0
            for other in range(len(padded)):
                smaller += padded[other] < value
            slot = np.uintp(smaller + equals[np.uintp(smaller)])
            equals[np.uintp(smaller)] += 1
            places[slot], placed[slot] = rows[0, np.uintp(start + c)], value
    side, width = 1, _RUN
    while width < m:
        for start in range(0, m, 2 * width):
            middle, stop = min(start + width, m), min(start + 2 * width, m)
            a, b = start, middle
            for place in range(start, stop):
                left = b == stop or (a < middle and keys[side, a] <= keys[side, b])
                c = a if left else b
                rows[1 - side, place], keys[1 - side, place] = rows[side, c], keys[side, c]
                a, b = a + left, b + 1 - left
        side, width = 1 - side, 2 * width
    return side


@kernel
def first_equal(bits: Array) -> Array:
    """Return the position of the first point equal to each, for points (T, m, d) seen as uint64."""
    n_trials, m, d = bits.shape
    first, table = np.empty((n_trials, m), np.int64), np.empty(4 * m, np.int64)
    for t in range(n_trials):
        for slot in range(len(table)):
            table[slot] = -1
        for q in range(m):
            code = np.uint64(0)
            for i in range(d):
                code += random_bits(np.uint64(i), bits[t, q, i])
            slot = np.int64(code >> np.uint64(32)) * 3 * m >> 32
            while table[slot] >= 0:
                i = 0
                while i < d and bits[t, table[slot], i] == bits[t, q, i]:
                    i += 1
                if i == d:
                    break
                slot += 1
            first[t, q] = table[slot] = q if table[slot] < 0 else table[slot]
    return first


@kernel
def norms(points: Array, origin: Array) -> Array:
    """Return the distance from `origin` of each of `points`, (T, m, d)."""
    lengths = np.empty(points.shape[:2])
    for t in range(points.shape[0]):
        for q in range(points.shape[1]):
            lengths[t, q] = _distance(points[t, q], origin)
    return lengths


@kernel
def screen_factor(points: Array, origin: Array, lengths: Array, unit: float, rows: bool) -> Array:
    """Return a float32 factor of ‖p‖² − 2p·x + ‖x‖², in multiples of `unit`: for x if `rows`.

    The norms, `lengths`, are shrunk by more than the product can be rounded, and 1e-30 is for
    terms that underflow. So the product bounds the distance below.
    """
    n_trials, m, d = points.shape
    factor = np.empty((n_trials, m, d + 2), np.float32)
    scale, shrink = (-2 if rows else 1) * unit**-0.5, (1 - _rounding(d)) / unit
    for t in range(n_trials):
        for q in range(m):
            for i in range(d):
                factor[t, q, i] = scale * (points[t, q, i] - origin[i])
            norm = shrink * lengths[t, q] - 1e-30
            factor[t, q, d], factor[t, q, d + 1] = (1.0, norm) if rows else (norm, 1.0)
    return factor


@helper
def _rounding(d: int) -> float:
    return (d + 8) * 2.0**-23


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
    low, high, step = -1, _FARTHEST_BITS, 1 << 20
    while high - low > 1 << 15:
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


@helper
def _fold(bounds: Array, least: Array) -> None:
    """Lay `bounds` out in lines as long as `least`, and write there each column's least."""
    for j in range(len(least)):
        least[j] = bounds[j]
    for start in range(len(least), len(bounds), len(least)):
        line = bounds[start : start + len(least)]
        for j in range(len(line)):
            least[j] = min(least[j], line[j])


@helper
def _gather(bounds: Array, least: Array, limit: int, columns: Array, rows: Array) -> int:
    """Write the positions of the `bounds` that do not pass `limit`, and return their number."""
    n_columns = m = 0
    for j in range(len(least)):
        columns[np.uintp(n_columns)] = j
        n_columns += least[j] <= limit
    for start in range(0, len(bounds), len(least)):
        for j in range(n_columns):
            row = start + columns[j]
            rows[np.uintp(m)] = row
            m += (row < len(bounds)) & (bounds[np.uintp(min(row, len(bounds) - 1))] <= limit)
    return m


@kernel
def rank_screened(
    X: Array, points: Array, factor: Array, cells: Array, bounds: Array, depth: int, ends: Array,
    nearest: Array, distances: Array,
) -> None:  # fmt: skip
    """Write the last three fields of a `Ranking`, measuring only the likely rows.

    `bounds`, (T, points, N), are the products of the points' `factor` and the rows'. They are
    viewed as int32, which keeps their order and can be bisected. Trials may share `points`.
    """
    (n_trials, n, d), m = X.shape, points.shape[1]
    rows, measured = np.empty((3, n + 1), np.int64), np.empty((2, n + PADDING))
    least = np.empty(min(n, 32 * (int((n * depth) ** 0.5) // 16 + 1)), np.int32)
    guess, end, error = _FARTHEST_BITS - (1 << 25), 0, 4 * _rounding(d)
    for t in range(n_trials):
        own = min(t, len(points) - 1)
        for q in range(m):
            if cells[t, q] >= 0:
                _fold(bounds[t, q], least)
                guess = _threshold(least, depth, guess)
                # The rows within the threshold are no farther than this, whatever the rounding.
                reach = np.int32(guess).view(np.float32) + 2 * error * factor[own, q, d]
                limit = np.float32(reach * (1 + 2 * error) + 1e-29).view(np.int32)
                found = _gather(bounds[t, q], least, limit, rows[1], rows[0])
                for c in range(found):
                    measured[0, c] = _distance(X[t, np.uintp(rows[0, c])], points[own, q])
                side = sort(measured, rows, found)
                last, start = measured[side, min(depth, found) - 1] * (1 + TIE), end
                for c in range(found):
                    place = np.uintp(start + c)
                    nearest[place], distances[place] = rows[side, c], measured[side, c]
                    end += measured[side, c] <= last
            ends[t * m + q] = end


@kernel
def walk(x: Array, order: Array, points: Array, places: Array, k: int) -> tuple[Array, Array]:
    """Return the gaps to the `k` rows nearest each point, and the rows, going out from its place.

    `x` is the one input, sorted by `order`. Past the last row, the gaps are infinite.
    """
    gaps, found = np.empty((len(points), k)), np.empty((len(points), k), np.int64)
    for q in range(len(points)):
        below, above = places[q] - 1, places[q]
        for c in range(k):
            down = points[q, 0] - x[below] if below >= 0 else np.inf
            up = x[above] - points[q, 0] if above < len(x) else np.inf
            lower = down < up
            gaps[q, c] = min(down, up)
            found[q, c] = order[below if lower else min(above, len(x) - 1)]
            below, above = below - lower, above + 1 - lower
    return gaps, found


@kernel(_nrt=False)
def rank_found(X: Array, points: Array, nearest: Array, distances: Array) -> None:
    """Measure the rows in `nearest`, which are in order but for ties, and finish sorting them."""
    for q in range(len(points)):
        rows, measured = nearest[q], distances[q]
        for c in range(len(rows)):
            row, place = rows[c], c
            value = _distance(X[row], points[q])
            while place and measured[place - 1] > value:
                rows[place], measured[place] = rows[place - 1], measured[place - 1]
                place -= 1
            rows[place], measured[place] = row, value
