"""Find which records lie on the other strand, from the k-mers of the records themselves.

The model is one array: how often each k-mer was seen on the forward strand.
"""

import numpy as np

from nucsift.core.arrays import Bools, Bytes, Doubles, Ints
from nucsift.core.jit import inline, kernel
from nucsift.core.parallel import for_blocks
from nucsift.core.sequences import MISSING, SequenceBatch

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


def learn_strands(batch: SequenceBatch) -> Bytes:
    """Count k-mers on the strand that most records are written on.

    Counts grow from one record through those that clearly match the records so far, so a species
    that is reversed throughout cannot vouch for itself. Records that share nothing with those
    start a region of their own, with its own majority.
    """
    usable = np.flatnonzero((batch.lengths >= 2 * _K) & (batch.lengths <= _SAMPLE_BASES // 10))
    waiting = usable[:: int(batch.lengths[usable].sum()) // _SAMPLE_BASES + 1]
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
