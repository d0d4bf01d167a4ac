"""A prepared reference as one safetensors file: arrays and JSON, with a format version and a checksum."""

import json
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from nucsift.barcodes.identify.new_share import usual_shares
from nucsift.barcodes.identify.reference import Reference
from nucsift.barcodes.screening.pseudogenes import Reading
from nucsift.barcodes.search.kmer_index import MAX_LENGTH, KmerIndex
from nucsift.barcodes.search.neighbours import Targets
from nucsift.barcodes.search.packed import Packed
from nucsift.barcodes.strand import STRAND_TABLE_SIZE
from nucsift.barcodes.taxonomy.counts import TaxonCounts
from nucsift.barcodes.taxonomy.features import FEATURES
from nucsift.barcodes.taxonomy.tree import UNKNOWN, Taxonomy
from nucsift.core.arrays import Ints
from nucsift.core.genetic_codes import CODE_NAMES
from nucsift.io.library.entries import CLUSTER_RANKS
from nucsift.io.output_files import Destination, OutputFiles
from nucsift.io.tensor_files import (
    Tensors,
    checksum,
    map_tensors,
    reading,
    refuse_newer,
    require,
    unpack,
    write_tensors,
)

FORMAT_VERSION = 2
"""Raise it, and migrate older files, if the arrays, k-mers, strand table or features change meaning."""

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
_BULK = ("planes", "kmer_records", "kmer_positions")
_LIGHT = [name for name in _TYPES if name not in _BULK]
_ALWAYS_CHECKED = 200 << 20  # A larger bulk is checked only by a run that will read much of it anyway.


def save_reference(reference: Reference, path: Destination) -> None:
    """Store a prepared reference, so that later runs start at once."""
    reference.verify()
    with OutputFiles() as files:
        write_tensors(files.open(path), _arrays(reference))


def _arrays(reference: Reference) -> Tensors:
    packed = reference.targets.packed
    index = reference.targets.index
    taxon_counts = reference.taxon_counts
    description = {
        "k": index.k,
        "ranks": reference.ranks,
        "names": taxon_counts.taxonomy.names,
        "ids": reference.ids,
        "clusters": reference.clusters,
        "new_shares": reference.new_shares.tolist(),
        "short_below": reference.short_below,
        "is_turned": reference.is_turned,
        "reading": reference.reading,
        "is_conserved": reference.is_conserved,
        "about": reference.about,
    }
    values = {
        "planes": packed.planes,
        "starts": packed.starts,
        "lengths": packed.lengths,
        "kmer_starts": index.starts,
        "kmer_records": index.records,
        "kmer_positions": index.positions,
        "paths": taxon_counts.taxonomy.paths,
        "trusted": taxon_counts.trusted,
        "copies": taxon_counts.copies,
        "strands": reference.strands,
        "weights": reference.weights,
        "limits": reference.limits,
        "description": np.frombuffer(json.dumps(description).encode(), np.uint8),
    }
    arrays = {name: np.asarray(values[name], kind) for name, kind in _TYPES.items()}
    return arrays | {"nucsift_reference": stamp(arrays)}


def stamp(arrays: Tensors) -> Ints:
    """The format version, the checksum of all arrays, and that of all but the bulk."""
    return np.array([FORMAT_VERSION, checksum(arrays, _TYPES), checksum(arrays, _LIGHT)])


def read_reference(source: bytes | Path, name: str) -> Reference:
    """A path is mapped. No file can make a kernel read out of range, checked in full or not."""
    damaged = partial(
        reading, name, "saved reference", "make it again from the library, with --save-reference"
    )

    @cache
    def verify() -> None:
        with damaged():
            require(whole_checksum == checksum(arrays, _TYPES))

    with damaged():
        arrays = map_tensors(source) if isinstance(source, Path) else unpack(source)[0]
        version, whole_checksum, *light_checksum = arrays["nucsift_reference"].tolist()
        refuse_newer(version, FORMAT_VERSION, name)
        require(all(arrays[key].dtype == kind for key, kind in _TYPES.items()))
        if version == 1 or sum(arrays[key].nbytes for key in _BULK) < _ALWAYS_CHECKED:
            verify()
        require(version == 1 or light_checksum == [checksum(arrays, _LIGHT)])
        description = json.loads(arrays["description"].tobytes())
        if version == 1:
            description |= {
                "new_shares": usual_shares(len(description["ranks"])),
                "clusters": [],
                "reading": None,
                "is_conserved": False,
                "is_turned": False,
                "short_below": 0,
            }
            arrays["weights"] = np.stack([arrays["weights"]] * 2)
        return replace(_assemble(arrays, description), verify=verify)


def _assemble(arrays: Tensors, description: dict[str, Any]) -> Reference:
    ranks, names, ids, k = (description[key] for key in ("ranks", "names", "ids", "k"))
    require(all(isinstance(part, list) and set(map(type, part)) == {str} for part in (ranks, names, ids)))
    count, clusters = len(ids), description["clusters"]
    require(clusters == [] or (len(clusters) == count and set(map(type, clusters)) == {str}))
    require(not clusters or description["about"]["cluster_rank"] in CLUSTER_RANKS.values())
    planes = arrays["planes"]
    kmer_starts = arrays["kmer_starts"]
    shapes = dict.fromkeys(("starts", "lengths", "trusted", "copies"), (count,)) | {
        "planes": (len(planes), 3),
        "kmer_starts": (len(kmer_starts),),
        "kmer_records": (kmer_starts[-1],),
        "kmer_positions": (kmer_starts[-1],),
        "paths": (count, len(ranks)),
        "strands": (STRAND_TABLE_SIZE,),
        "weights": (2, len(ranks), len(FEATURES)),
        "limits": (len(ranks),),
    }
    require(all(arrays[key].shape == shape for key, shape in shapes.items()))
    require(type(description["short_below"]) is int)
    require(type(k) is int and 1 <= k <= 16 and isinstance(description["about"], dict))
    json.dumps(description["about"], allow_nan=False)
    ranges = {
        "lengths": (1, MAX_LENGTH),
        "starts": (1, len(planes) - 2 - (arrays["lengths"] - 1) // 64),
        "kmer_starts": (0, np.append(kmer_starts[1:], kmer_starts[-1])),
        "paths": (UNKNOWN, len(names) - 1),
        "copies": (1, np.inf),
        "weights": (-1e4, 1e4),
        "limits": (0, 10),
    }
    require(all(((low <= arrays[key]) & (arrays[key] <= high)).all() for key, (low, high) in ranges.items()))
    new_shares = np.array(description["new_shares"], np.float64)
    require(new_shares.shape == (len(ranks),) and ((new_shares > 0) & (new_shares < 1)).all())
    reading_ = None
    if description["reading"] is not None:
        code, is_reversed, length = map(int, description["reading"])
        reading_ = Reading(code, bool(is_reversed), length)
    require(reading_ is None or reading_.code in CODE_NAMES)
    taxonomy = Taxonomy(tuple(ranks), names, arrays["paths"])
    packed = Packed(planes, arrays["starts"], arrays["lengths"])
    index = KmerIndex(k, kmer_starts, arrays["kmer_records"], arrays["kmer_positions"])
    taxon_counts = TaxonCounts.of(taxonomy, arrays["trusted"] > 0, arrays["copies"])
    targets = Targets(packed, taxonomy.groups, index)
    return Reference(
        ids,
        clusters,
        arrays["strands"],
        targets,
        taxon_counts,
        arrays["weights"],
        description["short_below"],
        arrays["limits"],
        new_shares,
        bool(description["is_turned"]),
        reading_,
        bool(description["is_conserved"]),
        description["about"],
    )
