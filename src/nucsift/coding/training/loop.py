"""The training loop that every network shares."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from nucsift.coding.nn.layers import Array, Backend, Shapes, Weights
from nucsift.core.arrays import Floats, Ints
from nucsift.core.errors import NucsiftError

try:
    import torch
except ImportError:
    raise NucsiftError(
        "training needs PyTorch; run: pip install 'nucsift[train]', or in a clone: pip install '.[train]'"
    ) from None

Loss = Callable[[Backend, Weights, Ints], Array]
"""The loss of some rows of the training set."""

_TORCH_THREADS = threading.Lock()
log = logging.getLogger(__name__)


class Schedule(NamedTuple):
    """With `annealed`, AdamW on a one-cycle rate; otherwise Adamax at a constant one."""

    epochs: int
    batch_size: int = 256
    learning_rate: float = 0.002
    annealed: bool = False
    weight_decay: float = 0.0


def initial_weights(shapes: Shapes, random: np.random.Generator) -> dict[str, Floats]:
    """Glorot-uniform weights and zero biases, as in Keras, which the paper used."""
    limits = {name: np.sqrt(6 / sum(shape)) * name.endswith("weight") for name, shape in shapes.items()}
    return {
        name: random.uniform(-limit, limit, shapes[name]).astype(np.float32) for name, limit in limits.items()
    }


def standardisation(features: Floats) -> tuple[Floats, Floats]:
    """What to subtract and then multiply by for z-scores. A constant feature is left unscaled."""
    spread = features.std(axis=0, dtype=np.float64)
    scale = 1 / np.where(spread > 1e-6, spread, 1)
    return features.mean(axis=0, dtype=np.float64).astype(np.float32), scale.astype(np.float32)


def optimise(
    start: Mapping[str, Floats],
    loss: Loss,
    draw_rows: Callable[[int], Ints],
    schedule: Schedule,
    random: np.random.Generator,
    name: str = "network",
) -> dict[str, Floats]:
    """Minimise `loss`. `draw_rows(epoch)` gives that epoch's rows, in the order to visit them."""
    with _one_torch_thread():
        weights = {key: torch.tensor(value, requires_grad=True) for key, value in start.items()}
        backend = Backend(
            torch,
            lambda weight, bias, x: weight @ x + bias,
            torch.relu,
            lambda x, rate: _dropout(x, rate, random),
        )
        optimiser = _optimiser(list(weights.values()), schedule)
        for epoch in range(schedule.epochs):
            log.info("training %s: epoch %d of %d", name, epoch + 1, schedule.epochs)
            rows = draw_rows(epoch)
            for first in range(0, len(rows), schedule.batch_size):
                if schedule.annealed:
                    done = (epoch + (first + 1) / len(rows)) / schedule.epochs
                    optimiser.param_groups[0]["lr"] = schedule.learning_rate * min(
                        10 * done, (1 - done) / 0.9
                    )
                optimiser.zero_grad()
                loss(backend, weights, rows[first : first + schedule.batch_size]).backward()
                optimiser.step()
        return {key: value.detach().numpy() for key, value in weights.items()}


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """The matrices are too small for threads to help, and one thread keeps a seed's result the same."""
    with _TORCH_THREADS:  # The setting is partly each thread's own, so callers take turns.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def stack_members(members: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
    return {f"net.{name}": np.stack([member[name] for member in members]) for name in members[0]}


def _optimiser(weights: list[Any], schedule: Schedule) -> torch.optim.Optimizer:
    if schedule.annealed:
        return torch.optim.AdamW(
            weights, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )
    return torch.optim.Adamax(weights, schedule.learning_rate, foreach=True)


def _dropout(x: Array, rate: float, random: np.random.Generator) -> Array:
    """NumPy's raw bits cost a fraction of PyTorch's generator, which would take most of a step."""
    draws = random.bit_generator.random_raw(x.numel() // 4 + 1).view(np.uint16)[: x.numel()]
    mask = (draws >= np.uint16(rate * 65536)) * np.float32(1 / (1 - rate))
    return x * torch.from_numpy(mask.reshape(x.shape))
