"""A library's records as evidence: the same whatever its order and strand, and however often given."""

from dataclasses import replace
from itertools import islice
from math import gcd
from typing import NamedTuple
from zlib import crc32

import numpy as np

from nucsift.barcodes.screening.unusable import unusable_reasons
from nucsift.barcodes.search.kmer_index import MAX_LENGTH
from nucsift.core.arrays import Ints
from nucsift.core.errors import NucsiftError
from nucsift.core.sequences import A, C, G, SequenceBatch, T
from nucsift.io.library.lineages import Lineage
from nucsift.io.library.read import Library

# A genome is searched in windows, which overlap by more than the length of any marker.
_WINDOW, _STEP = 16_000, 11_000


class Records(NamedTuple):
    """`batch` has ids for headers. `unusable` counts the library's records that were left out."""

    batch: SequenceBatch
    lineages: list[Lineage]
    is_turned: bool
    unusable: int


def as_evidence(library: Library) -> Records:
    whole = replace(library.batch, headers=library.ids).without_gaps()
    batch, sources = _in_windows(whole)
    reasons = unusable_reasons(batch)
    lineages = [library.lineages[source] for source in sources.tolist()]
    usable = [row for row, names in enumerate(lineages) if any(names) and row not in reasons]
    if not usable:
        example = next(iter(reasons.values()))
        raise NucsiftError(f"{library.name}: no named record can be used ({example}); give another reference")
    a, c, g, t = (np.count_nonzero(batch.codes == base) for base in (A, C, G, T))
    is_turned = (a, c) < (t, g)  # Any rule will do that the other strand fails.
    batch = batch.reverse_complement() if is_turned else batch
    rows = _in_order(batch, lineages, usable)
    unusable = len(library) - len(np.unique(sources[usable]))
    return Records(batch.take(rows), [lineages[row] for row in rows], bool(is_turned), unusable)


def _in_windows(batch: SequenceBatch) -> tuple[SequenceBatch, Ints]:
    """The records, with the longest in pieces, and the record of each."""
    is_long = batch.lengths > MAX_LENGTH
    counts = np.where(is_long, -((_WINDOW - batch.lengths) // _STEP) + 1, 1)
    rows = np.repeat(np.arange(len(batch)), counts)
    if not is_long.any():
        return batch, rows
    # Even steps cut either strand alike, but for rounding.
    steps = np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)
    starts = steps * (batch.lengths - _WINDOW)[rows] // np.maximum(counts - 1, 1)[rows]
    return batch.cut(rows, starts, np.where(is_long[rows], starts + _WINDOW, batch.lengths[rows])), rows


def _in_order(batch: SequenceBatch, lineages: list[Lineage], rows: list[int]) -> list[int]:
    """By a checksum of the sequence. A record given again counts once, and so does a whole library."""
    codes, offsets = batch.codes.data, batch.offsets.tolist()
    checksums = [crc32(codes[offsets[row] : offsets[row + 1]]) for row in rows]
    copies: dict[tuple[int, Lineage], dict[str, int]] = {}
    for place in np.argsort(checksums, kind="stable").tolist():
        row = rows[place]
        copies.setdefault((checksums[place], lineages[row]), {})[batch.headers[row]] = row
    repeats = gcd(*map(len, copies.values()))
    return [row for ids in copies.values() for row in islice(ids.values(), 0, None, repeats)]
