"""Cells on their way to the leaves of packed trees, by the cheaper of two routes that end in the same leaves.

Where neighbouring cells share their paths, they walk in flocks (`flocks.py`). Otherwise the top of each tree is
settled for a whole block at once (`crowns.py`), and cells that are not yet in a leaf then step down side by side,
without a branch that the processor could mispredict. A stretch of several blocks passes all crowns before any cell
steps down, so that the rest of a large tree is read from memory only once for all of them.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from resurvey.models.bitsets import BLOCK, LANES, add_lanes, aligned_zeros, kernel, prefetch
from resurvey.models.crowns import MOST_SPLITS, Crowns, Workspace, pass_crown, sort_block, workspace
from resurvey.models.flocks import STRETCH, Pasture, gather_words, pasture, walk_flocks

GROUP = 4
"""Trees whose leaves are added to a cell's sums in one go. `_add` and `_places` are written out for this number."""
MOST_PREFETCHED = 8 * BLOCK
"""A stretch touches most of a tree with up to this many splits, so it pays to load it all ahead."""
TRIED = 4
CROWN, RANKING, STEP, FLOCK_STEP = 1.5, 10, 3, 3.5
"""Relative costs: for one cell, of a crown, of ranking a column and of a step below the crown; and of a flock's step,
less the steps that are spared once alike cells are together."""


class Route(NamedTuple):
    """The trees, and one call's way through them.

    nodes: where the cells of a stretch are, in a row for each tree. Flocks reuse one group of rows.
    """

    splits: np.ndarray
    starts: np.ndarray
    flocks: bool
    room: Pasture
    crowns: Crowns
    space: Workspace
    nodes: np.ndarray
    moving: np.ndarray

    @classmethod
    def of(cls, splits: np.ndarray, starts: np.ndarray, crowns: Crowns, flocks: bool, matrix: np.ndarray) -> "Route":
        trees, (cells, columns) = len(starts) - 1, matrix.shape
        shape = (GROUP, STRETCH) if flocks else (trees + -trees % GROUP, min(cells, STRETCH))
        nodes, moving = aligned_zeros(*shape, np.int32), np.empty(STRETCH, np.uint32)
        return cls(splits, starts, flocks, pasture(columns * flocks), crowns, workspace(crowns), nodes, moving)


def flocks_pay(matrix: np.ndarray, splits: np.ndarray, sizes: np.ndarray, starts: np.ndarray) -> bool:
    """Whether flocks are the faster route, judged by a few trees on the middle cells, in the order that they have."""
    trees, block = len(starts) - 1, matrix[max(len(matrix) - STRETCH, 0) // 2 :][:STRETCH]
    room, nodes, saved = pasture(matrix.shape[1]), np.empty(STRETCH, np.int32), 0.0
    gather_words(block, room)
    for tree in range(0, trees, -(-trees // TRIED)):
        own = slice(starts[tree], starts[tree + 1])
        visits = np.sort(sizes[own])
        crowned = CROWN + RANKING * matrix.shape[1] / trees + STEP * (visits[:-MOST_SPLITS] / visits[-1:]).sum()
        saved += crowned - FLOCK_STEP * walk_flocks(splits[own], room, len(block), nodes) / len(block)
    return saved > 0


@kernel
def add_leaves(
    matrix: np.ndarray, route: Route, value_starts: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    """Add, tree after tree, the rows of `values` that the cells reach to `sums`.

    A row has two numbers or whole groups of `LANES`. After the trees' rows comes one of zeros, for an incomplete group.
    """
    trees = len(route.starts) - 1
    for first in range(0, len(matrix), STRETCH):
        cells = slice(first, first + STRETCH)
        stretch = matrix[cells]
        _enter(stretch, route)
        for tree in range(0, trees, GROUP):
            count, nodes = min(GROUP, trees - tree), route.nodes[tree % len(route.nodes) :][:GROUP]
            starts = value_starts[tree : tree + count + 1]
            leaves = values[starts[0] : starts[count]]
            if not route.flocks and leaves.size <= 2 * GROUP * MOST_PREFETCHED:
                prefetch(leaves)
            for slot in range(count):
                _reach(stretch, route, tree + slot, nodes[slot])
            nodes[count:] = ~0
            _add(nodes, starts, values, sums[cells])


@kernel
def _add(nodes: np.ndarray, starts: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    last, groups = len(starts) - 1, values.shape[1] // LANES
    firsts = starts[0], starts[1], starts[min(2, last)], starts[min(3, last)]
    if not groups:
        for cell in range(len(sums)):
            add_lanes(2, sums, cell, values, _places(nodes, firsts, cell, 0, 1))
    for group in range(groups):
        for cell in range(len(sums)):
            add_lanes(LANES, sums, cell * groups + group, values, _places(nodes, firsts, cell, group, groups))


@njit(inline="always")
def _places(nodes: np.ndarray, firsts: tuple[int, ...], cell: int, group: int, groups: int) -> tuple[int, ...]:
    """For each of the four trees, where a group of numbers of the cell's leaf lies."""
    return (
        (firsts[0] + ~nodes[0, cell]) * groups + group,
        (firsts[1] + ~nodes[1, cell]) * groups + group,
        (firsts[2] + ~nodes[2, cell]) * groups + group,
        (firsts[3] + ~nodes[3, cell]) * groups + group,
    )


@kernel
def list_leaves(matrix: np.ndarray, route: Route, found: np.ndarray) -> None:
    for first in range(0, len(matrix), STRETCH):
        stretch = matrix[first : first + STRETCH]
        _enter(stretch, route)
        for tree in range(len(route.starts) - 1):
            nodes = route.nodes[tree % len(route.nodes)]
            _reach(stretch, route, tree, nodes)
            for cell in range(len(stretch)):
                found[first + cell, tree] = ~nodes[cell]


@njit(inline="always")
def _enter(stretch: np.ndarray, route: Route) -> None:
    if route.flocks:
        gather_words(stretch, route.room)
        return
    for first in range(0, len(stretch), BLOCK):
        block = stretch[first : first + BLOCK]
        sort_block(block, route.crowns, route.space)
        for tree in range(len(route.starts) - 1):
            pass_crown(route.crowns, route.space, tree, len(block), route.nodes[tree, first:])


@njit(inline="always")
def _reach(stretch: np.ndarray, route: Route, tree: int, nodes: np.ndarray) -> None:
    """Leave in `nodes` the `~leaf` of each cell."""
    own, crowns = route.splits[route.starts[tree] : route.starts[tree + 1]], route.crowns
    if route.flocks:
        walk_flocks(own, route.room, len(stretch), nodes)
    elif crowns.starts[tree + 1] - crowns.starts[tree] < len(own):
        if len(own) <= MOST_PREFETCHED:
            prefetch(own)
        _descend(stretch, own, nodes, route.moving)


@kernel
def _descend(stretch: np.ndarray, splits: np.ndarray, nodes: np.ndarray, moving: np.ndarray) -> None:
    """Move each cell from its node to its leaf. Unsigned indices spare numba its test for negative ones."""
    count = 0
    for cell in range(len(stretch)):
        moving[np.uint64(count)] = cell
        count += nodes[cell] >= 0
    while count:
        for index in range(count):
            cell = moving[index]
            split = splits[np.uint32(nodes[cell])]
            nodes[cell] = split.children[np.uint8(stretch[cell, split.column] > split.threshold)]
        before, count = count, 0
        for index in range(before):
            cell = moving[index]
            moving[np.uint64(count)] = cell
            count += nodes[cell] >= 0
