"""The 84 features of the Class Similarity Network paper."""

import numpy as np

from nucsift.coding.transcripts import ATG, UNKNOWN_CODON, Transcripts, count_bases, is_stop, read_codons
from nucsift.core.arrays import Bytes, Doubles, Floats, Ints
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import MISSING

# Where each group of features starts.
ORF_LENGTH = 0
COVERAGE = 1
START_BIAS = 3
BASES = 4
TRIPLETS = 8
TRANSCRIPT_SCORES = 72
ORF_SCORES = 78
FEATURE_COUNT = 84

MAX_K = 6
# The tables for k = 1 to 6 lie end to end.
KMER_OFFSETS = (0, 4, 20, 84, 340, 1364)
KMER_COUNT = 5460
# The paper's positions -3, -2, -1, +4, +5 and +6, counted from the A of ATG.
BIAS_PLACES = (-3, -2, -1, 3, 4, 5)


def longest_orfs(transcripts: Transcripts) -> Ints:
    """Each transcript's longest ORF, from an ATG through a stop or to the last whole codon.

    Returns:
        Rows of start, end, and 1 if it has a stop; zeros without an ATG. The first wins a tie.
    """
    orfs = np.zeros((transcripts.size, 3), np.int64)
    _find_longest_orfs(transcripts, np.empty(transcripts.longest, np.uint8), orfs)
    return orfs


def paper_features(transcripts: Transcripts, orfs: Ints, kmer_bias: Floats, start_bias: Floats) -> Floats:
    """One row of features for each transcript.

    Args:
        kmer_bias: log(mRNA / lncRNA) of each k-mer; one row for transcripts and one for ORFs.
        start_bias: The same for each base (columns) at each of `BIAS_PLACES` (rows).
    """
    features = np.zeros((transcripts.size, FEATURE_COUNT), np.float32)
    _describe(transcripts, orfs, kmer_bias, start_bias, np.empty(transcripts.longest, np.uint8), features)
    return features


def composition(transcripts: Transcripts) -> Doubles:
    """The sum over transcripts of each one's k-mer frequencies, for k = 1 to 6."""
    totals = np.zeros(KMER_COUNT)
    _add_frequencies(transcripts, totals)
    return totals


@kernel
def _find_longest_orfs(transcripts: Transcripts, buffer: Bytes, orfs: Ints) -> None:
    codes, starts, stops, recoding = transcripts
    for row in range(len(starts)):
        codons = buffer[: read_codons(codes[starts[row] : stops[row]], recoding, buffer)]
        orf = orfs[row]
        for frame in range(3):
            place = frame
            while place < len(codons):
                while place < len(codons) and codons[np.uint64(place)] != ATG:
                    place += 3
                start = place
                while place < len(codons) and not is_stop(codons[np.uint64(place)]):
                    place += 3
                has_stop = place < len(codons)
                place += 3 * has_stop
                gain = place - start - (orf[1] - orf[0])
                if gain > 0 or (gain == 0 and start < orf[0]):
                    orf[0], orf[1], orf[2] = start, place, has_stop


@kernel
def _describe(
    transcripts: Transcripts,
    orfs: Ints,
    kmer_bias: Floats,
    start_bias: Floats,
    buffer: Bytes,
    features: Floats,
) -> None:
    codes, starts, stops, recoding = transcripts
    for row in range(len(starts)):
        bases, out = codes[starts[row] : stops[row]], features[row]
        start, end, has_stop = orfs[row, 0], orfs[row, 1], orfs[row, 2]
        counts = count_bases(bases)
        known = max(counts[0] + counts[1] + counts[2] + counts[3], 1)
        for base in range(4):
            out[BASES + base] = counts[base] / known
        _score_kmers(bases, kmer_bias[0], out[TRANSCRIPT_SCORES:])
        if start == end:
            continue
        orf_length = _score_kmers(bases[start:end], kmer_bias[1], out[ORF_SCORES:])
        out[ORF_LENGTH] = np.log1p(orf_length)
        out[COVERAGE + 1 - has_stop] = orf_length / known
        for index, shift in enumerate(BIAS_PLACES):
            if 0 <= start + shift < len(bases) and bases[start + shift] != MISSING:
                out[START_BIAS] += start_bias[index, bases[start + shift]] / len(BIAS_PLACES)
        triplets = 0
        for triplet in buffer[: read_codons(bases[start:end], recoding, buffer) : 3]:
            if triplet != UNKNOWN_CODON:
                out[TRIPLETS + triplet] += np.float32(1)
                triplets += 1
        for triplet in range(64):
            out[TRIPLETS + triplet] /= np.float32(triplets)


@inline
def _score_kmers(bases: Bytes, bias: Floats, out: Floats) -> int:
    """Write the mean bias of the sequence's own k-mers for each k, and count its known bases."""
    s1 = s2 = s3 = s4 = s5 = s6 = np.float32(0)
    n1 = n2 = n3 = n4 = n5 = n6 = 0
    place = 0
    while place < len(bases):
        word = run = 0
        while place < len(bases) and bases[np.uint64(place)] != MISSING:
            word = word << 2 | bases[np.uint64(place)]
            run += 1
            place += 1
            s1 += bias[word & 3]
            if run >= 2:
                s2 += bias[KMER_OFFSETS[1] + (word & 15)]
            if run >= 3:
                s3 += bias[KMER_OFFSETS[2] + (word & 63)]
            if run >= 4:
                s4 += bias[KMER_OFFSETS[3] + (word & 255)]
            if run >= 5:
                s5 += bias[KMER_OFFSETS[4] + (word & 1023)]
            if run >= 6:
                s6 += bias[KMER_OFFSETS[5] + (word & 4095)]
        n1, n2, n3 = n1 + run, n2 + max(run - 1, 0), n3 + max(run - 2, 0)
        n4 = n4 + max(run - 3, 0)
        n5 = n5 + max(run - 4, 0)
        n6 = n6 + max(run - 5, 0)
        place += 1
    sums, counts = (s1, s2, s3, s4, s5, s6), (n1, n2, n3, n4, n5, n6)
    for index in range(MAX_K):
        out[index] = sums[index] / max(counts[index], 1)
    return n1


@kernel
def _add_frequencies(transcripts: Transcripts, totals: Doubles) -> None:
    codes, starts, stops, _ = transcripts
    for row in range(len(starts)):
        bases = codes[starts[row] : stops[row]]
        for k in range(1, MAX_K + 1):
            run = count = word = 0
            for base in bases:
                run = 0 if base == MISSING else run + 1
                count += run >= k
            run = 0
            offset = KMER_OFFSETS[k - 1]
            mask = 4**k - 1
            share = 1 / max(count, 1)
            for base in bases:
                run = 0 if base == MISSING else run + 1
                word = (word << 2 | base & 3) & mask
                if run >= k:
                    totals[offset + word] += share
