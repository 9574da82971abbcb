"""Correlation functions of distance in units of the range, in a form that compiles to vector instructions.

A `shape` is SPHERICAL, GAUSSIAN, or a Matérn smoothness of 0.5 (exponential), 1.5 or 2.5. A smoothness in between
mixes the two Matérn functions beside it, which is a valid correlation too and lets a likelihood choose by gradient.
"""

from typing import Any

import numpy as np
from numba import njit

from resurvey.models.bitsets import aligned_zeros

SPHERICAL, GAUSSIAN = -1.0, -2.0
ROWS, LANES = 16, 256  # a block of correlations that stays in the fastest cache
# Fused multiply-adds but no reordered sums: a value never depends on its position in an array.
KERNEL: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"contract", "nnan", "nsz"}}
# For inner kernels that allocate nothing: counting the references to their arrays would cost more than their work.
INNER: dict[str, Any] = {**KERNEL, "_nrt": False, "forceinline": True}


@njit(inline="always", **KERNEL)
def decay(x: float) -> float:
    """exp(-x) for x >= 0 to 1e-13, as a short series squared six times. The C library's exp does not vectorise."""
    y = min(x, 40.0) * (-1 / 64)
    series = 1 / 720 + y * (1 / 5040 + y * (1 / 40320 + y * (1 / 362880)))
    series = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * series)))))
    for _ in range(6):
        series *= series
    return series if x < 40.0 else 0.0


@njit(inline="always", **KERNEL)
def _single_decay(x: np.float32) -> np.float32:
    """exp(-x) for 0 <= x <= 40 to 1e-7. The series lacks its leading 1, so that squaring keeps its few digits."""
    real = np.float32
    y = x * real(-1 / 32)
    less = y + y * y * (real(1 / 2) + y * (real(1 / 6) + y * (real(1 / 24) + y * real(1 / 120))))
    for _ in range(3):
        less *= less + real(2)
    whole = less + real(1)
    return (whole * whole) * (whole * whole)


@njit(inline="always", **KERNEL)
def matern_coefficients(smoothness: float) -> tuple[float, float]:
    """a and b of (1 + a r + b r^2) exp(-r)."""
    return min(smoothness - 0.5, 1.0), max(smoothness - 1.5, 0.0) / 3


@njit(**KERNEL)
def add_covariance(squares: np.ndarray, shape: float, variance: float, total: np.ndarray) -> None:
    """Add to `total` the covariance at these squared distances; both are flat."""
    if shape == SPHERICAL:
        for i in range(len(squares)):
            r = np.sqrt(min(squares[i], 1.0))
            total[i] += variance * (1 - r * (1.5 - 0.5 * r * r))
    elif shape == GAUSSIAN:
        for i in range(len(squares)):
            total[i] += variance * decay(squares[i])
    else:
        a, b = matern_coefficients(shape)
        for i in range(len(squares)):
            r = np.sqrt(squares[i])
            total[i] += variance * (1 + r * (a + b * r)) * decay(r)


@njit(**INNER)
def squared_distances(point: np.ndarray, others: np.ndarray, squares: np.ndarray) -> None:
    """From one point (d,) to others (d, n), four axes at a time; see `padded`."""
    squares[:] = 0
    for axis in range(0, len(point), 4):
        a, b, c, d = point[axis], point[axis + 1], point[axis + 2], point[axis + 3]
        first, second, third, fourth = others[axis], others[axis + 1], others[axis + 2], others[axis + 3]
        for i in range(len(squares)):
            squares[i] += (a - first[i]) ** 2 + (b - second[i]) ** 2 + (c - third[i]) ** 2 + (d - fourth[i]) ** 2


@njit(**KERNEL)
def add_covariances(points: np.ndarray, others: np.ndarray, shape: float, variance: float, total: np.ndarray) -> None:
    """Add to `total` (m, n) the covariances of padded points (m, d) with others (d, n)."""
    squares = np.empty(others.shape[1])
    for row in range(len(points)):
        squared_distances(points[row], others, squares)
        add_covariance(squares, shape, variance, total[row])


@njit(**KERNEL)
def _add_single_sums(
    points: np.ndarray, others: np.ndarray, smoothness: float, amounts: np.ndarray, sums: np.ndarray
) -> None:
    """Add to `sums` (c, LANES) the Matérn correlations of points (d, LANES) with others (n, d), times amounts (n, c).

    All but the sums are in single precision, which takes a third of the time. n is a multiple of ROWS, and d of four.
    """
    linear, quadratic = matern_coefficients(smoothness)
    a, b, one = np.float32(linear), np.float32(quadratic), np.float32(1)
    block = np.empty((ROWS, LANES), np.float32)
    flat = block.reshape(-1)
    for start in range(0, len(others), ROWS):
        for row in range(ROWS):
            squared_distances(others[start + row], points, block[row])
        for i in range(len(flat)):
            flat[i] = min(np.sqrt(flat[i]), np.float32(40))
        for i in range(len(flat)):
            flat[i] = (one + flat[i] * (a + b * flat[i])) * _single_decay(flat[i])
        for column in range(len(sums)):
            for lane in range(LANES):
                total = np.float32(0)
                for row in range(ROWS):
                    total += amounts[start + row, column] * block[row, lane]
                sums[column, lane] += total


def single_product(points: np.ndarray, others: np.ndarray, smoothness: float, amounts: np.ndarray) -> np.ndarray:
    """(m, c) the Matérn correlations of padded points (m, d) with others (n, d), times amounts (n, c), roughly."""
    others, amounts = (_filled(part, ROWS) for part in (others, amounts))
    blocks = _filled(np.clip(points, -1e15, 1e15), LANES).reshape(-1, LANES, points.shape[1])
    sums, aligned = np.zeros((len(blocks), amounts.shape[1], LANES)), aligned_zeros(points.shape[1], LANES, np.float32)
    for block, total in zip(blocks, sums, strict=True):
        aligned[:] = block.T
        _add_single_sums(aligned, others, smoothness, amounts, total)
    return sums.transpose(0, 2, 1).reshape(-1, amounts.shape[1])[: len(points)]


def _filled(rows: np.ndarray, multiple: int) -> np.ndarray:
    return np.pad(np.ascontiguousarray(rows, np.float32), ((0, -len(rows) % multiple), (0, 0)))


def padded(points: np.ndarray) -> np.ndarray:
    """The points with zero columns added, up to a multiple of four."""
    result = np.zeros((len(points), -(-points.shape[1] // 4) * 4))
    result[:, : points.shape[1]] = points
    return result


def correlation(distances: np.ndarray, shape: float) -> np.ndarray:
    """The correlation at an array of distances."""
    result = np.zeros(np.shape(distances))
    add_covariance(np.square(distances, dtype=float).ravel(), shape, 1.0, result.reshape(-1))
    return result
