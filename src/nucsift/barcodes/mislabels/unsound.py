"""Screening a library's haplotypes, for `audit` and for `identify`'s reference."""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.mislabels.contaminants import find_contaminants
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.screening.chimeras import Chimeras, describe_chimera, find_chimeras_within
from nucsift.barcodes.screening.flags import CHIMERA, CONTAMINANT, OTHER_MARKER
from nucsift.barcodes.screening.off_marker import find_off_marker
from nucsift.barcodes.search.neighbours import Neighbours
from nucsift.core.arrays import Bools, Ints
from nucsift.core.components import connected_components

_SAME_SEQUENCE = 0.01


class Unsound(NamedTuple):
    """Each haplotype's flags, and the reasons that its verdict's note does not give."""

    flags: Ints
    reasons: dict[int, str]


def find_unsound(evidence: LeaveOneOut) -> Unsound:
    """What is flagged then stops counting as evidence."""
    clusters = connected_components(*evidence.pairs_within(_SAME_SEQUENCE), len(evidence.targets))
    flags = OTHER_MARKER * find_off_marker(evidence.targets.packed, evidence.neighbours)
    reasons = find_contaminants(evidence, clusters)
    flags[list(reasons)] = CONTAMINANT
    for row, parents in _find_chimeras(evidence, clusters).items():
        flags[row] |= CHIMERA
        reasons[row] = describe_chimera(*map(evidence.taxonomy.lowest_name, parents))
    evidence.set_aside(flags > 0)
    return Unsound(flags, reasons)


def _find_chimeras(evidence: LeaveOneOut, clusters: Ints) -> Chimeras:
    """Similar chimeras explain each other, so a species' strays are also tried without other strays."""
    groups, copies = evidence.targets.groups, evidence.taxon_counts.copies
    _, parts = np.unique(clusters << 32 | groups, return_inverse=True)
    is_stray = 2 * np.bincount(parts, copies)[parts] <= np.bincount(groups, copies)[groups]

    def search(rows: Ints, allowed: Bools) -> Neighbours:
        return evidence.search(rows, allowed=allowed)

    rows = np.flatnonzero(is_stray & is_stray[evidence.neighbours.targets[:, 0]])
    strays = find_chimeras_within(
        rows, search(rows, ~is_stray), groups, copies, lambda own, allowed: search(own, allowed & ~is_stray)
    )
    return strays | find_chimeras_within(np.arange(len(groups)), evidence.neighbours, groups, copies, search)
