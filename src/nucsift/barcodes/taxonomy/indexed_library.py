"""A library made ready for searching. `audit` and `identify` both start here."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from nucsift.barcodes.search.neighbours import Targets
from nucsift.barcodes.search.packed import Packed
from nucsift.barcodes.strand import find_reversed, learn_strands
from nucsift.barcodes.taxonomy.haplotypes import Haplotypes
from nucsift.barcodes.taxonomy.tree import Taxonomy, fill_holes
from nucsift.core.arrays import Bools, Bytes, Ints
from nucsift.core.sequences import SequenceBatch
from nucsift.io.library.lineages import Lineage

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class IndexedLibrary:
    """A library turned to one strand, collapsed to haplotypes and indexed."""

    batch: SequenceBatch
    strands: Bytes
    is_reversed: Bools
    haplotypes: Haplotypes
    taxonomy: Taxonomy
    variants: Packed
    targets: Targets


def index_library(
    batch: SequenceBatch, rows: Ints, ranks: tuple[str, ...], lineages: Sequence[Lineage], threads: int | None
) -> IndexedLibrary:
    """Prepare the given rows, at least one, of a batch without gaps."""
    log.info("indexing %s records", f"{len(rows):,}")
    strands = learn_strands(batch)
    is_reversed = find_reversed(batch, strands, threads)
    batch = batch.reverse_complement(is_reversed) if is_reversed.any() else batch
    filled = fill_holes(lineages)
    lineages = [filled[lineage] for lineage in lineages]
    haplotypes = Haplotypes.of(batch, lineages, rows)
    taxonomy = Taxonomy.of(ranks, [lineages[row] for row in haplotypes.representative_records.tolist()])
    variants = Packed.of(batch, haplotypes.variant_records)
    targets = Targets.build(variants.take(haplotypes.representatives), taxonomy.groups)
    return IndexedLibrary(batch, strands, is_reversed, haplotypes, taxonomy, variants, targets)
