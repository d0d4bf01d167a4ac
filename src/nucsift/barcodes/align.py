"""Align any number of records to a profile."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nucsift.barcodes.banded import UNITS_PER_BIT, Placement, Profile, place
from nucsift.barcodes.sites import alignment_columns, project, room_for_insertions
from nucsift.core.arrays import Bools, Bytes, Ints
from nucsift.core.parallel import ordered_map
from nucsift.core.sequences import SequenceBatch

_BLOCK_BASES = 1 << 18
_FORCE = np.array([1, 1, 1, 1, 0], np.int32) * UNITS_PER_BIT


@dataclass(frozen=True, eq=False)
class Alignment:
    """Records on the columns of a profile.

    Attributes:
        sites: One row per record: a base, MISSING or GAP for each column.
        is_related: Whether the record matches the profile better than chance allows.
        turned: Whether it was aligned as its reverse complement.
    """

    sites: Bytes
    is_related: Bools
    turned: Bools

    def take(self, rows: Ints) -> "Alignment":
        return Alignment(self.sites[rows], self.is_related[rows], self.turned[rows])


def align(
    batch: SequenceBatch, profile: Profile, threads: int | None = 1, *, force: bool = True
) -> Alignment:
    """Align records that are mostly on the profile's strand.

    With `force`, an unrelated record is laid out from end to end all the same, which takes much longer.
    """

    def align_block(block: SequenceBatch) -> tuple[Bytes, Bools, Bools]:
        placement, turned = _place_either_way(block, profile, force=force)
        return project(placement, profile.width), placement.is_related, turned

    parts = ordered_map(align_block, batch.split(_BLOCK_BASES), threads)
    return Alignment(*map(np.concatenate, zip(*parts, strict=True)))


class AlignedText:
    """Records on the profile's strand as a multiple alignment that keeps every letter."""

    def __init__(self, batch: SequenceBatch, profile: Profile) -> None:
        self._batch, self._profile = batch, profile
        self._room = np.zeros(2 * profile.width + 1, np.int64)
        for _, placement in self._placed():
            np.maximum(self._room, room_for_insertions(placement, profile.width), out=self._room)
        self.width = int(self._room.sum())

    def __iter__(self) -> Iterator[Bytes]:
        for block, placement in self._placed():
            columns = alignment_columns(placement, self._room)
            for start, stop in zip(block.offsets[:-1], block.offsets[1:], strict=True):
                row = np.full(self.width, ord("-"), np.uint8)
                row[columns[start:stop]] = block.letters[start:stop]
                yield row

    def _placed(self) -> Iterator[tuple[SequenceBatch, Placement]]:
        for block in self._batch.split(_BLOCK_BASES):
            placement, turned = _place_either_way(block, self._profile, force=True)
            yield block.reverse_complement(turned), placement


def _place_either_way(block: SequenceBatch, profile: Profile, *, force: bool) -> tuple[Placement, Bools]:
    """Place each record, and tell which of them had to be turned round."""
    placement = place(block.codes.copy(), block.offsets, profile)
    is_stray = ~placement.is_related
    turned = np.zeros(len(block), np.bool_)
    if is_stray.any():
        strays = block.take(np.flatnonzero(is_stray))
        opposites = strays.reverse_complement()
        opposite = place(opposites.codes, opposites.offsets, profile, thorough=force)
        # A reward for every aligned base makes even a stranger span the profile.
        forced = place(
            strays.codes, strays.offsets, replace(profile, scores=profile.scores + _FORCE), thorough=force
        )
        turned[is_stray] = placement.is_related[is_stray] = opposite.is_related
        bases, fits = np.repeat(is_stray, block.lengths), np.repeat(opposite.is_related, strays.lengths)
        placement.codes[bases] = np.where(fits, opposite.codes, forced.codes)
        placement.slots[bases] = np.where(fits, opposite.slots, forced.slots)
    return placement, turned
