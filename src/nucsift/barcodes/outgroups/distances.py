"""Distances between aligned sequences, and the clusters that near-identical ones form."""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.alignment.pair_counts import bit_planes, comparable, count_pairs
from nucsift.barcodes.alignment.sites import base_counts, known_spans
from nucsift.core.arrays import Bytes, Floats, Ints
from nucsift.core.sequences import MISSING

FARTHEST = 0.8
"""About what unrelated sequences reach."""
APART = 2.0
"""Stands for the distance between sequences that overlap too little to have one."""


class Distances(NamedTuple):
    """Differences per shared site, as matrices of queries by targets. Transversions saturate later."""

    all: Floats
    transversions: Floats


class AlignedTargets:
    """Aligned sequences that others are measured against.

    Attributes:
        bases: Each one's number of known bases.
        diversity: The share of sites at which two of them differ, on average.
        periodicity: How unevenly their differences fall on the three codon positions: 0 for an rRNA,
            and about 2 for a protein-coding gene.
    """

    def __init__(self, sites: Bytes) -> None:
        counts = base_counts(sites)
        depth = counts.sum(axis=1)
        self.bases = np.count_nonzero(sites < MISSING, axis=1)
        diversity = 1 - np.square(counts / np.maximum(depth, 1)[:, None]).sum(axis=1)
        self.diversity = float(diversity @ depth / max(depth.sum(), 1)) + 1e-4
        phases = np.arange(len(depth)) % 3
        by_phase = np.bincount(phases, diversity * depth) / np.maximum(np.bincount(phases, depth), 1)
        self.periodicity = float(np.ptp(by_phase)) / self.diversity
        # A column's rate against the mean, shrunk towards it where few sequences have the column.
        rates = 0.2 + 0.8 * (diversity / self.diversity * depth + 2) / (depth + 2)
        self._rates_before = np.append(0, np.cumsum(rates)).astype(np.float32)
        self._spans = known_spans(sites)
        self._planes = bit_planes(sites)

    def distances(self, sites: Bytes) -> Distances:
        pairs = count_pairs(bit_planes(sites), self._planes)
        expected = np.maximum(pairs.shared, 1) * self._rates_of_overlaps(sites)
        is_apart = ~comparable(pairs.shared, np.count_nonzero(sites < MISSING, axis=1), self.bases)
        gaps = pairs.gaps * np.float32(0.5)  # A gap of several sites is usually one event.
        found = Distances(
            all=np.divide(pairs.different + gaps, expected + gaps, dtype=np.float32),
            transversions=pairs.transversions / expected,
        )
        for distances in found:
            np.minimum(distances, FARTHEST, out=distances)
            np.copyto(distances, APART, where=is_apart)
        return found

    def _rates_of_overlaps(self, sites: Bytes) -> Floats:
        """How variable each pair's overlap is: a fragment of a fast stretch is not more foreign for that."""
        (starts, stops), (their_starts, their_stops) = known_spans(sites), self._spans

        def overlap(before: Floats) -> Floats:
            ends: Floats = np.minimum.outer(before[stops], before[their_stops])
            return ends - np.maximum.outer(before[starts], before[their_starts])

        columns = overlap(np.arange(len(self._rates_before), dtype=np.float32))
        return np.clip(overlap(self._rates_before) / np.maximum(columns, 1), 0.5, 2)


def cluster(sites: Bytes, radius: float) -> tuple[Ints, Ints]:
    """The rows that are centroids, and each row's cluster: that of the first centroid within `radius`.

    Sequences of full length go first, and of those the ones with most neighbours. It compares all pairs.
    """
    planes, bases = bit_planes(sites), np.count_nonzero(sites < MISSING, axis=1)
    pairs = count_pairs(planes, planes)
    is_near = (pairs.different + pairs.gaps / 2 <= radius * pairs.shared) & comparable(
        pairs.shared, bases, bases
    )
    np.fill_diagonal(is_near, True)
    clusters, centroids = np.full(len(sites), -1), list[int]()
    for row in np.lexsort((-is_near.sum(axis=1), -np.minimum(bases, 0.95 * np.median(bases)))).tolist():
        if clusters[row] < 0:
            clusters[is_near[row] & (clusters < 0)] = len(centroids)
            centroids.append(row)
    return np.array(centroids), clusters
