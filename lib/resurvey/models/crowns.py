"""The crown of a tree, its most used splits, settled for a block of cells with one set operation a split.

Number a crown's exits from left to right, and let B(j) be the set of cells that leave by an exit before j. A split
that parts the exits i..k at j has B(j) = B(i) | B(k + 1) & P, where P holds the cells at or below its threshold. The
block is ranked once along each column, so every P is a row in a table. From exit j - 1 to j a Gray code changes one
bit, so flipping that bit for the cells of B(j) spells each cell's exit in a few bit planes.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from resurvey.models.bitsets import BLOCK, WORDS, aligned_zeros, join, kernel, parity, read_planes

PLANES = 9
MOST_SPLITS = 2**PLANES - 1

# The rows of `Workspace.sets`: the planes, all cells, B(0) to B(MOST_SPLITS) of one crown, and the table of P.
EVERY, NONE = PLANES, PLANES + 1
TABLE = NONE + MOST_SPLITS + 1


class Crowns(NamedTuple):
    """steps: (s, 3) for each split, parents first, the rows of B(j), B(i) and B(k + 1).
    tests: (s,) each split's place in `thresholds`.
    starts: (trees + 1,) the first step of each tree.
    exits: for each tree and code, the node that its cells reach; `exit_starts` has each tree's first.
    thresholds: column after column, the distinct thresholds in order and infinity; `column_starts` has the first.
    """

    steps: np.ndarray
    tests: np.ndarray
    starts: np.ndarray
    exits: np.ndarray
    exit_starts: np.ndarray
    thresholds: np.ndarray
    column_starts: np.ndarray


class Workspace(NamedTuple):
    """One call's scratch memory. `rows` gives, for each threshold, the row of `sets` that holds its P."""

    sets: np.ndarray
    rows: np.ndarray
    codes: np.ndarray
    ranks: np.ndarray
    values: np.ndarray


def workspace(crowns: Crowns) -> Workspace:
    sets = aligned_zeros(TABLE + int(np.minimum(np.diff(crowns.column_starts), BLOCK).sum()), WORDS, np.uint64)
    sets[EVERY] = ~np.uint64(0)
    rows = np.empty(len(crowns.thresholds), np.uint32)
    return Workspace(sets, rows, np.empty(BLOCK, np.uint16), np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.float32))


def cut_crowns(splits: np.ndarray, sizes: np.ndarray, starts: np.ndarray, most: int = MOST_SPLITS) -> Crowns:
    """Take from each tree the splits that hold the most samples."""
    chosen, steps, step_starts, exits, exit_starts = _cut(splits["children"], sizes, starts, most)
    columns, thresholds = splits["column"][chosen], splits["threshold"][chosen]
    tests = np.empty(len(chosen), np.uint32)
    parts, column_starts = [np.empty(0, np.float32)], [0]
    for column in range(int(columns.max()) + 1 if len(chosen) else 0):
        here = np.flatnonzero(columns == column)
        distinct, places = np.unique(thresholds[here], return_inverse=True)
        tests[here] = column_starts[-1] + places
        parts.append(np.append(distinct, np.float32(np.inf)))
        column_starts.append(column_starts[-1] + len(distinct) + 1)
    return Crowns(steps, tests, step_starts, exits, exit_starts, np.concatenate(parts), np.array(column_starts))


@njit(cache=True, nogil=True)
def _cut(children: np.ndarray, sizes: np.ndarray, starts: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
    room = np.minimum(np.diff(starts), most).sum()
    chosen, steps = np.empty(room, np.int64), np.empty((room, 3), np.uint16)
    exits = np.zeros(2 * room + len(starts), np.int32)
    step_starts, exit_starts = np.zeros_like(starts), np.zeros_like(starts)
    for tree in range(len(starts) - 1):
        first, last, at = starts[tree], starts[tree + 1], step_starts[tree]
        count, own_exits = 0, exits[exit_starts[tree] :]
        own_exits[0] = 0 if last > first else ~0
        if most and last > first:
            least = 0 if last - first <= most else np.sort(sizes[first:last])[-most - 1]
            count = _cut_one(children[first:last], sizes[first:last] > least, chosen[at:], steps[at:], own_exits)
        chosen[at : at + count] += first
        codes = 1
        while codes <= count:
            codes *= 2
        step_starts[tree + 1], exit_starts[tree + 1] = at + count, exit_starts[tree] + codes
    return chosen[: step_starts[-1]], steps[: step_starts[-1]], step_starts, exits, exit_starts


@njit(cache=True, nogil=True)
def _cut_one(children: np.ndarray, kept: np.ndarray, chosen: np.ndarray, steps: np.ndarray, exits: np.ndarray) -> int:
    """Fill in one crown, level by level so that no step waits for the one before it, and return its size."""
    widths = np.ones((len(kept), 2), np.int64)  # the exits under each child
    for split in range(len(kept) - 1, -1, -1):
        for side, child in enumerate(children[split]):
            if child >= 0 and kept[child]:
                widths[split, side] = widths[child, 0] + widths[child, 1]
    count = widths[0, 0] + widths[0, 1] - 1
    queue = [(np.int64(0), np.int64(0))]
    for step in range(count):
        parent, first = queue[step]
        middle = first + widths[parent, 0]
        end = middle + widths[parent, 1]
        chosen[step], steps[step] = parent, (NONE + middle, NONE + first, NONE + end if end <= count else EVERY)
        for side, place in enumerate((first, middle)):
            if widths[parent, side] > 1:
                queue.append((np.int64(children[parent, side]), place))
            else:
                exits[place ^ place >> 1 ^ count ^ count >> 1] = children[parent, side]
    return count


@kernel
def sort_block(block: np.ndarray, crowns: Crowns, space: Workspace) -> None:
    """Make the table of P: a row for each gap between thresholds that holds cells, joined with the rows before."""
    sets, ranks, values, row = space.sets, space.ranks, space.values, TABLE
    for column in range(len(crowns.column_starts) - 1):
        first, last = crowns.column_starts[column], crowns.column_starts[column + 1]
        thresholds, rows = crowns.thresholds[first:last], space.rows[first:last]
        for cell in range(len(block)):
            values[cell], ranks[cell] = block[cell, column], 0
        length = len(thresholds)
        while length > 1:  # a binary search for all cells in step
            half = length // 2
            for cell in range(len(block)):
                ranks[cell] += half * (thresholds[np.uint64(ranks[cell] + half - 1)] < values[cell])
            length -= half
        rows[:] = 0
        for cell in range(len(block)):
            rows[ranks[cell]] = 1
        top = row
        for index in range(len(rows)):
            row += rows[index]
            rows[index] = row - 1 if row > top else NONE
        sets[top:row].reshape(-1)[:] = 0
        for cell in range(len(block)):
            sets[rows[ranks[cell]], cell >> 6] |= np.uint64(1) << np.uint64(cell & 63)
        for index in range(top + 1, row):
            join(sets, index, index, index - 1, EVERY)


@njit(inline="always")
def pass_crown(crowns: Crowns, space: Workspace, tree: int, cells: int, nodes: np.ndarray) -> None:
    """Set `nodes` to where each cell leaves the tree's crown."""
    sets, rows, codes = space.sets, space.rows, space.codes
    first, last = crowns.starts[tree], crowns.starts[tree + 1]
    steps, tests, exits = crowns.steps[first:last], crowns.tests[first:last], crowns.exits[crowns.exit_starts[tree] :]
    for step in range(last - first):
        join(sets, steps[step, 0], steps[step, 1], steps[step, 2], rows[tests[step]])
    for plane in range(PLANES):
        parity(sets, plane, NONE + (1 << plane), NONE + last - first + 1, 2 << plane)
    for word in range(WORDS):
        read_planes(sets, PLANES, word, codes)
    for cell in range(cells):
        nodes[cell] = exits[codes[cell]]
