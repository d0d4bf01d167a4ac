"""Models on disk: safetensors, with a format version, provenance and a checksum. Never pickle."""

import os
from functools import lru_cache
from pathlib import Path

import numpy as np

from nucsift import defaults
from nucsift.coding.csn.model import PaperModel
from nucsift.coding.default.migration import from_format_1
from nucsift.coding.default.model import DefaultModel
from nucsift.coding.model import Model
from nucsift.core.errors import NucsiftError
from nucsift.io import tensor_files
from nucsift.io.files import PathLike
from nucsift.io.output_files import Destination, OutputFiles

FORMAT_VERSION = 2

SHIPPED = Path(__file__).with_name("models")
_METHODS: dict[str, type[Model]] = {kind.method: kind for kind in (DefaultModel, PaperModel)}


def load_model(model: PathLike | Model = defaults.MODEL) -> Model:
    """Load a shipped model by name, or a file from `nucsift train`.

    Raises:
        NucsiftError: The file is absent, damaged, not a model, or from a newer release.
    """
    if isinstance(model, Model):
        return model
    return (
        _load_shipped(model)
        if isinstance(model, str) and model in _METHODS
        else _load(Path(model), os.fspath(model))
    )


def save_model(model: Model, path: Destination) -> None:
    """Write a model to one file, which appears whole or not at all."""
    with OutputFiles() as files:
        files.open(path).write(serialise(model))


def serialise(model: Model) -> bytes:
    header = {
        "format_version": FORMAT_VERSION,
        "method": model.method,
        "checksum": _checksum(model.tensors),
        "provenance": model.provenance,
    }
    return tensor_files.pack(model.tensors, header)


@lru_cache
def _load_shipped(name: str) -> Model:
    return _load(SHIPPED / f"{name}.safetensors", name)


def _load(path: Path, name: str) -> Model:
    if not path.is_file():
        raise NucsiftError(f"{name}: no such model file; give a path, or one of: {', '.join(_METHODS)}")
    with path.open("rb") as file, tensor_files.reading(name, "nucsift model", "copy or train it again"):
        head = file.read(16)
        tensor_files.require(tensor_files.is_tensor_file(head))
        tensors, header = tensor_files.unpack(head + file.read())
        tensor_files.refuse_newer(header["format_version"], FORMAT_VERSION, name)
        kind = _METHODS[header["method"]]
        tensor_files.require(_checksum(tensors) == header["checksum"])
        if kind is DefaultModel and header["format_version"] == 1:
            tensors = dict(from_format_1(tensors))
        layout = {key: (tensor.dtype.name, tensor.shape) for key, tensor in tensors.items()}
        tensor_files.require(layout == kind.layout())
        tensor_files.require(all(np.isfinite(tensor).all() for tensor in tensors.values()))
        model = kind(tensors, header["provenance"], name)
    model.checksum = header["checksum"]
    return model


def _checksum(tensors: tensor_files.Tensors) -> str:
    return f"crc32:{tensor_files.checksum(tensors, sorted(tensors)):08x}"
