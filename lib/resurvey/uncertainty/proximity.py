"""Exact distances to the nearest sample in feature space, where trees no longer help."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from resurvey.models.bitsets import above, aligned_zeros, kernel, lowest, repeated
from resurvey.models.likeness import RUN, alike_together

GROUP, STRIP_BITS = 6, 512
"""Samples that are compared at once with a strip of places. Their sums just fit the registers of AVX2 and of NEON."""
TRIED = 4096
"""Places on which pruning is tried, before it is used on more."""
PRUNING = 4_000, 60
"""What pruning costs a place, once and for each axis, in comparisons of one number."""


def nearest_and_count(places: np.ndarray, samples: np.ndarray, radius: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """For each of (m, q) places: the distance to the nearest of (n, q) samples, and how many are nearer than `radius`.

    Single-precision places are searched in single precision. A place's result does not depend on the other places.
    """
    dtype = np.float32 if places.dtype == np.float32 else np.float64
    places, samples = np.ascontiguousarray(places, dtype), np.ascontiguousarray(samples, dtype)
    axes, limit = places.shape[1], dtype(radius**2)

    def pays(spared: float) -> bool:
        return spared * (axes + 2) > PRUNING[0] + PRUNING[1] * axes

    def search(rows: np.ndarray, prune: bool) -> tuple[np.ndarray, np.ndarray, float]:
        order = alike_together(rows, np.ones(axes)) if prune else np.arange(len(rows))
        return _search(rows, order, samples, limit, prune, aligned_zeros(axes + 1, RUN, dtype))

    prune = len(places) > 4 * RUN and pays(len(samples))
    if prune and len(places) > 8 * TRIED:
        prune = pays(search(places[len(places) // 2 :][:TRIED], True)[2])
    squared, count, _ = search(places, prune)
    return np.sqrt(squared), count


@njit(cache=True, nogil=True)
def _search(
    places: np.ndarray, order: np.ndarray, samples: np.ndarray, limit: np.floating, prune: bool, room: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Search a block of places at a time, skipping samples that are too far from the block's bounding box to matter.

    A first pass takes the samples that may lie within the radius, and the few nearest the box. A second takes those
    that could still beat the worst of the distances found. Also returns the mean number of samples skipped.
    """
    squared, counts = np.empty(len(places), places.dtype), np.empty(len(places), np.int32)
    by_axis, bound = np.ascontiguousarray(samples.T), np.full(len(samples) + -len(samples) % 64, np.nan, np.float32)
    block, best, count = room[:-1], room[-1], np.empty(RUN, np.int32)
    everyone, picked = np.arange(len(samples)), np.empty(len(bound), np.int64)
    box, spared = np.empty((2, len(block)), places.dtype), 0
    for start in range(0, len(places), RUN):
        rows = order[start : start + RUN]
        best[:], count[:] = np.inf, 0
        for index in range(RUN):
            place = places[rows[min(index, len(rows) - 1)]]
            for axis in range(len(place)):
                block[axis, index] = place[axis]
        if not prune:
            _compare(block, samples, everyone, limit, best, count)
        else:
            first = np.float32(max(limit, 2 * _box_distances(places, rows, by_axis, box, bound[: len(samples)])))
            near = _between(bound, np.float32(-1), first, picked)
            _compare(block, samples, picked[:near], limit, best, count)
            further = _between(bound, first, np.float32(best.max()), picked)
            _compare(block, samples, picked[:further], limit, best, count)
            spared += (len(samples) - near - further) * len(rows)
        for index, row in enumerate(rows):
            squared[row], counts[row] = best[index], count[index]
    return squared, counts, spared / max(len(places), 1)


@njit(cache=True, nogil=True, fastmath={"contract"})
def _box_distances(
    places: np.ndarray, rows: np.ndarray, samples: np.ndarray, box: np.ndarray, bound: np.ndarray
) -> np.float32:
    """Set `bound` to the samples' squared distances from the rows' bounding box, rounded down, and return the least."""
    low, high = box[0], box[1]
    low[:], high[:], bound[:] = np.inf, -np.inf, 0
    for row in rows:
        for axis in range(len(low)):
            low[axis], high[axis] = min(low[axis], places[row, axis]), max(high[axis], places[row, axis])
    for axis in range(len(samples)):
        least, most = low[axis], high[axis]
        for sample in range(len(bound)):
            value = samples[axis, sample]
            gap = np.float32(value - min(max(value, least), most))
            bound[sample] += np.float32(0.999) * gap * gap
    return np.int32(bound.view(np.int32).min()).view(np.float32)  # as integers they order alike, and faster


@kernel
def _between(values: np.ndarray, low: np.float32, high: np.float32, found: np.ndarray) -> int:
    """List in `found` the places of the values above `low` and at most `high`, and return their number."""
    count = 0
    for word in range(len(values) // 64):
        bits = above(values, word, low) & ~above(values, word, high)
        while bits:
            found[np.uint64(count)] = 64 * word + np.int64(lowest(bits))
            count, bits = count + 1, bits & bits - np.uint64(1)
    return count


def _vector_comparison(_: Any, block: Any, samples: Any, rows: Any, limit: Any, best: Any, count: Any) -> Any:
    """Update `best` and `count` with the samples in `rows`, for a (q, RUN) block of places:

        totals = ((block - samples[row, :, None]) ** 2).sum(axis=0)
        best[:] = minimum(best, totals); count += totals < limit

    It is written in vectors, for a group of rows and a strip of the block at a time, since the compiler would not keep
    such sums in registers by itself. An incomplete group repeats its first row, without counting it again.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        block, samples, rows, best, count = (
            context.make_array(signature.args[index])(context, builder, arguments[index]) for index in (0, 1, 2, 4, 5)
        )
        axes, reach = builder.extract_value(block.shape, 0), arguments[3]
        width = STRIP_BITS // signature.args[3].bitwidth
        vector, tally = ir.VectorType(reach.type, width), ir.VectorType(ir.IntType(32), width)

        def element(array: Any, index: ir.Value) -> ir.Value:
            return builder.load(builder.gep(array.data, [index]))

        def strip(array: Any, index: ir.Value, kind: ir.Type) -> ir.Value:
            return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

        with cgutils.for_range_slice(builder, axes.type(0), rows.nitems, axes.type(GROUP)) as (first, _):
            slots = [builder.add(first, axes.type(step)) for step in range(GROUP)]
            real = [builder.icmp_signed("<", slot, rows.nitems) for slot in slots]
            starts = [
                builder.mul(element(rows, builder.select(is_real, slot, first)), axes)
                for is_real, slot in zip(real, slots, strict=True)
            ]
            with cgutils.for_range_slice(builder, *map(axes.type, (0, RUN, width))) as (left, _):
                totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in starts]
                with cgutils.for_range(builder, axes) as axis:
                    at = builder.add(builder.mul(axis.index, axes.type(RUN)), left)
                    column = builder.load(strip(block, at, vector), align=4)
                    for start, total in zip(starts, totals, strict=True):
                        value = element(samples, builder.add(start, axis.index))
                        gap = builder.fsub(column, repeated(builder, value, width))
                        square = builder.fmul(gap, gap, flags=["contract"])
                        builder.store(builder.fadd(builder.load(total), square, flags=["contract"]), total)
                least, counted = strip(best, left, vector), strip(count, left, tally)
                nearest, near = builder.load(least, align=4), builder.load(counted, align=4)
                for is_real, total in zip(real, map(builder.load, totals), strict=True):
                    limits = repeated(builder, builder.select(is_real, reach, reach.type(0)), width)
                    nearest = builder.select(builder.fcmp_ordered("<", total, nearest), total, nearest)
                    near = builder.add(near, builder.zext(builder.fcmp_ordered("<", total, limits), tally))
                builder.store(nearest, least, align=4)
                builder.store(near, counted, align=4)

    return types.void(block, samples, rows, limit, best, count), generate


_compare: Any = intrinsic(_vector_comparison)
