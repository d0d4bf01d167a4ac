"""Place each base of a record on a profile, by banded dynamic programming with affine gaps.

Either end of the record may hang over the profile, and the other way round, at no cost.
A base's place is its *slot*: 2c + 1 on column c, or 2c when it is inserted before column c.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nucsift.barcodes.seeds import count_votes
from nucsift.core.arrays import Bools, Bytes, Floats, Ints
from nucsift.core.bits import larger
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import MISSING, offsets_of

UNITS_PER_BIT = 16
BONUS = 4
"""Added to every base on a column, so that a distant relative is still aligned end to end."""
INSERT_EXTEND = 12
DELETE_OPEN, DELETE_EXTEND, INSERT_OPEN = range(3)

_RELATED = 20 * UNITS_PER_BIT  # Unrelated sequences score below this.
_IMPOSSIBLE = np.float32(-(2**30))
_CLEAR_SUPPORT = 16
_WIDE_MARGIN = 200
_GAPLESS_DROP = 10 * UNITS_PER_BIT
_GAPLESS_END_DROP = 4 * UNITS_PER_BIT
_DELETED, _INSERTED, _DELETION_GOES_ON, _INSERTION_GOES_ON = 1, 2, 4, 8


@dataclass(frozen=True)
class Profile:
    """A position-specific model of one marker. Scores and costs are in 1/UNITS_PER_BIT bits."""

    scores: NDArray[np.int32]
    """(width, 5): the log-odds of A, C, G and T on each column plus BONUS; 0 for a missing base."""
    gap_costs: NDArray[np.int32]
    """(width, 3): to open a deletion on a column, to extend one over it, to insert after it."""
    seeds: NDArray[np.int16]
    """The `seed_table` of the records that the profile was built from."""

    @property
    def width(self) -> int:
        return len(self.scores)


@dataclass(frozen=True)
class Placement:
    """A slot for every base of some records, and whether each record matches beyond chance."""

    codes: Bytes
    offsets: Ints
    slots: NDArray[np.int32]
    is_related: Bools

    def only_related(self) -> "Placement":
        lengths = np.diff(self.offsets)
        bases, offsets = np.repeat(self.is_related, lengths), offsets_of(lengths[self.is_related])
        return Placement(self.codes[bases], offsets, self.slots[bases], self.is_related[self.is_related])


def place(codes: Bytes, offsets: Ints, profile: Profile, *, thorough: bool = True) -> Placement:
    """Align each record in the narrow band that its k-mers point to, or if `thorough` in a wide one."""
    lengths = np.diff(offsets)
    votes = count_votes(codes, offsets, profile.seeds, profile.width)
    slots = np.zeros(len(codes), np.int32)
    odds, cramped = np.zeros(len(lengths), np.int64), np.zeros(len(lengths), np.bool_)
    rows = np.empty((2, lengths.max(initial=0) + 1), np.float32)

    def run(chosen: Bools, margin: Ints | int, try_gapless: Bools) -> None:
        low = np.maximum(votes.low - margin, -lengths)
        high = np.minimum(votes.high + margin, profile.width)
        jobs = np.column_stack([np.arange(len(lengths)), low, high, votes.diagonal, try_gapless])[chosen]
        trace = np.empty((profile.width + 1, (high - low)[chosen].max(initial=0) + 1), np.uint8)
        _run_jobs(codes, offsets, jobs, profile.scores, profile.gap_costs, rows, trace, slots, odds, cramped)

    unseeded = np.maximum(np.minimum(lengths, profile.width) - votes.support, 0)
    margin = np.minimum(12 + unseeded // 16, _WIDE_MARGIN // 3)
    run(votes.support >= _CLEAR_SUPPORT, margin, votes.low == votes.high)
    run(cramped | (odds < _RELATED) & thorough, _WIDE_MARGIN, np.zeros_like(cramped))
    return Placement(codes, offsets, slots, odds >= _RELATED)


@kernel
def _run_jobs(
    codes: Bytes,
    offsets: Ints,
    jobs: Ints,
    scores: NDArray[np.int32],
    gap_costs: NDArray[np.int32],
    rows: Floats,
    trace: Bytes,
    slots: NDArray[np.int32],
    odds: Ints,
    cramped: Bools,
) -> None:
    """A job is a record, its band's low and high diagonals, its best, and whether to try that alone."""
    for job in range(len(jobs)):
        record, low, high, diagonal = jobs[job, 0], jobs[job, 1], jobs[job, 2], jobs[job, 3]
        bases = codes[offsets[record] : offsets[record + 1]]
        path = slots[offsets[record] : offsets[record + 1]]
        score = _score_without_gaps(bases, diagonal, scores) if jobs[job, 4] else 0
        if score > 0:
            for position in range(len(bases)):
                path[position] = min(max(2 * (position + diagonal) + 1, 0), 2 * len(scores))
        else:
            score, row, column = _fill(bases, low, high, scores, gap_costs, rows, trace)
            cramped[record] = _trace_back(trace, row, column, low, high, path)
        for position in range(len(bases)):
            score -= BONUS * (path[position] & (bases[position] < MISSING))
        odds[record] = max(score, 0)


@inline
def _score_without_gaps(bases: Bytes, diagonal: int, scores: NDArray[np.int32]) -> int:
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
    scores: NDArray[np.int32],
    gap_costs: NDArray[np.int32],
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
            opened, extended = above - insert_open, inserted - np.float32(INSERT_EXTEND)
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
    path: NDArray[np.int32],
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
