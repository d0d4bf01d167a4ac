"""Short names for the array types that the project passes around, and what all its parts do with them."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Int16s = NDArray[np.int16]
Int32s = NDArray[np.int32]
Words = NDArray[np.uint64]
Array = TypeVar("Array")


def spread(items: Ints, count: int) -> Ints:
    """At most `count` of the items, evenly spaced."""
    return items if len(items) <= count else items[np.arange(count) * len(items) // count]


def sigmoid(log_odds: Array, xp: Any = np) -> Array:
    """The logistic function, in a form that cannot overflow. `xp` is the array's library."""
    probability: Array = 0.5 + 0.5 * xp.tanh(0.5 * cast("Any", log_odds))
    return probability
