"""Each transcript's relation to the known ones, and the known start codon in it."""

from typing import NamedTuple

import numpy as np

from nucsift.coding.catalogue.loci import CHROMOSOME_BITS, NOWHERE, Loci, exons_of, place_in_transcript
from nucsift.core.arrays import Bools, Bytes, Ints
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import A, G, T

RELATIONS = (
    (None, None),
    ("intergenic", None),
    ("intergenic", "divergent"),
    ("intergenic", "convergent"),
    ("intergenic", "upstream"),
    ("intergenic", "downstream"),
    ("antisense", "intronic"),
    ("intronic", "containing"),
    ("intronic", "overlapping"),
    ("intronic", "nested"),
    ("antisense", "exonic"),
    ("sense", "exonic"),
    ("sense", "junction"),
    ("match", None),
)
"""Each position with its finer class. Of several, a transcript has the last."""
(
    UNPLACED,
    INTERGENIC,
    DIVERGENT,
    CONVERGENT,
    UPSTREAM,
    DOWNSTREAM,
    ANTISENSE_INTRONIC,
    CONTAINING,
    OVERLAPPING,
    NESTED,
    ANTISENSE_EXONIC,
    SENSE,
    JUNCTION,
    MATCH,
) = range(len(RELATIONS))

_SAME_EXON = 0.8  # Of the longer of two single exons, as in gffcompare.


class KnownLoci(NamedTuple):
    """Known transcripts in the order of their first bases.

    Attributes:
        furthest: Of the transcripts up to each one, the one that ends last.
        cds_starts: The first base of each one's CDS in the genome, or NOWHERE.
    """

    loci: Loci
    lefts: Ints
    rights: Ints
    furthest: Ints
    cds_starts: Ints
    is_coding_gene: Bools


class Positions(NamedTuple):
    """`partners` are known transcripts, and `starts` places along the transcript. Both may be NOWHERE."""

    relations: Ints
    partners: Ints
    distances: Ints
    starts: Ints


def find_positions(loci: Loci, codes: Bytes, offsets: Ints, known: KnownLoci) -> Positions:
    """The sequences are as the strands of `loci` have them. An unknown strand counts as the same one."""
    count = len(loci.strands)
    found = Positions(*(np.full(count, value) for value in (UNPLACED, NOWHERE, 0, NOWHERE)))
    rights = np.append(0, loci.exons[:, 1])[loci.offsets[1:]]
    _find(loci, codes, offsets, known, np.searchsorted(known.lefts, rights), found)
    return found


@kernel
def _find(loci: Loci, codes: Bytes, offsets: Ints, known: KnownLoci, nexts: Ints, found: Positions) -> None:
    """`nexts` are the first known transcripts that begin past each one's end."""
    for row in range(len(nexts)):
        exons, strand = exons_of(loci, row), loci.strands[row]
        if not len(exons):
            continue
        bases = codes[offsets[row] : offsets[row + 1]]
        best = best_kind = best_fit = best_start = 0
        other = nexts[row] - 1
        while other >= 0 and known.rights[known.furthest[other]] > exons[0, 0]:
            if known.rights[other] > exons[0, 0]:
                is_opposite = strand * known.loci.strands[other] < 0
                relation, fit = _relate(exons, exons_of(known.loci, other), is_opposite)
                kind = 2 * relation + known.is_coding_gene[other]
                if kind > best_kind or (kind == best_kind and fit >= best_fit):
                    best, best_kind, best_fit, found.partners[row] = relation, kind, fit, other
                if relation >= SENSE and strand == known.loci.strands[other]:
                    start = place_in_transcript(exons, strand, known.cds_starts[other])
                    # A ribosome takes the first, unless the matching transcript says otherwise.
                    merit = (1 + (relation == MATCH)) * len(bases) - start
                    if _is_atg(bases, start) and merit > best_start:
                        best_start, found.starts[row] = merit, start
            other -= 1
        found.relations[row] = best
        if best == UNPLACED:
            found.relations[row], found.partners[row], found.distances[row] = _nearest(
                exons[0, 0], exons[-1, 1], strand, known, nexts[row]
            )


@inline
def _is_atg(bases: Bytes, at: int) -> bool:
    return bool(0 <= at < len(bases) - 2 and bases[at] == A and bases[at + 1] == T and bases[at + 2] == G)


@inline
def _relate(ours: Ints, theirs: Ints, is_opposite: bool) -> tuple[int, int]:
    """The relation of two transcripts whose spans overlap, and minus the exonic bases that only one has."""
    shared = introns = one = other = 0
    while one < len(ours) and other < len(theirs):
        shared += max(min(ours[one, 1], theirs[other, 1]) - max(ours[one, 0], theirs[other, 0]), 0)
        if ours[one, 1] == theirs[other, 1] and one + 1 < len(ours) and other + 1 < len(theirs):
            introns += ours[one + 1, 0] == theirs[other + 1, 0]
        lead = ours[one, 1] - theirs[other, 1]
        one += lead <= 0
        other += lead >= 0
    our_length, their_length = _length(ours), _length(theirs)
    fit = 2 * shared - our_length - their_length
    if is_opposite:
        return ANTISENSE_EXONIC if shared else ANTISENSE_INTRONIC, fit
    is_alike = introns > 0 or shared >= _SAME_EXON * max(our_length, their_length)
    if len(ours) == len(theirs) == introns + 1 and is_alike:
        return MATCH, fit
    if shared:
        return JUNCTION if introns else SENSE, fit
    starts_inside, ends_inside = ours[0, 0] > theirs[0, 0], ours[-1, 1] < theirs[-1, 1]
    return OVERLAPPING if starts_inside != ends_inside else NESTED if starts_inside else CONTAINING, fit


@inline
def _length(exons: Ints) -> int:
    length = 0
    for exon in range(len(exons)):
        length += exons[exon, 1] - exons[exon, 0]
    return length


@inline
def _nearest(left: int, right: int, strand: int, known: KnownLoci, after: int) -> tuple[int, int, int]:
    """The relation to the nearest known transcript on the chromosome, that one, and the bases between."""
    partner, distance = NOWHERE, 0
    before = known.furthest[after - 1] if after else NOWHERE
    for other in (before, after):
        if 0 <= other < len(known.lefts) and known.lefts[other] >> CHROMOSOME_BITS == left >> CHROMOSOME_BITS:
            gap = max(known.lefts[other] - right, left - known.rights[other])
            if partner == NOWHERE or gap < distance:
                partner, distance = other, gap
    theirs = known.loci.strands[partner] if partner != NOWHERE else 0
    if not strand * theirs:
        return INTERGENIC, partner, distance
    is_upstream = (partner == after) == (theirs > 0)
    if strand == theirs:
        return UPSTREAM if is_upstream else DOWNSTREAM, partner, distance
    return DIVERGENT if is_upstream else CONVERGENT, partner, distance
