"""A prepared reference as one safetensors file: arrays and JSON, with a format version and a checksum."""

import json
from typing import Any, BinaryIO

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from nucsift.barcodes.census import Census
from nucsift.barcodes.choices import FEATURES
from nucsift.barcodes.kmer_index import MAX_LENGTH, KmerIndex
from nucsift.barcodes.neighbours import Targets
from nucsift.barcodes.orient import STRAND_TABLE_SIZE
from nucsift.barcodes.packed import Packed
from nucsift.barcodes.reference import Reference
from nucsift.barcodes.taxonomy import UNKNOWN, Taxonomy
from nucsift.core.arrays import crc32
from nucsift.core.errors import NucsiftError

FORMAT_VERSION = 1
"""Raise it, and migrate older files, if the arrays, k-mers, strand table or features change meaning."""

Arrays = dict[str, NDArray[Any]]

_TYPES = {
    "planes": np.uint64,
    "starts": np.int64,
    "lengths": np.int64,
    "kmer_starts": np.int64,
    "kmer_records": np.int32,
    "kmer_positions": np.int16,
    "paths": np.int64,
    "trusted": np.uint8,
    "copies": np.int64,
    "strands": np.uint8,
    "weights": np.float64,
    "limits": np.float64,
    "description": np.uint8,
}


def is_saved_reference(head: bytes) -> bool:
    """Whether a file that starts with these bytes is a safetensors file, which no text is."""
    return head[4:10] == b'\0\0\0\0{"'


def write_reference(stream: BinaryIO, reference: Reference) -> None:
    packed, index, census = reference.targets.packed, reference.targets.index, reference.census
    description = {
        "k": index.k,
        "ranks": reference.ranks,
        "names": census.taxonomy.names,
        "ids": reference.ids,
        "about": reference.about,
    }
    values = (
        *(packed.planes, packed.starts, packed.lengths, index.starts, index.records, index.positions),
        *(census.taxonomy.paths, census.trusted, census.copies, reference.strands),
        *(reference.weights, reference.limits, np.frombuffer(json.dumps(description).encode(), np.uint8)),
    )
    arrays = {
        name: np.ascontiguousarray(value, _TYPES[name]) for name, value in zip(_TYPES, values, strict=True)
    }
    arrays["nucsift_reference"] = np.array([FORMAT_VERSION, _checksum(arrays)])
    stream.write(safetensors.numpy.save(arrays))


def read_reference(data: bytes, name: str) -> Reference:
    """Everything that a kernel uses as an index is checked, so no file can make one read out of range."""
    remedy = "make it again from the library, with --save-reference"
    try:
        arrays = safetensors.numpy.load(data)
        if "nucsift_reference" not in arrays:
            raise NucsiftError(f"{name}: not a saved reference of nucsift, or a damaged one; {remedy}")
        version, checksum = arrays.pop("nucsift_reference").tolist()
        if version != FORMAT_VERSION:
            raise NucsiftError(
                f"{name}: a saved reference of format {version}, not {FORMAT_VERSION}; {remedy}"
            )
        _require(
            all(arrays[key].dtype == kind for key, kind in _TYPES.items()) and checksum == _checksum(arrays)
        )
        return _assemble(arrays, json.loads(arrays["description"].tobytes()))
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise NucsiftError(f"{name}: this saved reference is truncated or damaged; {remedy}") from None


def _assemble(arrays: Arrays, description: dict[str, Any]) -> Reference:
    ranks, names, ids, k = (description[key] for key in ("ranks", "names", "ids", "k"))
    _require(all(isinstance(part, list) and set(map(type, part)) == {str} for part in (ranks, names, ids)))
    count, planes, kmer_starts = len(ids), arrays["planes"], arrays["kmer_starts"]
    shapes = dict.fromkeys(("starts", "lengths", "trusted", "copies"), (count,)) | {
        "planes": (len(planes), 3),
        "kmer_starts": (len(kmer_starts),),
        "kmer_records": (kmer_starts[-1],),
        "kmer_positions": (kmer_starts[-1],),
        "paths": (count, len(ranks)),
        "strands": (STRAND_TABLE_SIZE,),
        "weights": (len(ranks), len(FEATURES)),
        "limits": (len(ranks),),
    }
    _require(all(arrays[key].shape == shape for key, shape in shapes.items()))
    _require(type(k) is int and 1 <= k <= 16 and isinstance(description["about"], dict))
    json.dumps(description["about"], allow_nan=False)
    ranges = {
        "lengths": (1, MAX_LENGTH),
        "starts": (1, len(planes) - 2 - (arrays["lengths"] - 1) // 64),
        "kmer_starts": (0, np.append(kmer_starts[1:], kmer_starts[-1])),
        "kmer_records": (0, count - 1),
        "paths": (UNKNOWN, len(names) - 1),
        "copies": (1, np.inf),
        "weights": (-1e4, 1e4),
        "limits": (0, 10),
    }
    _require(all(((low <= arrays[key]) & (arrays[key] <= high)).all() for key, (low, high) in ranges.items()))
    taxonomy = Taxonomy(tuple(ranks), names, arrays["paths"])
    packed = Packed(planes, arrays["starts"], arrays["lengths"])
    index = KmerIndex(k, kmer_starts, arrays["kmer_records"], arrays["kmer_positions"])
    census = Census.of(taxonomy, arrays["trusted"] > 0, arrays["copies"])
    targets = Targets(packed, taxonomy.groups, index)
    return Reference(
        ids, arrays["strands"], targets, census, arrays["weights"], arrays["limits"], description["about"]
    )


def _checksum(arrays: Arrays) -> int:
    return crc32(arrays[name] for name in _TYPES)


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError
