"""Transcript models as arrays, with all chromosomes on one axis."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from nucsift.core.arrays import Ints, Words
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import offsets_of
from nucsift.io.annotations.model import TranscriptModel

CHROMOSOME_BITS = 38
NOWHERE = -1

_STRANDS = {"+": 1, "-": -1, ".": 0}
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Loci(NamedTuple):
    """Transcript `i` has `exons[offsets[i]:offsets[i + 1]]`, in genome order. Strands are 1, -1 or 0."""

    exons: Ints
    offsets: Ints
    strands: Ints


def loci_of(models: Sequence[TranscriptModel], chromosomes: Mapping[str, int]) -> Loci:
    """One that is not in a row along one of these chromosomes has no exons."""
    exons = [model.exons if model.is_colinear and model.chromosome in chromosomes else [] for model in models]
    counts = list(map(len, exons))
    spans = np.fromiter(chain.from_iterable(chain.from_iterable(exons)), np.int64).reshape(-1, 2)
    origins = (
        np.array([chromosomes.get(model.chromosome, 0) for model in models], np.int64) << CHROMOSOME_BITS
    )
    strands = np.array([_STRANDS[model.strand] for model in models], np.int64)
    return Loci(spans + np.repeat(origins, counts)[:, None], offsets_of(counts), strands)


@inline
def exons_of(loci: Loci, row: int) -> Ints:
    return loci.exons[loci.offsets[row] : loci.offsets[row + 1]]


@inline
def place_in_transcript(exons: Ints, strand: int, base: int) -> int:
    """How far a base of the genome is from the 5' end; NOWHERE if it is in no exon."""
    length, place = 0, NOWHERE
    for exon in range(len(exons)):
        if exons[exon, 0] <= base < exons[exon, 1]:
            place = length + base - exons[exon, 0]
        length += exons[exon, 1] - exons[exon, 0]
    return length - 1 - place if strand < 0 and place != NOWHERE else place


def signatures(loci: Loci, starts: Ints, ends: Ints) -> Words:
    """For a span of each transcript, a hash of its pieces in the genome: 0 if it has none."""
    hashes = np.zeros(len(starts), np.uint64)
    _sign(loci, starts, ends, hashes)
    return hashes


@kernel
def _sign(loci: Loci, starts: Ints, ends: Ints, hashes: Words) -> None:
    for row in range(len(starts)):
        exons, passed, is_reverse = exons_of(loci, row), 0, loci.strands[row] < 0
        for number in range(len(exons)):
            left, right = exons[len(exons) - 1 - number if is_reverse else number]
            first, last = max(starts[row] - passed, 0), min(ends[row] - passed, right - left)
            if first < last:
                for base in (right - first, right - last) if is_reverse else (left + first, left + last):
                    hashes[row] = (hashes[row] ^ hashes[row] >> np.uint64(29) ^ np.uint64(base)) * _MIXER
            passed += right - left


@kernel
def place_spans(loci: Loci, spans: Ints) -> None:
    """Turn a span of the genome for each transcript into one along it, or an empty one if it is no part."""
    for row in range(len(spans)):
        exons, strand = exons_of(loci, row), loci.strands[row]
        one = place_in_transcript(exons, strand, spans[row, 0])
        other = place_in_transcript(exons, strand, spans[row, 1] - 1)
        spans[row, 0] = max(min(one, other), 0)
        spans[row, 1] = 0 if NOWHERE in (one, other) else max(one, other) + 1
