"""A tree walked by flocks: those of 64 neighbouring cells that have taken the same path so far.

Where covariates are smooth, neighbours part only near the leaves. One vector comparison then moves many cells a level
down, and branches that no cell takes are never read. All flocks move level by level, so that no step waits for the
one before it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from resurvey.models.bitsets import above, aligned_zeros, fill, kernel, lowest

FLOCK = np.dtype([("cells", np.uint64), ("node", np.int32), ("word", np.uint32)])
"""The bits of `cells` stand for the 64 cells of a word. `node` is a split of the tree, or `~leaf`."""

STRETCH = 2048
"""Cells that walk a tree while it is in the cache."""
PARTED = 32
"""Flocks that are parted in one go, so that their halves can be the bits of a word."""


class Pasture(NamedTuple):
    """One call's scratch memory. columns: (words * p, 64) for each word of cells, its values of each covariate."""

    columns: np.ndarray
    level: np.ndarray
    below: np.ndarray
    halves: np.ndarray


def pasture(columns: int) -> Pasture:
    lists = (np.empty(size, FLOCK) for size in (STRETCH, STRETCH, 2 * PARTED))
    return Pasture(aligned_zeros(STRETCH // 64 * columns, 64, np.float32), *lists)


@kernel
def gather_words(block: np.ndarray, room: Pasture) -> None:
    """The last word is filled up with the last cell."""
    columns, width = room.columns, block.shape[1]
    for cell in range(len(block) + -len(block) % 64):
        for column in range(width):
            columns[np.uint64(cell // 64 * width + column), cell % 64] = block[min(cell, len(block) - 1), column]


@kernel
def walk_flocks(splits: np.ndarray, room: Pasture, cells: int, nodes: np.ndarray) -> int:
    """Set `nodes` to the `~leaf` of each of the gathered cells, and return the steps that it took."""
    columns, level, below, halves = room
    width, count, steps = len(columns) // (STRETCH // 64), -(-cells // 64), 0
    nodes[:] = 0 if len(splits) else ~0
    if not len(splits):
        return 0
    for word in range(count):
        _note(level[word], ~np.uint64(0), 0, word)
    while count:
        steps, before, count = steps + count, count, 0
        for first in range(0, before, PARTED):
            moving, landed = _part(level[first : min(first + PARTED, before)], splits, columns, width, halves)
            while moving:
                below[np.uint64(count)] = halves[lowest(moving)]
                count, moving = count + 1, moving & moving - np.uint64(1)
            while landed:
                flock = halves[lowest(landed)]
                fill(nodes, flock.word, flock.cells, flock.node)
                landed &= landed - np.uint64(1)
        level, below = below, level
    return steps


@njit(inline="always")
def _part(
    flocks: np.ndarray, splits: np.ndarray, columns: np.ndarray, width: int, halves: np.ndarray
) -> tuple[np.uint64, np.uint64]:
    """Fill `halves`, and return as bits those with cells at a split and those with cells in a leaf."""
    filled = leaves = np.uint64(0)
    for index in range(len(flocks) - 1, -1, -1):
        cells, word, split = flocks[index].cells, flocks[index].word, splits[np.uint32(flocks[index].node)]
        right = cells & above(columns, word * width + split.column, split.threshold)
        left_child, right_child = split.children[0], split.children[1]
        _note(halves[np.uint64(2 * index)], cells ^ right, left_child, word)
        _note(halves[np.uint64(2 * index + 1)], right, right_child, word)
        filled = _with_bit(_with_bit(filled, right != 0), right != cells)
        leaves = _with_bit(_with_bit(leaves, right_child < 0), left_child < 0)
    return filled & ~leaves, filled & leaves


@njit(inline="always")
def _with_bit(bits: np.uint64, bit: bool) -> np.uint64:
    return bits + bits + np.uint64(bit)


@njit(inline="always")
def _note(flock: np.void, cells: np.uint64, node: int, word: int) -> None:
    flock["cells"], flock["node"], flock["word"] = cells, node, word
