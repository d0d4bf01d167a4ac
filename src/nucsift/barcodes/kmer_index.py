"""Which records share rare k-mers with a query: the candidates for alignment.

A search reads only its rarest k-mers' lists, up to a fixed budget, so its cost does not grow with the
library. A k-mer lists only a few records of any one species, so that a species with thousands of records
cannot hide its relatives.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nucsift.barcodes.packed import HIGH, KNOWN, LOW, ONE, Packed, Words, window
from nucsift.core.arrays import Floats, Ints
from nucsift.core.jit import inline, kernel

Int32s = NDArray[np.int32]
Int16s = NDArray[np.int16]

MAX_LENGTH = 32_000
"""Positions and diagonals are kept in 16 bits."""

_LISTED_PER_GROUP = 4
_KMERS_PER_RECORD = 200
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_SAME_DIAGONAL = 16
_FIELD, _VOTES, _SCORE = np.uint64(0xFFFF), np.uint64(16), np.uint64(32)
_GRADES = 512


@dataclass(frozen=True, eq=False)
class KmerIndex:
    """The records and positions of k-mer `b` are at `starts[b]:starts[b + 1]`.

    K-mers are numbered in a scrambled order, and only those below `len(starts) - 1` are used.
    """

    k: int
    starts: Ints
    records: Int32s
    positions: Int16s

    @classmethod
    def build(cls, packed: Packed, groups: Ints) -> Self:
        """`groups` numbers each record's species, and is sorted."""
        typical = float(np.median(packed.lengths))
        k = int(np.clip(np.log2(max(packed.lengths.sum(), 1)) / 2 - 0.4, 9, 12))
        share = 1.0 if packed.lengths.sum() < 5e6 else max(1 / 8, min(1.0, _KMERS_PER_RECORD / typical))
        tally = np.zeros((int(4**k * share), 3), np.int32)
        starts = np.zeros(len(tally) + 2, np.int64)
        found = np.empty((packed.lengths.max() + 1, 2), np.int64)
        arrays = packed.planes, packed.starts, packed.lengths, groups, k, found, tally
        _list_kmers(*arrays, starts, np.empty(0, np.int32), np.empty(0, np.int16))
        starts = np.concatenate([[0], tally[:, 0].cumsum(dtype=np.int64)])
        records, positions = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int16)
        tally[:] = 0
        _list_kmers(*arrays, starts, records, positions)
        return cls(k, starts, records, positions)

    def candidates(
        self, queries: Packed, target_lengths: Ints, heads: Int32s, ranges: Ints, budget: int, count: int
    ) -> tuple[Int32s, Int32s]:
        """The best `count` records for each query, or -1, and the query's site at which each starts.

        A query gets only records from `ranges[query, 0]` up to `ranges[query, 3]`, and none of those from
        `ranges[query, 1]` up to `ranges[query, 2]`.
        """
        sites, targets, shape = queries.lengths.max() + 1, len(target_lengths), (len(queries), 2 * count)
        shares, diagonals = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
        records = np.full(shape, -1, np.int32)
        _score_records(
            queries.planes, queries.starts, queries.lengths, ranges,
            self.k, self.starts, self.records, self.positions, target_lengths, heads, budget,
            np.empty((sites, 3), np.int64), np.empty(sites, np.int64), np.zeros(targets, np.uint64),
            np.empty(targets + 1, np.int32), np.empty(_GRADES, np.int64),
            shares, records, diagonals,
        )  # fmt: skip
        # Sorting whole numbers is several times faster than a stable sort of floats, and as reproducible.
        keys = (-shares.view(np.int32)).astype(np.int64) << 16 | np.arange(shape[1])
        best = np.sort(keys, axis=1)[:, :count] & 0xFFFF
        return np.take_along_axis(records, best, 1), np.take_along_axis(diagonals, best, 1)


def find_heads(groups: Ints) -> Int32s:
    """For each record, itself; or, if its common k-mers may be unlisted, the first of its group.

    Such a record is scored for its own rare k-mers on top of all that its head has.
    """
    firsts, records = np.searchsorted(groups, groups), np.arange(len(groups))
    return np.where(records - firsts < _LISTED_PER_GROUP, records, firsts).astype(np.int32)


@inline
def _kmers(planes: Words, start: int, length: int, k: int, used: int, found: Ints) -> int:
    """Write the number and position of each k-mer that is used."""
    mask, count = (ONE << np.uint64(k)) - ONE, 0
    for first in range(0, length - k + 1, 48):
        site = 64 * start + first
        low, high, known = window(planes, LOW, site), window(planes, HIGH, site), window(planes, KNOWN, site)
        for position in range(first, min(first + 48, length - k + 1)):
            letters = low & mask | (high & mask) << np.uint64(k)
            letters = letters * _SCRAMBLE << np.uint64(64 - 2 * k) >> np.uint64(64 - 2 * k)
            found[np.uint64(count), 0], found[np.uint64(count), 1] = letters, position
            count += (known & mask == mask) & (letters < np.uint64(used))
            low, high, known = low >> ONE, high >> ONE, known >> ONE
    return count


@kernel
def _list_kmers(
    planes: Words,
    word_starts: Ints,
    lengths: Ints,
    groups: Ints,
    k: int,
    found: Ints,
    tally: Int32s,
    starts: Ints,
    records: Int32s,
    positions: Int16s,
) -> None:
    """Count each k-mer's records in `tally`, and also list them if `records` has room."""
    for record in range(len(lengths)):
        for item in range(_kmers(planes, word_starts[record], lengths[record], k, len(tally), found)):
            kmer = np.uint64(found[item, 0])
            in_group = tally[kmer, 2] if tally[kmer, 1] == groups[record] else 0
            if in_group < _LISTED_PER_GROUP:
                if len(records):
                    place = starts[kmer] + tally[kmer, 0]
                    records[place], positions[place] = record, found[item, 1]
                tally[kmer, 0] += 1
                tally[kmer, 1], tally[kmer, 2] = groups[record], in_group + 1


@kernel
def _score_records(
    planes: Words,
    word_starts: Ints,
    lengths: Ints,
    ranges: Ints,
    k: int,
    starts: Ints,
    records: Int32s,
    positions: Int16s,
    target_lengths: Ints,
    heads: Int32s,
    budget: int,
    found: Ints,
    weight_before: Ints,
    cells: Words,
    touched: Int32s,
    histogram: Ints,
    shares: Floats,
    candidates: Int32s,
    diagonals: Int32s,
) -> None:
    """List each query's best-scoring records, in no order. `cells` must be zero, and is left so."""
    for query in range(len(lengths)):
        length = lengths[query]
        count = _kmers(planes, word_starts[query], length, k, len(starts) - 1, found)
        for item in range(count):
            kmer = np.uint64(found[item, 0])
            first, stop = starts[kmer], starts[kmer + ONE]
            if ranges[query, 3] - ranges[query, 0] < len(cells):
                first = _first_from(records, first, stop, ranges[query, 0])
                stop = _first_from(records, first, stop, ranges[query, 3])
            found[item, 0], found[item, 2] = first, stop - first
        longest = _longest_affordable(found, count, budget, histogram)
        touches = site = total = 0
        for item in range(count):
            first, position, size = found[item, 0], found[item, 1], found[item, 2]
            while site <= position:
                weight_before[np.uint64(site)] = total
                site += 1
            if size <= longest:
                weight = max(1, _level(len(cells)) // 4 - _level(size) // 4)
                total += weight
                for place in range(first, first + min(size, budget)):
                    record = np.uint64(records[np.uint64(place)])
                    touched[np.uint64(touches)] = record
                    touches += cells[record] == 0
                    cells[record] = _add_hit(cells[record], weight, position - positions[np.uint64(place)])
        for rest in range(site, length + 1):
            weight_before[rest] = total
        for item in range(touches):
            record, head = np.uint64(touched[item]), np.uint64(heads[np.uint64(touched[item])])
            cells[record] += (cells[head] >> _SCORE << _SCORE) * np.uint64(head != record)
        for level in range(len(histogram)):
            histogram[level] = 0
        for item in range(touches):
            if ranges[query, 1] <= touched[item] < ranges[query, 2]:
                cells[touched[item]] = 0
            histogram[np.uint64(_grade(cells[np.uint64(touched[item])]))] += 1
        lowest, room = _GRADES - 1, shares.shape[1]
        while lowest > 1 and histogram[lowest] < room:
            room -= histogram[lowest]
            lowest -= 1
        listed = 0
        for item in range(touches):
            target = touched[item]
            cell, cells[np.uint64(target)] = cells[np.uint64(target)], 0
            if _grade(cell) >= lowest + (room == 0):
                room -= _grade(cell) == lowest
                # Judged by the share of what its overlap could give, a fragment competes with whole records.
                diagonal = int(np.int16(cell))
                overlap = weight_before[min(max(diagonal + target_lengths[target], 0), length)]
                overlap -= weight_before[min(max(diagonal, 0), length)]
                shares[query, listed] = (cell >> _SCORE) / (overlap + total / 4)
                candidates[query, listed], diagonals[query, listed] = target, diagonal
                listed += 1


@inline
def _first_from(records: Int32s, first: int, stop: int, record: int) -> int:
    while first < stop:
        middle = (first + stop) >> 1
        first, stop = (middle + 1, stop) if records[middle] < record else (first, middle)
    return first


@inline
def _level(size: int) -> int:
    """Four times the binary logarithm of `size + 1`, roughly: the top bits of a float."""
    return int(np.float32(size + 1).view(np.int32) >> 21) - 4 * 127


@inline
def _grade(cell: np.uint64) -> int:
    """A cell's score on a coarse scale, where only no score is 0."""
    score = int(np.int64(cell >> _SCORE))
    return min(score, 224 + (score >> 3), 400 + (score >> 7), _GRADES - 1)


@inline
def _longest_affordable(found: Ints, count: int, budget: int, histogram: Ints) -> int:
    """The length of the longest list that may be read, if all shorter ones are."""
    for level in range(4 * 32):
        histogram[level] = 0
    for item in range(count):
        histogram[_level(found[item, 2])] += found[item, 2]
    level, spent = 0, histogram[0]
    while spent < budget and level < 4 * 31:
        level += 1
        spent += histogram[level]
    return int(2 ** ((level + 1) / 4))


@inline
def _add_hit(cell: np.uint64, weight: int, diagonal: int) -> np.uint64:
    """A cell holds a score, and a running majority vote on the diagonal: the votes and the diagonal held."""
    votes = np.int64(cell >> _VOTES & _FIELD)
    held = int(np.int64(np.int16(cell))) if votes else diagonal
    votes += 1 if abs(held - diagonal) <= _SAME_DIAGONAL else -1
    ballot = (np.uint64(votes) & _FIELD) << _VOTES | np.uint64(held) & _FIELD
    return np.uint64(((cell >> _SCORE) + np.uint64(weight)) << _SCORE | ballot)
