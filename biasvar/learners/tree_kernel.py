"""Grow CART trees a level at a time, and send points down them. See `tree_layout` first."""

import numpy as np

from biasvar.arrays import Array
from biasvar.jit import kernel
from biasvar.learners.prediction import TIE
from biasvar.learners.randomness import random_uniform
from biasvar.learners.tree_criteria import (
    forbid_equal_values,
    squared_gains,
    summarise_classes,
    summarise_squared,
    summarise_weighted,
    weighted_gains,
)
from biasvar.learners.tree_features import draw_features
from biasvar.learners.tree_layout import GINI, ROW, SEGMENT, SQUARED, WEIGHTED_SQUARED, step

# `squared_gains` tabulates a factor for each size of the left side, up to this many times N.
_MOST_REPEATS = 4


@kernel
def grow(
    X: Array,
    y: Array,
    counts: Array,
    weights: Array,
    sorted_rows: Array,
    tied: Array,
    seeds: Array,
    max_depth: int,
    min_leaf: int,
    n_features: int,
    nodes: Array,
    values: Array,
) -> None:
    """Grow a tree for each trial into `nodes`, shape (T, nodes), and `values`, (T, nodes, C).

    `weights` are the rows' totals, and have no columns if there are none. `sorted_rows` is
    `row_order`, or else one list of all rows. Nodes are numbered level by level and draw their
    random numbers by that number, so a shallow tree is the top of the deep one.
    """
    n_trials, n, d = X.shape
    n_outputs, weighted = values.shape[2], weights.shape[1] > 0
    rows = np.empty(n, ROW)
    segments, children = np.empty(n + 2, SEGMENT), np.empty(n + 2, SEGMENT)
    order = np.empty((sorted_rows.shape[1], n + 1), np.uint32)
    spare = np.empty((sorted_rows.shape[1], n + 1), np.uint32)
    drawn = np.empty((n_features, n + 1), np.uint32)
    features = np.empty((n_features, n // 2 + 1), np.uint32)
    gains = np.empty((n_features, n), np.float64)
    deck, near = np.empty(d, np.uint32), np.empty(n, np.uint32)
    scratch = np.empty(max(_MOST_REPEATS * n + 1, n_outputs), np.float64)
    inverse = np.empty(_MOST_REPEATS * n + 1, np.float64)
    for k in range(len(inverse)):
        inverse[k] = 1 / k if k >= min_leaf else np.nan
    for s in range(n_features):
        for g in range(features.shape[1]):
            features[s, g] = s

    for t in range(n_trials):
        present = size = 0
        for i in range(n):
            row = rows[i]
            row.y, row.count = y[t, i], counts[t, i]
            row.label = y[t, i] if n_outputs > 2 else 0.0
            row.weight = weights[t, i] if weighted else counts[t, i]
            row.left, row.right = row.weight > 0, 0
            present += row.left
            size += row.count
        for j in range(d):
            deck[j] = j
        criterion = WEIGHTED_SQUARED if weighted or size >= len(inverse) else SQUARED
        criterion = GINI if n_outputs > 2 else criterion

        # The root is opened as the only child of a level above it.
        source, width = sorted_rows[t], n
        _divide(rows, source, width, present, order)
        children[0].node, children[0].start, children[0].stop = 0, 0, present
        n_children, n_nodes, lists = 1, 1, order
        children[0].slot = 0
        for depth in range(max_depth + 1):
            n_open, n_left = _open_nodes(
                rows,
                lists,
                children[:n_children],
                criterion,
                min_leaf,
                nodes[t],
                values[t],
                segments,
            )
            if n_open == 0 or depth == max_depth:
                break
            level = segments[:n_open]
            if depth > 0:
                _divide(rows, order, width, n_left, spare)
                order, spare = spare, order
            width, lists = np.int64(level[-1].stop), order
            if n_features < d:
                lists = drawn
                draw_features(X[t], order, level, seeds[t], deck, scratch, tied[t], features, lists)
            if criterion == SQUARED:
                squared_gains(rows, lists, level, inverse, scratch, gains)
            else:
                weighted_gains(rows, lists, level, criterion, min_leaf, scratch[:n_outputs], gains)
            forbid_equal_values(X[t], lists, level, features, tied[t], gains)
            n_children = _split_nodes(
                X[t],
                rows,
                lists,
                level,
                features,
                gains,
                seeds[t],
                scratch,
                near,
                n_nodes,
                nodes[t],
                children,
            )
            n_nodes += n_children


@step
def _open_nodes(
    rows: Array,
    lists: Array,
    children: Array,
    criterion: int,
    min_leaf: int,
    nodes: Array,
    values: Array,
    segments: Array,
) -> tuple[int, int]:
    """Make `children` leaves, and lay out as `segments` those that may split: left ones first.

    Return how many those are, and how many rows the left ones hold.
    """
    n_open = width = n_left = 0
    for side in range(2):
        n_left = width
        for c in range(side, len(children), 2):
            child, segment = children[c], segments[n_open]
            members = lists[child.slot, child.start : child.stop]
            value = values[child.node]
            if criterion == GINI:
                summarise_classes(rows, members, segment, value)
            else:
                if criterion == SQUARED:
                    mean = summarise_squared(rows, members, segment)
                else:
                    mean = summarise_weighted(rows, members, segment)
                value[0] = 1 - mean  # the first of two classes; overwritten for regression
                value[-1] = mean
            nodes[child.node].left = 0
            is_open = (segment.impurity > 0) & (segment.size >= 2 * min_leaf)
            for i in range(len(members)):
                row = rows[members[i]]
                row.left, row.right = is_open & (side == 0), is_open & (side == 1)
            segment.node, segment.start, segment.stop = child.node, width, width + len(members)
            width += is_open * len(members)
            n_open += is_open
    return n_open, n_left


@step
def _divide(rows: Array, order: Array, width: int, n_left: int, out: Array) -> None:
    """Copy each list, left rows first, then right ones; the rest are overwritten or left over."""
    for s in range(len(order)):
        left, right = np.uintp(0), np.uintp(n_left)
        for i in range(width):
            member = order[s, i]
            row = rows[member]
            out[s, left if row.left else right] = member
            left += row.left
            right += row.right


@step
def _split_nodes(
    X: Array,
    rows: Array,
    lists: Array,
    segments: Array,
    features: Array,
    gains: Array,
    seed: np.uint64,
    best: Array,
    near: Array,
    n_nodes: int,
    nodes: Array,
    children: Array,
) -> int:
    """Split each segment's node at one of its best cuts; return the number of `children`."""
    width = np.int64(segments[-1].stop)
    for i in range(width):
        best[i] = -np.inf
    for s in range(len(lists)):
        for i in range(width):
            best[i] = gains[s, i] if gains[s, i] > best[i] else best[i]

    n_children = 0
    for g in range(len(segments)):
        segment = segments[g]
        top = -np.inf
        for i in range(segment.start, segment.stop):
            top = best[i] if best[i] > top else top
        if top == -np.inf:
            for i in range(segment.start, segment.stop):
                row = rows[lists[0, i]]
                row.left = row.right = 0
            continue
        enough = top - TIE * segment.impurity
        n_near = 0
        for i in range(segment.start, segment.stop):
            near[np.uintp(n_near)] = i
            n_near += best[i] >= enough
        n_best = 0
        for k in range(n_near):
            for s in range(len(lists)):
                n_best += gains[s, near[k]] >= enough
        skip = int(random_uniform(seed, np.uint64(segment.node)) * n_best)
        slot, k = 0, -1
        while skip >= 0:
            k += 1
            if k == n_near:
                slot, k = slot + 1, 0
            skip -= gains[np.uintp(slot), near[np.uintp(k)]] >= enough
        cut = near[k] + 1

        node = nodes[segment.node]
        node.feature, node.left = features[slot, g], n_nodes + n_children
        below, above = X[lists[slot, cut - 1], node.feature], X[lists[slot, cut], node.feature]
        middle = below / 2 + above / 2
        node.threshold = middle if below <= middle < above else below
        left, right = children[n_children], children[n_children + 1]
        left.node, left.slot, left.start, left.stop = node.left, slot, segment.start, cut
        right.node, right.slot, right.start, right.stop = node.left + 1, slot, cut, segment.stop
        n_children += 2
    return n_children


@kernel
def predict(nodes: Array, values: Array, depth: int, shared: Array, own: Array, out: Array) -> None:
    """Write the predictions of the trees, cut off at `depth`, to `out`, shape (T, C, P)."""
    m, k = len(shared), own.shape[1]
    lists = np.empty((2, max(m, k)), np.uint32)
    stack = np.empty((min(depth, nodes.shape[1]) + 2, 4), np.uint32)
    for t in range(len(nodes)):
        _descend(nodes[t], values[t], depth, shared, lists, stack, out[t], 0 * m)
        _descend(nodes[t], values[t], depth, own[t], lists, stack, out[t], m)


@step
def _descend(
    nodes: Array,
    values: Array,
    max_depth: int,
    points: Array,
    lists: Array,
    stack: Array,
    out: Array,
    offset: int,
) -> None:
    """Divide the points among the nodes, depth first, between the two `lists` in turn."""
    for i in range(len(points)):
        lists[0, i] = i
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, 0, len(points)
    waiting = 1
    while waiting:
        waiting -= 1
        at, depth, start, stop = (
            stack[waiting, 0],
            stack[waiting, 1],
            stack[waiting, 2],
            stack[waiting, 3],
        )
        node = nodes[at]
        source, target = lists[depth & 1], lists[1 - (depth & 1)]
        if node.left == 0 or depth == max_depth:
            for c in range(len(out)):
                value = values[at, c]
                for i in range(start, stop):
                    out[c, np.uintp(offset + source[i])] = value
            continue
        feature, threshold = node.feature, node.threshold
        left, right = np.int64(start), stop - 1
        for i in range(start, stop):
            point = source[i]
            target[np.uintp(left)] = target[np.uintp(right)] = point
            goes_right = points[point, feature] > threshold
            left += 1 - goes_right
            right -= goes_right
        stack[waiting, 0], stack[waiting, 1], stack[waiting, 2], stack[waiting, 3] = (
            node.left + 1,
            depth + 1,
            left,
            stop,
        )
        waiting += left < stop
        stack[waiting, 0], stack[waiting, 1], stack[waiting, 2], stack[waiting, 3] = (
            node.left,
            depth + 1,
            start,
            left,
        )
        waiting += start < left
