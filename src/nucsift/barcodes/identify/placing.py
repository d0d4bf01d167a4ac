"""Searching for all queries, and learning from them how many are new, before any is named."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np

from nucsift.barcodes.identify.new_share import estimate_shares
from nucsift.barcodes.identify.reference import QUERY_BUDGET, Reference
from nucsift.barcodes.identify.screen import Screened, screen
from nucsift.barcodes.screening.unusable import unusable_reasons
from nucsift.barcodes.search.neighbours import Neighbours
from nucsift.barcodes.search.packed import Packed
from nucsift.barcodes.strand import find_reversed
from nucsift.barcodes.taxonomy.classifier import Placements
from nucsift.core.arrays import Bools, Doubles, Floats, Int16s, Int32s, Ints
from nucsift.core.parallel import ordered_map
from nucsift.core.sequences import SequenceBatch

_BLOCK = 512
_VARIANT_IDENTITY = 0.98
_SPOOLED_IN_MEMORY = 64 << 20
_RADICAL_ERRORS = 0.8  # The share of errors that are gaps or transversions.


class PlacedBlock(NamedTuple):
    """Some queries. `reasons` are for the rows that cannot be used. `identities` are to the nearest.

    `sequences` are on the strand of most of the reference.
    """

    ids: list[str]
    reasons: dict[int, str]
    is_reversed: Bools
    identities: Doubles
    neighbours: Neighbours
    placed: Placements
    screened: Screened
    sequences: SequenceBatch


def place_blocks(
    batches: Iterable[SequenceBatch], reference: Reference, threads: int | None
) -> Iterator[PlacedBlock]:
    blocks = (
        batch.take(range(start, min(start + _BLOCK, len(batch))))
        for batch in batches
        for start in range(0, len(batch), _BLOCK)
    )
    return ordered_map(lambda block: _place(block.without_gaps(), reference), blocks, threads)


@contextmanager
def with_shares(
    blocks: Iterable[PlacedBlock], reference: Reference
) -> Iterator[tuple[Doubles, Iterator[PlacedBlock]]]:
    """The shares of new taxa in the sample, and the blocks again, which wait in a temporary file."""
    with SpooledTemporaryFile(_SPOOLED_IN_MEMORY) as spool:
        closest = _Closest()
        for block in blocks:
            pickle.dump(block, spool)
            closest.add(block)

        def again() -> Iterator[PlacedBlock]:
            size = spool.tell()
            spool.seek(0)
            while spool.tell() < size:
                yield pickle.load(spool)

        yield estimate_shares(closest.placements(), reference.new_shares), again()


class _Closest:
    """Of the queries that share a nearest record, the closest, whatever their order.

    The others are mostly its copies, errors and variants, and no further taxa of the sample. Those that are
    too far from the record to be its variants are a second group.
    """

    def __init__(self) -> None:
        self._parts: list[tuple[Int32s, Doubles, Placements]] = []

    def add(self, block: PlacedBlock) -> None:
        is_far = block.identities < _VARIANT_IDENTITY
        rows = np.flatnonzero(block.screened.flags == 0)  # An artefact is no taxon, new or known.
        records = 2 * block.neighbours.targets[:, 0] + is_far
        self._parts.append((records[rows], block.identities[rows], block.placed[rows]))
        if len(self._parts) * _BLOCK > max(2 * len(self._parts[0][0]), 1 << 15):
            self.placements()

    def placements(self) -> Placements:
        targets, identities, parts = zip(*self._parts, strict=True)
        records, closeness = np.concatenate(targets), np.concatenate(identities)
        placed = Placements.concatenate(parts)
        order = np.lexsort((*placed.new.T, *-placed.probabilities.T, -closeness, records))
        rows = order[np.unique(records[order], return_index=True)[1]]
        self._parts = [(records[rows], closeness[rows], placed[rows])]
        return placed[rows]


def _place(batch: SequenceBatch, reference: Reference) -> PlacedBlock:
    everyone, reasons = np.arange(len(batch)), unusable_reasons(batch)
    neighbours, is_reversed = _search(batch, np.setdiff1d(everyone, list(reasons)), reference)
    identities = neighbours.identity(everyone, np.zeros_like(everyone))
    sequences = batch.reverse_complement(is_reversed)
    turned = batch.reverse_complement(~is_reversed) if reference.is_turned else sequences
    screened = screen(turned, ~np.isin(everyone, list(reasons)), neighbours, reference)
    if batch.error_rates is not None:
        neighbours = _less_errors(neighbours, batch.error_rates)
    placed = reference.place(neighbours)
    return PlacedBlock(batch.ids, reasons, is_reversed, identities, neighbours, placed, screened, sequences)


def _search(batch: SequenceBatch, rows: Ints, reference: Reference) -> tuple[Neighbours, Bools]:
    """A query that finds nothing on its likelier strand is tried on the other."""
    neighbours = Neighbours.empty(len(batch))
    is_reversed = find_reversed(batch, reference.strands)
    for _ in range(2):
        queries = Packed.of(batch.reverse_complement(is_reversed) if is_reversed.any() else batch, rows)
        nothing = np.zeros((len(rows), 2), np.int64)
        found = reference.targets.search(
            queries, nothing, reference.taxon_counts.trusted, QUERY_BUDGET, distant=True
        )
        neighbours.put(rows, found)
        rows = rows[neighbours.targets[rows, 0] < 0]
        if not len(rows):
            break
        is_reversed[rows] ^= True
    return neighbours, (is_reversed != reference.is_turned) & (neighbours.targets[:, 0] >= 0)


def _less_errors(neighbours: Neighbours, rates: Floats) -> Neighbours:
    """Without the differences that the qualities explain. An error sets a read apart from every record."""
    sites = np.maximum(neighbours.overlap[:, 0], 1)
    expected = rates * sites
    errors = np.minimum(np.floor(expected + np.sqrt(expected)), neighbours.differences[:, 0]) / sites

    def less(counts: Int16s, share: float) -> Int16s:
        return np.asarray((counts - share * errors[:, None] * neighbours.overlap).round().clip(0), np.int16)

    return neighbours._replace(
        differences=less(neighbours.differences, 1),
        radical=np.minimum(less(neighbours.radical, _RADICAL_ERRORS), less(neighbours.differences, 1)),
        residual=(neighbours.residual - (1 + 2 * _RADICAL_ERRORS) * errors).clip(0).astype(np.float32),
    )
