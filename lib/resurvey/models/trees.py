"""Many of scikit-learn's trees, packed into a few arrays and evaluated together with the same values.

`descent.py` takes the cells to their leaves.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from resurvey.models.bitsets import BLOCK, LANES, aligned_zeros
from resurvey.models.crowns import Crowns, cut_crowns
from resurvey.models.descent import Route, add_leaves, flocks_pay, list_leaves
from resurvey.models.likeness import alike_together

SPLIT = np.dtype([("column", np.uint32), ("threshold", np.float32), ("children", np.int32, 2)])
"""A child is the number of a split in the same tree, or `~number` of a row of its values."""

FEW_POINTS = 2 * BLOCK
"""Below this, cutting the crowns costs more than it saves."""
FEW_TREES = 16
"""Below this, ordering the cells for flocks does."""


class Tree(NamedTuple):
    """splits: (s,) of `SPLIT`, the root first. sizes: (s,) the samples in each.
    values: (l, k) of the leaves. Leaves that hold one class share a row.
    """

    splits: np.ndarray
    sizes: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, estimator: Any, columns: np.ndarray | None = None) -> "Tree":
        """From a fitted scikit-learn tree, which saw only these `columns` of the matrix."""
        tree = estimator.tree_
        columns = np.arange(tree.n_features) if columns is None else columns
        nodes = tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.n_node_samples
        splits = np.empty(tree.node_count // 2, SPLIT)
        values = tree.value[nodes[0] < 0, 0]
        rows, width = np.arange(len(values)), values.shape[1]
        if width > 1 and len(splits):
            mixed = values.max(axis=1) < 1
            rows = np.where(mixed, width - 1 + np.cumsum(mixed), values.argmax(axis=1))
            values = np.concatenate([np.eye(width), values[mixed]])
        return cls(splits, _pack(*nodes, columns, rows, splits), values)


@dataclass(frozen=True, eq=False)
class Trees:
    """Tree t has the splits from `starts[t]` and the values from `value_starts[t]`."""

    splits: np.ndarray
    sizes: np.ndarray
    starts: np.ndarray
    values: np.ndarray
    value_starts: np.ndarray

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> "Trees":
        splits, sizes, values = zip(*trees, strict=True)
        starts, value_starts = (np.cumsum([0, *map(len, parts)]) for parts in (splits, values))
        joined = np.concatenate([part.view(np.uint8) for part in splits]).view(SPLIT)  # records join slowly
        return cls(joined, np.concatenate(sizes), starts, np.concatenate(values), value_starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def single(self, number: int) -> "Trees":
        splits, values = slice(*self.starts[number : number + 2]), slice(*self.value_starts[number : number + 2])
        return Trees.of([Tree(self.splits[splits], self.sizes[splits], self.values[values])])

    def average(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a float32 matrix: (n, width) the mean over trees, and for a width of 1 their (n,) standard deviation."""
        route, ordered, places = self._route(matrix)
        sums = aligned_zeros(len(matrix), self._rows.shape[1], np.float64)
        add_leaves(ordered, route, self.value_starts, self._rows, sums)
        means = sums[places] / len(self)
        mean = means[:, : self.values.shape[1]]
        variance = means[:, 1] - (mean[:, 0] - self.values[0, 0]) ** 2
        return mean, np.sqrt(np.maximum(variance, 0))

    def leaves(self, matrix: np.ndarray) -> np.ndarray:
        """(n, trees) the rows of `values` that the points reach."""
        route, ordered, places = self._route(matrix)
        found = np.empty((len(matrix), len(self)), np.int32)
        list_leaves(ordered, route, found)
        found += self.value_starts[:-1]
        return found[places]

    def _route(self, matrix: np.ndarray) -> tuple[Route, np.ndarray, np.ndarray | slice]:
        """The route, the matrix in the order that suits it, and each row's place in that."""
        many, columns = len(matrix) >= FEW_POINTS, matrix.shape[1]
        flocks = many and len(self) >= FEW_TREES and flocks_pay(matrix, self.splits, self.sizes, self.starts)
        # Ranking a block along one column costs about what one crown saves.
        crowns = self._crowns if many and not flocks and len(self) >= columns else self._no_crowns
        route = Route.of(self.splits, self.starts, crowns, flocks, matrix)
        if not flocks:
            return route, matrix, slice(None)
        spread = matrix[:: len(matrix) // FEW_POINTS].std(axis=0, dtype=float)
        order, places = alike_together(matrix, np.where(spread > 0, spread, 1)), np.empty(len(matrix), int)
        places[order] = np.arange(len(matrix))
        return route, matrix.take(order, axis=0), places

    @cached_property
    def _rows(self) -> np.ndarray:
        """The values as `add_leaves` takes them. A single one gets its square beside it, taken about the first leaf's
        value so that a large mean does not drown the spread.
        """
        width = self.values.shape[1]
        rows = aligned_zeros(len(self.values) + 1, 2 if width <= 2 else width + -width % LANES, np.float64)
        rows[:-1, :width] = self.values
        if width == 1:
            rows[:-1, 1] = (self.values[:, 0] - self.values[0, 0]) ** 2
        return rows

    @cached_property
    def _crowns(self) -> Crowns:
        return cut_crowns(self.splits, self.sizes, self.starts)

    @cached_property
    def _no_crowns(self) -> Crowns:
        return cut_crowns(self.splits, self.sizes, self.starts, most=0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


@njit(cache=True, nogil=True)
def _pack(
    left: np.ndarray,
    right: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    samples: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    splits: np.ndarray,
) -> np.ndarray:
    """Thresholds are rounded down to float32, which sends every float32 value the same way as before."""
    inner = np.flatnonzero(left >= 0)
    numbers = np.empty(len(left), np.int32)
    numbers[inner] = np.arange(len(inner))
    numbers[left < 0] = ~rows
    for number, node in enumerate(inner):
        rounded = np.float32(threshold[node])
        split = splits[number]
        split.threshold = np.nextafter(rounded, np.float32(-np.inf)) if rounded > threshold[node] else rounded
        split.column = columns[feature[node]]
        split.children[0], split.children[1] = numbers[left[node]], numbers[right[node]]
    return samples[inner].astype(np.int32)
