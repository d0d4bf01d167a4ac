"""Short names for the array types that the project passes around, and what all its parts do with them."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]


def spread(items: Ints, count: int) -> Ints:
    """At most `count` of the items, evenly spaced."""
    return items if len(items) <= count else items[np.arange(count) * len(items) // count]


def crc32(arrays: Iterable[NDArray[Any]]) -> int:
    """The checksum of contiguous arrays, in their order."""
    checksum = 0
    for array in arrays:
        checksum = zlib.crc32(array.data, checksum)
    return checksum
