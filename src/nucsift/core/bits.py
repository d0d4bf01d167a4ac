"""Single machine instructions for use in kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from nucsift.core.jit import inline


@inline
def larger(first: np.float32, second: np.float32) -> np.float32:
    """Unlike `max`, never a branch. Whole numbers are exact as floats up to 2 ** 24."""
    return first if first > second else second


def _popcount(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate


popcount: Callable[[Any], int] = intrinsic(_popcount)
"""The number of set bits in a word."""

trailing_zeros: Callable[[Any], int] = intrinsic(_trailing_zeros)
"""The place of a word's lowest set bit, or 64 if it has none."""
