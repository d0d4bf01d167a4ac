"""Learn a marker's profile from unaligned records of one strand, with strangers among them."""

import numpy as np

from nucsift.barcodes.alignment import banded
from nucsift.barcodes.alignment.banded import UNITS_PER_BIT, Profile, ProfilePaths, align_to_profile
from nucsift.barcodes.alignment.seeds import NO_SEED, SEED_COUNT, kmers_at, seed_table
from nucsift.barcodes.alignment.sites import GAP, base_counts, complete_alignment, well_filled
from nucsift.core.arrays import Bytes, Doubles, Int16s, Ints, spread
from nucsift.core.sequences import MISSING, SequenceBatch, offsets_of

MAX_WIDTH = 30_000
"""The longest record that a profile is built from: enough for a whole animal mitogenome."""

# Limits on the work, set by hand.
_SAMPLE_RECORDS = 400
_SAMPLE_BASES = 600_000
_FOUNDER_CANDIDATES = 24
_ROUNDS = 5
# How a column's observed bases spread to unseen ones: transitions are the commoner change.
_SUBSTITUTION = np.array([np.roll([0.86, 0.035, 0.07, 0.035], base) for base in range(4)])


def build_profile(batch: SequenceBatch, min_coverage: float = 0.02) -> Profile:
    """The profile of the marker that most of the records share. Give each sequence as often as it counts.

    It starts from the most typical record and is re-estimated from the records that align to it.
    It spans the region that at least `min_coverage` of them reach. Each record needs a known base.
    """
    count = min(_SAMPLE_RECORDS, _SAMPLE_BASES * len(batch) // len(batch.letters))
    sample = batch.take(spread(np.arange(len(batch)), count))
    codes, offsets = sample.codes, sample.offsets
    founder = _most_typical(codes, offsets)
    profile = _estimate(codes[None, offsets[founder] : offsets[founder + 1]], min_coverage)
    previous = None
    for _ in range(_ROUNDS):
        paths = align_to_profile(codes, offsets, profile)
        if not paths.is_related.any() or _has_settled(paths, previous):
            break
        profile = _estimate(complete_alignment(paths.only_related(), profile.width), min_coverage)
        previous = paths
    return profile


def _has_settled(paths: ProfilePaths, previous: ProfilePaths | None) -> bool:
    return previous is not None and bool((paths.slots != previous.slots).mean() < 0.005)


def _most_typical(codes: Bytes, offsets: Ints) -> int:
    """The record that shares k-mers with the most others.

    The logarithm makes many distant relatives count for more than a few near copies.
    """
    kmers = kmers_at(codes, offsets)
    known = np.add.reduceat(kmers != NO_SEED, offsets[:-1], dtype=np.int64)
    by_length = np.argsort(known, kind="stable")
    usual = by_length[len(known) // 4 : len(known) - len(known) // 10]

    def typicality(record: int) -> float:
        own = np.zeros(SEED_COUNT + 1, np.bool_)
        span = slice(offsets[record], offsets[record + 1])
        own[kmers[span]] = True
        own[NO_SEED] = False
        shared = np.add.reduceat(own[kmers], offsets[:-1], dtype=np.int64)
        by_chance = known * known[record] / SEED_COUNT
        return float(np.log1p(np.maximum(shared - 3 * by_chance, 0)).sum())

    return int(max(usual[:: len(usual) // _FOUNDER_CANDIDATES + 1].tolist(), key=typicality))


def _estimate(rows: Bytes, min_coverage: float) -> Profile:
    """The profile of a multiple alignment; its sparsely filled columns become insertions."""
    is_base = rows < MISSING
    filled, spanned = is_base.sum(axis=0), (rows != MISSING).sum(axis=0)
    is_column = well_filled(rows)
    needed = min(max(2, min_coverage * len(rows)), filled[is_column].max())
    covered = np.flatnonzero(is_column & (filled >= needed))
    columns = np.arange(covered[0], covered[-1] + 1)
    columns = columns[is_column[columns]][:MAX_WIDTH]
    sites = rows[:, columns]

    counts = base_counts(sites)
    composition = counts.sum(axis=0) + 10.0
    background = (composition + composition[::-1]) / (2 * composition.sum())
    frequencies = counts @ _SUBSTITUTION + 0.2 * background
    frequencies /= frequencies.sum(axis=1, keepdims=True)

    gap, base = sites == GAP, sites < MISSING
    bases_so_far = np.cumsum(is_base, axis=1, dtype=np.int32)[:, columns]
    inserts = np.diff(bases_so_far, axis=1) > base[:, 1:]
    after_base = np.roll(base, 1, axis=1)
    after_gap = np.roll(gap, 1, axis=1)
    delete_open = _gap_rate((gap & after_base).sum(axis=0), after_base.sum(axis=0))
    delete_extend = ((gap & after_gap).sum(axis=0) + 1.2) / (after_gap.sum(axis=0) + 2)
    insert_open = _gap_rate(np.append(inserts.sum(axis=0), 0), spanned[columns])

    log_odds = np.log2(frequencies / background * (1 - delete_open[:, None] / 2))
    scores = np.zeros((len(columns), 5), np.int32)
    scores[:, :4] = np.rint(UNITS_PER_BIT * log_odds) + banded.BONUS
    rates = np.column_stack([delete_open / 2, np.maximum(delete_extend, 0.5), insert_open / 2])
    gap_costs = np.rint(-UNITS_PER_BIT * np.log2(rates)).astype(np.int32)
    return Profile(scores, gap_costs, _seeds(rows, columns))


def _gap_rate(events: Ints, chances: Ints) -> Doubles:
    """Each column's own rate, leaning on its neighbours' and on the marker's as a whole."""
    overall = max((events.sum() + 4) / (chances.sum() + 400), 2**-10)
    own = events / (chances + 2)
    nearby = np.convolve(own, np.full(7, 1 / 7))[3:-3]
    rate: Doubles = 0.7 * own + 0.15 * nearby + 0.3 * overall
    return rate


def _seeds(rows: Bytes, columns: Ints) -> Int16s:
    column_of = np.full(rows.shape[1], NO_SEED)
    column_of[columns] = np.arange(len(columns))
    present = rows != GAP
    kmers = kmers_at(rows[present], offsets_of(present.sum(axis=1)))
    ends = np.broadcast_to(column_of, rows.shape)[present]
    usable = (kmers != NO_SEED) & (ends != NO_SEED)
    return seed_table(kmers[usable], ends[usable])
