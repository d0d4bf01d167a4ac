"""Collapsing a library: copies of one sequence under one name are one piece of evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nucsift.barcodes.taxonomy.tree import sort_key
from nucsift.core.arrays import Ints
from nucsift.core.sequences import MISSING, SequenceBatch
from nucsift.io.library.lineages import Lineage

# A copy may be trimmed, but this much of it must lie within the longer record.
_CONTAINED = 0.9
# Only this many of a name's haplotypes are searched for a longer copy, which keeps the time linear.
_SEARCHED = 100
_PROBE = 48


@dataclass(frozen=True, eq=False)
class Haplotypes:
    """A variant is a distinct sequence under one name; a haplotype is a variant with its trimmed copies.

    Haplotypes are sorted by lineage, and then the commonest first, whatever the order of the input.

    Attributes:
        variant_of_record: For each record, or -1 for one that was left out.
        variant_records: The first record of each variant.
        haplotype_of_variant: For each variant.
        representatives: The longest variant of each haplotype.
        copies: Each haplotype's number of records.
    """

    variant_of_record: Ints
    variant_records: Ints
    haplotype_of_variant: Ints
    representatives: Ints
    copies: Ints

    @classmethod
    def of(cls, batch: SequenceBatch, lineages: Sequence[Lineage], rows: Ints) -> Self:
        """Collapse the given rows of a batch."""
        members: dict[Lineage, list[int]] = {}
        for row in rows.tolist():
            members.setdefault(lineages[row], []).append(row)
        codes, offsets = batch.codes.data, batch.offsets.tolist()
        variant_of_record = [-1] * len(batch)
        records: list[int] = []
        representatives: list[int] = []
        haplotype_of_variant: list[int] = []
        for lineage in sorted(members, key=sort_key):
            variants: dict[bytes, list[int]] = {}
            for row in members[lineage]:
                variants.setdefault(bytes(codes[offsets[row] : offsets[row + 1]]), []).append(row)
            for haplotype in _join_copies(variants):
                representatives.append(len(records))
                for sequence in haplotype:
                    for row in variants[sequence]:
                        variant_of_record[row] = len(records)
                    records.append(variants[sequence][0])
                    haplotype_of_variant.append(len(representatives) - 1)
        variant_of = np.array(variant_of_record)
        haplotype_of = np.array(haplotype_of_variant, np.int64)
        copies = np.bincount(haplotype_of[variant_of[rows]], minlength=len(representatives))
        return cls(
            variant_of, np.array(records, np.int64), haplotype_of, np.array(representatives, np.int64), copies
        )

    @property
    def representative_records(self) -> Ints:
        return self.variant_records[self.representatives]


def _join_copies(variants: dict[bytes, list[int]]) -> list[list[bytes]]:
    """One name's haplotypes, the commonest first, each with its longest variant first."""
    if len(variants) == 1:
        return [list(variants)]
    haplotypes: list[list[bytes]] = []
    for sequence in sorted(variants, key=lambda text: (text.count(MISSING) - len(text), text)):
        searched = haplotypes[:_SEARCHED]
        longer = next((haplotype for haplotype in searched if _is_copy(sequence, haplotype[0])), None)
        if longer is None:
            haplotypes.append([sequence])
        else:
            longer.append(sequence)
    return sorted(haplotypes, key=lambda haplotype: -sum(len(variants[text]) for text in haplotype))


def _is_copy(shorter: bytes, longer: bytes) -> bool:
    """Whether the two agree wherever they overlap, apart from missing sites."""
    for start in (len(shorter) // 3, 2 * len(shorter) // 3):
        found = longer.find(shorter[start : start + _PROBE])
        if found >= 0:
            ours = shorter[max(start - found, 0) :]
            theirs = longer[max(found - start, 0) :]
            size = min(len(ours), len(theirs))
            ours, theirs = ours[:size], theirs[:size]
            if size < _CONTAINED * len(shorter) or ours == theirs:
                return size >= _CONTAINED * len(shorter)
            if MISSING not in ours and MISSING not in theirs:
                return False
            first = np.frombuffer(ours, np.uint8)
            second = np.frombuffer(theirs, np.uint8)
            return not ((first != second) & ((first | second) < MISSING)).any()
    return False
