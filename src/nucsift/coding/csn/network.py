"""The Class Similarity Network, as published."""

from collections.abc import Sequence

from nucsift.coding.nn.layers import Array, Backend, Shapes, Weights, dense, dense_shapes
from nucsift.core.arrays import sigmoid

FILTERS = 8  # The paper gives no number.
HIDDEN_UNITS = 128  # As in the paper.
CLASSES = ("positive", "negative")
DENSE_PATHS = ("z2", "z3")


def shapes(feature_count: int) -> Shapes:
    result: Shapes = {}
    for branch in ("input", *CLASSES):
        result |= dense_shapes(f"{branch}.conv1", 2, FILTERS)
        result |= dense_shapes(f"{branch}.conv2", 2 * FILTERS, FILTERS)
    width = FILTERS * (feature_count - 2)
    for name in CLASSES:
        result |= dense_shapes(f"{name}.z1", width, HIDDEN_UNITS)
        result |= dense_shapes(f"{name}.z2", HIDDEN_UNITS, 1)
        result |= dense_shapes(f"{name}.z3", width, 1)
    return result


def convolve(backend: Backend, weights: Weights, branch: str, features: Array) -> Array:
    """Two convolutions of kernel 2 and stride 1 along the features. Records are columns."""
    records = features.shape[1]
    x = features.reshape(1, -1)
    for layer in ("conv1", "conv2"):
        # The next feature lies `records` columns on, so a convolution is one matrix product.
        pairs = backend.xp.concat([x[:, :-records], x[:, records:]])
        x = backend.relu(dense(backend, weights, f"{branch}.{layer}", pairs))
    return x.reshape(-1, records)


def class_node(
    backend: Backend, weights: Weights, name: str, x: Array, paths: Sequence[str] = DENSE_PATHS
) -> Array:
    """The fully connected module of one class: z2 + z3."""
    logits = []
    if "z2" in paths:
        z1 = backend.relu(dense(backend, weights, f"{name}.z1", backend.dropout(x, 0.2)))
        logits.append(dense(backend, weights, f"{name}.z2", z1))
    if "z3" in paths:
        logits.append(dense(backend, weights, f"{name}.z3", backend.dropout(x, 0.5)))
    return sum(sigmoid(logit, backend.xp) for logit in logits)


def convolve_references(backend: Backend, weights: Weights, references: Sequence[Array]) -> list[Array]:
    """`references` holds positive and negative features: random members, or the class means."""
    return [convolve(backend, weights, name, x) for name, x in zip(CLASSES, references, strict=True)]


def similarities(
    backend: Backend,
    weights: Weights,
    features: Array,
    references: Sequence[Array],
    paths: Sequence[str] = DENSE_PATHS,
) -> Array:
    """The positive and the negative node, as two rows. `references` are already convolved."""
    x = convolve(backend, weights, "input", features)
    nodes = zip(CLASSES, references, strict=True)
    return backend.xp.concat([class_node(backend, weights, name, x - other, paths) for name, other in nodes])
