"""Each query's nearest records: k-mer candidates, aligned pairwise. Nothing holds all pairs."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from nucsift.barcodes.kmer_index import Int16s, Int32s, KmerIndex, find_heads
from nucsift.barcodes.kriging import krige
from nucsift.barcodes.packed import HIGH, KNOWN, LOW, Packed, Words
from nucsift.barcodes.pairwise import (
    BAND_PADDING,
    DIFFERENT,
    RADICAL,
    SHARED,
    compare_with_gaps,
    compare_without_gaps,
    fill_bands,
)
from nucsift.core.arrays import Bools, Doubles, Floats, Ints
from nucsift.core.bits import popcount
from nucsift.core.jit import inline, kernel
from nucsift.core.parallel import for_blocks

NEIGHBOURS = 40
MIN_OVERLAP = 40

_KEPT_PER_GROUP = 6
_BLOCK = 512
_OVERLAP, _DIFFERENCES, _RADICAL, _TARGET, _SHIFTED = range(5)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """One row for each query, the nearest record first.

    Attributes:
        targets: The records, and -1 once there are no more that are homologous.
        overlap: The sites that both have.
        differences: Those that differ. A gap of any length is one.
        radical: Those of the differences that are transversions or gaps.
        weights: Kriging weights, which sum to one.
        residual: For each query, the share of its sites that differ from the best mixture of them.
        frameshifted: For each query, whether its gaps put it out of frame with most of them.
    """

    targets: Int32s
    overlap: Int16s
    differences: Int16s
    radical: Int16s
    weights: Floats
    residual: Floats
    frameshifted: Bools

    @classmethod
    def empty(cls, queries: int) -> Self:
        shape = (queries, NEIGHBOURS)
        return cls(
            np.full(shape, -1, np.int32),
            *(np.zeros(shape, np.int16), np.zeros(shape, np.int16), np.zeros(shape, np.int16)),
            *(np.zeros(shape, np.float32), np.zeros(queries, np.float32), np.zeros(queries, np.bool_)),
        )

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: slice | Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __setitem__(self, rows: Ints, other: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(other, field.name)

    def identity(self, rows: Ints, columns: Ints) -> Doubles:
        """The share of identical sites, or NaN for a column of -1 or one without a record."""
        overlap = np.where(columns < 0, 0, self.overlap[rows, columns])
        return np.where(overlap > 0, 1 - self.differences[rows, columns] / np.maximum(overlap, 1), np.nan)


@dataclass(frozen=True, eq=False)
class Targets:
    """Records to search in. `groups` numbers their species, in order; a search keeps a few of each."""

    packed: Packed
    groups: Ints
    index: KmerIndex

    @classmethod
    def build(cls, packed: Packed, groups: Ints) -> Self:
        return cls(packed, groups, KmerIndex.build(packed, groups))

    def __len__(self) -> int:
        return len(self.packed)

    @cached_property
    def _heads(self) -> Int32s:
        return find_heads(self.groups)

    def search(
        self,
        queries: Packed,
        excluded: Ints,
        allowed: Bools,
        budget: int,
        threads: int | None = 1,
        within: Ints | None = None,
    ) -> Neighbours:
        """Find the neighbours of queries that lie on the targets' strand.

        Args:
            queries: Of at most `kmer_index.MAX_LENGTH` sites.
            excluded: For each query, the first target that it must not get, and the one after the last.
            allowed: For each target, whether any query may get it.
            budget: The k-mer hits to read for each query. More find distant relatives more surely.
            threads: CPUs to use.
            within: For each query, the only range of targets to search.
        """
        found = Neighbours.empty(len(queries))
        count = int(np.clip(budget // 80, 48, 160)) if within is None else 6
        ranges = np.empty((len(queries), 4), np.int64)
        ranges[:, 1:3], ranges[:, ::3] = excluded, (0, len(self)) if within is None else within

        def search_block(start: int, stop: int) -> None:
            block, out, targets = queries.take(np.arange(start, stop)), found[start:stop], self.packed
            candidates = self.index.candidates(
                block, targets.lengths, self._heads, ranges[start:stop], budget, count
            )
            sites = int(block.lengths.max())
            words = sites // 64 + 1
            _compare(
                block.planes, block.starts, block.lengths, targets.planes, targets.starts, targets.lengths,
                self.groups, allowed, *candidates,
                np.empty((count, words, 3), np.uint64),
                np.empty((sites + BAND_PADDING, 5), np.uint64),
                np.empty((sites + BAND_PADDING, 3), np.uint64),
                np.empty((count, 5), np.int64), np.empty(count), np.empty(count, np.int64),
                np.empty((NEIGHBOURS, 3 * words + 8), np.uint64),
                np.empty(NEIGHBOURS), np.empty((NEIGHBOURS, NEIGHBOURS + 1)),
                *(getattr(out, field.name) for field in fields(out)),
            )  # fmt: skip

        for_blocks(search_block, len(queries), _BLOCK, threads)
        return found


def pair_identities(queries: Packed, others: Packed, partners: Ints) -> Doubles:
    """Each query's identity to its partner among the others, or NaN if they cannot be compared."""
    if not len(queries):
        return np.empty(0)
    used, places = np.unique(partners, return_inverse=True)
    within = np.stack([places, places + 1], axis=1)
    targets = Targets.build(others.take(used), np.arange(len(used)))
    found = targets.search(queries, np.zeros_like(within), np.ones(len(used), np.bool_), 1000, within=within)
    return found.identity(np.arange(len(queries)), np.zeros_like(places))


@kernel
def _compare(
    planes: Words,
    starts: Ints,
    lengths: Ints,
    target_planes: Words,
    target_starts: Ints,
    target_lengths: Ints,
    groups: Ints,
    allowed: Bools,
    candidates: Int32s,
    diagonals: Int32s,
    masks: Words,
    bands: Words,
    trace: Words,
    counts: Ints,
    distances: Doubles,
    order: Ints,
    patterns: Words,
    cover: Doubles,
    gram: Doubles,
    targets: Int32s,
    overlap: Int16s,
    differences: Int16s,
    radical: Int16s,
    weights: Floats,
    residual: Floats,
    frameshifted: Bools,
) -> None:
    for query in range(len(lengths)):
        own, length = planes[starts[query] :], lengths[query]
        words = (length + 63) >> 6
        known, by_chance = _composition(own, words)
        compared, has_bands = 0, False
        for rank in range(candidates.shape[1]):
            target, diagonal = candidates[query, rank], int(diagonals[query, rank])
            if target < 0 or not allowed[target]:
                continue
            start, size, pair = target_starts[target], target_lengths[target], masks[compared]
            gap_length = surplus = 0
            if not compare_without_gaps(own, length, target_planes, start, size, diagonal, pair):
                # Gaps cost fifty times as much, so only the likeliest candidates get them.
                if compared >= NEIGHBOURS + 8 or rank >= 2 * NEIGHBOURS:
                    continue
                if not has_bands:
                    fill_bands(own, length, bands)
                    has_bands = True
                gap_length, surplus = compare_with_gaps(
                    own, length, bands, target_planes, start, size, diagonal, pair, trace
                )
            shared = different = severe = 0
            for word in range(words):
                shared += popcount(pair[word, SHARED])
                different += popcount(pair[word, DIFFERENT])
                severe += popcount(pair[word, RADICAL])
            if _is_homologous(shared, different + gap_length / 2, min(known, size), by_chance):
                counts[compared, _OVERLAP], counts[compared, _DIFFERENCES] = shared, different
                counts[compared, _RADICAL], counts[compared, _TARGET] = severe, target
                counts[compared, _SHIFTED] = surplus % 3 != 0
                # An upper bound, so that a short overlap does not come first by luck.
                distance = (different + severe + 1 + np.sqrt(different + severe)) / shared
                _insert(distances, order, compared, distance)
                compared += 1
        kept = shifted = longest = 0
        for place in range(compared):
            row = order[place]
            in_group = 0
            for earlier in range(kept):
                in_group += groups[np.uint64(targets[query, earlier])] == groups[counts[row, _TARGET]]
            if kept == NEIGHBOURS or in_group >= _KEPT_PER_GROUP:
                continue
            targets[query, kept], overlap[query, kept] = counts[row, _TARGET], counts[row, _OVERLAP]
            differences[query, kept], radical[query, kept] = counts[row, _DIFFERENCES], counts[row, _RADICAL]
            cover[kept] = counts[row, _OVERLAP]
            longest = max(longest, counts[row, _OVERLAP])
            for word in range(words):
                patterns[kept, word] = masks[row, word, DIFFERENT]
                patterns[kept, words + word] = patterns[kept, 2 * words + word] = masks[row, word, RADICAL]
            shifted += counts[row, _SHIFTED]
            kept += 1
        for column in range(kept):
            cover[column] /= longest
        if kept:
            residual[query] = krige(patterns, 3 * words, kept, cover, gram, weights[query]) / longest
            frameshifted[query] = counts[order[0], _SHIFTED] + 2 * shifted > kept + 1


@inline
def _composition(query: Words, words: int) -> tuple[int, float]:
    """The number of definite bases, and how often two of them differ."""
    known = low = high = both = 0
    for word in range(words):
        known += popcount(query[word, KNOWN])
        low += popcount(query[word, LOW])
        high += popcount(query[word, HIGH])
        both += popcount(query[word, LOW] & query[word, HIGH])
    squares = (known - low - high + both) ** 2 + (low - both) ** 2 + (high - both) ** 2 + both**2
    return known, 1 - squares / max(known, 1) ** 2


@inline
def _is_homologous(shared: int, errors: float, shorter: int, by_chance: float) -> bool:
    """Whether an overlap is long enough, and far better than the best alignments of unrelated sequences."""
    is_long = shared >= max(MIN_OVERLAP, min(100, shorter // 2))
    return is_long and errors < by_chance * (0.62 * shared - 2.4 * shared**0.5)


@inline
def _insert(values: Doubles, order: Ints, count: int, value: float) -> None:
    """Put item number `count` into its place among the sorted items before it."""
    place = count
    while place > 0 and values[place - 1] > value:
        values[place], order[place] = values[place - 1], order[place - 1]
        place -= 1
    values[place], order[place] = value, count
