"""All the coding ORFs of a batch. Assemblers join neighbouring genes, so a contig may have several."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nucsift.coding.calls import SURE_LOG_ODDS, Calls, Settings, call_strands
from nucsift.coding.homology import protein_id
from nucsift.coding.model import probability_of
from nucsift.coding.orfs import HAS_START, HAS_STOP, has_long_orf, orfs_around
from nucsift.coding.strand_calls import FRAMESHIFT, SIMPLE_REPEAT
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.core.sequences import SequenceBatch

_SHORTEST = 300  # 100 codons, as in TransDecoder.
_MOST_ROUNDS = 5


class _Found(NamedTuple):
    """ORFs, each `[start, end)` along the record as given."""

    rows: Ints
    starts: Ints
    ends: Ints
    is_reverse: Bools
    kinds: Ints
    codes: Ints
    probability: Doubles


class OrfList(NamedTuple):
    """In the order of their records. `sequences` has the proteins' ids, and `hits` their subjects."""

    orfs: _Found
    sequences: SequenceBatch
    hits: list[str | None]


def list_orfs(calls: Calls, settings: Settings) -> OrfList:
    rows, (starts, ends) = np.flatnonzero(calls.has_protein), calls.orf_bounds()
    columns = (starts, ends, calls.is_reverse, calls.orfs.kinds, calls.codes, calls.probability)
    parts = [_Found._make([rows, *(values[rows] for values in columns)])]
    sequences = [calls.orf_sequences(rows)]
    # In a spliced model or a noisy read, a second ORF is the rest of the first.
    if calls.records.models is None and settings.reading.reads != "raw":
        lefts, rights = np.zeros_like(rows), calls.batch.lengths[rows]
        for _ in range(_MOST_ROUNDS):
            last = parts[-1]
            flanks = np.tile(last.rows, 2), np.append(lefts, last.ends), np.append(last.starts, rights)
            found, lefts, rights = _search(calls.batch, *flanks, settings)
            if not len(found.rows):
                break
            parts.append(found)
            spans = calls.batch.cut(found.rows, found.starts, found.ends)
            sequences.append(spans.reverse_complement(found.is_reverse))
    orfs = _Found._make(map(np.concatenate, zip(*parts, strict=True)))
    order = np.lexsort((orfs.starts, np.arange(len(orfs.rows)) >= len(rows), orfs.rows))
    orfs = _Found._make(values[order] for values in orfs)
    numbers = (np.arange(len(order)) - np.searchsorted(orfs.rows, orfs.rows) + 1).tolist()
    names = [calls.batch.ids[row] for row in orfs.rows.tolist()]
    hits = list[str | None]([None] * len(order))
    for index, row in enumerate(orfs.rows.tolist() if settings.hits else ()):
        length, is_reverse = calls.batch.lengths[row], orfs.is_reverse[index]
        start, end = orfs.starts[index], orfs.ends[index]
        span = (length - end, length - start) if is_reverse else (start, end)
        hit = settings.hits and settings.hits.on_orf(names[index], numbers[index], length, *span, is_reverse)
        hits[index] = hit.subject if hit else None
    joined = sequences[0] if len(parts) == 1 else SequenceBatch.concatenate(sequences).take(order)
    return OrfList(orfs, replace(joined, headers=list(map(protein_id, names, numbers))), hits)


def _search(
    batch: SequenceBatch, rows: Ints, lefts: Ints, rights: Ints, settings: Settings
) -> tuple[_Found, Ints, Ints]:
    """The coding ORF of each of these spans that has one, and the ends of those spans."""
    code, both = settings.reading.code, settings.reading.strand == "both"
    origins = batch.offsets[rows]
    kept = np.flatnonzero(has_long_orf(batch.codes, origins + lefts, origins + rights, code, _SHORTEST, both))
    if not len(kept):
        return _Found._make([kept] * len(_Found._fields)), kept, kept
    spans = batch.cut(rows[kept], lefts[kept], rights[kept])
    best, is_reverse = call_strands(spans, settings, np.full(len(kept), both))
    is_sure = (best.log_odds > SURE_LOG_ODDS) & (best.orfs.ends - best.orfs.starts >= _SHORTEST)
    sure = np.flatnonzero(is_sure & (best.oddities < SIMPLE_REPEAT))
    rows, lefts, rights, is_reverse = (
        rows[kept[sure]],
        lefts[kept[sure]],
        rights[kept[sure]],
        is_reverse[sure],
    )
    lengths = batch.lengths[rows]
    shifts = np.where(is_reverse, lengths - rights, lefts)
    starts, ends, kinds = (
        best.orfs.starts[sure] + shifts,
        best.orfs.ends[sure] + shifts,
        best.orfs.kinds[sure],
    )
    # An end that the span cut off is found again in the whole record.
    whole = orfs_around(
        batch.take(rows).reverse_complement(is_reverse), code, starts + (ends - starts) // 6 * 3
    )
    is_cut = (kinds & HAS_START == 0) & (shifts > 0) & (best.oddities[sure] <= FRAMESHIFT)
    starts, kinds = np.where(is_cut, whole.starts, starts), kinds | is_cut * (whole.kinds & HAS_START)
    is_cut = (kinds & HAS_STOP == 0) & (whole.ends > ends)
    ends, kinds = np.where(is_cut, whole.ends, ends), kinds | is_cut * (whole.kinds & HAS_STOP)
    is_whole = (ends - starts >= _SHORTEST) & ((kinds & HAS_START > 0) | (starts < 3) | (shifts == 0))
    starts, ends = np.where(is_reverse, lengths - ends, starts), np.where(is_reverse, lengths - starts, ends)
    columns = (rows, starts, ends, is_reverse, kinds, best.codes[sure], probability_of(best.log_odds[sure]))
    return _Found._make(values[is_whole] for values in columns), lefts[is_whole], rights[is_whole]
