"""Collapsing a library: copies of one sequence under one name are one piece of evidence."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nucsift.barcodes.search.packed import HIGH, KNOWN, LOW, Packed, window
from nucsift.core.arrays import Bools, Ints, Words
from nucsift.core.intrinsics import popcount
from nucsift.core.jit import inline, kernel
from nucsift.core.parallel import for_blocks
from nucsift.core.sequences import SequenceBatch

# A copy may be trimmed, but this much of it must lie within the longer record.
_CONTAINED = 0.9
# Only this many of a name's haplotypes are searched for a longer copy, which keeps the time linear.
_SEARCHED = 100
_LEAST_SHARED = 48


class Members(NamedTuple):
    """The rows of a batch to collapse. `names` numbers their lineages; `checksums` are of them as turned."""

    rows: Ints
    names: Ints
    checksums: Words
    is_turned: Bools


@dataclass(frozen=True, eq=False)
class Haplotypes:
    """A variant is a distinct sequence under one name; a haplotype is a variant with its trimmed copies.

    Haplotypes are sorted by lineage, and then the commonest first, whatever the order of the input.

    Attributes:
        variants: Their sequences.
        variant_of_record: For each record, or -1 for one that was left out.
        variant_records: The first record of each variant.
        haplotype_of_variant: For each variant.
        representatives: The longest variant of each haplotype.
        copies: Each haplotype's records. One that is given again counts once, and so does a whole library.
    """

    variants: Packed
    variant_of_record: Ints
    variant_records: Ints
    haplotype_of_variant: Ints
    representatives: Ints
    copies: Ints

    @classmethod
    def of(cls, batch: SequenceBatch, members: Members, threads: int | None) -> Self:
        known = (batch.lengths - batch.missing_counts)[members.rows]
        order = np.lexsort((members.checksums, -known, members.names))
        rows, names = members.rows[order], members.names[order]
        checksums, is_turned = members.checksums[order], members.is_turned[order]
        is_first = np.append(True, (names[1:] != names[:-1]) | (checksums[1:] != checksums[:-1]))
        variant_of_record = np.full(len(batch), -1)
        variant_of_record[rows] = is_first.cumsum() - 1
        variants, names = Packed.of(batch, rows[is_first], is_turned[is_first]), names[is_first]
        longest = np.empty(len(names), np.int64)
        known = known[order[is_first]]

        def find_copies(first: int, stop: int) -> None:
            own = slice(*np.searchsorted(names, [first, stop]))
            _find_longer_copies(
                variants.take(own), names[own], known[own], longest[own], np.empty(_SEARCHED, np.int64)
            )
            longest[own] += own.start

        for_blocks(find_copies, int(names[-1]) + 1, int(names[-1]) // 16 + 1, threads)
        copies = np.bincount(longest, _copies(batch.ids, rows, variant_of_record[rows])).astype(np.int64)
        heads = np.flatnonzero(copies)
        heads = heads[np.lexsort((-copies[heads], names[heads]))]
        numbers = np.empty(len(names), np.int64)
        numbers[heads] = np.arange(len(heads))
        return cls(variants, variant_of_record, rows[is_first], numbers[longest], heads, copies[heads])

    @property
    def representative_records(self) -> Ints:
        return self.variant_records[self.representatives]


def _copies(ids: list[str], rows: Ints, variants: Ints) -> Ints:
    """For each variant, its records with different ids, over the common divisor of these counts."""
    hashes = np.fromiter(map(hash, ids), np.int64, len(ids))[rows]
    hashes = hashes[np.lexsort((hashes, variants))]
    is_new = np.append(True, (hashes[1:] != hashes[:-1]) | (variants[1:] != variants[:-1]))
    counts = np.bincount(variants[is_new])
    return np.asarray(counts // np.gcd.reduce(counts))


@kernel
def _find_longer_copies(variants: Packed, names: Ints, known: Ints, longest: Ints, searched: Ints) -> None:
    """For each variant, an earlier one of its name that it is a copy of, or itself."""
    count = 0
    for variant in range(len(names)):
        if variant and names[variant] != names[variant - 1]:
            count = 0
        longest[variant] = variant
        for earlier in searched[:count]:
            if _is_copy(variants, variant, known[variant], earlier):
                longest[variant] = earlier
                break
        if longest[variant] == variant and count < len(searched):
            searched[count] = variant
            count += 1


@inline
def _is_copy(variants: Packed, shorter: int, known: int, longer: int) -> bool:
    """Whether the two can be laid so that they agree wherever both have a base."""
    planes, starts, lengths = variants
    overhang = int((1 - _CONTAINED) * lengths[shorter])
    for shift in range(-overhang, lengths[longer] - lengths[shorter] + overhang + 1):
        shared = 0
        for word in range(max(-shift, 0) >> 6, (min(lengths[shorter], lengths[longer] - shift) + 63) >> 6):
            both, different = _compare(planes, starts[shorter] + word, 64 * (starts[longer] + word) + shift)
            if different:
                shared = 0
                break
            shared += popcount(both)
        if shared >= max(min(_LEAST_SHARED, known), known // 2):
            return True
    return False


@inline
def _compare(planes: Words, word: int, site: int) -> tuple[np.uint64, np.uint64]:
    """The sites that a word shares with the 64 from `site` on, and those of them that differ."""
    both = planes[word, KNOWN] & window(planes, KNOWN, site)
    low, high = planes[word, LOW] ^ window(planes, LOW, site), planes[word, HIGH] ^ window(planes, HIGH, site)
    return both, (low | high) & both
