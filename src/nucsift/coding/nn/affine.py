"""`weights @ x + bias`, rounded the same way in every column.

BLAS is no faster here, and cannot promise that: OpenBLAS's AVX2 kernel sums the outer columns of a block
in another order, so a probability would depend on where its transcript stood in the file.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nucsift.core.arrays import Floats
from nucsift.core.jit import compiled_as, kernel

# A tile's twelve sums, three inputs and one weight fill the sixteen registers of AVX2.
_LANES, _VECTORS, _TILE_ROWS = 8, 3, 4
TILE_COLUMNS = _LANES * _VECTORS

_VECTOR = ir.VectorType(ir.FloatType(), _LANES)
_INDEX = ir.IntType(64)


def affine(weights: Floats, bias: Floats, x: Floats) -> Floats:
    """`x` is (inputs, columns), or a stack of such. Multiples of `TILE_COLUMNS` need no copy."""
    *stack, inputs, columns = x.shape
    if (inputs, len(bias)) != weights.shape[::-1]:
        raise ValueError(
            f"weights of shape {weights.shape} do not fit {inputs} inputs and {len(bias)} biases"
        )
    if padding := -columns % TILE_COLUMNS:
        return affine(weights, bias, np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, padding)]))[..., :columns]
    out = np.empty((*stack, len(weights), columns), np.float32)
    weights, bias, x = (np.ascontiguousarray(array, np.float32) for array in (weights, bias, x))
    _affine(weights, bias, x.reshape(-1, inputs, columns), out.reshape(-1, len(weights), columns))
    return out


@kernel
def _affine(weights: Floats, bias: Floats, x: Floats, out: Floats) -> None:
    for layer in range(len(x)):
        for column in range(0, x.shape[2], TILE_COLUMNS):
            for row in range(0, len(weights), _TILE_ROWS):
                _fill_tile(weights, bias, x[layer], out[layer], row, column)


def _tile(typing_context: Any, weights: Any, bias: Any, x: Any, out: Any, row: Any, column: Any) -> Any:
    """Written as vector instructions, since the compiler will not keep a tile of sums in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = [context.make_array(signature.args[n])(context, builder, arguments[n]) for n in range(4)]
        weights, bias, x, out = arrays
        outputs, inputs = cgutils.unpack_tuple(builder, weights.shape)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_VECTOR, [_VECTOR] * 3), f"llvm.fmuladd.v{_LANES}f32"
        )

        def cell(array: Any, row: Any, column: Any) -> Any:
            width = builder.extract_value(array.shape, 1)
            return builder.gep(array.data, [builder.add(builder.mul(row, width), column)])

        def in_every_lane(pointer: Any) -> Any:
            first = builder.insert_element(_VECTOR(ir.Undefined), builder.load(pointer), ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _LANES)(None))

        def vectors(array: Any, row: Any) -> list[Any]:
            columns = (builder.add(arguments[5], _INDEX(_LANES * n)) for n in range(_VECTORS))
            return [builder.bitcast(cell(array, row, column), _VECTOR.as_pointer()) for column in columns]

        # Past the last output, the tile's first row is computed again.
        wanted = (builder.add(arguments[4], _INDEX(n)) for n in range(_TILE_ROWS))
        rows = [builder.select(builder.icmp_signed("<", row, outputs), row, arguments[4]) for row in wanted]
        sums = [
            [
                cgutils.alloca_once_value(builder, in_every_lane(cell(bias, row, _INDEX(0))))
                for _ in range(_VECTORS)
            ]
            for row in rows
        ]
        with cgutils.for_range(builder, inputs) as loop:
            values = [builder.load(pointer, align=4) for pointer in vectors(x, loop.index)]
            for row, totals in zip(rows, sums, strict=True):
                weight = in_every_lane(cell(weights, row, loop.index))
                for value, total in zip(values, totals, strict=True):
                    builder.store(builder.call(multiply_add, [weight, value, builder.load(total)]), total)
        for row, totals in zip(rows, sums, strict=True):
            for total, pointer in zip(totals, vectors(out, row), strict=True):
                builder.store(builder.load(total), pointer, align=4)
        return context.get_dummy_value()

    return types.none(weights, bias, x, out, types.int64, types.int64), generate


@compiled_as(_tile)
def _fill_tile(weights: Floats, bias: Floats, x: Floats, out: Floats, row: int, column: int) -> None:
    rows, columns = slice(row, row + _TILE_ROWS), slice(column, column + TILE_COLUMNS)
    out[rows, columns] = weights[rows] @ x[:, columns] + bias[rows]
