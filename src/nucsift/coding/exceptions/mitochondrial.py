"""Mitochondrial mRNAs among nuclear ones. Their TGAs are tryptophans, so the nuclear code breaks their ORFs.

They encode only a dozen families of protein, and are known by those proteins' peptides.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nucsift.coding.default.bloom_filters import Filter, count_known_peptides
from nucsift.coding.default.candidates import Sums, list_events
from nucsift.coding.exceptions.known_proteins import known_proteins
from nucsift.coding.transcripts import TAA, TAG, Transcripts, count_bases, is_stop, read_codons, recoding_of
from nucsift.core.arrays import Bytes, Ints
from nucsift.core.genetic_codes import CODONS
from nucsift.core.jit import inline, kernel

# Vertebrates', plants', invertebrates', moulds' and echinoderms'. The first to read nearly as many known
# peptides as any is taken.
CODES, _NEARLY = (2, 1, 5, 4, 9), 0.93
_FEWEST_STOPS_CODE = 5
_STARTS = [CODONS.index(codon) for codon in ("ATG", "ATA", "ATT", "ATC", "GTG")]

_MIN_BASES = 240  # ND4L has about 290. Only ATP8 is shorter, and it is too variable to be known.
# One strand of a mitochondrial gene is poor in G or in C. Most other transcripts are not, and are spared.
_MAX_RARER_SHARE = 0.205
# So many of an ORF's sampled peptides must be known, and this share of them. By chance, one in thousands is.
_MIN_KNOWN, _MIN_KNOWN_SHARE = 8, 0.12
_KNOWN, _BEGIN, _END = range(3)


class MitochondrialOrf(NamedTuple):
    """`[start, end)` within transcript `row`, with its stop if it has one."""

    row: int
    code: int
    start: int
    end: int
    has_start: bool


class _Buffers(NamedTuple):
    codons: Bytes
    flags: Bytes
    events: Sums
    begins: Ints
    hashes: Filter


def find_mitochondrial(transcripts: Transcripts, rows: Ints) -> Iterator[MitochondrialOrf]:
    """The ORFs of those rows that hold a mitochondrial protein."""
    rows = rows[_best_orfs(transcripts.select(rows), _FEWEST_STOPS_CODE)[:, _KNOWN] > 0]
    if not len(rows):
        return
    by_code = np.stack([_best_orfs(transcripts.select(rows), code) for code in CODES], axis=1)
    for row, orfs in zip(rows.tolist(), by_code, strict=True):
        best = np.argmax(orfs[:, _KNOWN] >= _NEARLY * orfs[:, _KNOWN].max())
        bases = transcripts.codes[transcripts.starts[row] : transcripts.stops[row]]
        begin, end = orfs[best, _BEGIN:].tolist()
        codons = bases[begin:end].reshape(-1, 3).astype(np.int64) @ [16, 4, 1]
        # These mRNAs have no leader, so the start is the first that will do, unless the record is cut.
        starts = np.flatnonzero(np.isin(codons[: 3 if begin < 3 else len(codons) // 4], _STARTS))
        start = begin + 3 * int(starts[0] if len(starts) else 0)
        yield MitochondrialOrf(row, CODES[best], start, end, has_start=bool(len(starts)))


def _best_orfs(transcripts: Transcripts, code: int) -> Ints:
    """For each transcript, the stop-free stretch with most known peptides, if it has enough; else zeros."""
    orfs = np.zeros((transcripts.size, 3), np.int64)
    size = transcripts.longest + 64
    buffers = _Buffers(
        codons=np.empty(size, np.uint8),
        flags=np.empty(size, np.uint8),
        events=np.empty(size, np.int32),
        begins=np.empty(3, np.int64),
        hashes=np.empty(size, np.uint64),
    )
    _find_best_orfs(transcripts, recoding_of(code), known_proteins().mitochondrial_words, buffers, orfs)
    return orfs


@kernel
def _find_best_orfs(
    transcripts: Transcripts, recoding: Bytes, words: Filter, buffers: _Buffers, orfs: Ints
) -> None:
    """TAA and TAG are stops in every one of the codes, so only long stretches between them are recoded."""
    codes, starts, stops, _ = transcripts
    begins = buffers.begins
    for row in range(len(starts)):
        bases = codes[starts[row] : stops[row]]
        _, c, g, _ = count_bases(bases)
        if len(bases) < _MIN_BASES or min(c, g) > _MAX_RARER_SHARE * len(bases):
            continue
        codons = buffers.codons[: read_codons(bases, recoding[:0], buffers.codons)]
        events = list_events(codons, buffers.flags, buffers.events)
        begins[0], begins[1], begins[2] = 0, 1, 2
        for event in range(events + 3):  # Three last events close the stretches that run off the end.
            place = buffers.events[event] if event < events else len(codons) + event - events
            is_end = place >= len(codons) or (codons[place] == TAA) | (codons[place] == TAG)
            frame = np.uint64(place) % np.uint64(3)
            if is_end & (place - begins[frame] >= _MIN_BASES):
                _search_stretch(codons, begins[frame], place, recoding, words, buffers.hashes, orfs[row])
            begins[frame] = place + 3 if is_end else begins[frame]


@inline
def _search_stretch(
    codons: Bytes, begin: int, end: int, recoding: Bytes, words: Filter, hashes: Filter, best: Ints
) -> None:
    for place in range(begin, end + 1, 3):
        if place < end and len(recoding):
            codons[place] = recoding[codons[place]]
        if place < end and not is_stop(codons[place]):
            continue
        if place - begin >= _MIN_BASES:
            sampled, known = count_known_peptides(codons, begin, place, words, hashes)
            if known >= max(_MIN_KNOWN, _MIN_KNOWN_SHARE * sampled, best[_KNOWN] + 1):
                best[_KNOWN] = known
                best[_BEGIN] = begin
                best[_END] = place + 3 * (place < len(codons))
        begin = place + 3
