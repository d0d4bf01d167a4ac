"""From a model's ORF in a trimmed transcript to the ORF in the record as given, and to its protein."""

from typing import NamedTuple

import numpy as np

from nucsift.coding.transcripts import (
    ATG,
    UNKNOWN_CODON,
    Transcripts,
    codon_at,
    codon_of,
    is_stop,
    with_tails,
)
from nucsift.core.arrays import Bools, Bytes, Ints
from nucsift.core.genetic_codes import STOP, amino_acids, stop_codons
from nucsift.core.jit import kernel
from nucsift.core.sequences import SequenceBatch, offsets_of

ORF_TYPES = ("internal", "3'-partial", "5'-partial", "complete", None)
HAS_START, HAS_STOP, NO_ORF = 1, 2, 4

# A shorter run of A (or of T, at the 5' end) is sequence, and an open ORF runs through it.
_MIN_TAIL = 8
_STOP, _SELENOCYSTEINE = f"{STOP}U".encode()


class Orfs(NamedTuple):
    """`[start, end)` along the coding strand, with the stop. `kinds` index `ORF_TYPES`."""

    starts: Ints
    ends: Ints
    kinds: Ints
    has_upstream_stop: Bools

    def put(self, row: int, one: "Orfs") -> None:
        for field in self._fields:
            getattr(self, field)[row] = getattr(one, field)[0]

    def put_all(self, rows: Ints, others: "Orfs") -> None:
        for ours, theirs in zip(self, others, strict=True):
            ours[rows] = theirs


def locate_orfs(transcripts: Transcripts, offsets: Ints, starts: Ints, ends: Ints) -> Orfs:
    """`offsets` bound the untrimmed records. Trimming may have taken a stop's last A's; they come back."""
    shift = transcripts.starts - offsets[:-1]
    orfs = Orfs(
        starts + shift,
        ends + shift,
        np.empty(transcripts.size, np.int64),
        np.zeros(transcripts.size, np.bool_),
    )
    _locate(transcripts, offsets, orfs)
    return orfs


def orfs_from(batch: SequenceBatch, code: int, starts: Ints) -> Orfs:
    """The ORF that begins at each of these ATGs."""
    return locate_orfs(with_tails(batch, code), batch.offsets, starts, starts + 3)


def orfs_around(batch: SequenceBatch, code: int, codons: Ints) -> Orfs:
    """The ORF that holds each of these codons: from the first ATG before it, or else as far as it is open."""
    starts = codons.copy()
    _back_to_starts(with_tails(batch, code), starts)
    return locate_orfs(with_tails(batch, code), batch.offsets, starts, codons + 3)


@kernel
def _back_to_starts(transcripts: Transcripts, starts: Ints) -> None:
    for row in range(len(starts)):
        bases = transcripts.codes[transcripts.starts[row] : transcripts.stops[row]]
        for place in range(starts[row] - 3, -1, -3):
            codon = codon_at(bases, place, transcripts.recoding)
            if is_stop(codon):
                break
            if codon == ATG:
                starts[row] = place


def has_long_orf(
    codes: Bytes, starts: Ints, stops: Ints, code: int, length: int, both_strands: bool
) -> Bools:
    """Whether each span has so many bases in a row without a stop, in some frame."""
    is_stop_codon = np.zeros((1 + both_strands, UNKNOWN_CODON + 1), np.bool_)
    for codon in stop_codons(code):
        is_stop_codon[0, codon] = True
        is_stop_codon[1:, 63 - (codon % 4 * 16 + codon // 4 % 4 * 4 + codon // 16)] = True
    found = np.zeros(len(starts), np.bool_)
    _find_long(codes, starts, stops, is_stop_codon, length - 3, found)
    return found


@kernel
def _find_long(
    codes: Bytes, starts: Ints, stops: Ints, is_stop_codon: Bools, length: int, found: Bools
) -> None:
    for row in range(len(starts)):
        bases = codes[starts[row] : max(starts[row], stops[row])]
        for reading in range(3 * len(is_stop_codon)):
            # Looking back from the far end of a window passes over most codons.
            begin = reading % 3
            while begin + length <= len(bases) and not found[row]:
                place = begin + length - 3
                while (
                    place >= begin
                    and not is_stop_codon[
                        reading // 3, codon_of(bases[place], bases[place + 1], bases[place + 2])
                    ]
                ):
                    place -= 3
                found[row], begin = place < begin, place + 3


@kernel
def _locate(transcripts: Transcripts, offsets: Ints, orfs: Orfs) -> None:
    codes, firsts, lasts, recoding = transcripts
    starts, ends, kinds, has_upstream_stop = orfs
    for row in range(len(kinds)):
        bases = codes[offsets[row] : offsets[row + 1]]
        start = starts[row]
        end = ends[row]
        if start == end:
            starts[row], ends[row], kinds[row] = 0, 0, NO_ORF
            continue
        has_start = codon_at(bases, start, recoding) == ATG
        if not has_start and firsts[row] - offsets[row] < _MIN_TAIL:
            while start >= 3 and not is_stop(codon_at(bases, start - 3, recoding)):
                start -= 3
        has_tail = offsets[row + 1] - lasts[row] >= _MIN_TAIL
        while end + 3 <= len(bases) and not is_stop(codon_at(bases, end - 3, recoding)):
            if has_tail and not is_stop(codon_at(bases, end, recoding)):
                break
            end += 3
        starts[row], ends[row] = start, end
        kinds[row] = HAS_START * has_start + HAS_STOP * is_stop(codon_at(bases, end - 3, recoding))
        for place in range(start - 3, -1, -3):
            if is_stop(codon_at(bases, place, recoding)):
                has_upstream_stop[row] = True
                break


def translate(orfs: SequenceBatch, codes: Ints) -> SequenceBatch:
    """The proteins of whole-codon ORFs, each in its genetic code, without the final stop.

    A codon with an unknown base is X. A stop within an ORF is one that was read through: a selenocysteine.
    """
    used, tables = np.unique(codes, return_inverse=True)
    residues = np.array([list(f"{amino_acids(code)}X".encode()) for code in used.tolist()], np.uint8)
    letters, lengths = np.empty(len(orfs.letters) // 3, np.uint8), np.empty(len(orfs), np.int64)
    _translate(orfs.codes, orfs.offsets, residues.reshape(-1, UNKNOWN_CODON + 1), tables, letters, lengths)
    return SequenceBatch(orfs.headers, letters[: lengths.sum()], offsets_of(lengths))


@kernel
def _translate(
    codes: Bytes, offsets: Ints, residues: Bytes, tables: Ints, letters: Bytes, lengths: Ints
) -> None:
    filled = 0
    for row in range(len(lengths)):
        bases, protein, table = (
            codes[offsets[row] : offsets[row + 1]],
            letters[filled:],
            residues[tables[row]],
        )
        is_last_a_stop = False
        for index in range(len(bases) // 3):
            residue = table[codon_of(bases[3 * index], bases[3 * index + 1], bases[3 * index + 2])]
            is_last_a_stop = residue == _STOP
            protein[index] = _SELENOCYSTEINE if is_last_a_stop else residue
        lengths[row] = len(bases) // 3 - is_last_a_stop
        filled += lengths[row]
