"""Which records share rare k-mers with a query: the candidates for alignment.

A search reads only its rarest k-mers' lists, up to a fixed budget, so its cost does not grow with the
library. A k-mer lists only a few records of any one species, so that a species with thousands of records
cannot hide its relatives.
"""

from typing import NamedTuple, Self

import numpy as np

from nucsift.barcodes.search.packed import HIGH, KNOWN, LOW, ONE, Packed, window
from nucsift.core.arrays import Floats, Int16s, Int32s, Ints, Words
from nucsift.core.jit import inline, kernel
from nucsift.core.parallel import for_blocks, thread_count

MAX_LENGTH = 32_000
"""Positions and diagonals are kept in 16 bits."""
HUGE = 300_000
"""In a library of more haplotypes, nearly all have close relatives, and a lighter search finds those."""

# Set by hand, for speed at an unchanged choice of neighbours.
_LISTED_PER_GROUP = 4
_KMERS_PER_RECORD = 200  # In a large library; a small one lists them all.
_SAME_DIAGONAL = 16  # Hits this close vote for one diagonal, so that a short gap does not split the vote.
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 over the golden ratio: Knuth's multiplicative hash.
# A record's cell is one word: its score from bit 32, its votes from bit 16, and their diagonal below.
_FIELD, _VOTES, _SCORE = np.uint64(0xFFFF), np.uint64(16), np.uint64(32)
_GRADES = 512
# The columns of a table of a sequence's k-mers. A search replaces _KMER by the start of its list.
_KMER, _POSITION, _LIST_SIZE = range(3)
# The index is built with one word for each k-mer: the end of its list from bit 28, the last group listed from
# bit 3, and that group's records below.
_END, _GROUP = 28, 3


class Limits(NamedTuple):
    """What a search may read and return.

    Attributes:
        within: For each query, the first record that it may get, and the one after the last.
        excluded: For each query, a range of records that it must not get.
        budget: The k-mer hits to read for each query.
        candidates: The records to return for each query.
    """

    within: Ints
    excluded: Ints
    budget: int
    candidates: int


class Candidates(NamedTuple):
    """One row for each query: records, or -1, and the query's site at which each starts."""

    records: Int32s
    diagonals: Int32s


class _Buffers(NamedTuple):
    """One query's working memory.

    Attributes:
        kmers: Its k-mers.
        weight_before: For each site, the summed weight of the k-mers before it.
        cells: For each record. They are zero between queries.
        touched: The records whose cells are not.
        histogram: Of list sizes, and then of scores.
    """

    kmers: Ints
    weight_before: Ints
    cells: Words
    touched: Int32s
    histogram: Ints


class KmerIndex(NamedTuple):
    """The records and positions of k-mer `b` are at `starts[b]:starts[b + 1]`.

    K-mers are numbered in a scrambled order, and only those below `len(starts) - 1` are used.
    """

    k: int
    starts: Ints
    records: Int32s
    positions: Int16s

    @classmethod
    def build(cls, packed: Packed, groups: Ints, threads: int | None) -> Self:
        """`groups` numbers each record's species, and is sorted."""
        bases = packed.lengths.sum()
        k = int(np.clip(np.log2(max(bases, 1)) / 2 - 0.4, 9, 12))  # About as many k-mers as bases.
        typical = float(np.median(packed.lengths))
        listed = _KMERS_PER_RECORD / (2 if packed.size > HUGE else 1)
        share = 1.0 if bases < 5e6 else max(1 / 8, min(1.0, listed / typical))
        tally = np.zeros(int(4**k * share), np.int64)

        def list_kmers(index: KmerIndex) -> None:
            def list_part(first: int, stop: int) -> None:
                kmers = np.empty((packed.lengths.max() + 1, 3), np.int64)
                _list_kmers(packed, groups, kmers, first, tally[:stop], index)

            for_blocks(list_part, len(tally), len(tally) // thread_count(threads) + 1, threads)

        starts = np.zeros(len(tally) + 1, np.int64)
        list_kmers(cls(k, starts, np.empty(0, np.int32), np.empty(0, np.int16)))
        np.cumsum(np.right_shift(tally, _END, out=tally), out=starts[1:])
        np.left_shift(starts[:-1], _END, out=tally)
        index = cls(k, starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int16))
        list_kmers(index)
        return index

    def candidates(self, queries: Packed, lengths: Ints, heads: Int32s, limits: Limits) -> Candidates:
        """The best records for each query, best first. `lengths` and `heads` are the records'."""
        sites = queries.lengths.max() + 1
        shape = (queries.size, 2 * limits.candidates)
        buffers = _Buffers(
            kmers=np.empty((sites, 3), np.int64),
            weight_before=np.empty(sites, np.int64),
            cells=np.zeros(len(lengths), np.uint64),
            touched=np.empty(len(lengths) + 1, np.int32),
            histogram=np.empty(_GRADES, np.int64),
        )
        found = Candidates(np.full(shape, -1, np.int32), np.zeros(shape, np.int32))
        shares = np.zeros(shape, np.float32)
        _score_records(queries, self, lengths, heads, limits, buffers, found, shares)
        # Sorting whole numbers is several times faster than a stable sort of floats, and as reproducible.
        keys = (-shares.view(np.int32)).astype(np.int64) << 16 | np.arange(shape[1])
        best = np.sort(keys, axis=1)[:, : limits.candidates] & 0xFFFF
        return Candidates(*(np.take_along_axis(values, best, 1) for values in found))


def find_heads(groups: Ints) -> Int32s:
    """For each record, itself; or, if its common k-mers may be unlisted, the first of its group.

    Such a record is scored for its own rare k-mers on top of all that its head has.
    """
    records = np.arange(len(groups))
    firsts = np.maximum.accumulate(records * (np.diff(groups, prepend=-1) != 0))
    return np.where(records - firsts < _LISTED_PER_GROUP, records, firsts).astype(np.int32)


@inline
def _read_kmers(packed: Packed, record: int, k: int, lowest: int, stop: int, kmers: Ints) -> int:
    """Write the number and position of each of a record's k-mers in a range, and count them."""
    planes, length = packed.planes, packed.lengths[record]
    mask, count = (ONE << np.uint64(k)) - ONE, 0
    for first in range(0, length - k + 1, 48):  # A window of 64 sites holds 48 k-mers of up to 16.
        site = 64 * packed.starts[record] + first
        low = window(planes, LOW, site)
        high = window(planes, HIGH, site)
        known = window(planes, KNOWN, site)
        for position in range(first, min(first + 48, length - k + 1)):
            letters = low & mask | (high & mask) << np.uint64(k)
            letters = letters * _SCRAMBLE << np.uint64(64 - 2 * k) >> np.uint64(64 - 2 * k)
            kmers[np.uint64(count), _KMER] = letters
            kmers[np.uint64(count), _POSITION] = position
            count += (known & mask == mask) & (letters - np.uint64(lowest) < np.uint64(stop - lowest))
            low, high, known = low >> ONE, high >> ONE, known >> ONE
    return count


@kernel
def _list_kmers(packed: Packed, groups: Ints, kmers: Ints, first: int, tally: Ints, index: KmerIndex) -> None:
    """Count the records of each k-mer from `first` on, and also list them unless the index is empty."""
    k, _, records, positions = index
    for record in range(len(groups)):
        group = groups[record] << _GROUP
        for item in range(_read_kmers(packed, record, k, first, len(tally), kmers)):
            kmer = np.uint64(kmers[item, _KMER])
            end, listed = tally[kmer] >> _END, (tally[kmer] & (1 << _END) - 1) ^ group
            listed = listed if listed < 1 << _GROUP else 0
            if listed < _LISTED_PER_GROUP:
                if len(records):
                    records[np.uint64(end)] = record
                    positions[np.uint64(end)] = kmers[item, _POSITION]
                tally[kmer] = end + 1 << _END | group | listed + 1


@kernel
def _score_records(
    queries: Packed,
    index: KmerIndex,
    lengths: Ints,
    heads: Int32s,
    limits: Limits,
    buffers: _Buffers,
    found: Candidates,
    shares: Floats,
) -> None:
    """List each query's best-scoring records in `found`, in no order, and their scores in `shares`."""
    kmers, weight_before, cells, touched, histogram = buffers
    records, diagonals = found
    for query in range(len(queries.lengths)):
        length = queries.lengths[query]
        count = _read_kmers(queries, query, index.k, 0, len(index.starts) - 1, kmers)
        _find_lists(index, kmers, count, limits.within[query], len(cells))
        touches = _add_hits(index, count, length, limits.budget, buffers)
        _add_heads(cells, touched, touches, heads)
        _count_grades(cells, touched, touches, limits.excluded[query], histogram)
        # Every record above the lowest grade is listed, and so many of that grade as fit.
        lowest, vacant = _GRADES - 1, shares.shape[1]
        while lowest > 1 and histogram[lowest] < vacant:
            vacant -= histogram[lowest]
            lowest -= 1
        listed = 0
        for item in range(touches):
            record = touched[item]
            cell = cells[np.uint64(record)]
            cells[np.uint64(record)] = 0
            if _grade(cell) >= lowest + (vacant == 0):
                vacant -= _grade(cell) == lowest
                # Judged by the share of what its overlap could give, a fragment competes with whole records.
                diagonal = _diagonal(cell)
                overlap = weight_before[min(max(diagonal + lengths[record], 0), length)]
                overlap -= weight_before[min(max(diagonal, 0), length)]
                shares[query, listed] = (cell >> _SCORE) / (overlap + weight_before[length] / 4)
                records[query, listed] = record
                diagonals[query, listed] = diagonal
                listed += 1


@inline
def _find_lists(index: KmerIndex, kmers: Ints, count: int, within: Ints, record_count: int) -> None:
    """Replace each k-mer by the start and size of its list, cut to a range of records."""
    _, starts, records, _ = index
    for item in range(count):
        kmer = np.uint64(kmers[item, _KMER])
        first, stop = starts[kmer], starts[kmer + ONE]
        if within[1] - within[0] < record_count:
            first = _first_from(records, first, stop, within[0])
            stop = _first_from(records, first, stop, within[1])
        kmers[item, _KMER] = first
        kmers[item, _LIST_SIZE] = stop - first


@inline
def _add_hits(index: KmerIndex, count: int, length: int, budget: int, buffers: _Buffers) -> int:
    """Read the lists that the budget allows into the cells; a rare k-mer weighs more. Count the records."""
    _, _, records, positions = index
    kmers, weight_before, cells, touched, histogram = buffers
    longest = _longest_affordable(kmers, count, budget, histogram)
    touches = site = total = spent = 0
    for item in range(count):
        first = kmers[item, _KMER]
        position = kmers[item, _POSITION]
        size = kmers[item, _LIST_SIZE]
        while site <= position:
            weight_before[np.uint64(site)] = total
            site += 1
        # Where thousands of species share a haplotype, all lists are long, and only some can be read.
        if size <= longest and (spent < 2 * budget or 2 * size <= longest):
            spent += size
            weight = max(1, _level(len(cells)) // 4 - _level(size) // 4)
            total += weight
            for place in range(first, first + min(size, budget)):
                record = min(
                    np.uint64(records[np.uint64(place)]), np.uint64(len(cells) - 1)
                )  # A file may lie.
                touched[np.uint64(touches)] = record
                touches += cells[record] == 0
                cells[record] = _add_hit(cells[record], weight, position - positions[np.uint64(place)])
    for rest in range(site, length + 1):
        weight_before[rest] = total
    return touches


@inline
def _add_heads(cells: Words, touched: Int32s, touches: int, heads: Int32s) -> None:
    """Give each record its head's score too: see `find_heads`."""
    for item in range(touches):
        record = np.uint64(touched[item])
        head = np.uint64(heads[record])
        cells[record] += (cells[head] >> _SCORE << _SCORE) * np.uint64(head != record)


@inline
def _count_grades(cells: Words, touched: Int32s, touches: int, excluded: Ints, histogram: Ints) -> None:
    """Clear the excluded records' cells, and count the records of each grade."""
    for grade in range(len(histogram)):
        histogram[grade] = 0
    for item in range(touches):
        if excluded[0] <= touched[item] < excluded[1]:
            cells[touched[item]] = 0
        histogram[np.uint64(_grade(cells[np.uint64(touched[item])]))] += 1


@inline
def _diagonal(cell: np.uint64) -> int:
    return int(np.int64(np.int16(cell)))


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
def _longest_affordable(kmers: Ints, count: int, budget: int, histogram: Ints) -> int:
    """The length of the longest list that may be read, if all shorter ones are."""
    for level in range(4 * 32):
        histogram[level] = 0
    for item in range(count):
        histogram[_level(kmers[item, _LIST_SIZE])] += kmers[item, _LIST_SIZE]
    level, spent = 0, histogram[0]
    while spent < budget and level < 4 * 31:
        level += 1
        spent += histogram[level]
    return (5 + level % 4 << level // 4) >> 2  # Where the next level begins.


@inline
def _add_hit(cell: np.uint64, weight: int, diagonal: int) -> np.uint64:
    """A cell holds a score, and a running majority vote on the diagonal: the votes and the diagonal held."""
    votes = np.int64(cell >> _VOTES & _FIELD)
    held = _diagonal(cell) if votes else diagonal
    votes += 1 if abs(held - diagonal) <= _SAME_DIAGONAL else -1
    ballot = np.uint64(votes & 0xFFFF) << _VOTES | np.uint64(held & 0xFFFF)
    return np.uint64(((cell >> _SCORE) + np.uint64(weight)) << _SCORE | ballot)
