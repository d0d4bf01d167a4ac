"""What lies behind an audit's table. Nothing here is computed until a report asks for it."""

from typing import Any, NamedTuple

import numpy as np

from nucsift.barcodes.neighbourhoods import Pool, as_evidence, with_neighbours
from nucsift.barcodes.search.neighbours import Neighbours
from nucsift.barcodes.search.packed import Packed
from nucsift.core.arrays import Ints
from nucsift.io.library.read import Library


class MarkerEvidence(NamedTuple):
    """One marker's haplotypes.

    Attributes:
        rows: Its records in the library, and `haplotypes` theirs, or -1.
        representatives: A record of each haplotype, and `shown` the haplotypes of its tree.
        is_turned: Whether `packed` is on the other strand from most records.
    """

    marker: str
    rows: Ints
    haplotypes: Ints
    packed: Packed
    neighbours: Neighbours
    representatives: Ints
    copies: Ints
    shown: Ints
    is_turned: bool


def neighbourhoods(library: Library, markers: list[MarkerEvidence], rows: Ints) -> dict[str, Any]:
    places, pools = np.full(len(library), -1), []
    places[rows] = np.arange(len(rows))
    for marker in markers:
        is_wanted = places[marker.rows] >= 0
        used, own, near = with_neighbours(marker.haplotypes[is_wanted], marker.shown)
        records = marker.representatives[used].tolist()
        batch = marker.packed.take(used).unpack(
            [library.ids[row] for row in records], turned=marker.is_turned
        )
        pool = Pool(batch, [library.lineages[row] for row in records], marker.copies[used], near)
        pools.append((pool, places[marker.rows[is_wanted]], own))
    return as_evidence(pools, len(rows))
