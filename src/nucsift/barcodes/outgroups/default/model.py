"""The default method's fitted part: small networks that weigh the evidence, and their null distributions.

`training/outgroups_fit.py` makes the file.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from nucsift.barcodes.outgroups.default.isolation import Evidence
from nucsift.core.arrays import Doubles, Floats, sigmoid
from nucsift.core.errors import NucsiftError

FORMAT_VERSION = "1"
MODEL_PATH = Path(__file__).with_name("models") / "outgroups.safetensors"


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
class OutgroupModel:
    """Network `n` has arrays `n.weights.0`, `n.bias.0` and so on, with one slice for each of its members."""

    arrays: Mapping[str, NDArray[Any]]

    def predict(self, network: str, evidence: Evidence) -> Doubles:
        """The mean output of a network's members."""
        values, depth = as_matrix(evidence), 0
        while f"{network}.weights.{depth}" in self.arrays:
            if depth:
                values *= sigmoid(values)  # SiLU.
            values = (
                values @ self.arrays[f"{network}.weights.{depth}"] + self.arrays[f"{network}.bias.{depth}"]
            )
            depth += 1
        return np.asarray(values[:, :, 0].mean(axis=0), np.float64)

    def null(self, name: str) -> Null:
        return Null(self.arrays[f"{name}.null.scores"], self.arrays[f"{name}.null.log_tails"])


def as_matrix(evidence: Evidence) -> Floats:
    return np.array(list(evidence.values()), np.float32).T


@cache
def shipped_model() -> OutgroupModel:
    with safe_open(MODEL_PATH, "numpy") as file:
        if file.metadata()["format_version"] != FORMAT_VERSION:
            raise NucsiftError(f"{MODEL_PATH} belongs to another version of nucsift; install nucsift again")
        return OutgroupModel({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
