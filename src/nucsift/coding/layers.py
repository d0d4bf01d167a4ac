"""Pieces of networks. Each is written once, and runs on NumPy to predict and on PyTorch to train."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from nucsift.core.arrays import Floats

Array = Any
Weights = Mapping[str, Array]
Shapes = dict[str, tuple[int, ...]]

BLOCK_ROWS = 96


class Backend(NamedTuple):
    """An array library, with what differs between predicting and training."""

    xp: Any
    relu: Callable[[Array], Array]
    dropout: Callable[[Array, float], Array]


PREDICTION = Backend(np, lambda x: np.maximum(x, np.float32(0), out=x), lambda x, _rate: x)


def dense_shapes(name: str, inputs: int, outputs: int) -> Shapes:
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs, 1)}


def dense(weights: Weights, name: str, x: Array) -> Array:
    """Records are columns: adding a bias or summing over features then runs along long rows."""
    result = weights[f"{name}.weight"] @ x
    result += weights[f"{name}.bias"]
    return result


def sigmoid(backend: Backend, x: Array) -> Array:
    return 0.5 + 0.5 * backend.xp.tanh(0.5 * x)  # This form cannot overflow.


def member_weights(tensors: Weights, member: int) -> dict[str, Array]:
    """One network of an ensemble, whose weights are stacked under names that start with `net.`."""
    return {name.removeprefix("net."): tensors[name][member] for name in tensors if name.startswith("net.")}


def in_blocks(forward: Callable[[Floats], Floats], rows: Floats) -> Floats:
    """Apply `forward` to padded blocks of one shape, with records as columns.

    BLAS rounds differently for different shapes, and no result may depend on its neighbours.
    """
    results = []
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        if len(block) < BLOCK_ROWS:
            block = np.concatenate([block, np.zeros((BLOCK_ROWS - len(block), *block.shape[1:]), np.float32)])
        results.append(forward(block.T))
    return np.concatenate(results, axis=-1)[..., : len(rows)]
