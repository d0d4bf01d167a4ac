"""ORFs that change frame: at a sequencing error in a long read, or where a ribosome or polymerase slips.

A splice variant that loses its frame looks the same, and its protein does end there. So a change is read
through only where something explains it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nucsift.coding.default.candidates import (
    CODON_KINDS,
    NAT,
    Scores16,
    Sums,
    composition,
    composition_class,
)
from nucsift.coding.orfs import Orfs, locate_orfs
from nucsift.coding.transcripts import ATG, UNKNOWN_CODON, Transcripts, is_stop, read_codons, without_tails
from nucsift.core.arrays import Bytes, Ints
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import SequenceBatch

# A change of frame costs the log of the read's error rate, within these bounds. The outermost changes must
# gain more, since UTRs rich in GC read a little like CDSs.
_LEAST_RATE, _GREATEST_RATE = 3e-4, 0.02
_OUTER_GAIN = 1.5
_MOST_PIECES = 32
# A few in a hundred mRNAs lose their frame by splicing. Errors are likelier in a read that expects so many,
_EXPECTED_ERRORS = 0.1
_MANY_SHIFTS = 3  # or in any record with so many changes.

# Sites that end with the last codon of the old frame, by the bases that the next codon moves. Back:
# X XXY YYZ (Jacks et al. 1988, Cell 55:447). On: antizyme's TCC before TGA T, and Ty1's CTT before AGG C.
_SLIPPERY = {
    -1: re.compile(r"(?=(([ACGT])\2\2(?:AAA|TTT)[ACT]))"),
    1: re.compile(r"(TCC(?=TGAT)|CTT(?=AGGC))"),
}
_HOMOPOLYMER = re.compile(r"([ACGT])\1{7}")
_REACH = 45  # How far the best path's change of frame may lie from the true one, in bases.

Span = list[int]


class ShiftedOrf(NamedTuple):
    """Spans of whole codons, in order. Without `is_exact`, the places of the changes are estimates."""

    pieces: list[Span]
    is_exact: bool


def read_through_frameshifts(
    batch: SequenceBatch, code: int, orfs: Ints, dicodons: Scores16
) -> Iterator[tuple[int, ShiftedOrf, Orfs]]:
    """The rows whose ORF, given as its start and end, is clearly one piece of a longer one.

    Each comes with the pieces, and with the span from the first to the last.
    """
    transcripts = without_tails(batch, code)
    trimmed = transcripts.starts - batch.offsets[:-1]
    paths = np.zeros((len(batch), _MOST_PIECES, 2), np.int64)
    used = np.zeros((len(batch), 2), np.int64)
    buffers = np.empty(transcripts.longest, np.uint8), np.empty(transcripts.longest + 8, np.int32)
    rates = np.zeros(len(batch)) if batch.error_rates is None else batch.error_rates
    costs = (-NAT * np.log(np.clip(rates, _LEAST_RATE, _GREATEST_RATE))).astype(np.int64)
    _find_paths(transcripts, (dicodons, costs), orfs - trimmed[:, None], buffers, paths, used)
    for row in np.flatnonzero(used[:, 1]).tolist():
        path, one = paths[row, slice(*used[row])], slice(row, row + 1)
        if orf := _explained(batch.sequence(row), rates[row], (path + trimmed[row]).tolist()):
            located = locate_orfs(
                transcripts.select(one), batch.offsets[row : row + 2], path[:1, 0], path[-1:, 1]
            )
            orf.pieces[0][0] = int(located.starts[0])
            orf.pieces[-1][1] = int(located.ends[0])
            yield row, orf, located


def joined(span: Bytes, orf: ShiftedOrf) -> Bytes:
    """The CDS, from the letters that the ORF spans. A change at an estimated place is NNN."""
    first = orf.pieces[0][0]
    cds = np.concatenate([span[start - first : end - first] for start, end in orf.pieces])
    if not orf.is_exact:
        for end in np.cumsum([end - start for start, end in orf.pieces[:-1]]):
            cds[end - 3 : end] = ord("N")
    return cds


def _explained(sequence: str, error_rate: float, pieces: list[Span]) -> ShiftedOrf | None:
    letters = sequence.upper().replace("U", "T")
    if len(pieces) == 2 and (slipped := _slipped(letters, *pieces)):
        return ShiftedOrf(slipped, is_exact=True)
    at_runs = all(
        _HOMOPOLYMER.search(letters, end - _REACH // 2, end + _REACH // 2) for _, end in pieces[:-1]
    )
    is_explained = error_rate * len(letters) >= _EXPECTED_ERRORS or len(pieces) > _MANY_SHIFTS or at_runs
    return ShiftedOrf(pieces, is_exact=False) if is_explained else None


def _slipped(letters: str, first: Span, second: Span) -> list[Span] | None:
    """The two pieces, meeting at a slippery site near their junction, if one leaves both without a stop."""
    shift = second[0] - first[1]
    for site in _SLIPPERY[shift].finditer(letters, max(first[1] - _REACH, first[0]), first[1] + _REACH):
        end = site.end(1)
        gained = range(first[1], end, 3) if end > first[1] else range(end + shift, second[0], 3)
        is_open = not any(letters[place : place + 3] in ("TAA", "TAG", "TGA") for place in gained)
        if is_open and (end - first[0]) % 3 == 0 and end + shift < second[1] - 3:
            return [[first[0], end], [end + shift, second[1]]]
    return None


@kernel
def _find_paths(
    transcripts: Transcripts,
    scoring: tuple[Scores16, Ints],
    orfs: Ints,
    buffers: tuple[Bytes, Sums],
    paths: Ints,
    used: Ints,
) -> None:
    codes, starts, stops, recoding = transcripts
    dicodons, costs = scoring
    buffer, totals = buffers
    for row in range(len(starts)):
        bases = codes[starts[row] : stops[row]]
        codons = buffer[: read_codons(bases, recoding, buffer)]
        _, gc, cpg = composition(bases)
        last = _score_paths(codons, dicodons[composition_class(gc, cpg)], costs[row], totals)
        first = _trace(totals, last, costs[row], paths[row])
        first, stop = _without_weak_ends(totals, costs[row], paths[row], first)
        if first + 1 < stop and _extend(codons, orfs[row], paths[row, first:stop]):
            used[row, 0], used[row, 1] = first, stop


@inline
def _score_paths(codons: Bytes, table: Scores16, cost: int, totals: Sums) -> int:
    """Viterbi: `totals[place + 4]` scores the best path that ends at `place`. Returns the best place."""
    totals[:7] = 0
    best = last = 0
    for place in range(3, len(codons)):
        before = max(totals[place + 1], max(totals[place], totals[place + 2]) - cost, 0)
        previous = codons[place - 3] if before == totals[place + 1] else UNKNOWN_CODON
        total = (
            0 if is_stop(codons[place]) else before + table[np.uint64(previous * CODON_KINDS + codons[place])]
        )
        totals[place + 4] = total
        if total > best:
            best, last = total, place
    return last


@inline
def _trace(totals: Sums, last: int, cost: int, pieces: Ints) -> int:
    """Fill `pieces` from its end with those of the path that ends at `last`, and return the first's index."""
    place = last
    for index in range(len(pieces) - 1, -1, -1):
        pieces[index, 1] = place + 3
        while totals[place + 1] > 0 and totals[place + 1] >= max(totals[place], totals[place + 2]) - cost:
            place -= 3
        pieces[index, 0] = place
        if max(totals[place], totals[place + 2]) <= cost:
            return index
        place -= 4 if totals[place] > totals[place + 2] else 2
    return 0


@inline
def _without_weak_ends(totals: Sums, cost: int, pieces: Ints, first: int) -> tuple[int, int]:
    stop = len(pieces)
    while first + 1 < stop and totals[pieces[first, 1] + 1] < (1 + _OUTER_GAIN) * cost:
        first += 1
    while (
        first + 1 < stop and totals[pieces[-1, 1] + 1] - totals[pieces[stop - 2, 1] + 1] < _OUTER_GAIN * cost
    ):
        stop -= 1
    return first, stop


@inline
def _extend(codons: Bytes, orf: Ints, pieces: Ints) -> bool:
    """Carry the path on to a start and a stop, and say whether the model's ORF is a part of it."""
    own = -1
    for index in range(len(pieces) - 1, -1, -1):
        if (pieces[index, 0] - orf[0]) % 3 == 0 and max(pieces[index, 0], orf[0]) < min(
            pieces[index, 1], orf[1]
        ):
            own = index
    while pieces[-1, 1] < len(codons) and not is_stop(codons[pieces[-1, 1] - 3]):
        pieces[-1, 1] += 3
    if own == 0:
        pieces[0, 0] = orf[0]
        return True
    begin = pieces[0, 0]
    while begin >= 3 and not is_stop(codons[begin - 3]):
        begin -= 3
    for place in range(begin, min(pieces[0, 0] + _REACH, pieces[0, 1] - 3), 3):
        if codons[place] == ATG:
            pieces[0, 0] = place
            return own > 0
    if begin < 3:
        pieces[0, 0] = begin
    return own > 0
