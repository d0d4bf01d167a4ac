"""Each aligned record's nearest other, and the groups that near-identical ones form."""

import numpy as np

from nucsift.barcodes.alignment.pair_counts import PairCounts, bit_planes, comparable, count_pairs
from nucsift.barcodes.alignment.sites import GAP, as_batch
from nucsift.core.arrays import Bytes, Doubles, Ints
from nucsift.core.parallel import for_blocks
from nucsift.core.sequences import MISSING

GROUP_RADIUS = 0.03

_MAX_EXACT_PAIRS = 30_000_000
_BLOCK_PAIRS = 1 << 16
_SEARCH_BUDGET = 2000
_MAX_GROUPS = 2000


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


def identities(sites: Bytes, rows: Ints, partners: Ints) -> Doubles:
    """The share of equal sites, with a gap of any length as one difference. NaN for a partner of -1."""
    found = np.empty(len(rows))
    for start in range(0, len(rows), 1024):
        ours = sites[rows[start : start + 1024]]
        theirs = sites[partners[start : start + 1024]]
        shared = (ours < MISSING) & (theirs < MISSING)
        is_gap = (np.maximum(ours, theirs) == GAP) & (np.minimum(ours, theirs) < MISSING)
        # A gap is counted where it follows a shared site; columns that both rows skip do not split it.
        pairs_at, columns = np.nonzero(shared | is_gap)
        opens = np.diff(is_gap[pairs_at, columns] * (pairs_at + 1), prepend=0) > 0
        counted = shared.sum(axis=1) + np.bincount(pairs_at[opens], minlength=len(ours))
        found[start : start + 1024] = (shared & (ours == theirs)).sum(axis=1) / np.maximum(counted, 1)
    return np.where(partners < 0, np.nan, found)


def group_sizes(sites: Bytes, copies: Ints) -> Ints:
    """The records in each row's group: the longest row that has none yet, and all within GROUP_RADIUS."""
    planes = bit_planes(sites)
    bases = np.count_nonzero(sites < MISSING, axis=1)
    sizes, is_free = copies.copy(), np.ones(len(sites), np.bool_)
    centroids = (row for row in np.argsort(-bases, kind="stable") if is_free[row])
    for _, row in zip(range(_MAX_GROUPS), centroids, strict=False):
        pairs = count_pairs(bit_planes(sites[row : row + 1]), planes)
        group = is_free & (_distances(pairs, bases[row : row + 1], bases)[0] <= GROUP_RADIUS)
        sizes[group], is_free[group] = copies[group].sum(), False
    return sizes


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
    # Imported here, so that small jobs never load or compile the search's kernels.
    from nucsift.barcodes.search.neighbours import Targets
    from nucsift.barcodes.search.packed import Packed

    packed = Packed.of(as_batch(sites).without_gaps())
    index = Targets.build(packed.take(targets), np.arange(len(targets)))
    itself = np.column_stack([np.searchsorted(targets, queries, side) for side in ("left", "right")])
    found = index.search(
        packed.take(queries), itself, np.ones(len(targets), np.bool_), _SEARCH_BUDGET, threads
    )
    return np.where(found.targets[:, 0] < 0, -1, targets[found.targets[:, 0]])
