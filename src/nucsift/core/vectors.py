"""Operations on 32 bytes at once, for kernels whose loops the compiler cannot vectorise.

They check no bounds: the caller must know that `WIDTH` bytes follow each place.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nucsift.core.arrays import Bytes

WIDTH = 32
_VECTOR = ir.VectorType(ir.IntType(8), WIDTH)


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


def _copy_vector(typing_context: Any, source: Any, start: Any, target: Any, destination: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_pointer(context, builder, source, *arguments[:2]), align=1)
        builder.store(values, _pointer(context, builder, target, *arguments[2:]), align=1)
        return context.get_dummy_value()

    is_contiguous = source.layout == target.layout == "C"
    return (types.none(source, types.int64, target, types.int64), generate) if is_contiguous else None


bits_above: Callable[[Bytes, int, int], Any] = intrinsic(_bits_above)
"""`bits_above(array, place, limit)`: a word whose bit `i` tells if `limit < array[place + i] < 128`."""

copy_vector: Callable[[Bytes, int, Bytes, int], None] = intrinsic(_copy_vector)
"""`copy_vector(source, start, target, destination)`."""
