"""Each query's nearest records: k-mer candidates, aligned pairwise. Nothing holds all pairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nucsift.barcodes.search.codon_positions import NOT_CODING, slow_differences, third_position
from nucsift.barcodes.search.kmer_index import Candidates, KmerIndex, Limits, find_heads
from nucsift.barcodes.search.kriging import krige
from nucsift.barcodes.search.packed import HIGH, KNOWN, LOW, Packed
from nucsift.barcodes.search.pairwise import (
    BAND_PADDING,
    DIFFERENT,
    RADICAL,
    SHARED,
    Pair,
    best_piece,
    compare_with_gaps,
    compare_without_gaps,
    fill_bands,
)
from nucsift.barcodes.search.parents import LEAST_GAIN, PIECES, find_parents
from nucsift.barcodes.search.trimming import trim_to_fit
from nucsift.core.arrays import Bools, Doubles, Floats, Int16s, Int32s, Ints, Words
from nucsift.core.intrinsics import popcount
from nucsift.core.jit import inline, kernel
from nucsift.core.parallel import for_blocks

NEIGHBOURS = 40
"""Set by hand: kriging takes time as the cube of this."""
MIN_OVERLAP = 40
"""Shorter overlaps match by chance, unless they are nearly all of a shorter sequence."""
MIN_BASES = 20

_KEPT_PER_GROUP = 6  # So that one species cannot fill the list.
_SURPRISE = 4.0  # Unrelated sequences share so good a stretch with one query in e to this power.
# Past this distance from its nearest, a query's first and second codon positions weigh so much more.
_SATURATED, _SLOW_WEIGHT = 0.08, 3
_BLOCK = 512
_OF_PARENTS = ("parents", "gain", "unexplained")
_OVERLAP, _DIFFERENCES, _RADICAL, _TARGET, _SHIFTED = range(5)


class Neighbours(NamedTuple):
    """One row for each query, the nearest record first.

    Attributes:
        targets: The records, and -1 once there are no more that are homologous.
        overlap: The sites that both have.
        differences: Those that differ. A gap of any length is one.
        radical: Those of the differences that are transversions or gaps.
        weights: Kriging weights, which sum to one.
        residual: For each query, the share of its sites that differ from the best mixture of them.
        frameshifted: For each query, whether its gaps put it out of frame with most of them.
        parents: For each query, two records that rebuild it better than one does, or -1.
        gain: For those that have parents, as in `parents.Parents`, like `unexplained`.
    """

    targets: Int32s
    overlap: Int16s
    differences: Int16s
    radical: Int16s
    weights: Floats
    residual: Floats
    frameshifted: Bools
    parents: Int32s
    gain: Int16s
    unexplained: Int16s

    @classmethod
    def empty(cls, queries: int, width: int = NEIGHBOURS) -> Self:
        shape = (queries, width)
        return cls(
            targets=np.full(shape, -1, np.int32),
            overlap=np.zeros(shape, np.int16),
            differences=np.zeros(shape, np.int16),
            radical=np.zeros(shape, np.int16),
            weights=np.zeros(shape, np.float32),
            residual=np.zeros(queries, np.float32),
            frameshifted=np.zeros(queries, np.bool_),
            parents=np.full((queries, 2), -1, np.int32),
            gain=np.zeros(queries, np.int16),
            unexplained=np.zeros(queries, np.int16),
        )

    @property
    def size(self) -> int:
        return len(self.targets)

    def take(self, rows: slice | Ints) -> "Neighbours":
        return Neighbours._make(values[rows] for values in self)

    def nearest(self) -> "Neighbours":
        """Without all but the first column."""
        return Neighbours._make(values[:, :1] if values.ndim == 2 else values for values in self)

    def put(self, rows: Ints, other: "Neighbours") -> None:
        for field in self._fields:
            getattr(self, field)[rows] = getattr(other, field)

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
    def build(cls, packed: Packed, groups: Ints, threads: int | None = 1) -> Self:
        return cls(packed, groups, KmerIndex.build(packed, groups, threads))

    def __len__(self) -> int:
        return self.packed.size

    @cached_property
    def _heads(self) -> Int32s:
        return find_heads(self.groups)

    @cached_property
    def _sites(self) -> int:
        return int(self.packed.lengths.sum())

    def search(
        self,
        queries: Packed,
        excluded: Ints,
        allowed: Bools,
        budget: int,
        threads: int | None = 1,
        within: Ints | None = None,
        *,
        distant: bool = False,
        most_candidates: int | None = None,
        whole: bool = False,
    ) -> Neighbours:
        """Find the neighbours of queries that lie on the targets' strand.

        Args:
            queries: Of at most `kmer_index.MAX_LENGTH` sites.
            excluded: For each query, the first target that it must not get, and the one after the last.
            allowed: For each target, whether any query may get it.
            budget: The k-mer hits to read for each query. More find distant relatives more surely.
            threads: CPUs to use.
            within: For each query, the only range of targets to search.
            distant: Also keep targets that share only a stretch with the query, if chance cannot explain it.
            most_candidates: A limit on the targets aligned, where only the nearest matter.
            whole: Do not trim the queries to fit.
        """
        count = int(np.clip(budget // 80, 48, 160)) if within is None else 6
        count = min(count, most_candidates or count)
        width = min(count, NEIGHBOURS)
        found = Neighbours.empty(queries.size, width)
        log_sites = np.log(self._sites) if distant else np.inf
        ranges = np.tile([0, len(self)], (queries.size, 1)) if within is None else within

        def candidates_of(block: Packed, rows: Ints) -> Candidates:
            limits = Limits(ranges[rows], excluded[rows], budget, count)
            return self.index.candidates(block, self.packed.lengths, self._heads, limits)

        def compared(block: Packed, candidates: Candidates) -> Neighbours:
            nearest, (pairs, kriging) = (
                Neighbours.empty(block.size, width),
                _buffers(int(block.lengths.max()), count),
            )
            _compare(
                block,
                self.packed,
                self.groups,
                _Rules(allowed, log_sites),
                candidates,
                pairs,
                kriging,
                nearest,
            )
            return nearest

        def search_block(start: int, stop: int) -> None:
            rows = np.arange(start, stop)
            block = queries.take(rows)
            candidates = candidates_of(block, rows)
            found.put(rows, compared(block, candidates))
            if within is None and not whole:
                untidy, trimmed = trim_to_fit(block, self.packed, allowed, candidates)
                if len(untidy):
                    again, rows = compared(trimmed, candidates_of(trimmed, rows[untidy])), rows[untidy]
                    # What was trimmed may have been the second parent's.
                    found.put(
                        rows, again._replace(**{name: getattr(found, name)[rows] for name in _OF_PARENTS})
                    )

        # Small blocks share a small job among the threads.
        for_blocks(
            search_block,
            queries.size,
            int(np.clip(queries.size // 8, _BLOCK // 4, _BLOCK)) if threads != 1 else _BLOCK,
            threads,
        )
        return found


def pair_identities(queries: Packed, others: Packed, partners: Ints, threads: int | None = 1) -> Doubles:
    """Each query's identity to its partner among the others, or NaN if they cannot be compared."""
    if not queries.size:
        return np.empty(0)
    used, places = np.unique(partners, return_inverse=True)
    within = np.stack([places, places + 1], axis=1)
    targets = Targets.build(others.take(used), np.arange(len(used)), threads)
    found = targets.search(
        queries, np.zeros_like(within), np.ones(len(used), np.bool_), 1000, threads, within
    )
    return found.identity(np.arange(queries.size), np.zeros_like(places))


class _Rules(NamedTuple):
    """The targets that may be kept; and the log of their sites, or infinity to keep no distant ones."""

    allowed: Bools
    log_sites: float


class _Pairs(NamedTuple):
    """Working memory for one query against its candidates.

    Attributes:
        masks: For each homologous candidate, the masks of `pairwise`.
        counts: For each of them, the columns from `_OVERLAP` on.
        distances: Theirs, in rising order.
        order: Their rows, in that order.
        bands: For `pairwise`, like `trace`.
        ends: For `find_parents`.
    """

    masks: Words
    counts: Ints
    distances: Doubles
    order: Ints
    bands: Words
    trace: Words
    ends: Ints


class _Kriging(NamedTuple):
    """The arguments of `krige`."""

    patterns: Words
    cover: Doubles
    gram: Doubles


def _buffers(sites: int, candidates: int) -> tuple[_Pairs, _Kriging]:
    words = sites // 64 + 1
    pairs = _Pairs(
        masks=np.empty((candidates, words, 3), np.uint64),
        counts=np.empty((candidates, 5), np.int64),
        distances=np.empty(candidates),
        order=np.empty(candidates, np.int64),
        bands=np.empty((sites + BAND_PADDING, 5), np.uint64),
        trace=np.empty((sites + BAND_PADDING, 3), np.uint64),
        ends=np.empty((2, PIECES * words), np.int64),
    )
    kriging = _Kriging(
        patterns=np.empty((NEIGHBOURS, 3 * words + 8), np.uint64),
        cover=np.empty(NEIGHBOURS),
        gram=np.empty((NEIGHBOURS, NEIGHBOURS + 1)),
    )
    return pairs, kriging


@kernel
def _compare(
    queries: Packed,
    targets: Packed,
    groups: Ints,
    rules: _Rules,
    candidates: Candidates,
    pairs: _Pairs,
    kriging: _Kriging,
    found: Neighbours,
) -> None:
    for query in range(len(queries.lengths)):
        homologous = _align_candidates(queries, query, targets, rules, candidates, pairs)
        words = (queries.lengths[query] + 63) >> 6
        _keep_parents(pairs, homologous, words, found, query)
        third = _rank_by_protein(pairs, homologous, words)
        _keep_nearest(pairs, homologous, words, third, groups, kriging, found, query)


@inline
def _align_candidates(
    queries: Packed, query: int, targets: Packed, rules: _Rules, candidates: Candidates, pairs: _Pairs
) -> int:
    """Fill `pairs` with a query's homologous candidates, and count them."""
    masks, counts, distances, order, bands, trace, _ = pairs
    planes, starts, lengths = targets
    records, diagonals = candidates
    own = queries.planes[queries.starts[query] :]
    length = queries.lengths[query]
    words = (length + 63) >> 6
    known, by_chance = _composition(own, words)
    least_score = (rules.log_sites + np.log(length) + _SURPRISE) / -np.log(1 - by_chance)
    compared, has_bands = 0, False
    for rank in range(records.shape[1]):
        target, diagonal = records[query, rank], int(diagonals[query, rank])
        if target < 0 or not rules.allowed[target]:
            continue
        pair = Pair(own, length, planes, starts[target], lengths[target], diagonal)
        mask = masks[compared]
        gap_length = surplus = 0
        if not compare_without_gaps(pair, mask):
            # Gaps cost fifty times as much, so only the likeliest candidates get them.
            if compared >= NEIGHBOURS + 8 or rank >= 2 * NEIGHBOURS:
                continue
            if not has_bands:
                fill_bands(own, length, bands)
                has_bands = True
            gap_length, surplus = compare_with_gaps(pair, bands, mask, trace)
        shared = different = radical = 0
        for word in range(words):
            shared += popcount(mask[word, SHARED])
            different += popcount(mask[word, DIFFERENT])
            radical += popcount(mask[word, RADICAL])
        if _is_homologous(shared, different + gap_length / 2, min(known, lengths[target]), by_chance) or (
            shared >= max(least_score, known / 2) and best_piece(mask, 0, length).score >= least_score
        ):
            counts[compared, _OVERLAP] = shared
            counts[compared, _DIFFERENCES] = different
            counts[compared, _RADICAL] = radical
            counts[compared, _TARGET] = target
            counts[compared, _SHIFTED] = surplus % 3 != 0
            _insert(distances, order, compared, _upper_bound(different + radical, shared))
            compared += 1
    return compared


@inline
def _upper_bound(changes: int, sites: int) -> float:
    """On a distance, so that a short overlap does not come first by luck."""
    return float((changes + 1 + np.sqrt(changes)) / sites)


@inline
def _keep_parents(pairs: _Pairs, count: int, words: int, found: Neighbours, query: int) -> None:
    """None are sought for a query that its nearest record explains, unless that is a fragment."""
    masks, counts, _, order, _, _, ends = pairs
    longest = 0
    for row in range(count):
        longest = max(longest, counts[row, _OVERLAP])
    if count and (counts[order[0], _DIFFERENCES] >= LEAST_GAIN or counts[order[0], _OVERLAP] < 0.8 * longest):
        left, right, gain, unexplained = find_parents(masks, order[:count], words, ends)
        if gain >= LEAST_GAIN:
            found.parents[query, 0], found.parents[query, 1] = counts[left, _TARGET], counts[right, _TARGET]
            found.gain[query], found.unexplained[query] = gain, unexplained


@inline
def _rank_by_protein(pairs: _Pairs, count: int, words: int) -> int:
    """Order a distant coding query's pairs again. Returns its third codon position, if it is one."""
    masks, counts, distances, order, _, _, _ = pairs
    if not count or counts[order[0], _DIFFERENCES] < _SATURATED * counts[order[0], _OVERLAP]:
        return NOT_CODING
    third = third_position(masks, count, words)
    for row in range(count if third != NOT_CODING else 0):
        changes = counts[row, _DIFFERENCES] + counts[row, _RADICAL]
        for word in range(words):
            changes += _SLOW_WEIGHT * popcount(slow_differences(masks, row, word, third))
        _insert(distances, order, row, _upper_bound(changes, counts[row, _OVERLAP]))
    return third


@inline
def _keep_nearest(
    pairs: _Pairs,
    count: int,
    words: int,
    third: int,
    groups: Ints,
    kriging: _Kriging,
    found: Neighbours,
    query: int,
) -> None:
    """Write a query's row: the nearest of `count` pairs, a few from each group, and their weights."""
    masks, counts, _, order, _, _, _ = pairs
    patterns, cover, gram = kriging
    targets, overlap, differences, radical, weights, residual, frameshifted, _, _, _ = found
    kept = shifted = longest = 0
    for place in range(count):
        row = order[place]
        in_group = 0
        for earlier in range(kept):
            in_group += groups[np.uint64(targets[query, earlier])] == groups[counts[row, _TARGET]]
        if kept == targets.shape[1] or in_group >= _KEPT_PER_GROUP:
            continue
        targets[query, kept] = counts[row, _TARGET]
        overlap[query, kept] = cover[kept] = counts[row, _OVERLAP]
        differences[query, kept] = counts[row, _DIFFERENCES]
        radical[query, kept] = counts[row, _RADICAL]
        longest = max(longest, counts[row, _OVERLAP])
        for word in range(words):  # A radical difference counts three times.
            patterns[kept, word] = masks[row, word, DIFFERENT]
            patterns[kept, words + word] = patterns[kept, 2 * words + word] = masks[row, word, RADICAL]
            if third != NOT_CODING:
                patterns[kept, word] = masks[row, word, RADICAL]
                patterns[kept, words + word] = patterns[kept, 2 * words + word] = slow_differences(
                    masks, row, word, third
                )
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
    is_long = shared >= max(min(MIN_OVERLAP, 0.8 * shorter), min(100, shorter // 2))
    return is_long and errors < by_chance * (0.62 * shared - 2.4 * shared**0.5)


@inline
def _insert(values: Doubles, order: Ints, count: int, value: float) -> None:
    """Put item number `count` into its place among the sorted items before it."""
    place = count
    while place > 0 and values[place - 1] > value:
        values[place], order[place] = values[place - 1], order[place - 1]
        place -= 1
    values[place], order[place] = value, count
