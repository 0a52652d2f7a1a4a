"""Grow CART trees a level at a time, and send points down them. See `tree_layout` first."""

from typing import Any

import numpy as np

from biasvar.arrays import Array
from biasvar.jit import kernel
from biasvar.learners.prediction import TIE
from biasvar.learners.randomness import child_seed, random_uniform
from biasvar.learners.tree_criteria import (
    forbid_equal_values,
    squared_gains,
    summarise_classes,
    summarise_squared,
    summarise_weighted,
    weighted_gains,
)
from biasvar.learners.tree_features import draw_features
from biasvar.learners.tree_layout import (
    GINI,
    LEFT,
    NOWHERE,
    RIGHT,
    ROW,
    SEGMENT,
    SQUARED,
    VISIT,
    WEIGHTED_SQUARED,
    step,
)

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
    rows, sides = np.empty(n, ROW), np.empty(n, np.int64)
    pulls, copies = np.empty(n, np.int64), np.empty(n, np.uint32)
    segments, children = np.empty(n + 2, SEGMENT), np.empty(n + 2, SEGMENT)
    order = np.empty((sorted_rows.shape[1], n + 1), np.uint32)
    spare = np.empty((sorted_rows.shape[1], n + 1), np.uint32)
    drawn = np.empty((n_features, n + 1), np.uint32)
    features = np.empty((n_features, n // 2 + 1), np.uint32)
    gains = np.empty((n_features, n), np.float64)
    deck, near = np.empty(d, np.uint32), np.empty(n, np.uint32)
    picks = np.empty(n_features * n + 1, np.int64)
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
            copies[i] = counts[t, i]
            size += counts[t, i]
            is_present = weights[t, i] > 0 if weighted else counts[t, i] > 0
            sides[i] = LEFT * is_present
            present += is_present
        criterion = WEIGHTED_SQUARED if weighted or size >= len(inverse) else SQUARED
        criterion = GINI if n_outputs > 2 else criterion
        if criterion != SQUARED:
            for i in range(n):
                row = rows[i]
                row.y, row.count = y[t, i], counts[t, i]
                row.label = y[t, i] if criterion == GINI else 0.0
                row.weight = weights[t, i] if weighted else counts[t, i]
        for j in range(d):
            deck[j] = j

        # The root is opened as the only child of a level above it.
        width = n
        _divide(sides, sorted_rows[t], width, present, order)
        root = children[0]
        root.node, root.seed, root.slot, root.start, root.stop = 0, seeds[t], 0, 0, present
        n_children, n_nodes, lists = 1, 1, order
        for depth in range(max_depth + 1):
            n_open, n_left, n_nodes = _open_nodes(
                X[t],
                y[t],
                copies,
                rows,
                pulls,
                sides,
                lists,
                children[:n_children],
                criterion,
                min_leaf,
                n_features == d and depth < max_depth,
                n_nodes,
                nodes[t],
                values[t],
                segments,
            )
            if n_open == 0 or depth == max_depth:
                break
            level = segments[:n_open]
            if depth > 0:
                _divide(sides, order, width, n_left, spare)
                order, spare = spare, order
            width, lists = np.int64(level[-1].stop), order
            if n_features < d:
                lists = drawn
                draw_features(X[t], order, level, deck, scratch, tied[t], features, lists)
            if criterion == SQUARED:
                squared_gains(pulls, copies, lists, level, inverse, scratch, gains)
            else:
                weighted_gains(rows, lists, level, criterion, min_leaf, scratch[:n_outputs], gains)
            forbid_equal_values(X[t], lists, level, features, tied[t], gains)
            n_children = _split_nodes(
                X[t],
                sides,
                lists,
                level,
                features,
                gains,
                scratch,
                near,
                picks,
                n_nodes,
                nodes[t],
                children,
            )
            n_nodes += n_children


@step
def _open_nodes(
    X: Array,
    y: Array,
    counts: Array,
    rows: Array,
    pulls: Array,
    sides: Array,
    lists: Array,
    children: Array,
    criterion: int,
    min_leaf: int,
    split_pairs: bool,
    n_nodes: int,
    nodes: Array,
    values: Array,
    segments: Array,
) -> tuple[int, int, int]:
    """Make `children` leaves, and lay out as `segments` those that may split: left ones first.

    Return how many those are, how many rows the left ones hold, and the new `n_nodes`.
    """
    n_open = width = n_left = 0
    for side in range(2):
        n_left = width
        for c in range(side, len(children), 2):
            child, segment = children[np.uintp(c)], segments[np.uintp(n_open)]
            members = lists[child.slot][child.start : child.stop]
            if criterion == GINI:
                summarise_classes(rows, members, segment, values[child.node])
            elif criterion == SQUARED:
                _set_mean(values[child.node], summarise_squared(y, counts, members, segment, pulls))
            else:
                _set_mean(values[child.node], summarise_weighted(rows, members, segment))
            nodes[child.node].left = 0
            is_open = (segment.impurity > 0) & (segment.size >= 2 * min_leaf)
            if is_open & split_pairs & (len(members) == 2):
                is_open = False
                if min(counts[members[0]], counts[members[1]]) >= min_leaf:
                    n_nodes += _split_pair(X, y, members, child, n_nodes, nodes, values)
            for i in range(len(members)):
                sides[members[i]] = is_open * (RIGHT if side else LEFT)
            segment.node, segment.seed = child.node, child.seed
            segment.start, segment.stop = width, width + len(members)
            width += is_open * len(members)
            n_open += is_open
    return n_open, n_left, n_nodes


@step
def _set_mean(value: Array, mean: float) -> None:
    """Write the mean of y, or of two classes the first's and the second's frequency."""
    value[0] = 1 - mean
    value[len(value) - 1] = mean


@step
def _divide(sides: Array, order: Array, width: int, n_left: int, out: Array) -> None:
    """Copy each list to `out`: its left rows, then its right ones.

    The next place on the left is the high half of `places`, and that on the right the low half.
    A row that goes nowhere is written on the right, where the next one replaces it.
    """
    for s in range(len(order)):
        places = n_left
        for i in range(width):
            member = order[s, i]
            side = sides[member]
            half = side >> 27 & 32  # 32 for LEFT, else 0
            out[s, np.uint32(places >> half)] = member
            places += side


@step
def _split_nodes(
    X: Array,
    sides: Array,
    lists: Array,
    segments: Array,
    features: Array,
    gains: Array,
    best: Array,
    near: Array,
    picks: Array,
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
            best[i] = np.fmax(best[i], gains[s, i])

    n_children = 0
    for g in range(len(segments)):
        segment = segments[g]
        top = -np.inf
        for i in range(segment.start, segment.stop):
            top = max(top, best[i])
        if top == -np.inf:
            for i in range(segment.start, segment.stop):
                sides[lists[0, i]] = NOWHERE
            continue
        enough = top - TIE * segment.impurity
        n_near = n_picks = 0
        for i in range(segment.start, segment.stop):
            near[np.uintp(n_near)] = i
            n_near += best[i] >= enough
        # List by list, the tied cuts come in the same order for counted rows as for copies.
        slot = k = 0
        while slot < len(lists):
            position = near[np.uintp(k)]
            picks[np.uintp(n_picks)] = slot << 32 | position
            n_picks += gains[np.uintp(slot), position] >= enough
            k += 1
            slot += k == n_near
            k *= k != n_near
        pick = picks[_choose(segment, n_picks)]
        chosen, cut = np.uint32(pick >> 32), np.uint32(pick + 1)

        node = nodes[segment.node]
        node.feature, node.left = features[chosen, g], n_nodes + n_children
        below, above = lists[chosen, np.uint32(pick)], lists[chosen, cut]
        node.threshold = _midpoint(X[below, node.feature], X[above, node.feature])
        for side in range(2):
            child = children[np.uintp(n_children + side)]
            child.node, child.slot = node.left + side, chosen
            child.seed = child_seed(segment.seed, np.uint64(side))
            child.start, child.stop = (cut, segment.stop) if side else (segment.start, cut)
        n_children += 2
    return n_children


@step
def _split_pair(
    X: Array, y: Array, members: Array, child: Any, n_nodes: int, nodes: Array, values: Array
) -> int:
    """Split a node of two rows, as a third of all splits are; return the number of new nodes.

    There is nothing to score: all the inputs in which the rows differ are tied.
    """
    one, other = X[members[0]], X[members[1]]
    differing = 0
    for j in range(len(one)):
        differing += one[j] != other[j]
    if differing == 0:
        return 0
    feature = _choose(child, differing)
    if differing < len(one):
        skip, feature = np.int64(feature), np.uintp(0)
        while skip > 0 or one[feature] == other[feature]:
            skip -= one[feature] != other[feature]
            feature += np.uintp(1)
    a, b = one[feature], other[feature]
    node = nodes[child.node]
    node.feature, node.left, node.threshold = feature, n_nodes, _midpoint(min(a, b), max(a, b))
    for side in range(2):
        leaf, label = np.uintp(n_nodes + side), y[members[np.uintp(side ^ (a > b))]]
        nodes[leaf].left = 0
        for c in range(values.shape[1]):
            values[leaf, c] = label if values.shape[1] == 1 else label == c
    return 2


@step
def _choose(segment: Any, n: int) -> np.uintp:
    """Return the node's choice among `n` tied splits."""
    return np.uintp(np.int64(random_uniform(segment.seed, np.uint64(0)) * n))


@step
def _midpoint(below: float, above: float) -> float:
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below  # neighbouring floats have none


@kernel
def predict(nodes: Array, values: Array, depth: int, points: Array, own: Array, out: Array) -> None:
    """Write the predictions of the trees, cut off at `depth`, to `out`, shape (T, C, P).

    `points`, shape (d, P), starts with the shared points. The rest of it is scratch, for each
    trial's part of `own`, shape (T, d, K).
    """
    d, n = points.shape
    order = np.empty(n, np.uint32)
    visits = np.empty(nodes.shape[1] + 1, VISIT)
    marks = np.empty(n + 1, np.uint32)
    for t in range(len(nodes)):
        for j in range(d):
            column = points[j, n - own.shape[2] :]
            for i in range(len(column)):
                column[i] = own[t, j, i]
        _descend(nodes[t], depth, points, order, visits, marks)
        for c in range(out.shape[1]):
            leaf = marks[0]
            for i in range(n):
                leaf = marks[i] if marks[i] else leaf
                out[t, c, order[i]] = values[t, leaf, c]


@step
def _descend(
    nodes: Array, max_depth: int, points: Array, order: Array, visits: Array, marks: Array
) -> None:
    """List the points in `order` leaf by leaf. `marks` names a leaf at its start, and is else 0."""
    n = len(order)
    for i in range(n):
        order[i], marks[i] = i, 0
    root = visits[0]
    root.node, root.depth, root.start, root.stop = 0, 0, 0, n
    done, queued = 0, int(nodes[0].left > 0)
    while done < queued:
        visit = visits[np.uintp(done)]
        done += 1
        node, depth, start, stop = nodes[visit.node], visit.depth + 1, visit.start, visit.stop
        column, threshold = points[node.feature], node.threshold
        place = np.uintp(start)
        for i in range(np.uintp(start), np.uintp(stop)):
            # Always swapping costs less than a branch that cannot be predicted.
            point = order[i]
            order[i], order[place] = order[place], point
            place += np.uintp(column[point] <= threshold)
        cut = np.uint32(place)
        for side in range(2):
            first, last = (cut, stop) if side else (start, cut)
            child = np.uint32(node.left + side)
            marks[first if first < last else np.uint32(n)] = child
            visit = visits[np.uintp(queued)]
            visit.node, visit.depth, visit.start, visit.stop = child, depth, first, last
            queued += (first < last) & (nodes[child].left > 0) & (depth < max_depth)
