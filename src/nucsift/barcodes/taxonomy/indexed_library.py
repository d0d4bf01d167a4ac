"""A library made ready for searching. `audit` and `identify` both start here."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nucsift.barcodes.search.neighbours import Targets
from nucsift.barcodes.strand import Orientation, orient
from nucsift.barcodes.taxonomy.haplotypes import Haplotypes, Members
from nucsift.barcodes.taxonomy.tree import Taxonomy, fill_holes, sort_key
from nucsift.core.arrays import Ints
from nucsift.core.sequences import SequenceBatch
from nucsift.io.library.lineages import Lineage

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class IndexedLibrary:
    """A library turned to one strand, collapsed to haplotypes and indexed.

    Its haplotypes and targets are the same whatever the order and strand of `batch`, which is as written.
    """

    batch: SequenceBatch
    orientation: Orientation
    haplotypes: Haplotypes
    taxonomy: Taxonomy
    targets: Targets

    def on_usual_strand(self, rows: Ints) -> SequenceBatch:
        """Some records, on the strand that most were written on."""
        return self.batch.take(rows).reverse_complement(self.orientation.is_reversed[rows])


def index_library(
    batch: SequenceBatch, rows: Ints, ranks: tuple[str, ...], lineages: Sequence[Lineage], threads: int | None
) -> IndexedLibrary:
    """Prepare the given rows, at least one, of a batch without gaps."""
    log.info("indexing %s records", f"{len(rows):,}")
    orientation = orient(batch, threads)
    filled = fill_holes(lineages)
    distinct = sorted(set(filled.values()), key=sort_key)
    places = {lineage: number for number, lineage in enumerate(distinct)}
    numbers = {lineage: places[whole] for lineage, whole in filled.items()}
    names = np.fromiter(map(numbers.__getitem__, lineages), np.int64, len(lineages))
    is_turned = orientation.is_reversed[rows] ^ orientation.is_turned
    haplotypes = Haplotypes.of(
        batch, Members(rows, names[rows], orientation.checksums[rows], is_turned), threads
    )
    batch.forget_codes()
    present, name_of_haplotype = np.unique(names[haplotypes.representative_records], return_inverse=True)
    tree = Taxonomy.of(ranks, [distinct[number] for number in present.tolist()])
    taxonomy = Taxonomy(ranks, tree.names, tree.paths[name_of_haplotype])
    targets = Targets.build(haplotypes.variants.take(haplotypes.representatives), taxonomy.groups, threads)
    return IndexedLibrary(batch, orientation, haplotypes, taxonomy, targets)
