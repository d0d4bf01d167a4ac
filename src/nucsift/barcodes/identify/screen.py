"""The flags of queries."""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.identify.reference import Reference
from nucsift.barcodes.screening.chimeras import describe_chimera, find_chimeras
from nucsift.barcodes.screening.flags import CHIMERA, OTHER_MARKER
from nucsift.barcodes.screening.off_marker import SHORTEST_JUDGED
from nucsift.barcodes.screening.pseudogenes import flag_broken
from nucsift.barcodes.search.neighbours import Neighbours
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
    taxonomy = reference.taxon_counts.taxonomy
    is_foreign = is_usable & (neighbours.targets[:, 0] < 0) & (batch.lengths >= SHORTEST_JUDGED)
    flags, reasons = OTHER_MARKER * (is_foreign & reference.is_conserved), {}
    depths = np.full(len(batch), len(reference.ranks))
    if reference.reading is not None:
        for row, (flag, reason) in flag_broken(batch, reference.reading, neighbours, are_reads=True).items():
            if batch.error_rates is None or batch.error_rates[row] * batch.lengths[row] < _MISREAD:
                flags[row], reasons[row] = flag, reason
    for row, parents in find_chimeras(neighbours, reference.targets.groups).items():
        flags[row] |= CHIMERA
        depths[row] = first_disagreement(*taxonomy.paths[list(parents), None])[0] % len(reference.ranks)
        reasons[row] = describe_chimera(*map(taxonomy.lowest_name, parents))
    return Screened(flags, reasons, depths)
