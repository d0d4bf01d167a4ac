"""rRNA, tRNA, snRNA and their kin, known by their words. `training/structural_rnas.py` gathers these."""

from functools import cache
from pathlib import Path

import numpy as np

from nucsift.coding.default.bloom_filters import MIXER, Filter, add, holds
from nucsift.coding.transcripts import Transcripts
from nucsift.core.arrays import Bools, Bytes, Ints, Words
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import MISSING
from nucsift.io import tensor_files

PATH = Path(__file__).parents[1] / "models" / "structural-rnas.safetensors"
WORD = 14

# An rRNA is seldom alone on its contig, and a host of snoRNAs holds them among much else.
_KNOWN_SHARE, _FEWEST_KNOWN = 0.15, 6
_LONGEST = 15_000  # A whole precursor of rRNAs.
_MASK = np.uint64(4**WORD - 1)


@cache
def _shipped() -> Filter:
    return tensor_files.read_shipped(PATH)[0]["words"]


def are_structural(transcripts: Transcripts, cells: Filter | None = None) -> Bools:
    sampled, known = np.zeros((2, transcripts.size), np.int64)
    cells = _shipped() if cells is None else cells
    _count(transcripts, cells, np.empty(_LONGEST, np.uint64), sampled, known)
    return np.asarray(known >= np.maximum(_KNOWN_SHARE * sampled, _FEWEST_KNOWN))


@kernel
def _count(transcripts: Transcripts, cells: Filter, hashes: Words, sampled: Ints, known: Ints) -> None:
    for row in range(len(sampled)):
        bases = transcripts.codes[transcripts.starts[row] : transcripts.stops[row]]
        if len(bases) <= _LONGEST:
            sampled[row] = _sample(bases, hashes)
            for index in range(sampled[row]):
                known[row] += holds(cells, hashes[index])


@kernel
def list_words(bases: Bytes, hashes: Words) -> int:
    return _sample(bases, hashes)


@kernel
def add_words(hashes: Words, cells: Filter) -> None:
    for hashed in hashes:
        add(cells, hashed)


@inline
def _sample(bases: Bytes, hashes: Words) -> int:
    """Write the hashes of a quarter of the words, chosen by hash, and count them."""
    word, count, run = np.uint64(0), 0, 0
    for place in range(len(bases)):
        word = word << np.uint64(2) | np.uint64(bases[place] & 3)
        run = run + 1 if bases[place] < MISSING else 0
        hashes[np.uint64(count)] = hashed = (word & _MASK) * MIXER
        count += (run >= WORD) & (hashed >> np.uint64(62) == 3)
    return count
