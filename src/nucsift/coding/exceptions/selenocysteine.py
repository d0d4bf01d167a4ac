"""TGAs that stand for selenocysteine, known by the residues round those of Swiss-Prot's selenoproteins."""

import numpy as np

from nucsift.coding.default.bloom_filters import RESIDUE_GROUPS
from nucsift.coding.exceptions.known_proteins import known_proteins
from nucsift.coding.transcripts import Transcripts, codon_of
from nucsift.core.arrays import Bools, Bytes, Ints
from nucsift.core.intrinsics import WIDTH, bits_above, trailing_zeros
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import A, G, T

FLANK = 6
"""A context is the groups of so many residues on each side, with 0 past the end of its protein."""

# The core, two residues on each side, must match, and eight in all, with one more for each that does not.
_MATCHES = 8
_BLOCK = 1 << 12


def read_through_selenocysteines(transcripts: Transcripts) -> Transcripts:
    """The transcripts with each such TGA as TGT, a cysteine, so that a model reads on."""
    contexts = known_proteins().selenocysteine_contexts
    cores = contexts[:, FLANK - 2 : FLANK + 2] @ np.array([1 << 12, 1 << 8, 1 << 4, 1])
    is_core = np.zeros(1 << 16, np.bool_)
    is_core[cores] = True
    sites = np.empty(len(transcripts.codes) // 3, np.int64)  # Only the pages that are written cost anything.
    count = _find_sites(transcripts, contexts, cores, is_core, np.empty(_BLOCK + WIDTH, np.uint8), sites)
    if not count:
        return transcripts
    codes = transcripts.codes.copy()
    codes[sites[:count] + 2] = T
    return transcripts._replace(codes=codes)


@kernel
def _find_sites(
    transcripts: Transcripts, contexts: Bytes, cores: Ints, is_core: Bools, flags: Bytes, sites: Ints
) -> int:
    codes, starts, stops, _ = transcripts
    count = 0
    for row in range(len(starts)):
        bases = codes[starts[row] : stops[row]]
        for first in range(6, len(bases) - 8, _BLOCK):
            size = _flag_tgas(bases[first : min(first + _BLOCK + 2, len(bases) - 6)], flags)
            for offset in range(0, size, WIDTH):
                bits = bits_above(flags, offset, 0)
                while bits:
                    place = first + offset + trailing_zeros(bits)
                    bits &= bits - np.uint64(1)
                    core = 0
                    for step in (-2, -1, 1, 2):
                        core = core << 4 | _group_at(bases, place + 3 * step)
                    if is_core[core] and _fits_any(bases, place, core, contexts, cores):
                        sites[count] = starts[row] + place
                        count += 1
    return count


@inline
def _flag_tgas(bases: Bytes, flags: Bytes) -> int:
    seconds, thirds = bases[1:], bases[2:]
    for place in range(len(thirds)):
        flags[place] = (bases[place] == T) & (seconds[place] == G) & (thirds[place] == A)
    for place in range(WIDTH):
        flags[len(thirds) + place] = 0
    return len(thirds)


@inline
def _group_at(bases: Bytes, place: int) -> int:
    first = np.uint64(place)
    codon = codon_of(bases[first], bases[first + np.uint64(1)], bases[first + np.uint64(2)])
    return int(np.int64(RESIDUE_GROUPS[codon]))


@inline
def _fits_any(bases: Bytes, tga: int, core: int, contexts: Bytes, cores: Ints) -> bool:
    for row in range(len(cores)):
        if cores[row] != core:
            continue
        score = 0
        for index in range(2 * FLANK):
            place = tga + 3 * (index - FLANK + (index >= FLANK))
            if contexts[row, index] and 0 <= place <= len(bases) - 3:
                score += 1 if _group_at(bases, place) == contexts[row, index] else -1
        if score >= _MATCHES:
            return True
    return False
