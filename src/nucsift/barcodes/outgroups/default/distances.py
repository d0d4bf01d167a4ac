"""The panel: the sample of a set that each record is measured against, by four distances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucsift.barcodes.alignment.pair_counts import bit_planes, comparable, count_pairs
from nucsift.barcodes.alignment.sites import base_counts, known_spans
from nucsift.core.arrays import Bools, Bytes, Doubles, Floats, Ints
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING

DISTANCES = ("all", "transversions", "slow", "gaps")
FARTHEST = 0.8
APART = 2.0
"""Stands for the distance between records that overlap too little to have one."""

_SLOW_SHARE = 0.6
# Six codons on either side, in the same codon position. In an rRNA this is simply the neighbourhood.
_SAME_PHASE = np.array([offset % 3 == 0 and offset != 0 for offset in range(-18, 19)], np.float64)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Some uniques against a panel.

    Attributes:
        distances: (kind of distance, unique sequence, panel member).
        own: Each unique sequence's place in the panel, or -1. One copy of it there is the record itself.
        bases: Each unique sequence's number of aligned bases.
        is_related: Whether it aligned by itself.
    """

    distances: Floats
    own: Ints
    bases: Ints
    is_related: Bools

    @cached_property
    def _order(self) -> Ints:
        return self.distances.argsort(axis=2)

    @property
    def is_alone(self) -> Bools:
        """The uniques of the marker that overlap no other member, and so cannot be judged."""
        overlaps = np.count_nonzero(self.distances[0] < APART, axis=1) - (self.own >= 0)
        return np.asarray(self.is_related & (overlaps < 1) & (self.distances.shape[2] > (self.own >= 0)))

    def band_means(
        self, kind: int, weights: Floats, own_weights: Floats, beyond: float, shares: Doubles
    ) -> Doubles:
        """The mean distance to the nearest share of the panel's weight, to the next share, and so on.

        `shares` are cumulative. Members nearer than `beyond` do not count, nor a record's own weight.
        """
        means = np.full((len(self.own), len(shares)), beyond or FARTHEST)
        arrays = self._order[kind], self.distances[kind], self.distances[0], self.own, weights, own_weights
        _band_means(*arrays, beyond, shares, np.empty(len(weights)), means)
        return means


class Panel:
    """Distinct aligned sequences, each with its number of records."""

    def __init__(self, sites: Bytes, copies: Ints) -> None:
        self.copies = copies.astype(np.float32)
        counts = base_counts(sites)
        depth = counts.sum(axis=1)
        self.bases = np.count_nonzero(sites < MISSING, axis=1)
        diversity = 1 - np.square(counts / np.maximum(depth, 1)[:, None]).sum(axis=1)
        self.diversity = float(diversity @ depth / depth.sum()) + 1e-4
        phases = np.arange(len(depth)) % 3
        by_phase = np.bincount(phases, diversity * depth) / np.maximum(np.bincount(phases, depth), 1)
        self.periodicity = float(np.ptp(by_phase)) / self.diversity

        nearby, nearby_depth = (np.convolve(row, _SAME_PHASE)[18:-18] for row in (diversity * depth, depth))
        rate = nearby / np.maximum(nearby_depth, 1)
        self._is_slow = rate <= np.quantile(rate[depth > 0.3 * depth.max()], _SLOW_SHARE)
        pace = 0.2 + 0.8 * (diversity / self.diversity * depth + 2) / (depth + 2)
        self._pace_so_far = np.append(0, np.cumsum(pace)).astype(np.float32)
        self._spans = known_spans(sites)
        self._planes = bit_planes(sites)
        self._slow_planes = bit_planes(sites[:, self._is_slow])

    def compare(self, sites: Bytes, is_related: Bools, own: Ints) -> Comparison:
        bases = np.count_nonzero(sites < MISSING, axis=1)
        pairs = count_pairs(bit_planes(sites), self._planes)
        slow = count_pairs(bit_planes(sites[:, self._is_slow]), self._slow_planes)
        pace = self._pace(sites)
        expected = np.maximum(pairs.shared, 1) * pace
        distances = np.stack(
            [
                (pairs.different + pairs.gaps / 2) / (expected + pairs.gaps / 2),
                pairs.transversions / expected,
                slow.different / (np.maximum(slow.shared, 1) * pace),
                pairs.gaps / (pairs.shared + pairs.gaps + 1),
            ]
        )
        np.minimum(distances, FARTHEST, out=distances)
        np.copyto(distances, APART, where=~comparable(pairs.shared, bases, self.bases))
        return Comparison(distances, own, bases, is_related)

    def _pace(self, sites: Bytes) -> Floats:
        """How variable each pair's overlap is: a fragment of a fast stretch is not more foreign for that."""
        (starts, stops) = known_spans(sites)
        (their_starts, their_stops) = self._spans

        def overlap(so_far: Floats) -> Floats:
            ends: Floats = np.minimum.outer(so_far[stops], so_far[their_stops])
            return ends - np.maximum.outer(so_far[starts], so_far[their_starts])

        columns = overlap(np.arange(len(self._pace_so_far), dtype=np.float32))
        return np.clip(overlap(self._pace_so_far) / np.maximum(columns, 1), 0.5, 2)


@kernel
def _band_means(
    order: Ints,
    distances: Floats,
    plain: Floats,
    own: Ints,
    weights: Floats,
    own_weights: Floats,
    beyond: float,
    shares: Doubles,
    counted: Doubles,
    means: Doubles,
) -> None:
    for query in range(len(order)):
        total = 0.0
        for member in range(len(weights)):
            weight = weights[member] - (own_weights[member] if member == own[query] else 0.0)
            counted[member] = max(weight, 0.0) * (
                (plain[query, member] >= beyond) & (plain[query, member] < APART)
            )
            total += counted[member]
        if total < 1e-9:
            continue
        band, reached, band_start, area = 0, 0.0, 0.0, 0.0
        for member in order[query]:
            distance = distances[query, np.uint64(member)]
            left = counted[np.uint64(member)] / total
            while band < len(shares) and reached + left >= shares[band]:
                step = shares[band] - reached
                means[query, band] = (area + step * distance) / (shares[band] - band_start)
                reached = band_start = shares[band]
                band, left, area = band + 1, left - step, 0.0
            if band == len(shares):
                break
            area += left * distance
            reached += left
