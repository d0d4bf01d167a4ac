"""Sequences of something else in the tube: they lie far from all that their names make their relatives."""

import numpy as np

from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.taxonomy.tree import ROOT, UNKNOWN
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.core.sequences import offsets_of

_FEWEST_NAMES = 3
# Far is this many times the distance within which 95% have a relative of that rank, or of their family.
_FAR, _LEAST_FAR, _FEWEST_EXAMPLES = 1.2, 0.15, 20


def find_contaminants(evidence: LeaveOneOut, clusters: Ints) -> dict[int, str]:
    """The haplotypes, each with the reason. The near-copies of a sequence are one of the `clusters`.

    A sequence that is far from its relatives is a contaminant if it stands under several unrelated names, or
    if it is far from all else too. Otherwise it is a known species under a wrong label.
    """
    neighbours, taxonomy = evidence.neighbours, evidence.taxonomy
    limits = _limits(evidence)
    names = _distinct(clusters, taxonomy.groups)
    is_mixed = (names >= _FEWEST_NAMES) & (
        _distinct(clusters, taxonomy.paths[:, max(len(taxonomy.ranks) - 2, 0)]) > 1
    )
    is_outside = (clusters[neighbours.targets] != clusters[:, None]) & (neighbours.targets >= 0)
    outside = 1 - neighbours.identity(
        np.arange(neighbours.size), np.where(is_outside.any(1), is_outside.argmax(1), -1)
    )
    is_suspect = is_mixed | (outside > limits[-1])
    rows = np.flatnonzero(is_suspect)
    depths, taxa, outside_records = _lowest_with_others(evidence, rows, is_suspect)
    found = evidence.search(rows, taxonomy.spans[taxa], allowed=~is_suspect)
    distances = 1 - found.identity(np.arange(len(rows)), np.zeros_like(rows))
    # A taxon that is mostly in the cluster is at home there, and the rest of it is in doubt.
    is_stray = evidence.taxon_counts.records[taxa] < 2 * outside_records
    genera = taxonomy.paths[rows, max(len(taxonomy.ranks) - 2, 0)]
    _, places = np.unique(clusters[rows] << 32 | genera + 1, return_inverse=True)
    inside = np.bincount(places, evidence.taxon_counts.copies[rows])[places]
    is_stray &= (depths < len(taxonomy.ranks)) | (2 * inside < evidence.taxon_counts.records[genera])
    is_far = is_stray & (distances > limits[depths])
    # Only conspecifics show that a lone sequence is no long branch.
    is_far &= is_mixed[rows] | ((depths == len(taxonomy.ranks)) & (outside[rows] > limits[depths]))
    # A cluster that is near nothing, and far from most of its names, is foreign under the others too.
    copies, own = evidence.taxon_counts.copies[rows], clusters[rows]
    is_foreign = is_mixed[rows] & ~(outside[rows] <= limits[-1])
    is_far |= is_foreign & is_stray & np.isnan(distances) & (depths == len(taxonomy.ranks))
    is_far |= is_foreign & (2 * np.bincount(own, is_far * copies)[own] > np.bincount(own, copies)[own])
    return {
        row: f"one sequence under {names[row]} names, and far from its relatives: likely contaminant"
        if is_mixed[row]
        else f"far from all of {taxonomy.names[taxon]} and of the library: likely contaminant"
        for row, taxon in zip(rows[is_far].tolist(), taxa[is_far].tolist(), strict=True)
    }


def _limits(evidence: LeaveOneOut) -> Doubles:
    """By the number of ranks shared, the distance that is far."""
    limits = np.full(len(evidence.taxonomy.ranks) + 1, _LEAST_FAR)
    for depth, distances in enumerate(evidence.distances_by_depth()):
        if len(distances) >= _FEWEST_EXAMPLES:
            limits[depth] = max(_FAR * np.quantile(distances, 0.95), _LEAST_FAR)
    limits[max(len(limits) - 3, 0) :] = limits[max(len(limits) - 3, 0) :].max()
    return np.maximum.accumulate(limits[::-1])[::-1]


def _distinct(clusters: Ints, values: Ints) -> Ints:
    """For each haplotype, how many known values its cluster has."""
    pairs = np.unique((clusters << 32 | values)[values != UNKNOWN])
    return np.bincount(pairs >> 32, minlength=len(clusters))[clusters]


def _lowest_with_others(evidence: LeaveOneOut, rows: Ints, is_suspect: Bools) -> tuple[Ints, Ints, Ints]:
    """Each one's lowest taxon that holds records above suspicion: its depth, its number, and how many."""
    before = offsets_of(evidence.taxon_counts.copies * ~is_suspect)
    paths = np.pad(evidence.taxonomy.paths[rows], ((0, 0), (1, 0)), constant_values=ROOT)
    others = np.diff(before[evidence.taxonomy.spans[paths]])[..., 0] * (paths != UNKNOWN)
    depths = np.maximum(np.count_nonzero(others, axis=1) - 1, 0)
    return depths, paths[np.arange(len(rows)), depths], others[np.arange(len(rows)), depths]
