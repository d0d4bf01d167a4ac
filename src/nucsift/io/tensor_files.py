"""Arrays on disk, as safetensors with a format version and a checksum. Never pickle."""

import json
import mmap
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from nucsift.core.errors import NucsiftError

Tensors = Mapping[str, NDArray[Any]]

_DTYPES = {"U8": "u1", "I16": "i2", "I32": "i4", "I64": "i8", "U64": "u8", "F64": "f8"}
# What reading a file whose contents are anything at all can raise.
_FAULTS = (safetensors.SafetensorError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def is_tensor_file(head: bytes) -> bool:
    """Whether a file starts as safetensors does: the length of its JSON in eight bytes, then the JSON."""
    return head[4:10] == b'\0\0\0\0{"'


def pack(tensors: Tensors, header: Mapping[str, Any] | None = None) -> bytes:
    # safetensors silently scrambles an array that is not C-contiguous.
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    return safetensors.numpy.save(contiguous, None if header is None else {"nucsift": json.dumps(header)})


def unpack(data: bytes) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The tensors and the header that `pack` was given. Call it within `reading`."""
    tensors = safetensors.numpy.load(data)
    metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__") or {}
    return tensors, json.loads(metadata.get("nucsift", "{}"))


def map_tensors(path: Path) -> dict[str, NDArray[Any]]:
    """Arrays that are read from the file only where they are used. Call it within `reading`."""
    with safetensors.safe_open(path, "numpy"), path.open("rb") as file:  # The first checks the layout.
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    start = 8 + int.from_bytes(data[:8], "little")
    entries = json.loads(data[8:start])
    entries.pop("__metadata__", None)
    return {
        name: np.ndarray(entry["shape"], _DTYPES[entry["dtype"]], data, start + entry["data_offsets"][0])
        for name, entry in entries.items()
    }


def write_tensors(stream: BinaryIO, tensors: Tensors) -> None:
    """As `pack`, without a copy in memory."""
    names, entries, size = {kind: name for name, kind in _DTYPES.items()}, {}, 0
    ordered = sorted(tensors.items(), key=lambda pair: -pair[1].itemsize)  # So that each is aligned.
    for name, tensor in ordered:
        span = [size, size := size + tensor.nbytes]
        entries[name] = {"dtype": names[tensor.dtype.str[1:]], "shape": tensor.shape, "data_offsets": span}
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    stream.write(len(header).to_bytes(8, "little") + header)
    stream.writelines(np.ascontiguousarray(tensor).reshape(-1).view(np.uint8).data for _, tensor in ordered)


def checksum(tensors: Tensors, names: Iterable[str]) -> int:
    """The CRC-32 of the named tensors, in that order."""
    total = 0
    for name in names:
        total = zlib.crc32(np.ascontiguousarray(tensors[name]).data, total)
    return total


@contextmanager
def reading(name: str, kind: str, remedy: str) -> Iterator[None]:
    """Turn any fault in a file's contents, or a failed `require`, into one message."""
    try:
        yield
    except _FAULTS:
        raise NucsiftError(f"{name}: truncated or damaged, or not a {kind}; {remedy}") from None


def require(holds: object) -> None:
    if not holds:
        raise ValueError


def refuse_newer(version: int, newest: int, name: str) -> None:
    if version > newest:
        raise NucsiftError(
            f"{name}: format {version} is from a newer release, and this one reads up to {newest}; "
            "upgrade nucsift"
        )
    require(version >= 1)


def pack_shipped(tensors: Tensors, header: Mapping[str, Any]) -> bytes:
    """A file that only the package holds, and that so needs no format version."""
    return pack(tensors, {**header, "checksum": checksum(tensors, sorted(tensors))})


def read_shipped(path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    with reading(str(path), "file of nucsift's", "install nucsift again"):
        tensors, header = unpack(path.read_bytes())
        require(header["checksum"] == checksum(tensors, sorted(tensors)))
    return tensors, header
