"""Screening a library's haplotypes, for `audit` and for `identify`'s reference."""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.mislabels.contaminants import find_contaminants
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.screening.chimeras import describe_chimera, find_chimeras
from nucsift.barcodes.screening.flags import CHIMERA, CONTAMINANT, OTHER_MARKER
from nucsift.barcodes.screening.off_marker import find_off_marker
from nucsift.barcodes.taxonomy.tree import as_ranges
from nucsift.core.arrays import Ints

_AT_HOME = 0.98  # A record that is more like another than this is not thrown away as a chimera.


class Unsound(NamedTuple):
    """Each haplotype's flags, and the reasons that its verdict's note does not give."""

    flags: Ints
    reasons: dict[int, str]


def find_unsound(evidence: LeaveOneOut, threads: int | None) -> Unsound:
    """What is flagged then stops counting as evidence."""
    targets, taxonomy = evidence.targets, evidence.taxonomy
    flags = OTHER_MARKER * find_off_marker(targets.packed, evidence.neighbours)
    reasons = find_contaminants(evidence)
    flags[list(reasons)] = CONTAMINANT
    everyone = np.arange(len(targets))
    is_apart = evidence.neighbours.identity(everyone, 0 * everyone) <= _AT_HOME
    rows, parents = find_chimeras(
        targets.packed, evidence.neighbours, targets, as_ranges(everyone), flags == 0, threads, is_apart
    )
    # A chimera and a relative can rebuild a parent, so a parent needs as many records, or conspecifics.
    copies = evidence.taxon_counts.copies
    is_vouched = (np.bincount(targets.groups)[targets.groups] > 1) & ~np.isin(everyone, rows)
    is_kept = ((copies[parents] >= copies[rows, None]) | is_vouched[parents]).all(1)
    flags[rows[is_kept]] |= CHIMERA
    for row, pair in zip(rows[is_kept].tolist(), parents[is_kept].tolist(), strict=True):
        reasons[row] = describe_chimera(*map(taxonomy.lowest_name, pair))
    evidence.set_aside(flags > 0)
    return Unsound(flags, reasons)
