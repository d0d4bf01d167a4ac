"""How much of each taxon a library holds, counting only the haplotypes that are trusted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nucsift.barcodes.taxonomy.tree import ROOT, Taxonomy
from nucsift.core.arrays import Bools, Ints
from nucsift.core.sequences import offsets_of


@dataclass(frozen=True, eq=False)
class TaxonCounts:
    """A taxon's size is its number of trusted haplotypes.

    Attributes:
        trusted: For each haplotype, like `copies`, its number of records.
        sizes: For each taxon, like the rest.
        classified: Its size, less the haplotypes that are in none of its children.
        single_children: Its children of size one.
    """

    taxonomy: Taxonomy
    trusted: Bools
    copies: Ints
    sizes: Ints
    records: Ints
    classified: Ints
    children: Ints
    single_children: Ints
    _sizes_before: Ints
    _records_before: Ints

    @classmethod
    def of(cls, taxonomy: Taxonomy, trusted: Bools, copies: Ints) -> Self:
        before = offsets_of(trusted.astype(np.int64)), offsets_of(copies * trusted)
        sizes, records = (counts[taxonomy.spans[:, 1]] - counts[taxonomy.spans[:, 0]] for counts in before)
        classified, children, single_children = (
            np.bincount(taxonomy.parents[ROOT + 1 :], values[ROOT + 1 :], len(sizes)).astype(np.int64)
            for values in (sizes, sizes > 0, sizes == 1)
        )
        return cls(taxonomy, trusted, copies, sizes, records, classified, children, single_children, *before)

    def size_without(self, taxa: Ints, excluded: Ints) -> Ints:
        """The size of each taxon, less the matching range of haplotypes."""
        return self.sizes[taxa] - self._within(self._sizes_before, taxa, excluded)

    def all_records(self, taxa: Ints) -> Ints:
        """Trusted or not."""
        return np.asarray(np.diff(offsets_of(self.copies)[self.taxonomy.spans[taxa]])[..., 0])

    def records_without(self, taxa: Ints, excluded: Ints) -> Ints:
        return self.records[taxa] - self._within(self._records_before, taxa, excluded)

    def _within(self, before: Ints, taxa: Ints, ranges: Ints) -> Ints:
        low, high = np.clip(ranges.T, *self.taxonomy.spans[taxa].T)
        count: Ints = before[high] - before[low]
        return count
