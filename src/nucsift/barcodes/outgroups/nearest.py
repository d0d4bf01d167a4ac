"""Each aligned record's nearest other, and the groups that near-identical ones form."""

from collections.abc import Callable

import numpy as np

from nucsift.barcodes.alignment.pair_counts import PairCounts, bit_planes, comparable, count_pairs
from nucsift.barcodes.alignment.sites import as_batch
from nucsift.barcodes.outgroups.distances import cluster
from nucsift.barcodes.screening.chimeras import Chimeras, find_chimeras_within
from nucsift.barcodes.search.kmer_index import MAX_LENGTH
from nucsift.barcodes.search.neighbours import Neighbours, Targets, pair_identities
from nucsift.barcodes.search.packed import Packed
from nucsift.core.arrays import Bools, Bytes, Doubles, Ints
from nucsift.core.parallel import for_blocks
from nucsift.core.sequences import MISSING, SequenceBatch

GROUP_RADIUS = 0.03  # The customary radius of an OTU.

# Limits on the work, set by hand.
_MAX_EXACT_PAIRS = 30_000_000
_BLOCK_PAIRS = 1 << 16
_SEARCH_BUDGET = 2000
_MAX_GROUPED = 2000


def find_nearest(sites: Bytes, queries: Ints, targets: Ints, threads: int | None) -> Ints:
    """For each query row of `sites`, the nearest other among the sorted target rows, or -1 if none overlaps.

    Small jobs compare all pairs. Large ones use the k-mer search, which may settle for a close second.
    """
    if len(queries) * len(targets) <= _MAX_EXACT_PAIRS:
        return _nearest_of_all(sites, queries, targets, threads)
    nearest = _nearest_by_kmers(sites, queries, targets, threads)
    missed = np.flatnonzero(nearest < 0)
    stride = len(missed) * len(targets) // _MAX_EXACT_PAIRS + 1
    nearest[missed] = _nearest_of_all(sites, queries[missed], targets[::stride], threads)
    return nearest


def identities(sequences: SequenceBatch, rows: Ints, partners: Ints, threads: int | None = 1) -> Doubles:
    """Each row's identity to its partner, as `audit` and `identify` measure it. NaN if they do not align."""
    found = np.full(len(rows), np.nan)
    pairs = np.flatnonzero(partners >= 0)
    if len(pairs):
        used, places = np.unique(np.append(rows[pairs], partners[pairs]), return_inverse=True)
        packed = _pack(sequences, used)
        found[pairs] = pair_identities(
            packed.take(places[: len(pairs)]), packed, places[len(pairs) :], threads
        )
    return found


def neighbours_among(
    sequences: SequenceBatch, queries: Ints, targets: Ints, threads: int | None
) -> Neighbours:
    """Search some sequences among sorted others, and not themselves."""
    return _searcher(sequences, targets, threads)(queries, np.ones(len(targets), np.bool_))


def chimeras_among(sequences: SequenceBatch, queries: Ints, copies: Ints, threads: int | None) -> Chimeras:
    """Some of the sequences may be chimeras, and those with `copies` their parents."""
    if not len(queries):
        return {}
    everyone, is_parent = np.arange(len(sequences)), copies > 0
    search = _searcher(sequences, everyone, threads)
    return find_chimeras_within(
        queries,
        search(queries, is_parent),
        everyone,
        copies,
        lambda rows, allowed: search(rows, allowed & is_parent),
    )


def _searcher(
    sequences: SequenceBatch, targets: Ints, threads: int | None
) -> Callable[[Ints, Bools], Neighbours]:
    """A search for rows of `sequences`, among those of the sorted targets that are allowed."""
    packed = _pack(sequences, np.arange(len(sequences)))
    index = Targets.build(packed.take(targets), np.arange(len(targets)))

    def search(queries: Ints, allowed: Bools) -> Neighbours:
        itself = np.column_stack([np.searchsorted(targets, queries, side) for side in ("left", "right")])
        return index.search(packed.take(queries), itself, allowed, _SEARCH_BUDGET, threads)

    return search


def group_sizes(sites: Bytes, copies: Ints) -> Ints:
    """The records in each row's cluster of `GROUP_RADIUS`. Rows past the first few thousand stand alone."""
    sizes = copies.copy()
    if len(sites):
        _, clusters = cluster(sites[:_MAX_GROUPED], GROUP_RADIUS)
        sizes[:_MAX_GROUPED] = np.bincount(clusters, copies[:_MAX_GROUPED])[clusters]
    return sizes


def _pack(sequences: SequenceBatch, rows: Ints) -> Packed:
    """A sequence that is too long to search counts by its start."""
    return Packed.of(
        sequences.cut(rows, np.zeros_like(rows), np.minimum(sequences.lengths[rows], MAX_LENGTH))
    )


def _distances(pairs: PairCounts, query_bases: Ints, target_bases: Ints) -> Doubles:
    # One imagined difference lets a whole record win over a fragment that merely misses the real ones.
    distances = (pairs.different + pairs.gaps + 1) / (pairs.shared + pairs.gaps + 1)
    return np.where(comparable(pairs.shared, query_bases, target_bases), distances, np.inf)


def _nearest_of_all(sites: Bytes, queries: Ints, targets: Ints, threads: int | None) -> Ints:
    nearest = np.full(len(queries), -1)
    if not len(targets) or not len(queries):
        return nearest
    planes = bit_planes(sites[targets])
    bases = np.count_nonzero(sites < MISSING, axis=1)

    def search(start: int, stop: int) -> None:
        rows = queries[start:stop]
        distances = _distances(count_pairs(bit_planes(sites[rows]), planes), bases[rows], bases[targets])
        distances[rows[:, None] == targets] = np.inf
        nearest[start:stop] = np.where(distances.min(axis=1) < np.inf, targets[distances.argmin(axis=1)], -1)

    for_blocks(search, len(queries), max(_BLOCK_PAIRS // len(targets), 1), threads)
    return nearest


def _nearest_by_kmers(sites: Bytes, queries: Ints, targets: Ints, threads: int | None) -> Ints:
    found = neighbours_among(as_batch(sites).without_gaps(), queries, targets, threads).targets[:, 0]
    return np.where(found < 0, -1, targets[found])
