"""Align records to a profile, by banded dynamic programming with affine gaps.

Either end of the record may hang over the profile, and the other way round, at no cost.
A base's position on the profile is its *slot*: 2c + 1 on column c, or 2c when it is inserted before column c.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nucsift.barcodes.alignment.seeds import count_votes
from nucsift.core.arrays import Bools, Bytes, Floats, Int16s, Int32s, Ints
from nucsift.core.intrinsics import larger
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import MISSING, offsets_of

UNITS_PER_BIT = 16  # Scores are whole numbers, this fine.
BONUS = 4
"""Added to every base on a column, so that a distant relative is still aligned end to end."""
INSERT_EXTEND = 12  # Three quarters of a bit: an insertion goes on six times in ten.
DELETE_OPEN, DELETE_EXTEND, INSERT_OPEN = range(3)

_RELATED = 20 * UNITS_PER_BIT  # Unrelated sequences score below this.
_IMPOSSIBLE = np.float32(-(2**30))
# Set by hand: the votes that justify a narrow band, the wide band, and the dips that may hide a gap.
_CLEAR_SUPPORT = 16
_WIDE_MARGIN = 200
_GAPLESS_DROP = 10 * UNITS_PER_BIT
_GAPLESS_END_DROP = 4 * UNITS_PER_BIT
# The bits of a cell of the trace.
_DELETED, _INSERTED, _DELETION_GOES_ON, _INSERTION_GOES_ON = 1, 2, 4, 8


class Profile(NamedTuple):
    """A position-specific model of one marker. Scores and costs are in 1/UNITS_PER_BIT bits."""

    scores: Int32s
    """(width, 5): the log-odds of A, C, G and T on each column plus BONUS; 0 for a missing base."""
    gap_costs: Int32s
    """(width, 3): to open a deletion on a column, to extend one over it, to insert after it."""
    seeds: Int16s
    """The `seed_table` of the records that the profile was built from."""

    @property
    def width(self) -> int:
        return len(self.scores)


@dataclass(frozen=True)
class ProfilePaths:
    """A slot for every base of some records, and whether each record matches beyond chance."""

    codes: Bytes
    offsets: Ints
    slots: Int32s
    is_related: Bools

    def only_related(self) -> "ProfilePaths":
        lengths = np.diff(self.offsets)
        bases = np.repeat(self.is_related, lengths)
        offsets = offsets_of(lengths[self.is_related])
        return ProfilePaths(self.codes[bases], offsets, self.slots[bases], self.is_related[self.is_related])


class _Bands(NamedTuple):
    """Records to align, each between two diagonals. Its `best` diagonal is tried alone if `try_gapless`."""

    records: Ints
    low: Ints
    high: Ints
    best: Ints
    try_gapless: Bools


class _Results(NamedTuple):
    """Each base's slot; each record's log-odds, and whether its path touched the edge of its band."""

    slots: Int32s
    odds: Ints
    is_cramped: Bools


def align_to_profile(codes: Bytes, offsets: Ints, profile: Profile, *, thorough: bool = True) -> ProfilePaths:
    """Align each record in the narrow band that its k-mers point to, or if `thorough` in a wide one."""
    lengths = np.diff(offsets)
    votes = count_votes(codes, offsets, profile.seeds, profile.width)
    results = _Results(
        np.zeros(len(codes), np.int32), np.zeros(len(lengths), np.int64), np.zeros(len(lengths), np.bool_)
    )
    rows = np.empty((2, lengths.max(initial=0) + 1), np.float32)

    def run(chosen: Bools, margin: Ints | int, try_gapless: Bools) -> None:
        low = np.maximum(votes.low - margin, -lengths)[chosen]
        high = np.minimum(votes.high + margin, profile.width)[chosen]
        bands = _Bands(np.flatnonzero(chosen), low, high, votes.diagonal[chosen], try_gapless[chosen])
        trace = np.empty((profile.width + 1, (high - low).max(initial=0) + 1), np.uint8)
        _align(codes, offsets, bands, profile, rows, trace, results)

    unseeded = np.maximum(np.minimum(lengths, profile.width) - votes.support, 0)
    margin = np.minimum(12 + unseeded // 16, _WIDE_MARGIN // 3)
    run(votes.support >= _CLEAR_SUPPORT, margin, votes.low == votes.high)
    again = results.is_cramped | (results.odds < _RELATED) & thorough
    run(again, _WIDE_MARGIN, np.zeros_like(again))
    return ProfilePaths(codes, offsets, results.slots, results.odds >= _RELATED)


@kernel
def _align(
    codes: Bytes,
    offsets: Ints,
    bands: _Bands,
    profile: Profile,
    rows: Floats,
    trace: Bytes,
    results: _Results,
) -> None:
    scores, gap_costs, _ = profile
    for job, record in enumerate(bands.records):
        low, high, diagonal = bands.low[job], bands.high[job], bands.best[job]
        bases = codes[offsets[record] : offsets[record + 1]]
        path = results.slots[offsets[record] : offsets[record + 1]]
        score = _score_without_gaps(bases, diagonal, scores) if bands.try_gapless[job] else 0
        if score > 0:
            for position in range(len(bases)):
                path[position] = min(max(2 * (position + diagonal) + 1, 0), 2 * len(scores))
        else:
            score, row, column = _fill(bases, low, high, scores, gap_costs, rows, trace)
            results.is_cramped[record] = _trace_back(trace, row, column, low, high, path)
        for position in range(len(bases)):
            score -= BONUS * (path[position] & (bases[position] < MISSING))
        results.odds[record] = max(score, 0)


@inline
def _score_without_gaps(bases: Bytes, diagonal: int, scores: Int32s) -> int:
    """The score along one diagonal, or 0 if a stretch of it is poor enough to hide a gap."""
    total = peak = lowest = drop = 0
    for position in range(max(0, -diagonal), min(len(bases), len(scores) - diagonal)):
        total += scores[np.uint64(position + diagonal), bases[np.uint64(position)]]
        peak, lowest = max(peak, total), min(lowest, total)
        drop = max(drop, peak - total)
    poor_end = max(-lowest, peak - total) > _GAPLESS_END_DROP
    return 0 if poor_end or drop > _GAPLESS_DROP else total


@inline
def _fill(
    bases: Bytes,
    low: int,
    high: int,
    scores: Int32s,
    gap_costs: Int32s,
    rows: Floats,
    trace: Bytes,
) -> tuple[int, int, int]:
    """Gotoh's recurrences over the cells with low <= column - row <= high; the best end cell."""
    length, width = len(bases), len(scores)
    for overhang in range(length + 1):
        rows[0, overhang] = 0 if overhang <= max(-low, 0) else _IMPOSSIBLE
        rows[1, overhang] = _IMPOSSIBLE
    best, best_row, best_column = _IMPOSSIBLE, 0, 0
    for column in range(max(1, low + 1), min(width, high + length) + 1):
        first, last = max(1, column - high), min(length, column - low)
        delete_open = np.float32(gap_costs[column - 1, DELETE_OPEN])
        delete_extend = np.float32(gap_costs[column - 1, DELETE_EXTEND])
        insert_open = np.float32(gap_costs[column - 1, INSERT_OPEN])
        corner = rows[0, first - 1]
        above = inserted = _IMPOSSIBLE
        for signed_row in range(first, last + 1):
            row = np.uint64(signed_row)  # Unsigned indices spare numba's wrap-around checks.
            matched = corner + np.float32(scores[np.uint64(column - 1), bases[np.uint64(signed_row - 1)]])
            corner = rows[0, row]
            opened, extended = corner - delete_open, rows[1, row] - delete_extend
            deleted = larger(opened, extended)
            step = _DELETION_GOES_ON * (extended > opened) + _DELETED * (deleted > matched)
            opened = above - insert_open
            extended = inserted - np.float32(INSERT_EXTEND)
            inserted = larger(opened, extended)
            above = larger(matched, deleted)
            step += _INSERTION_GOES_ON * (extended > opened) + _INSERTED * (inserted > above)
            rows[0, row], rows[1, row] = larger(above, inserted), deleted
            trace[np.uint64(column), np.uint64(signed_row - column + high)] = step
        for end in range(first if column == width else length, last + 1):
            if rows[0, end] > best:
                best, best_row, best_column = rows[0, end], end, column
    return int(best), best_row, best_column


@inline
def _trace_back(
    trace: Bytes,
    row: int,
    column: int,
    low: int,
    high: int,
    path: Int32s,
) -> bool:
    """Write the slots of the path that ends at a cell. True if it touched the edge of the band."""
    for position in range(row, len(path)):
        path[position] = 2 * column
    cramped, state, may_insert = False, 0, True
    while row > 0 and column > 0:
        cramped |= column - row == low or column - row == high
        step = trace[column, row - column + high]
        if state == 0:
            state = _INSERTED if may_insert and step & _INSERTED else step & _DELETED
        may_insert = state != _INSERTED
        if state == _DELETED:
            column -= 1
            state = _DELETED if step & _DELETION_GOES_ON else 0
        elif state == _INSERTED:
            row -= 1
            path[row] = 2 * column
            state = _INSERTED if step & _INSERTION_GOES_ON else 0
        else:
            row, column = row - 1, column - 1
            path[row] = 2 * column + 1
    for position in range(row):
        path[position] = 0
    return cramped
