"""Machine instructions for kernels, where the compiler would not find them itself.

The vector ones check no bounds: the caller must know that `WIDTH` bytes follow each place.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nucsift.core.arrays import Bytes, Words
from nucsift.core.jit import compiled_as, inline

WIDTH = 32  # The bytes of an AVX2 register. Other processors take it in halves.
_VECTOR = ir.VectorType(ir.IntType(8), WIDTH)


@inline
def larger(first: np.float32, second: np.float32) -> np.float32:
    """Unlike `max`, never a branch. Whole numbers are exact as floats up to 2 ** 24."""
    return first if first > second else second


def _popcount(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@compiled_as(_popcount)
def popcount(word: Any) -> int:
    """The number of set bits in a word."""
    return int(word).bit_count()


def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate


@compiled_as(_trailing_zeros)
def trailing_zeros(word: Any) -> int:
    """The place of a word's lowest set bit, or 64 if it has none."""
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


def _pointer(context: Any, builder: Any, kind: Any, array: Any, place: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [place]), _VECTOR.as_pointer())


def _bits_above(typing_context: Any, array: Any, place: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_pointer(context, builder, array, *arguments[:2]), align=1)
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[2], ir.IntType(32)(0))
        limits = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
        bits = builder.bitcast(builder.icmp_signed(">", values, limits), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return (types.uint64(array, types.int64, types.int8), generate) if array.layout == "C" else None


@compiled_as(_bits_above)
def bits_above(array: Bytes, place: int, limit: int) -> np.uint64:
    """A word whose bit `i` tells if `limit < array[place + i] < 128`, for `i` below `WIDTH`."""
    is_above = array[place : place + WIDTH].view(np.int8) > limit
    return np.uint64(int.from_bytes(np.packbits(is_above, bitorder="little").tobytes(), "little"))


def _copy_vector(typing_context: Any, source: Any, start: Any, target: Any, destination: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_pointer(context, builder, source, *arguments[:2]), align=1)
        builder.store(values, _pointer(context, builder, target, *arguments[2:]), align=1)
        return context.get_dummy_value()

    is_contiguous = source.layout == target.layout == "C"
    return (types.none(source, types.int64, target, types.int64), generate) if is_contiguous else None


@compiled_as(_copy_vector)
def copy_vector(source: Bytes, start: int, target: Bytes, destination: int) -> None:
    target[destination : destination + WIDTH] = source[start : start + WIDTH]


def _prefetch(typing_context: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, word = _pointer(context, builder, array, *arguments), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, word(0), word(3), word(1)])  # To read, into every cache, data.
        return context.get_dummy_value()

    return types.none(array, types.uint64), generate


@compiled_as(_prefetch)
def prefetch(array: Words, place: np.uint64) -> None:
    """Start to fetch `array[place]` into the cache, while other work goes on."""
