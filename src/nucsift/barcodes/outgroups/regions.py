"""Sort records into regions: sets that align with each other, and so can be compared."""

import logging
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nucsift.barcodes.alignment.align import Alignment, align
from nucsift.barcodes.alignment.banded import Profile
from nucsift.barcodes.alignment.profile import MAX_WIDTH, build_profile
from nucsift.barcodes.alignment.sites import GAP, known_spans, mark_ends_missing, well_filled
from nucsift.barcodes.outgroups.distances import cluster
from nucsift.barcodes.outgroups.uniques import dereplicate, distinct, weigh
from nucsift.barcodes.strand import find_reversed, learn_strands
from nucsift.core.arrays import Bools, Doubles, Ints, spread
from nucsift.core.errors import NucsiftError
from nucsift.core.sequences import GAP_LETTERS, MISSING, SequenceBatch
from nucsift.io.library.markers import markers_named

MIN_RECORDS = 5
"""The fewest records that an ingroup is learned from."""
MAX_CELLS = 4_000_000_000
"""Four gigabytes of alignment."""

_MAX_REGIONS = 30
# Genes and rRNAs align across kingdoms. A marker as short as this may be a spacer, where relatives may not.
_SPACER_LENGTH = 350
# Records that align only with each other are a marker of their own if they are this share of the main
# region's sequences, or this many; and, unless the main region has few, fall into this many clusters. Set by
# hand.
_MARKER_SHARE, _MARKER_SEQUENCES, _MARKER_CLUSTERS = 0.25, 50, 5
_CLUSTER_RADIUS, _SAMPLE = 0.02, 200
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Records:
    """The input and then the reference.

    Attributes:
        batch: Their headers, and their letters without gaps.
        is_training: Whether the ingroup is learned from a record.
        is_repeat: Whether it repeats the id and sequence of an earlier one, as when a file is given twice.
    """

    batch: SequenceBatch
    is_training: Bools
    is_repeat: Bools

    @classmethod
    def of(cls, batch: SequenceBatch, ids: list[str], is_training: Bools) -> "Records":
        is_repeat = np.zeros(len(ids), np.bool_)
        if len(set(ids)) < len(ids):
            seen: dict[tuple[str, int, bool], int] = {}
            for row, name in enumerate(ids):
                is_repeat[row] = (
                    seen.setdefault((name, hash(batch.sequence(row)), is_training[row]), row) < row
                )
        return cls(batch, is_training, is_repeat)

    def are_enough(self, rows: Ints) -> bool:
        return bool((self.is_training[rows] & ~self.is_repeat[rows]).sum() >= MIN_RECORDS)


@dataclass(frozen=True, eq=False)
class Region:
    """Aligned records.

    Attributes:
        rows: The records' places in the input.
        is_training: For each of them, whether the ingroup is learned from it.
        is_reversed: For each of them, whether it was written on the other strand from the alignment.
        uniques: For each of them, its row in `sequences` and `alignment`.
        sequences: The unique sequences, on the alignment's strand.
        profile: None for the user's own alignment.
    """

    rows: Ints
    is_training: Bools
    is_reversed: Bools
    uniques: Ints
    sequences: SequenceBatch
    alignment: Alignment
    profile: Profile | None

    @cached_property
    def copies(self) -> Ints:
        """For each unique sequence, the number of training records."""
        return np.bincount(self.uniques[self.is_training], minlength=len(self.alignment.sites))

    @cached_property
    def weights(self) -> Doubles:
        return weigh(self.copies)

    @cached_property
    def bases(self) -> Ints:
        """For each unique sequence, the number of known bases on the alignment's columns."""
        return np.asarray(np.count_nonzero(self.alignment.sites < MISSING, axis=1))

    @property
    def is_related(self) -> Bools:
        return self.alignment.is_related[self.uniques]

    @property
    def is_backwards(self) -> bool:
        """Whether most training records were written on the other strand from the alignment."""
        return bool(self.is_reversed[self.is_training].mean() > 0.5)

    @property
    def spacer_length(self) -> float:
        """The usual length of a marker that may be a spacer, or else 0."""
        lengths = self.sequences.lengths[(self.copies > 0) & self.alignment.is_related]
        return float(np.median(lengths) * (np.median(lengths) < _SPACER_LENGTH))

    def where(self, chosen: Bools) -> "Region":
        if chosen.all():
            return self
        used, uniques = np.unique(self.uniques[chosen], return_inverse=True)
        records = self.rows[chosen], self.is_training[chosen], self.is_reversed[chosen]
        return Region(*records, uniques, self.sequences.take(used), self.alignment.take(used), self.profile)


def find_regions(records: Records, rows: Ints, threads: int | None) -> list[Region]:
    """Align the commonest marker among some rows, then the commonest of the rest, and so on.

    The main region comes first. Records that end up in none align with too few others to be a marker.
    """
    found: list[Region] = []
    lengths, left = records.batch.lengths, rows
    while len(found) < _MAX_REGIONS and records.are_enough(left[lengths[left] <= MAX_WIDTH]):
        region = _align_commonest(records.batch.take(left), left, records.is_training[left], threads)
        if not records.are_enough(left[region.is_related]):
            break
        found.append(region)
        left = left[~region.is_related]
    if not found:
        return []
    main = max(found, key=lambda region: _weight(region, found[0]))
    kept = [
        main,
        *(region for region in found if region is not main and _is_marker(region, main, found[0], records)),
    ]
    left = np.setdiff1d(rows, np.concatenate([region.rows[region.is_related] for region in kept]))
    regions = []
    for region in kept:  # A spacer keeps the records of about its length, to be judged by their distance.
        strangers = np.intersect1d(region.rows, left[lengths[left] < 2 * region.spacer_length])
        strangers = strangers[[not marker for marker in other_markers(records, strangers, main)]]
        left = np.setdiff1d(left, strangers)
        regions.append(region.where(region.is_related | np.isin(region.rows, strangers)))
    return regions


def other_markers(records: Records, rows: Ints, main: Region) -> list[str]:
    """For each row, a marker that its title names and that those of the main region do not; or ""."""
    if not len(rows):
        return []
    headers = records.batch.headers
    sample = spread(
        np.unique(np.array([headers[row] for row in main.rows[main.is_related].tolist()], object)), _SAMPLE
    )
    usual = Counter(marker for title in sample for marker in markers_named(title))
    own = {marker for marker, count in usual.items() if 2 * count >= max(usual.values())}
    named = (markers_named(headers[row]) for row in rows.tolist())
    return [markers[0] if markers and own.isdisjoint(markers) else "" for markers in named]


def _weight(region: Region, whole: Region) -> float:
    """The weight of a region's own sequences in the first region, which holds every record."""
    places = np.searchsorted(whole.rows, region.rows[region.is_related])
    return float(whole.weights[np.unique(whole.uniques[places])].sum())


def _is_marker(region: Region, main: Region, whole: Region, records: Records) -> bool:
    """Whether a region is another marker or another part of the gene, and not a much-copied contaminant."""
    named = other_markers(records, region.rows[region.is_related], main)
    if 2 * sum(map(bool, named)) > len(named):
        return True
    enough = _MARKER_SHARE * _weight(main, whole)
    if not (
        region.spacer_length and main.spacer_length
    ):  # A distant genus's spacers align only with each other.
        enough = min(enough, _MARKER_SEQUENCES)
    return _weight(region, whole) >= enough and _clusters(region) >= min(
        _MARKER_CLUSTERS, _clusters(main) / 2
    )


def _clusters(region: Region) -> int:
    rows = spread(np.flatnonzero(region.alignment.is_related & (region.copies > 0)), _SAMPLE)
    return len(cluster(region.alignment.sites[rows], _CLUSTER_RADIUS)[0])


def given_region(records: Records, written: SequenceBatch, rows: Ints, name: str) -> list[Region]:
    """The user's own alignment, less the columns that nearly all records skip."""
    if not records.are_enough(rows):
        return []
    chosen = written.take(rows)
    if len(uneven := np.flatnonzero(chosen.lengths != chosen.lengths[0])):
        shown = (f"{chosen.ids[row][:60]!r} has {chosen.lengths[row]:,}" for row in (0, uneven[0]))
        raise NucsiftError(
            f"{name}: not an alignment: {' columns and '.join(shown)}; leave out --aligned to have it aligned"
        )
    is_gap = np.isin(chosen.letters, list(GAP_LETTERS))
    sites = mark_ends_missing(np.where(is_gap, np.uint8(GAP), chosen.codes).reshape(len(rows), -1))
    is_training = records.is_training[rows]
    firsts, uniques = distinct([row.tobytes() for row in sites])
    sites = sites[firsts]
    sites = np.ascontiguousarray(sites[:, well_filled(sites[np.unique(uniques[is_training])])])
    if not 0 < sites.shape[1] <= MAX_WIDTH:
        raise NucsiftError(
            f"{name}: the alignment has {sites.shape[1]:,} filled columns, and must have 1 to {MAX_WIDTH:,}; "
            "give the alignment of one marker"
        )
    no, yes = np.zeros(len(firsts), np.bool_), np.ones(len(firsts), np.bool_)
    sequences = records.batch.take(rows[firsts])
    starts, stops = known_spans(sites)
    has_indels = (sites == GAP).any(axis=1) | (sequences.lengths > stops - starts)
    alignment = Alignment(sites, is_related=yes, turned=no, has_indels=has_indels)
    return [Region(rows, is_training, no[uniques], uniques, sequences, alignment, None)]


def _align_commonest(batch: SequenceBatch, rows: Ints, is_training: Bools, threads: int | None) -> Region:
    log.info("aligning %s records", f"{len(rows):,}")
    sequences, uniques, is_reversed = dereplicate(batch)
    weights = weigh(
        np.bincount(uniques[is_training], minlength=len(sequences)) * (sequences.lengths <= MAX_WIDTH)
    )
    training = np.repeat(np.arange(len(sequences)), weights.round().astype(np.int64))
    is_turned = find_reversed(sequences, learn_strands(sequences.take(training)), threads)
    sequences = sequences.reverse_complement(is_turned)
    profile = build_profile(sequences.take(training))
    if len(sequences) * profile.width > MAX_CELLS:
        raise NucsiftError(
            f"{len(sequences):,} distinct sequences on {profile.width:,} columns are over the limit of "
            f"{MAX_CELLS:,} cells; cut long records to the marker, or split the input by taxon"
        )
    may_be_spacer = bool(np.median(sequences.lengths[training]) < _SPACER_LENGTH)
    alignment = align(sequences, profile, threads, force=may_be_spacer)
    is_reversed ^= (is_turned ^ alignment.turned)[uniques]
    sequences = sequences.reverse_complement(alignment.turned)
    return Region(rows, is_training, is_reversed, uniques, sequences, alignment, profile)
