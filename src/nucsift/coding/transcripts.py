"""The part of each record that a model sees, and its codons."""

from functools import cache
from typing import NamedTuple

import numpy as np

from nucsift.core.arrays import Bytes, Ints
from nucsift.core.genetic_codes import CODONS, STANDARD_CODE, amino_acids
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
    """Transcript `i` is `codes[starts[i]:stops[i]]`. `recoding` is that of their genetic code."""

    codes: Bytes
    starts: Ints
    stops: Ints
    recoding: Bytes = np.empty(0, np.uint8)

    @property
    def size(self) -> int:
        return len(self.starts)

    @property
    def longest(self) -> int:
        return int((self.stops - self.starts).max(initial=0))

    def select(self, rows: Ints | slice) -> "Transcripts":
        return self._replace(starts=self.starts[rows], stops=self.stops[rows])


@cache
def recoding_of(code: int) -> Bytes:
    """For each codon, the nearest that means the same in the standard code; nothing for that code itself.

    Models know only the standard code, and read any other through this table.
    """
    own, standard = amino_acids(code), amino_acids()
    if own == standard:
        return np.empty(0, np.uint8)

    def nearest(codon: int) -> int:
        synonyms = (other for other in range(len(CODONS)) if standard[other] == own[codon])
        return max(synonyms, key=lambda other: sum(map(str.__eq__, CODONS[codon], CODONS[other])))

    return np.array([*map(nearest, range(len(CODONS))), UNKNOWN_CODON], np.uint8)


def with_tails(batch: SequenceBatch, code: int = STANDARD_CODE) -> Transcripts:
    return Transcripts(batch.codes, batch.offsets[:-1], batch.offsets[1:], recoding_of(code))


def without_tails(batch: SequenceBatch, code: int = STANDARD_CODE) -> Transcripts:
    """Drop every final A and, for the other strand's sake, every initial T, with any N among them.

    In public data only mRNAs have tails. Dropping whole runs, however short, is the one rule under
    which adding a tail cannot change a call.
    """
    starts, stops = batch.offsets[:-1].copy(), batch.offsets[1:].copy()
    _trim(batch.codes, starts, stops)
    return Transcripts(batch.codes, starts, stops, recoding_of(code))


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
def codon_at(bases: Bytes, place: int, recoding: Bytes) -> np.uint8:
    codon = codon_of(bases[place], bases[place + 1], bases[place + 2])
    return np.uint8(recoding[codon]) if len(recoding) else codon


@inline
def read_codons(bases: Bytes, recoding: Bytes, buffer: Bytes) -> int:
    """Write the codon that starts at each base, in all three frames, and count them."""
    codons = buffer[: max(len(bases) - 2, 0)]
    seconds = bases[1:]
    thirds = bases[2:]
    for place in range(len(codons)):
        codons[place] = codon_of(bases[place], seconds[place], thirds[place])
    if len(recoding):
        for place in range(len(codons)):
            codons[place] = recoding[codons[place]]
    return len(codons)


@inline
def stop_chance(gc: float, recoding: Bytes) -> float:
    """The chance that a random codon is a stop."""
    if not len(recoding):
        return (1 - gc) ** 2 * (1 + gc) / 8
    chance = 0.0
    for codon in range(UNKNOWN_CODON):
        if is_stop(recoding[codon]):
            strong = (codon >> 4 in (C, G)) + (codon >> 2 & 3 in (C, G)) + (codon & 3 in (C, G))
            chance += gc**strong * (1 - gc) ** (3 - strong) / 8
    return chance


@inline
def count_bases(bases: Bytes) -> tuple[int, int, int, int]:
    a = c = g = t = np.int32(0)  # Narrow sums fill the vectors.
    for place in range(len(bases)):
        a = np.int32(a + (bases[place] == A))
        c = np.int32(c + (bases[place] == C))
        g = np.int32(g + (bases[place] == G))
        t = np.int32(t + (bases[place] == T))
    return int(a), int(c), int(g), int(t)
