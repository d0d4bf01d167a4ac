"""The flags of queries."""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.identify.reference import Reference
from nucsift.barcodes.screening.chimeras import describe_chimera, find_chimeras
from nucsift.barcodes.screening.flags import CHIMERA, OTHER_MARKER
from nucsift.barcodes.screening.off_marker import SHORTEST_JUDGED
from nucsift.barcodes.screening.pseudogenes import flag_broken
from nucsift.barcodes.search.neighbours import Neighbours
from nucsift.barcodes.search.packed import Packed
from nucsift.barcodes.taxonomy.tree import first_disagreement
from nucsift.core.arrays import Bools, Ints
from nucsift.core.sequences import SequenceBatch

_MISREAD = 0.5  # With so many errors expected, a broken frame says nothing of the gene.


class Screened(NamedTuple):
    """`depths` are the ranks at which a query may be named: for a chimera, those that its parents share."""

    flags: Ints
    reasons: dict[int, str]
    depths: Ints


def screen(batch: SequenceBatch, is_usable: Bools, neighbours: Neighbours, reference: Reference) -> Screened:
    """`batch` is on the strand of the reference's targets."""
    taxonomy, trusted = reference.taxon_counts.taxonomy, reference.taxon_counts.trusted
    is_foreign = is_usable & (neighbours.targets[:, 0] < 0) & (batch.lengths >= SHORTEST_JUDGED)
    flags, reasons = OTHER_MARKER * (is_foreign & reference.is_conserved), {}
    depths = np.full(len(batch), len(reference.ranks))
    if reference.reading is not None:
        for row, (flag, reason) in flag_broken(batch, reference.reading, neighbours, are_reads=True).items():
            if batch.error_rates is None or batch.error_rates[row] * batch.lengths[row] < _MISREAD:
                flags[row], reasons[row] = flag, reason
    nothing = np.zeros((len(batch), 2), np.int64)
    rows, parents = find_chimeras(Packed.of(batch), neighbours, reference.targets, nothing, trusted)
    flags[rows] |= CHIMERA
    depths[rows] = first_disagreement(*taxonomy.paths[parents.T]) % len(reference.ranks)
    for row, pair in zip(rows.tolist(), parents.tolist(), strict=True):
        reasons[row] = describe_chimera(*map(taxonomy.lowest_name, pair))
    return Screened(flags, reasons, depths)
