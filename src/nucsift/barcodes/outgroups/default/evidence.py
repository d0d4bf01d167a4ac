"""The default method's evidence: how far a cluster of sequences lies from the rest of its set.

A cluster is judged as one, so its members cannot vouch for each other. Its distances are averaged in two
ways: over clusters, so that a taxon's many species outweigh one much-sequenced contaminant, and over
sequences, so that a much-sequenced taxon outweighs many stray species.
"""

import numpy as np

from nucsift.barcodes.alignment.align import Alignment
from nucsift.barcodes.outgroups.distances import APART, AlignedTargets, Distances, cluster
from nucsift.barcodes.outgroups.regions import Region
from nucsift.core.arrays import Doubles, Floats, Ints, spread
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING, C, G

Evidence = dict[str, Doubles]

SAMPLE = 800
"""The ingroup is learned from at most this many unique sequences, as the work grows with their square."""
RADII = {"family": 0.02, "genus": 0.01, "species": 0.005}
"""Of a cluster, by the set's rank. Each lies well below the usual distance to the next taxon of that rank."""

# Where bands of neighbours end, nearest first: so many clusters and such a share of them; a share of the
# sequences.
_CLUSTER_BANDS = np.array([(1, 0), (2, 0), (4, 0), (4, 0.1), (4, 0.25), (4, 0.6)])
_SEQUENCE_BANDS = np.array([(0, 0.03), (0, 0.1), (0, 0.3), (0, 0.7)])
_SMALL_GROUP = (
    4  # Up to this size, a group gains nothing over a lone sequence: intruders come in such groups.
)
_NOISE = 0.01  # Added to a distance before its logarithm: about a sequencing error or two.


class Ingroup:
    """A region's training sequences, as clusters.

    Attributes:
        sampled: The unique sequences that were clustered.
        clusters: The cluster of each of them.
        sizes: Each cluster's weight in sequences.
    """

    def __init__(self, region: Region, rank: str) -> None:
        self.rank = rank
        self.sampled = spread(np.flatnonzero(region.copies), SAMPLE)
        centroids, self.clusters = cluster(region.alignment.sites[self.sampled], RADII[rank])
        self.sizes = np.bincount(self.clusters, region.weights[self.sampled]).astype(np.float64)
        self._centroids = region.alignment.take(self.sampled[centroids])
        self._targets = AlignedTargets(self._centroids.sites)
        sites = self._centroids.sites
        self._facts = {
            "clusters": np.log(len(centroids)),
            "length": np.log(np.median(self._targets.bases) + 1),
            "periodicity": min(self._targets.periodicity, 3),
            "GC": np.isin(sites, (C, G)).sum() / max(self._targets.bases.sum(), 1),
            "is a genus": rank == "genus",
            "is a species": rank == "species",
        }

    def describe_clusters(self) -> Evidence:
        distances = self._targets.distances(self._centroids.sites)
        for matrix in distances:
            np.fill_diagonal(matrix, APART)
        return self._describe(self._centroids, distances, self.sizes)

    def describe_others(self, sequences: Alignment) -> tuple[Ints, Evidence]:
        """Each sequence's cluster, or -1, and the evidence on those with none, each as a cluster of one."""
        distances = self._targets.distances(sequences.sites)
        clusters = np.where(distances.all.min(axis=1) <= RADII[self.rank], distances.all.argmin(axis=1), -1)
        rows = np.flatnonzero(clusters < 0)
        distances = Distances(distances.all[rows], distances.transversions[rows])
        return clusters, self._describe(sequences.take(rows), distances, np.ones(len(rows)))

    def _describe(self, sequences: Alignment, distances: Distances, sizes: Doubles) -> Evidence:
        evidence: Evidence = {}
        ones = np.ones(len(self.sizes))
        for kind, matrix in distances._asdict().items():
            order = matrix.argsort(axis=1)
            bands = {
                "cluster": band_means(matrix, order, ones, np.zeros(len(sizes)), _CLUSTER_BANDS),
                "sequence": band_means(matrix, order, self.sizes, sizes - 1, _SEQUENCE_BANDS),
            }
            for unit, means in bands.items():
                evidence |= {
                    f"distance: {kind}, {unit} band {n}": np.log(mean + _NOISE)
                    for n, mean in enumerate(means.T)
                }
        bases = np.count_nonzero(sequences.sites < MISSING, axis=1)
        return {
            **evidence,
            "size": np.log(np.maximum(sizes, _SMALL_GROUP)),
            "share": np.log(np.maximum(sizes, _SMALL_GROUP) / self.sizes.sum()),
            "bases": np.log((bases + 1) / (np.median(self._targets.bases) + 1)),
            "aligns": 1.0 * sequences.is_related,
            "overlaps": np.mean(distances.all < APART, axis=1),
            **{f"set: {name}": np.full(len(sizes), float(value)) for name, value in self._facts.items()},
        }


def band_means(
    distances: Floats, order: Ints, weights: Doubles, own_weights: Doubles, bands: Doubles
) -> Doubles:
    """Each row's mean distance in bands of the columns' weight, from the nearest on.

    Args:
        distances: Columns at `APART` do not count.
        order: Of each row's distances.
        weights: Of the columns.
        own_weights: For each row, a weight at distance 0.
        bands: Each ends at a weight plus a share of all weight. One that holds none repeats the one before.
    """
    means = np.zeros((len(distances), len(bands)))
    _band_means(distances, order, weights, own_weights, bands, means)
    return means


@kernel
def _band_means(
    distances: Floats, order: Ints, weights: Doubles, own_weights: Doubles, bands: Doubles, means: Doubles
) -> None:
    for row in range(len(order)):
        total = own_weights[row]
        for column in range(len(weights)):
            total += weights[column] * (distances[row, column] < APART)
        place, distance, unused = 0, 0.0, own_weights[row]
        start = mean = 0.0
        for band in range(len(bands)):
            stop = min(bands[band, 0] + bands[band, 1] * total, total)
            wanted, area = stop - start, 0.0
            while wanted > unused + 1e-9 and place < len(weights):
                area += unused * distance
                wanted -= unused
                distance = np.float64(distances[row, order[row, place]])
                unused = weights[order[row, place]]
                place += 1
            unused -= wanted
            if stop > start + 1e-9:
                mean = (area + wanted * distance) / (stop - start)
            means[row, band] = mean
            start = stop
