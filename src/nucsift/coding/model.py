"""What prediction needs from a model, whatever its method."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nucsift.coding.nn.layers import Shapes
from nucsift.coding.transcripts import Transcripts
from nucsift.core.arrays import Bools, Doubles, Floats, Ints, sigmoid
from nucsift.io.tensor_files import Tensors

Layout = dict[str, tuple[str, tuple[int, ...]]]


class Scores(NamedTuple):
    """One value a transcript. The ORF is `[start, end)` with its stop, and empty where there is none."""

    log_odds: Floats
    orf_starts: Ints
    orf_ends: Ints
    frameshifted: Bools


class Model(ABC):
    """A trained classifier: get one from `load_model` or `train_model`.

    Attributes:
        name: The name of a shipped model, or the path of its file.
        provenance: What it was trained on, how, and its held-out figures.
    """

    method: ClassVar[str]

    def __init__(self, tensors: Tensors, provenance: Mapping[str, Any], name: str = "unsaved") -> None:
        self.tensors = tensors
        self.provenance = dict(provenance)
        self.name = name
        self.checksum: str | None = None

    @property
    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "method": self.method, "checksum": self.checksum}

    @classmethod
    @abstractmethod
    def layout(cls) -> Layout:
        """The type and shape of every tensor. Kernels index by them, so files are checked against it."""

    @abstractmethod
    def score(self, transcripts: Transcripts, *, raw: bool = False) -> Scores:
        """Judge one or more transcripts, or `raw` long reads. Safe to call from several threads."""


def probability_of(log_odds: Floats) -> Doubles:
    """Rounded as it is printed, so that a label never contradicts the figure beside it."""
    return sigmoid(log_odds.astype(np.float64)).round(4)


def ensemble_layout(shapes: Shapes, members: int) -> Layout:
    return {f"net.{name}": ("float32", (members, *shape)) for name, shape in shapes.items()}
