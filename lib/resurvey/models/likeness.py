"""An order that brings alike rows together, for kernels that settle 64 neighbouring rows at once."""

import numpy as np
from numba import njit

RUN = 64
LOOKED_AT = 16


@njit(cache=True, nogil=True)
def alike_together(matrix: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The rows in the order of a k-d tree with `RUN` rows a leaf, so that each run lies in a small box.

    A part is halved along the column in which a few of its rows spread most, counted in the (p,) `units`.
    """
    order, keys = np.arange(len(matrix)), np.empty(len(matrix), matrix.dtype)
    parts = [(0, len(matrix))]
    while parts:
        first, last = parts.pop()
        if last - first <= RUN:
            continue
        rows, middle = order[first:last], (last - first + 2 * RUN - 1) // (2 * RUN) * RUN
        column = _widest(matrix, rows[:: len(rows) // LOOKED_AT], units)
        for index in range(len(rows)):
            keys[index] = matrix[np.uint64(rows[index]), column]
        _sort_roughly(rows, keys[: len(rows)])
        parts += [(first + middle, last), (first, first + middle)]
    return order


@njit(cache=True, nogil=True)
def _widest(matrix: np.ndarray, rows: np.ndarray, units: np.ndarray) -> int:
    sums, squares = np.zeros(len(units)), np.zeros(len(units))
    for row in rows:
        for column in range(len(units)):
            gap = (matrix[row, column] - matrix[rows[0], column]) / units[column]
            sums[column] += gap
            squares[column] += gap * gap
    return int(np.argmax(squares - sums * sums / len(rows)))


@njit(cache=True, nogil=True)
def _sort_roughly(rows: np.ndarray, keys: np.ndarray) -> None:
    """A counting sort into at most 256 bins, which is near enough for halving."""
    low, high, bins = keys.min(), keys.max(), min(len(rows) // 4, 256)
    if not high > low:
        return
    places = ((keys - low) * ((bins - 1) / (high - low))).astype(np.uint8)
    starts = np.zeros(257, np.int64)
    for place in places:
        starts[place + 1] += 1
    starts = np.cumsum(starts)
    for index, row in enumerate(rows.copy()):
        rows[starts[places[index]]] = row
        starts[places[index]] += 1
