"""Sets of 512 cells as rows of eight 64-bit words, and the vector instructions that numba has no words for.

They are written as portable LLVM vectors, which compile to whatever width the processor has. None checks its bounds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # its annotations count the typing context, which callers do not pass

kernel: Any = njit(cache=True, nogil=True, _nrt=False)  # type: ignore[call-overload]
"""For code that allocates nothing. Without numba's counting of references, passing many arrays is free."""

WORDS = 8
BLOCK = 64 * WORDS
LANES = 8
ROW = ir.VectorType(ir.IntType(64), WORDS)
FLAGS = ir.VectorType(ir.IntType(1), 64)


def aligned_zeros(rows: int, columns: int, dtype: type) -> np.ndarray:
    """A matrix of zeros that starts a cache line, since a vector that straddles two is slow to store."""
    items: np.ndarray = np.zeros(rows * columns + 64, dtype)
    skip = -items.ctypes.data % 64 // items.itemsize
    return items[skip : skip + rows * columns].reshape(rows, columns)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, element: Any) -> Any:
    """To item `index` of the array's memory, read as items of the type `element`."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, element.as_pointer()), [index])


def repeated(builder: Any, value: Any, count: int = 64) -> Any:
    """A vector of copies."""
    vector, zeros = ir.VectorType(value.type, count)(None), ir.VectorType(ir.IntType(32), count)(None)
    return builder.shuffle_vector(builder.insert_element(vector, value, ir.IntType(32)(0)), vector, zeros)


@intrinsic
def join(_: Any, sets: Any, result: Any, first: Any, second: Any, mask: Any) -> Any:
    """`sets[result] = sets[first] | sets[second] & sets[mask]`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, *sources = (_pointer(context, builder, sets, arguments[0], row, ROW) for row in arguments[1:])
        one, other, kept = (builder.load(source, align=8) for source in sources)
        builder.store(builder.or_(one, builder.and_(other, kept)), target, align=8)

    return types.void(sets, *[types.uint64] * 4), generate


@intrinsic
def parity(_: Any, sets: Any, result: Any, start: Any, stop: Any, step: Any) -> Any:
    """`sets[result]` becomes the exclusive or of `sets[start:stop:step]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, target, *rows = arguments
        total = cgutils.alloca_once_value(builder, ROW(None))
        with cgutils.for_range_slice(builder, *rows) as (row, _):
            bits = builder.load(_pointer(context, builder, sets, array, row, ROW), align=8)
            builder.store(builder.xor(builder.load(total), bits), total)
        builder.store(builder.load(total), _pointer(context, builder, sets, array, target, ROW), align=8)

    return types.void(sets, *[types.int64] * 4), generate


@intrinsic
def read_planes(_: Any, sets: Any, planes: Any, word: Any, codes: Any) -> Any:
    """For the 64 cells of a word, set the uint16 `codes` to the number whose bit b is the cell's bit in `sets[b]`.

    `planes`, the number of bits, must be a constant.
    """
    if not isinstance(planes, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, _, index, target = arguments
        numbers = ir.VectorType(ir.IntType(16), 64)
        code = numbers(None)
        for plane in range(planes.literal_value):
            at = builder.add(index, index.type(plane * WORDS))
            bits = builder.load(_pointer(context, builder, sets, array, at, ir.IntType(64)))
            code = builder.select(builder.bitcast(bits, FLAGS), builder.or_(code, numbers([1 << plane] * 64)), code)
        builder.store(code, _pointer(context, builder, codes, target, index, numbers), align=2)

    return types.void(sets, planes, types.uint64, codes), generate


@intrinsic
def above(_: Any, values: Any, word: Any, threshold: Any) -> Any:
    """Read the float32 `values` as words of 64, and give the bits of those in one word that exceed the threshold."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        limits = repeated(builder, arguments[2])
        found = builder.load(_pointer(context, builder, values, arguments[0], arguments[1], limits.type), align=4)
        return builder.bitcast(builder.fcmp_ordered(">", found, limits), ir.IntType(64))

    return types.uint64(values, types.uint64, types.float32), generate


@intrinsic
def fill(_: Any, numbers: Any, word: Any, bits: Any, number: Any) -> Any:
    """Read the int32 `numbers` as words of 64, and in one word set those that the bits pick, which must be zero.

    To replace other values would take a masked store, which is slow without AVX-512.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        new, picked = repeated(builder, arguments[3]), builder.bitcast(arguments[2], FLAGS)
        target = _pointer(context, builder, numbers, arguments[0], arguments[1], new.type)
        added = builder.select(picked, new, new.type(None))
        builder.store(builder.or_(builder.load(target, align=4), added), target, align=4)

    return types.void(numbers, types.uint64, types.uint64, types.int32), generate


@intrinsic
def add_lanes(_: Any, lanes: Any, sums: Any, target: Any, values: Any, sources: Any) -> Any:
    """Read both float64 arrays as groups of `lanes` numbers, and add some of `values`, in turn, to one of `sums`.

    `lanes` must be a constant, and `sources` a tuple.
    """
    if not isinstance(lanes, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        group = ir.VectorType(ir.DoubleType(), lanes.literal_value)
        place = _pointer(context, builder, sums, arguments[1], arguments[2], group)
        total = builder.load(place, align=8)
        for source in cgutils.unpack_tuple(builder, arguments[4]):
            added = builder.load(_pointer(context, builder, values, arguments[3], source, group), align=8)
            total = builder.fadd(total, added)
        builder.store(total, place, align=8)

    return types.void(lanes, sums, types.uint64, values, sources), generate


@intrinsic
def prefetch(_: Any, array: Any) -> Any:
    """Start to load a contiguous array into the cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        parts, byte, flag = context.make_array(array)(context, builder, arguments[0]), ir.IntType(8), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [byte.as_pointer(), flag, flag, flag])
        fetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        size = builder.mul(parts.nitems, parts.itemsize)
        with cgutils.for_range_slice(builder, size.type(0), size, size.type(64)) as (at, _):
            builder.call(fetch, [_pointer(context, builder, array, arguments[0], at, byte), flag(0), flag(3), flag(1)])

    return types.void(array), generate


@intrinsic
def lowest(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set. There must be one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.uint64(types.uint64), generate
