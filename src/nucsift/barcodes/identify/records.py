"""The records of a library that can be evidence, with genomes in windows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nucsift.barcodes.screening.unusable import unusable_reasons
from nucsift.barcodes.search.kmer_index import MAX_LENGTH
from nucsift.core.arrays import Ints
from nucsift.core.errors import NucsiftError
from nucsift.core.sequences import SequenceBatch
from nucsift.io.library.lineages import Lineage
from nucsift.io.library.read import Library

# A genome is searched in windows, which overlap by more than the length of any marker.
_WINDOW, _STEP = 16_000, 11_000


class Records(NamedTuple):
    """`batch` has ids for headers, and `sources` are their rows in the library. `unusable` ones have none."""

    batch: SequenceBatch
    sources: Ints
    lineages: list[Lineage]
    usable: Ints
    unusable: int


def as_evidence(library: Library) -> Records:
    whole = replace(library.batch, headers=library.ids, headers_are_ids=True).without_gaps()
    batch, sources = _in_windows(whole)
    reasons = unusable_reasons(batch)
    lineages = [library.lineages[source] for source in sources.tolist()]
    usable = [row for row, names in enumerate(lineages) if any(names) and row not in reasons]
    if not usable:
        example = next(iter(reasons.values()))
        raise NucsiftError(f"{library.name}: no named record can be used ({example}); give another reference")
    return Records(batch, sources, lineages, np.array(usable), len(library) - len(np.unique(sources[usable])))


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
