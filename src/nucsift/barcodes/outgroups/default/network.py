"""The default method's fitted part: a small network that weighs each cluster against its whole set.

Each layer gives a cluster a summary of the set beside its own state (a "deep set": Zaheer et al. 2017). That
is how the same distance can be usual in one family and foreign in another.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nucsift.barcodes.outgroups.default.evidence import Evidence
from nucsift.core.arrays import Doubles, sigmoid
from nucsift.io import tensor_files

MODEL_PATH = Path(__file__).with_name("models") / "outgroups.safetensors"
LAYERS = 3

# Where a taxon's clusters are well sampled, a rare one is more suspect: between these mean sizes, the odds
# grow in proportion. It was set on the development tasks, and is neutral on held-out families.
_DEPTHS = (2, 10)

Array = Any
Summarise = Callable[[int, Array], Array]
"""From a layer's number and the clusters' states, the summary that each cluster gets."""


def forward(xp: Any, weights: Mapping[str, Array], inputs: Array, summarise: Summarise) -> Array:
    """The log-odds that each cluster is foreign. It runs on NumPy to predict and on PyTorch to train."""

    def dense(name: str, x: Array) -> Array:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    states = dense("input", inputs)
    for layer in range(LAYERS):
        hidden = dense(f"own{layer}", states) + summarise(layer, states)
        states = states + dense(f"update{layer}", hidden * sigmoid(hidden, xp))
    return dense("output", states)[..., 0]


def summary(xp: Any, weights: Mapping[str, Array], layer: int, states: Array, shares: Array) -> Array:
    """A set's states, averaged over clusters and over sequences, and their soft maximum.

    `shares` holds each cluster's share of the set in those two ways, each as a row for every set.
    """
    by_cluster, by_sequence = shares
    largest = xp.log(by_cluster @ xp.exp(xp.clip(states, -15, 15)))
    pooled = xp.concat([by_cluster @ states, by_sequence @ states, largest], axis=-1)
    return pooled @ weights[f"set{layer}.weight"]


@dataclass(frozen=True, eq=False)
class Null:
    """The share of a clean set's records that reach each score."""

    scores: Doubles
    log_tails: Doubles

    def tail(self, points: Doubles) -> Doubles:
        return np.exp(np.interp(points, self.scores, self.log_tails))

    def threshold(self, alpha: float) -> float:
        return float(np.interp(-np.log(alpha), -self.log_tails, self.scores))


@dataclass(frozen=True, eq=False)
class Model:
    """An ensemble, with its members along the first axis of each weight, and its null distribution.

    Attributes:
        inputs: The names of the evidence that it reads, in order.
    """

    inputs: list[str]
    tensors: tensor_files.Tensors

    @property
    def null(self) -> Null:
        return Null(self.tensors["null.scores"], self.tensors["null.log_tails"])

    def judge(self, clusters: Evidence, sizes: Doubles) -> tuple[Doubles, Callable[[Evidence], Doubles]]:
        """The log-odds of a set's clusters, and a function that gives those of others against that set."""
        shares = np.array([[np.full(len(sizes), 1 / len(sizes))], [sizes / sizes.sum()]], np.float32)
        summaries = []

        def summarise(layer: int, states: Array) -> Array:
            summaries.append(summary(np, self.tensors, layer, states, shares))
            return summaries[layer]

        prior = np.log(np.clip(sizes.mean(), *_DEPTHS) / _DEPTHS[0])
        log_odds = prior + self._run(clusters, summarise)
        return log_odds, lambda others: prior + self._run(others, lambda layer, _: summaries[layer])

    def _run(self, evidence: Evidence, summarise: Summarise) -> Doubles:
        inputs = np.array([evidence[name] for name in self.inputs], np.float32).T
        return np.asarray(forward(np, self.tensors, inputs, summarise).mean(axis=0), np.float64)


def serialise(models: Mapping[str, Model], provenance: Mapping[str, Any]) -> bytes:
    tensors = {
        f"{use}/{name}": tensor for use, model in models.items() for name, tensor in model.tensors.items()
    }
    inputs = {use: model.inputs for use, model in models.items()}
    return tensor_files.pack_shipped(tensors, {"inputs": inputs, "provenance": provenance})


@cache
def shipped_models() -> dict[str, Model]:
    """The model for a `set` that is judged by itself, and the one for a trusted `reference`."""
    tensors, header = tensor_files.read_shipped(MODEL_PATH)
    return {
        use: Model(inputs, {key.partition("/")[2]: tensors[key] for key in tensors if key.startswith(use)})
        for use, inputs in header["inputs"].items()
    }
