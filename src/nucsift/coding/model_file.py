"""Models on disk: safetensors, with a format version, provenance and a checksum. Never pickle."""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from nucsift.coding.default_model import DefaultModel
from nucsift.coding.model import Model, Tensors
from nucsift.coding.paper_model import PaperModel
from nucsift.core.arrays import crc32
from nucsift.core.errors import NucsiftError
from nucsift.io.files import OutputFiles, PathLike

FORMAT_VERSION = 1
DEFAULT_MODEL = DefaultModel.method

_SHIPPED = Path(__file__).with_name("models")
_METHODS: dict[str, type[Model]] = {kind.method: kind for kind in (DefaultModel, PaperModel)}


def load_model(model: PathLike | Model = DEFAULT_MODEL) -> Model:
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


def save_model(model: Model, path: PathLike) -> None:
    """Write a model to one file, which appears whole or not at all."""
    with OutputFiles() as files:
        files.open(path).write(serialise(model))


def serialise(model: Model) -> bytes:
    # safetensors silently scrambles an array that is not C-contiguous.
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in model.tensors.items()}
    header = {
        "format_version": FORMAT_VERSION,
        "method": model.method,
        "checksum": _checksum(tensors),
        "provenance": model.provenance,
    }
    return safetensors.numpy.save(tensors, {"nucsift": json.dumps(header)})


@lru_cache
def _load_shipped(name: str) -> Model:
    return _load(_SHIPPED / f"{name}.safetensors", name)


def _load(path: Path, name: str) -> Model:
    if not path.is_file():
        raise NucsiftError(f"{name}: no such model file; give a path, or one of: {', '.join(_METHODS)}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["nucsift"])
            _refuse_newer(header, name)
            tensors = {key: file.get_tensor(key) for key in file.offset_keys()}
        kind = _METHODS[header["method"]]
        if {key: (tensor.dtype.name, tensor.shape) for key, tensor in tensors.items()} != kind.layout():
            raise ValueError("its tensors do not fit its method")
        if _checksum(tensors) != header["checksum"] or not all(
            np.isfinite(t).all() for t in tensors.values()
        ):
            raise ValueError("its values fail their check")
        model = kind(tensors, header["provenance"], name)
    except (
        safetensors.SafetensorError,
        AttributeError,
        KeyError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise NucsiftError(
            f"{name}: damaged, or not a nucsift model ({error}); copy or train it again"
        ) from None
    model.checksum = header["checksum"]
    return model


def _refuse_newer(header: dict[str, Any], name: str) -> None:
    if header["format_version"] > FORMAT_VERSION:
        raise NucsiftError(
            f"{name}: model format {header['format_version']} is from a newer release, and this one reads "
            f"up to {FORMAT_VERSION}; upgrade nucsift"
        )


def _checksum(tensors: Tensors) -> str:
    return f"crc32:{crc32(tensors[name] for name in sorted(tensors)):08x}"
