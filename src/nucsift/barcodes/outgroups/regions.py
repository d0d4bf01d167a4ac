"""Sort records into regions: sets that align with each other, and so can be compared."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucsift.barcodes.alignment.align import Alignment, align
from nucsift.barcodes.alignment.banded import Profile
from nucsift.barcodes.alignment.profile import MAX_WIDTH, build_profile
from nucsift.barcodes.alignment.sites import GAP, mark_ends_missing, well_filled
from nucsift.barcodes.strand import find_reversed, learn_strands
from nucsift.core.arrays import Bools, Bytes, Ints
from nucsift.core.errors import NucsiftError
from nucsift.core.sequences import GAP_LETTERS, MISSING, SequenceBatch

MIN_RECORDS = 5
"""The fewest records that an ingroup is learned from."""
MAX_CELLS = 4_000_000_000

_MAX_REGIONS = 30
# Genes and rRNAs align across kingdoms, so a record that does not align with them is another marker.
# A marker as short as this may be a spacer, where a foreign record does not align either.
_SPACER_LENGTH = 350
_SECOND_SPACER_SHARE = 0.2
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Region:
    """Aligned records. Copies of one sequence share a unique sequence.

    Attributes:
        rows: The records' places in the input.
        is_training: For each of them, whether the ingroup is learned from it.
        is_reversed: For each of them, whether it was written on the other strand.
        uniques: For each of them, its row in `alignment`, which is sorted by sequence.
        profile: None for the user's own alignment.
    """

    rows: Ints
    is_training: Bools
    is_reversed: Bools
    uniques: Ints
    alignment: Alignment
    profile: Profile | None

    @cached_property
    def copies(self) -> Ints:
        """For each unique sequence, the number of training records."""
        return np.bincount(self.uniques[self.is_training], minlength=len(self.alignment.sites))

    @cached_property
    def bases(self) -> Ints:
        """For each unique sequence, the number of known bases on the alignment's columns."""
        return np.asarray(np.count_nonzero(self.alignment.sites < MISSING, axis=1))

    @property
    def is_related(self) -> Bools:
        return self.alignment.is_related[self.uniques]

    def sample(self, size: int) -> Ints:
        """The uniques of at most so many training records, evenly spaced whatever the input's order."""
        everyone = np.repeat(np.arange(len(self.copies)), self.copies)
        size = min(size, len(everyone))
        return everyone[(2 * np.arange(size) + 1) * len(everyone) // (2 * size)]

    def where(self, chosen: Bools) -> "Region":
        if chosen.all():
            return self
        used, uniques = np.unique(self.uniques[chosen], return_inverse=True)
        records = self.rows[chosen], self.is_training[chosen], self.is_reversed[chosen]
        return Region(*records, uniques, self.alignment.take(used), self.profile)


def find_regions(batch: SequenceBatch, rows: Ints, is_training: Bools, threads: int | None) -> list[Region]:
    """Align the commonest marker among some rows of a batch, then the commonest of the rest, and so on.

    Records that end up in no region align with too few others to be judged.
    """
    found: list[Region] = []
    spacer_lengths: list[float] = []
    total = is_training[rows].sum()
    while (
        len(found) < _MAX_REGIONS
        and (is_training[rows] & (batch.lengths[rows] <= MAX_WIDTH)).sum() >= MIN_RECORDS
    ):
        region = _align_commonest(batch, rows, is_training[rows], threads)
        members = region.is_training & region.is_related
        if members.sum() < MIN_RECORDS:
            break
        length = float(np.median(batch.lengths[rows[members]]))
        is_spacer = length < _SPACER_LENGTH
        if is_spacer and any(spacer_lengths) and members.sum() < _SECOND_SPACER_SHARE * total:
            break
        found.append(region)
        spacer_lengths.append(length * is_spacer)
        rows = rows[~region.is_related]
    regions = []
    for region, length in zip(found, spacer_lengths, strict=True):
        strangers = rows[batch.lengths[rows] < 2 * length]
        rows = rows[batch.lengths[rows] >= 2 * length]
        regions.append(region.where(region.is_related | np.isin(region.rows, strangers)))
    return regions


def given_region(batch: SequenceBatch, rows: Ints, is_training: Bools, name: str) -> list[Region]:
    """The user's own alignment, less the columns that nearly all records skip."""
    if is_training[rows].sum() < MIN_RECORDS:
        return []
    chosen = batch.take(rows)
    if len(uneven := np.flatnonzero(chosen.lengths != chosen.lengths[0])):
        shown = (f"{chosen.ids[row][:60]!r} has {chosen.lengths[row]:,}" for row in (0, uneven[0]))
        raise NucsiftError(
            f"{name}: not an alignment: {' columns and '.join(shown)}; leave out --aligned to have it aligned"
        )
    is_gap = np.isin(chosen.letters, list(GAP_LETTERS))
    sites = mark_ends_missing(np.where(is_gap, np.uint8(GAP), chosen.codes).reshape(len(rows), -1))
    sites = np.ascontiguousarray(sites[:, well_filled(sites[is_training[rows]])])
    if not 0 < sites.shape[1] <= MAX_WIDTH:
        raise NucsiftError(
            f"{name}: the alignment has {sites.shape[1]:,} filled columns, and must have 1 to {MAX_WIDTH:,}; "
            "give the alignment of one marker"
        )
    firsts, uniques = _distinct(sites.ravel(), np.arange(len(rows) + 1) * sites.shape[1])
    alignment = Alignment(sites[firsts], np.ones(len(firsts), np.bool_), np.zeros(len(firsts), np.bool_))
    return [Region(rows, is_training[rows], alignment.turned[uniques], uniques, alignment, None)]


def _align_commonest(batch: SequenceBatch, rows: Ints, is_training: Bools, threads: int | None) -> Region:
    log.info("aligning %s records", f"{len(rows):,}")
    records = batch.take(rows)
    training_rows = np.flatnonzero(is_training & (records.lengths <= MAX_WIDTH))
    is_reversed = find_reversed(records, learn_strands(records.take(training_rows)), threads)
    records = records.reverse_complement(is_reversed)
    firsts, uniques = _distinct(records.codes, records.offsets)
    profile = build_profile(records.take(firsts[np.unique(uniques[training_rows])]))
    if len(firsts) * profile.width > MAX_CELLS:
        raise NucsiftError(
            f"{len(firsts):,} distinct sequences on {profile.width:,} columns are over the limit of "
            f"{MAX_CELLS:,} cells; cut long records to the marker, or split the input by taxon"
        )
    may_be_spacer = bool(np.median(records.lengths[training_rows]) < _SPACER_LENGTH)
    alignment = align(records.take(firsts), profile, threads, force=may_be_spacer)
    is_reversed ^= alignment.turned[uniques]
    return Region(rows, is_training, is_reversed, uniques, alignment, profile)


def _distinct(codes: Bytes, offsets: Ints) -> tuple[Ints, Ints]:
    """The first record of each distinct sequence, in sorted order, and each record's place in that order."""
    view, bounds = codes.data, offsets.tolist()
    seen: dict[bytes, int] = {}
    first_copy = [seen.setdefault(bytes(view[bounds[i] : bounds[i + 1]]), i) for i in range(len(bounds) - 1)]
    firsts = np.array([seen[text] for text in sorted(seen)])
    places = np.empty(len(first_copy), np.int64)
    places[firsts] = np.arange(len(firsts))
    return firsts, places[first_copy]
