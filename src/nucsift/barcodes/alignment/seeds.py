"""Find near which diagonal (profile column minus position) a record meets a profile, by k-mer votes."""

from typing import NamedTuple

import numpy as np

from nucsift.core.arrays import Bytes, Int16s, Int32s, Ints
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING

SEED_LENGTH = 9  # Rare by chance in a barcode, and common between relatives.
SEED_COUNT = 4**SEED_LENGTH
NO_SEED = -1

_REACH = 400  # The largest net insertion or deletion that votes can vouch for.
_MIN_VOTES = 4  # A run of 12 bases; shorter ones turn up by chance in every record.


class Votes(NamedTuple):
    """Per record: the best diagonal, the range of good ones around it, and the votes for those."""

    diagonal: Ints
    low: Ints
    high: Ints
    support: Ints


def kmers_at(codes: Bytes, offsets: Ints) -> Ints:
    """The k-mer that ends at each position, or NO_SEED where it is incomplete."""
    kmers = np.empty(len(codes), np.int64)
    _roll_kmers(codes, offsets, kmers)
    return kmers


def seed_table(kmers: Ints, columns: Ints) -> Int16s:
    """For every possible k-mer, the column where it most often ends, or NO_SEED."""
    pairs, counts = np.unique(kmers << 16 | columns, return_counts=True)
    best = np.full(SEED_COUNT + 1, NO_SEED, np.int64)  # The extra entry answers for NO_SEED itself.
    np.maximum.at(best, pairs >> 16, counts << 16 | pairs & 0xFFFF)
    return best.astype(np.int16)


def count_votes(codes: Bytes, offsets: Ints, seeds: Int16s, width: int) -> Votes:
    """Let each record's k-mers vote, given the `seed_table` of a profile with `width` columns."""
    tally = np.zeros(width + np.diff(offsets).max(initial=0), np.int32)
    found = np.empty((4, len(offsets) - 1), np.int64)
    _count_votes(seeds[kmers_at(codes, offsets)], offsets, width, tally, found)
    return Votes(*found)


@kernel
def _roll_kmers(codes: Bytes, offsets: Ints, kmers: Ints) -> None:
    for record in range(len(offsets) - 1):
        kmer = run = 0
        for place in range(offsets[record], offsets[record + 1]):
            base = np.int64(codes[np.uint64(place)])
            run = run + 1 if base < MISSING else 0
            kmer = (kmer << 2 | base & 3) & (SEED_COUNT - 1)
            kmers[np.uint64(place)] = kmer if run >= SEED_LENGTH else NO_SEED


@kernel
def _count_votes(columns: Int16s, offsets: Ints, width: int, tally: Int32s, found: Ints) -> None:
    for record in range(len(offsets) - 1):
        start = offsets[record]
        length = offsets[record + 1] - start
        # A tally's index is its diagonal plus `length`. Index 0 takes the k-mers without a column.
        for position in range(length):
            column = columns[np.uint64(start + position)]
            tally[np.uint64((column >= 0) * (column + length - position))] += 1
        size = width + length
        best, most = length, 0
        for index in range(1, size):
            if tally[np.uint64(index)] > most:
                best, most = index, tally[np.uint64(index)]
        low = high = best
        support = 0
        for index in range(max(1, best - _REACH), min(size, best + _REACH + 1)):
            # The further a diagonal lies from the best one, the more votes it needs.
            if tally[np.uint64(index)] >= _MIN_VOTES + abs(index - best) // 16:
                low, high = min(low, index), max(high, index)
                support += tally[index]
        for index in range(size):
            tally[index] = 0
        found[0, record], found[1, record] = best - length, low - length
        found[2, record], found[3, record] = high - length, support
