"""The part of each record that a model sees, and its codons."""

from typing import NamedTuple

import numpy as np

from nucsift.core.arrays import Bytes, Ints
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import MISSING, A, C, G, SequenceBatch, T

# A codon is numbered 16 * first + 4 * second + third.
ATG = 16 * A + 4 * T + G
TAA = 16 * T + 4 * A + A
TAG = 16 * T + 4 * A + G
TGA = 16 * T + 4 * G + A
UNKNOWN_CODON = 64

_KEPT_UNKNOWNS = 6  # Two codons at each end of a run, so that no word spans it.


class Transcripts(NamedTuple):
    """Transcript `i` is `codes[starts[i]:stops[i]]`."""

    codes: Bytes
    starts: Ints
    stops: Ints

    @property
    def size(self) -> int:
        return len(self.starts)

    @property
    def longest(self) -> int:
        return int((self.stops - self.starts).max(initial=0))

    def select(self, rows: Ints | slice) -> "Transcripts":
        return Transcripts(self.codes, self.starts[rows], self.stops[rows])


def without_tails(batch: SequenceBatch) -> Transcripts:
    """Drop every final A and, for the other strand's sake, every initial T, with any N among them.

    In public data only mRNAs have tails. Dropping whole runs, however short, is the one rule under
    which adding a tail cannot change a call.
    """
    starts, stops = batch.offsets[:-1].copy(), batch.offsets[1:].copy()
    _trim(batch.codes, starts, stops)
    return Transcripts(batch.codes, starts, stops)


def surplus_unknowns(batch: SequenceBatch) -> Ints:
    """Whole codons to drop from long runs of N, which hold no stop and would pass for ORFs."""
    places = batch.missing_places
    if len(places) <= 2 * _KEPT_UNKNOWNS:
        return places[:0]
    firsts = np.flatnonzero(np.diff(places, prepend=-2) > 1)
    lengths = np.diff(firsts, append=len(places))
    into_run = np.arange(len(places)) - np.repeat(firsts, lengths) - _KEPT_UNKNOWNS
    return places[(into_run >= 0) & (into_run < np.repeat((lengths - 2 * _KEPT_UNKNOWNS) // 3 * 3, lengths))]


@kernel
def _trim(codes: Bytes, starts: Ints, stops: Ints) -> None:
    for row in range(len(starts)):
        while starts[row] < stops[row] and codes[stops[row] - 1] in (A, MISSING):
            stops[row] -= 1
        while starts[row] < stops[row] and codes[starts[row]] in (T, MISSING):
            starts[row] += 1


@inline
def codon_of(first: int, second: int, third: int) -> np.uint8:
    is_known = np.uint8(first | second | third) < np.uint8(MISSING)
    return np.uint8(first << 4 | second << 2 | third) if is_known else np.uint8(UNKNOWN_CODON)


@inline
def is_stop(codon: int | np.uint8) -> bool:
    return bool((codon == TAA) | (codon == TAG) | (codon == TGA))


@inline
def read_codons(bases: Bytes, buffer: Bytes) -> int:
    """Write the codon that starts at each base, in all three frames, and count them."""
    codons = buffer[: max(len(bases) - 2, 0)]
    seconds = bases[1:]
    thirds = bases[2:]
    for place in range(len(codons)):
        codons[place] = codon_of(bases[place], seconds[place], thirds[place])
    return len(codons)


@inline
def count_bases(bases: Bytes) -> tuple[int, int, int, int]:
    a = c = g = t = 0
    for place in range(len(bases)):
        a += bases[place] == A
        c += bases[place] == C
        g += bases[place] == G
        t += bases[place] == T
    return a, c, g, t
