"""Pieces of networks. Each is written once, and runs on NumPy to predict and on PyTorch to train."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from nucsift.coding.nn.affine import TILE_COLUMNS, affine
from nucsift.core.arrays import Floats

Array = Any
Weights = Mapping[str, Array]
Shapes = dict[str, tuple[int, ...]]

# Few enough to stay in the cache, and enough that threads seldom meet at the GIL.
_BLOCK_ROWS = 17 * TILE_COLUMNS


class Backend(NamedTuple):
    """An array library, with what differs between predicting and training."""

    xp: Any
    affine: Callable[[Array, Array, Array], Array]
    relu: Callable[[Array], Array]
    dropout: Callable[[Array, float], Array]


PREDICTION = Backend(np, affine, lambda x: np.maximum(x, np.float32(0), out=x), lambda x, _rate: x)


def dense_shapes(name: str, inputs: int, outputs: int) -> Shapes:
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs, 1)}


def dense(backend: Backend, weights: Weights, name: str, x: Array) -> Array:
    """Records are columns: adding a bias or summing over features then runs along long rows."""
    return backend.affine(weights[f"{name}.weight"], weights[f"{name}.bias"], x)


def member_weights(tensors: Weights, member: int) -> dict[str, Array]:
    """One network of an ensemble, whose weights are stacked under names that start with `net.`."""
    return {name.removeprefix("net."): tensors[name][member] for name in tensors if name.startswith("net.")}


def in_blocks(forward: Callable[[Floats], Floats], rows: Floats) -> Floats:
    """Apply `forward` to blocks of the rows, turned into columns and padded to whole tiles."""
    results = []
    for start in range(0, len(rows), _BLOCK_ROWS):
        part = rows[start : start + _BLOCK_ROWS]
        block = np.zeros((rows.shape[1], len(part) + -len(part) % TILE_COLUMNS), np.float32)
        block[:, : len(part)] = part.T
        results.append(forward(block)[:, : len(part)])
    return np.concatenate(results, axis=1)
