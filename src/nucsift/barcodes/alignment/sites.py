"""Aligned records as a matrix of sites: 0 to 3 for A, C, G and T, then MISSING and GAP."""

import numpy as np

from nucsift.barcodes.alignment.banded import ProfilePaths
from nucsift.core.arrays import Bools, Bytes, Int32s, Ints
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING, SequenceBatch, offsets_of

GAP = 5
"""A site that is deleted inside the record. One that the record does not reach is MISSING."""

LETTERS = np.frombuffer(b"ACGTN-", np.uint8)

_MIN_OCCUPANCY = 0.15  # Set by hand, low enough to keep a small clade's own columns.


def project(paths: ProfilePaths, width: int) -> tuple[Bytes, Bools]:
    """The sites of a profile's columns, without inserted and overhanging bases; and the rows with indels."""
    sites = np.full((len(paths.is_related), width), MISSING, np.uint8)
    has_indels = np.zeros(len(sites), np.bool_)
    _project(paths.codes, paths.offsets, paths.slots, sites, has_indels)
    return sites, has_indels


def complete_alignment(paths: ProfilePaths, width: int) -> Bytes:
    """The sites of all bases, with columns for insertions and overhangs too."""
    widths = slot_widths(paths, width)
    rows = np.full((len(paths.is_related), widths.sum()), GAP, np.uint8)
    records = np.repeat(np.arange(len(rows)), np.diff(paths.offsets))
    rows[records, alignment_columns(paths, widths)] = paths.codes
    return mark_ends_missing(rows)


def slot_widths(paths: ProfilePaths, width: int) -> Ints:
    """How many columns each slot needs."""
    starts, runs = _runs(paths)
    widths = np.arange(2 * width + 1) & 1
    np.maximum.at(widths, paths.slots[starts], runs)
    return widths


def alignment_columns(paths: ProfilePaths, widths: Ints) -> Ints:
    """Each base's column. An insertion follows the column before it; a leading overhang leans right."""
    starts, runs = _runs(paths)
    slots = paths.slots[starts]
    firsts = (np.cumsum(widths) - widths)[slots] + np.where(slots == 0, widths[0] - runs, 0)
    columns: Ints = np.repeat(firsts - starts, runs) + np.arange(len(paths.slots))
    return columns


def mark_ends_missing(rows: Bytes) -> Bytes:
    """Gaps before a record's first known base and after its last are not deletions."""
    starts, stops = known_spans(rows)
    columns = np.arange(rows.shape[1])
    return np.where((columns >= starts[:, None]) & (columns < stops[:, None]), rows, np.uint8(MISSING))


def known_spans(rows: Bytes) -> tuple[Ints, Ints]:
    """Each row's first known base, and the column after its last."""
    known = rows < MISSING
    return known.argmax(axis=1), (rows.shape[1] - known[:, ::-1].argmax(axis=1)) * known.any(axis=1)


def well_filled(rows: Bytes) -> Bools:
    """The columns that are more than a few records' insertion."""
    filled: Bools = (rows < MISSING).sum(axis=0) > _MIN_OCCUPANCY * (rows != MISSING).sum(axis=0)
    return filled


def as_batch(sites: Bytes) -> SequenceBatch:
    """Each row as letters, from its first known base to its last."""
    whole = SequenceBatch(
        [""] * len(sites), LETTERS[sites].ravel(), offsets_of(np.full(len(sites), sites.shape[1]))
    )
    return whole.cut(np.arange(len(sites)), *known_spans(sites))


def base_counts(sites: Bytes) -> Ints:
    return np.stack([(sites == base).sum(axis=0) for base in range(MISSING)], axis=1)


def _runs(paths: ProfilePaths) -> tuple[Ints, Ints]:
    """The start and length of each run of one record's bases in one slot."""
    is_start = np.ones(len(paths.slots) + 1, np.bool_)
    is_start[1:-1] = paths.slots[1:] != paths.slots[:-1]
    is_start[paths.offsets] = True
    bounds = np.flatnonzero(is_start)
    return bounds[:-1], np.diff(bounds)


@kernel
def _project(codes: Bytes, offsets: Ints, slots: Int32s, sites: Bytes, has_indels: Bools) -> None:
    for record in range(len(sites)):
        expected = sites.shape[1]
        for place in range(offsets[record], offsets[record + 1]):
            if slots[place] & 1:
                column = slots[place] >> 1
                for deleted in range(expected, column):
                    sites[record, deleted] = GAP
                    has_indels[record] = True
                sites[record, column] = codes[place]
                expected = column + 1
            elif 0 < slots[place] < 2 * sites.shape[1]:
                has_indels[record] = True
