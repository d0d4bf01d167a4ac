"""Find which records lie on the other strand, from the k-mers of the records themselves.

The model is one array: how often each k-mer was seen on the forward strand.
"""

from typing import NamedTuple

import numpy as np

from nucsift.core.arrays import Bools, Bytes, Doubles, Ints, Words
from nucsift.core.jit import inline, kernel
from nucsift.core.parallel import for_blocks
from nucsift.core.sequences import MISSING, A, C, G, SequenceBatch, T

_K = 10  # A table of a megabyte, which stays in the processor's cache.
STRAND_TABLE_SIZE = 4**_K
_ALL_BITS = STRAND_TABLE_SIZE - 1

# Limits on the work, set by hand.
_SAMPLE_BASES = 1_500_000
_MAX_REGIONS = 24
# Evidence is a z-score, though overlapping k-mers make it about twice too bold.
_EVIDENCE_TO_LEARN = 5.0
_EVIDENCE_TO_TURN = 2.0
_LOG_COUNT = np.log1p(np.arange(256.0))
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Of the checksum: any large odd number will do.


class Orientation(NamedTuple):
    """A strand for a library that does not depend on the order or strand in which it was written.

    Attributes:
        strands: The model of that strand.
        is_turned: Whether most records were written on the other.
        is_reversed: For each record, whether it was written unlike most.
        checksums: Of each record on that strand.
    """

    strands: Bytes
    is_turned: bool
    is_reversed: Bools
    checksums: Words


def orient(batch: SequenceBatch, threads: int | None) -> Orientation:
    checksums, codes = np.empty((len(batch), 2), np.uint64), batch.codes
    for_blocks(
        lambda start, stop: _checksums(codes, batch.offsets[start:], checksums[start:stop]),
        len(batch),
        4096,
        threads,
    )
    rows = _sample(batch, np.unique(checksums.min(1), return_index=True)[1])
    strands = learn_strands(batch.take(rows))
    is_reversed = find_reversed(batch, strands, threads)
    counts = np.bincount(batch.take(rows).reverse_complement(is_reversed[rows]).codes, minlength=4)
    is_turned = (counts[A], counts[C]) < (counts[T], counts[G])  # Any rule that the other strand fails.
    if is_turned:
        strands = np.flip(strands.reshape((4,) * _K).T).ravel()
    on_that_strand = np.where(is_reversed ^ is_turned, checksums[:, 1], checksums[:, 0])
    return Orientation(strands, bool(is_turned), is_reversed, on_that_strand)


def learn_strands(batch: SequenceBatch) -> Bytes:
    """Count k-mers on the strand that most records are written on.

    Counts grow from one record through those that clearly match the records so far, so a species
    that is reversed throughout cannot vouch for itself. Records that share nothing with those
    start a region of their own, with its own majority.
    """
    waiting = _sample(batch, np.arange(len(batch)))
    counts = np.zeros(STRAND_TABLE_SIZE, np.uint8)
    for _ in range(_MAX_REGIONS):
        if not len(waiting):
            break
        members, turned = _grow_region(batch, waiting, counts.copy())
        _count(batch.codes, batch.offsets, members, turned ^ (turned.mean() > 0.5), counts)
        waiting = np.setdiff1d(waiting, members, assume_unique=True)
    return counts


def find_reversed(batch: SequenceBatch, strands: Bytes, threads: int | None = 1) -> Bools:
    """Which records are on the other strand. One that matches neither is left as it is."""
    evidence = np.empty(len(batch))
    codes = batch.codes

    def weigh(start: int, stop: int) -> None:
        _weigh(codes, batch.offsets, np.arange(start, stop), strands, evidence[start:stop])

    for_blocks(weigh, len(batch), 4096, threads)
    return evidence < -_EVIDENCE_TO_TURN


def _sample(batch: SequenceBatch, rows: Ints) -> Ints:
    rows = rows[(batch.lengths[rows] >= 2 * _K) & (batch.lengths[rows] <= _SAMPLE_BASES // 10)]
    rows = rows[:: int(batch.lengths[rows].sum()) // _SAMPLE_BASES + 1]
    return rows[batch.lengths[rows].cumsum() < _SAMPLE_BASES]


def _grow_region(batch: SequenceBatch, waiting: Ints, counts: Bytes) -> tuple[Ints, Bools]:
    """The records that can be chained to a founder, and which lie on the strand opposite to it."""
    known = (batch.lengths - batch.missing_counts)[waiting]
    chosen = np.arange(len(waiting)) == np.argsort(known, kind="stable")[len(waiting) * 3 // 4]
    evidence = np.ones(len(waiting))
    members, turned = [], []
    while chosen.any():
        members.append(waiting[chosen])
        turned.append(evidence[chosen] < 0)
        _count(batch.codes, batch.offsets, members[-1], turned[-1], counts)
        waiting = waiting[~chosen]
        evidence = np.empty(len(waiting))
        _weigh(batch.codes, batch.offsets, waiting, counts, evidence)
        strength = np.abs(evidence)
        # The surest go first, so that the doubtful are judged by a richer model.
        chosen = strength >= max(_EVIDENCE_TO_LEARN, 0.6 * strength.max(initial=0))
    return np.concatenate(members), np.concatenate(turned)


@kernel
def _checksums(codes: Bytes, offsets: Ints, checksums: Words) -> None:
    """Of each record, and of its reverse complement."""
    for record in range(len(checksums)):
        own = codes[offsets[record] : offsets[record + 1]]
        forward = reverse = np.uint64(len(own))
        for place in range(len(own)):
            base = own[np.uint64(len(own) - 1 - place)]
            forward = _mixed(forward, own[place])
            reverse = _mixed(reverse, base ^ 3 if base < MISSING else base)
        checksums[record, 0], checksums[record, 1] = forward, reverse


@inline
def _mixed(checksum: np.uint64, base: int) -> np.uint64:
    return np.uint64(((checksum << np.uint64(5) | checksum >> np.uint64(59)) ^ np.uint64(base)) * _MULTIPLIER)


@kernel
def _count(codes: Bytes, offsets: Ints, records: Ints, turned: Bools, counts: Bytes) -> None:
    for index in range(len(records)):
        forward = reverse = run = 0
        for place in range(offsets[records[index]], offsets[records[index] + 1]):
            base = int(np.int64(codes[place]))
            run = run + 1 if base < MISSING else 0
            forward = (forward << 2 | base & 3) & _ALL_BITS
            reverse = reverse >> 2 | (3 - (base & 3)) << (2 * _K - 2)
            kmer = reverse if turned[index] else forward
            if run >= _K and counts[kmer] < 255:
                counts[kmer] += 1


@kernel
def _weigh(codes: Bytes, offsets: Ints, records: Ints, counts: Bytes, evidence: Doubles) -> None:
    """Positive where a record's k-mers are commoner than their reverse complements.

    Base composition alone would set one marker against another, so the evidence must still
    stand after taking away that of the record read backwards, which has the same composition.
    """
    for index in range(len(records)):
        forward = reverse = run = 0
        total = squares = backwards = 0.0
        for place in range(offsets[records[index]], offsets[records[index] + 1]):
            base = int(np.int64(codes[np.uint64(place)]))
            run = run + 1 if base < MISSING else 0
            forward = (forward << 2 | base & 3) & _ALL_BITS
            reverse = reverse >> 2 | (3 - (base & 3)) << (2 * _K - 2)
            if run >= _K:
                odds = _log_count(counts, forward) - _log_count(counts, reverse)
                total += odds
                squares += odds * odds
                backwards += _log_count(counts, reverse ^ _ALL_BITS) - _log_count(counts, forward ^ _ALL_BITS)
        beyond_composition = min(max(total - backwards, min(total, 0.0)), max(total, 0.0))
        evidence[index] = beyond_composition / np.sqrt(squares + 1.0)


@inline
def _log_count(counts: Bytes, kmer: int) -> float:
    return float(_LOG_COUNT[counts[np.uint64(kmer)]])
