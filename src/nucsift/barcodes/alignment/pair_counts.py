"""Count what aligned records share and where they differ, for every pair, 64 sites at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nucsift.barcodes.alignment.sites import GAP
from nucsift.core.arrays import Bools, Bytes, Floats, Ints
from nucsift.core.intrinsics import popcount
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING

Planes = NDArray[np.uint64]

MIN_SHARED = 40
"""The fewest sites on which two records are compared."""

_LOW, _HIGH, _BASE, _GAP = range(4)


class PairCounts(NamedTuple):
    """Matrices of queries by targets. A site that either record lacks is counted nowhere."""

    shared: Floats
    """Sites where both have a base."""
    different: Floats
    transversions: Floats
    gaps: Floats
    """Sites where one has a base and the other a deletion."""


def bit_planes(sites: Bytes) -> Planes:
    """Shape (words, 4, records): a base's two bits, and whether the site is a base or a gap."""
    count, width = sites.shape
    padded = np.full((count, width + -width % 64), MISSING, np.uint8)
    padded[:, :width] = sites
    planes = [padded & 1 > 0, padded & 2 > 0, padded < MISSING, padded == GAP]
    words = np.stack([np.packbits(plane, axis=1).view(np.uint64) for plane in planes])
    return np.ascontiguousarray(words.transpose(2, 0, 1))


def count_pairs(queries: Planes, targets: Planes) -> PairCounts:
    packed = np.zeros((queries.shape[2], targets.shape[2]), np.int64)
    _count_pairs(queries, targets, packed)
    return PairCounts(*((packed >> shift).astype(np.uint16).astype(np.float32) for shift in (0, 16, 32, 48)))


def comparable(shared: Floats, query_bases: Ints, target_bases: Ints) -> Bools:
    """Pairs that share a good part of the shorter record, so that luck cannot make them neighbours."""
    ours, theirs = (
        np.maximum(0.4 * bases, MIN_SHARED).astype(np.float32) for bases in (query_bases, target_bases)
    )
    is_enough: Bools = (shared >= ours[:, None]) | (shared >= theirs)
    return is_enough


@kernel
def _count_pairs(queries: Planes, targets: Planes, packed: NDArray[np.int64]) -> None:
    """The four counts share a word, 16 bits each, which leaves one vectorised pass over the targets."""
    for query in range(queries.shape[2]):
        totals = packed[query]
        for word in range(len(queries)):
            low, high = queries[word, _LOW, query], queries[word, _HIGH, query]
            base, gap = queries[word, _BASE, query], queries[word, _GAP, query]
            if base | gap == 0:
                continue
            theirs = targets[word]
            for target in range(len(totals)):
                shared = base & theirs[_BASE, target]
                transversions = (low ^ theirs[_LOW, target]) & shared
                different = transversions | (high ^ theirs[_HIGH, target]) & shared
                gaps = base & theirs[_GAP, target] | gap & theirs[_BASE, target]
                totals[target] += (
                    popcount(shared)
                    + (popcount(different) << 16)
                    + (popcount(transversions) << 32)
                    + (popcount(gaps) << 48)
                )
