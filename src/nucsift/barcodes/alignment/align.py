"""Align any number of records to a profile."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nucsift.barcodes.alignment.banded import UNITS_PER_BIT, Profile, ProfilePaths, align_to_profile
from nucsift.barcodes.alignment.sites import alignment_columns, project, slot_widths
from nucsift.core.arrays import Bools, Bytes, Ints
from nucsift.core.parallel import ordered_map
from nucsift.core.sequences import SequenceBatch, complement

_BLOCK_BASES = 1 << 18
_FORCE = np.array([1, 1, 1, 1, 0], np.int32) * UNITS_PER_BIT


@dataclass(frozen=True, eq=False)
class Alignment:
    """Records on the columns of a profile.

    Attributes:
        sites: One row per record: a base, MISSING or GAP for each column.
        is_related: Whether the record matches the profile better than chance allows.
        turned: Whether it was aligned as its reverse complement.
        has_indels: Whether it skips a column, or has a base between two.
    """

    sites: Bytes
    is_related: Bools
    turned: Bools
    has_indels: Bools

    def take(self, rows: Ints) -> "Alignment":
        return Alignment(self.sites[rows], self.is_related[rows], self.turned[rows], self.has_indels[rows])


def align(
    batch: SequenceBatch, profile: Profile, threads: int | None = 1, *, force: bool = True
) -> Alignment:
    """Align records that are mostly on the profile's strand.

    With `force`, an unrelated record is laid out from end to end all the same, which takes much longer.
    """

    def align_block(block: SequenceBatch) -> tuple[Bytes, Bools, Bools, Bools]:
        paths, turned = _align_either_way(block, profile, force=force)
        sites, has_indels = project(paths, profile.width)
        return sites, paths.is_related, turned, has_indels

    parts = ordered_map(align_block, batch.split(_BLOCK_BASES), threads)
    return Alignment(*map(np.concatenate, zip(*parts, strict=True)))


class AlignedText:
    """Records on the profile's strand as a multiple alignment that keeps every letter.

    With `turned`, its rows are written on the other strand.
    """

    def __init__(self, batch: SequenceBatch, profile: Profile, *, turned: bool = False) -> None:
        self._batch, self._profile, self._turned = batch, profile, turned
        self._slot_widths = np.zeros(2 * profile.width + 1, np.int64)
        for _, paths in self._aligned():
            np.maximum(self._slot_widths, slot_widths(paths, profile.width), out=self._slot_widths)
        self.width = int(self._slot_widths.sum())

    def __iter__(self) -> Iterator[Bytes]:
        for block, paths in self._aligned():
            columns = alignment_columns(paths, self._slot_widths)
            letters = complement(block.letters) if self._turned else block.letters
            for start, stop in zip(block.offsets[:-1], block.offsets[1:], strict=True):
                row = np.full(self.width, ord("-"), np.uint8)
                row[columns[start:stop]] = letters[start:stop]
                yield row[::-1] if self._turned else row

    def _aligned(self) -> Iterator[tuple[SequenceBatch, ProfilePaths]]:
        for block in self._batch.split(_BLOCK_BASES):
            paths, turned = _align_either_way(block, self._profile, force=True)
            yield block.reverse_complement(turned), paths


def _align_either_way(block: SequenceBatch, profile: Profile, *, force: bool) -> tuple[ProfilePaths, Bools]:
    """Align each record, and tell which of them had to be turned round."""
    paths = align_to_profile(block.codes.copy(), block.offsets, profile)
    is_stray = ~paths.is_related
    turned = np.zeros(len(block), np.bool_)
    if is_stray.any():
        strays = block.take(np.flatnonzero(is_stray))
        opposites = strays.reverse_complement()
        opposite = align_to_profile(opposites.codes, opposites.offsets, profile, thorough=force)
        # A reward for every aligned base makes even a stranger span the profile.
        forced = align_to_profile(
            strays.codes, strays.offsets, profile._replace(scores=profile.scores + _FORCE), thorough=force
        )
        turned[is_stray] = paths.is_related[is_stray] = opposite.is_related
        bases = np.repeat(is_stray, block.lengths)
        fits = np.repeat(opposite.is_related, strays.lengths)
        paths.codes[bases] = np.where(fits, opposite.codes, forced.codes)
        paths.slots[bases] = np.where(fits, opposite.slots, forced.slots)
    return paths, turned
