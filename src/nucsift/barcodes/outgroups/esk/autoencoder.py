"""ESK's stacked autoencoder with elastic-net penalties, in NumPy.

Inputs are centred, with 0 for a missing cell, and a mask keeps missing cells out of the loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nucsift import defaults
from nucsift.core.arrays import Doubles, Floats
from nucsift.core.errors import UsageError

MAX_LAYER_SIZE = 4096

# The paper gives neither. The rate is Adam's usual one.
_BATCH = 64
_LEARNING_RATE = 1e-3


@dataclass(frozen=True)
class AutoencoderSettings:
    """How ESK's network is built and fitted.

    Attributes:
        layers: The sizes of the encoder's hidden layers. The decoder mirrors them.
        lambda1: The weight of the L2 penalty, the sum of squared weights (the paper's numbering).
        lambda2: The weight of the L1 penalty, the sum of absolute weights.
        epochs: Passes over the records, for each layer's pre-training and again for fine-tuning.
        seed: Fixes the first weights and the order of the records.
    """

    layers: Sequence[int] = defaults.ESK_LAYERS
    lambda1: float = defaults.ESK_LAMBDA1
    lambda2: float = defaults.ESK_LAMBDA2
    epochs: int = defaults.ESK_EPOCHS
    seed: int = defaults.SEED

    def __post_init__(self) -> None:
        if not self.layers or not all(1 <= size <= MAX_LAYER_SIZE for size in self.layers):
            raise UsageError(f"layers must be one or more sizes from 1 to {MAX_LAYER_SIZE}, such as 64,16")
        if not (0 <= self.lambda1 <= 1 and 0 <= self.lambda2 <= 1):
            raise UsageError("lambda1 and lambda2 must lie between 0 and 1")
        if self.epochs < 1 or self.seed < 0:
            raise UsageError("epochs must be at least 1, and the seed at least 0")


class Layer(NamedTuple):
    weights: Floats
    bias: Floats
    is_linear: bool = False

    def __call__(self, inputs: Floats) -> Floats:
        total: Floats = inputs @ self.weights + self.bias
        return total if self.is_linear else np.tanh(total)


def fit(inputs: Floats, mask: Floats, settings: AutoencoderSettings) -> list[Layer]:
    """Pre-train each layer to reproduce the codes of the one before, then fine-tune the whole stack."""
    random = np.random.default_rng(settings.seed)
    encoders: list[Layer] = []
    decoders: list[Layer] = []
    codes, code_mask = inputs, mask
    for wide, narrow in pairwise([inputs.shape[1], *settings.layers]):
        encoder = _new_layer(wide, narrow, random)
        decoder = _new_layer(narrow, wide, random)._replace(is_linear=not decoders)
        _train([encoder, decoder], codes, code_mask, settings, random)
        encoders.append(encoder)
        decoders.insert(0, decoder)
        codes = encoder(codes)
        code_mask = np.ones_like(codes)
    _train(encoders + decoders, inputs, mask, settings, random)
    return encoders + decoders


def outgroup_scores(
    layers: list[Layer], inputs: Floats, mask: Floats, settings: AutoencoderSettings
) -> Doubles:
    """Each record's own term of the loss: its mean squared error, plus the penalties that all share."""
    errors = (_activations(layers, inputs)[-1] - inputs) * mask
    penalty = sum(
        settings.lambda1 * np.square(layer.weights).sum() + settings.lambda2 * np.abs(layer.weights).sum()
        for layer in layers
    )
    mean_errors = np.square(errors).sum(axis=1, dtype=np.float64) / np.maximum(mask.sum(axis=1), 1)
    return np.asarray(mean_errors + penalty)


def gradients(
    layers: list[Layer], inputs: Floats, mask: Floats, settings: AutoencoderSettings
) -> list[Floats]:
    """The gradient of the mean of `outgroup_scores`, for each layer's weights and then its bias."""
    activations = _activations(layers, inputs)
    share = 2 / len(inputs) / np.maximum(mask.sum(axis=1, keepdims=True), 1)
    slope = (activations[-1] - inputs) * mask * share
    found: list[Floats] = []
    for depth, layer in reversed(list(enumerate(layers))):
        if not layer.is_linear:
            slope *= 1 - np.square(activations[depth + 1])
        penalty = 2 * settings.lambda1 * layer.weights + settings.lambda2 * np.sign(layer.weights)
        found[:0] = [activations[depth].T @ slope + penalty, slope.sum(axis=0)]
        if depth:
            slope = slope @ layer.weights.T
    return found


def _new_layer(inputs: int, outputs: int, random: np.random.Generator) -> Layer:
    spread = (2 / (inputs + outputs)) ** 0.5
    return Layer(
        spread * random.standard_normal((inputs, outputs), np.float32), np.zeros(outputs, np.float32)
    )


def _activations(layers: list[Layer], inputs: Floats) -> list[Floats]:
    activations = [inputs]
    for layer in layers:
        activations.append(layer(activations[-1]))
    return activations


def _train(
    layers: list[Layer],
    inputs: Floats,
    mask: Floats,
    settings: AutoencoderSettings,
    random: np.random.Generator,
) -> None:
    """Adam on shuffled mini-batches, in place."""
    parameters = [array for layer in layers for array in (layer.weights, layer.bias)]
    means, squares = ([np.zeros_like(array) for array in parameters] for _ in range(2))
    step = 0
    for _ in range(settings.epochs):
        for rows in np.array_split(random.permutation(len(inputs)), -(-len(inputs) // _BATCH)):
            step += 1
            rate = _LEARNING_RATE * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            slopes = gradients(layers, inputs[rows], mask[rows], settings)
            for array, mean, square, slope in zip(parameters, means, squares, slopes, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.001 * (np.square(slope) - square)
                array -= rate * mean / (np.sqrt(square) + 1e-8)
