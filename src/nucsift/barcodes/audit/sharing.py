"""Haplotypes that stand under several names, and which of the names is in doubt."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.taxonomy.tree import first_disagreement
from nucsift.core.arrays import Bools, Ints

CROWD, UNRESOLVED, DISSENTER = range(3)

# A name outvotes another with this many times its records. With this many records, or in a tie of this many
# species, the sharing is the marker's failing and no slip.
_MANY = 3
# So it is for any two congeners, in a library where this share of the species have such a twin.
_OFTEN, _FEWEST_SHARING = 0.15, 20


def shared_haplotypes(evidence: LeaveOneOut, is_wrong: Bools) -> Iterator[tuple[int, int, int, list[int]]]:
    """Each with its standing, the highest rank in question, and its twins, the most different first."""
    taxonomy, copies = evidence.taxonomy, evidence.taxon_counts.copies
    first, second = evidence.identical
    ranks = first_disagreement(taxonomy.paths[first], taxonomy.paths[second])
    kept = ~is_wrong[first] & ~is_wrong[second] & (ranks >= 0)
    for paths in (taxonomy.paths[first], taxonomy.paths[second]):  # Unknown is never a conflict.
        kept &= taxonomy.is_named[paths[np.arange(len(ranks)), ranks]]
    first, second, ranks = first[kept], second[kept], ranks[kept]
    ours, theirs = taxonomy.groups[first], taxonomy.groups[second]
    # For each name and each other, the records of the first that have a sequence of the second.
    members = np.unique(np.append(first << 32 | theirs, second << 32 | ours))
    pairs, places = np.unique(
        taxonomy.groups[members >> 32] << 32 | members & 0xFFFFFFFF, return_inverse=True
    )
    sharing = np.bincount(places, copies[members >> 32])
    own, other = (sharing[np.searchsorted(pairs, a << 32 | b)] for a, b in ((ours, theirs), (theirs, ours)))
    is_typical = _MANY * own > np.bincount(taxonomy.groups, copies)[ours]
    names = 1 + np.bincount(np.unique(first << 32 | theirs) >> 32, minlength=len(copies))[first]
    is_low = ranks >= len(taxonomy.ranks) - 2
    is_unresolved = is_low & ((own >= _MANY) | (is_typical & (names >= _MANY)))
    is_congeneric = ranks == len(taxonomy.ranks) - 1
    if len(np.unique(ours[is_congeneric])) > max(_OFTEN * taxonomy.groups[-1], _FEWEST_SHARING):
        is_unresolved |= is_congeneric & is_typical
    is_crowd = (own >= _MANY * other) | _is_crowd_above(evidence, first, second, ranks)
    standings = np.where(is_crowd, CROWD, np.where(is_unresolved, UNRESOLVED, DISSENTER))
    order = np.lexsort((second, ranks, -standings, first))
    for start, stop in pairwise([*np.flatnonzero(np.diff(first[order], prepend=-1)).tolist(), len(order)]):
        row = order[start]
        yield int(first[row]), int(standings[row]), int(ranks[row]), second[order[start:stop]].tolist()


def _is_crowd_above(evidence: LeaveOneOut, first: Ints, second: Ints, ranks: Ints) -> Bools:
    """Above the lowest rank, a record is backed by all twins in its taxon, whatever their species."""
    paths, copies = evidence.taxonomy.paths, evidence.taxon_counts.copies
    holders, twins = (np.append(own, np.unique(first)) for own in evidence.identical)
    is_crowd = np.zeros(len(first), np.bool_)
    for rank in np.unique(ranks[ranks < paths.shape[1] - 1]).tolist():
        sides, places = np.unique(holders << 32 | paths[twins, rank] + 1, return_inverse=True)
        records, rows = np.bincount(places, copies[twins]), np.flatnonzero(ranks == rank)
        own, other = (
            records[np.searchsorted(sides, first[rows] << 32 | paths[side[rows], rank] + 1)]
            for side in (first, second)
        )
        is_crowd[rows] = own >= _MANY * other
    return is_crowd
