"""Records that are foreign whatever their distance: pseudogenes, and those that align with nothing."""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.alignment.pair_counts import bit_planes, count_pairs
from nucsift.barcodes.alignment.sites import base_counts, known_spans
from nucsift.barcodes.outgroups.distances import AlignedTargets
from nucsift.barcodes.outgroups.nearest import neighbours_among
from nucsift.barcodes.outgroups.regions import Region
from nucsift.barcodes.screening import pseudogenes
from nucsift.barcodes.screening.flags import OTHER_MARKER, PSEUDOGENE
from nucsift.barcodes.search.neighbours import MIN_OVERLAP
from nucsift.core.arrays import Bools, Bytes, Ints, spread
from nucsift.core.sequences import SequenceBatch

UNALIGNED = "aligns with none of the ingroup: a contaminant or another gene"

# One frame in some hundreds is open by chance where so many stops are expected. A species has in effect one
# sequence, so a shorter marker counts as coding only if several differ mostly at third positions.
_TELLING_STOPS = 6
_TELLING_PERIODICITY, _TELLING_DIFFERENCES = 1.0, 0.03
_SAMPLE = 200
# A misread base breaks the frame and nothing else. A nuclear copy also gathers changes that alter its
# protein: this many, away from the ends of the read, and this share of its differences from the nearest sound
# sequence.
_DECAYED_SITES, _DECAYED_SHARE, _READ_END = 3, 0.15, 30


class Fault(NamedTuple):
    note: str
    is_foreign: bool
    flag: int = PSEUDOGENE


def find_faults(region: Region, is_distant: Bools, threads: int | None) -> dict[int, Fault]:
    """The faults of a region's unique sequences, of those that no reference holds.

    `is_distant` marks those that are foreign anyway, and so may have another genetic code.
    """
    is_judged = (region.copies == 0) | region.is_training.all()
    strangers = np.flatnonzero(is_judged & ~region.alignment.is_related)
    members = region.sequences.take(np.flatnonzero((region.copies > 0) & region.alignment.is_related))
    strangers = strangers[~resembles(region.sequences.take(strangers), members, threads)]
    rows = np.flatnonzero(is_judged & region.alignment.is_related)
    return dict.fromkeys(
        strangers.tolist(), Fault(UNALIGNED, is_foreign=True, flag=OTHER_MARKER)
    ) | _pseudogenes(region, rows, is_distant, threads)


def overhangs(regions: list[Region]) -> SequenceBatch:
    """The sequences that reach well past their region, where records outside it may still meet them."""
    return SequenceBatch.concatenate(
        region.sequences.take(
            np.flatnonzero(
                region.alignment.is_related & (region.sequences.lengths > region.bases + 2 * MIN_OVERLAP)
            )
        )
        for region in regions
    )


def resembles(queries: SequenceBatch, targets: SequenceBatch, threads: int | None) -> Bools:
    """Whether each query is homologous to any target, on either strand."""
    if not len(queries) or not len(targets):
        return np.zeros(len(queries), np.bool_)
    both = SequenceBatch.concatenate([targets, queries, queries.reverse_complement()])
    found = neighbours_among(both, np.arange(len(targets), len(both)), np.arange(len(targets)), threads)
    return np.asarray((found.targets[:, 0] >= 0).reshape(2, -1).any(axis=0))


def _pseudogenes(region: Region, rows: Ints, is_distant: Bools, threads: int | None) -> dict[int, Fault]:
    sequences, alignment = region.sequences, region.alignment
    training = np.repeat(
        np.arange(len(sequences)), (region.weights * alignment.is_related).round().astype(np.int64)
    )
    reading = pseudogenes.infer_reading(sequences, training)
    if reading is None or not _is_telling(region, spread(training, _SAMPLE), reading):
        return {}
    is_shifted = np.zeros(len(sequences), np.bool_)
    if len(suspects := rows[alignment.has_indels[rows]]):
        is_shifted[suspects] = neighbours_among(
            sequences, suspects, np.unique(training), threads
        ).frameshifted
    reasons: dict[int, str] = {}
    lenient = reading._replace(code=pseudogenes.FEWEST_STOPS_CODE)
    for own_reading, group in ((reading, rows[~is_distant[rows]]), (lenient, rows[is_distant[rows]])):
        found = pseudogenes.find_pseudogenes(sequences, group, own_reading, is_shifted[group])
        reasons |= {int(group[place]): reason for place, reason in found.items()}
    if not reasons:
        return {}
    broken = np.array(list(reasons))
    sound = alignment.sites[np.setdiff1d(training, broken)]
    sites = alignment.sites[broken]
    changes = _protein_changes(sites, sound, reading)
    pairs = count_pairs(bit_planes(sites), bit_planes(sound[spread(np.arange(len(sound)), _SAMPLE)]))
    nearest = np.min((pairs.different + 1) / (pairs.shared + 1), axis=1, initial=1) * region.bases[broken]
    is_decayed = changes >= np.maximum(_DECAYED_SITES, _DECAYED_SHARE * nearest)
    return {
        row: Fault(reasons[row], decayed) for row, decayed in zip(reasons, is_decayed.tolist(), strict=True)
    }


def _protein_changes(sites: Bytes, sound: Bytes, reading: pseudogenes.Reading) -> Ints:
    """For each row, its bases at first and second codon positions that no sound sequence has there."""
    counts = base_counts(sound)
    is_new = np.pad(
        (counts == 0) & counts.any(axis=1, keepdims=True), ((0, 0), (0, 2))
    )  # Not MISSING or GAP.
    is_new[pseudogenes.third_positions(counts.argmax(axis=1).astype(np.uint8), reading)] = False
    (starts, stops), columns = known_spans(sites), np.arange(sites.shape[1])
    is_inside = (columns >= starts[:, None] + _READ_END) & (columns < stops[:, None] - _READ_END)
    return np.asarray((is_new[columns, sites] & is_inside).sum(axis=1))


def _is_telling(region: Region, sample: Ints, reading: pseudogenes.Reading) -> bool:
    """Whether a marker's open frame is more than chance."""
    if pseudogenes.stops_by_chance(region.sequences.take(sample), reading) >= _TELLING_STOPS:
        return True
    targets = AlignedTargets(region.alignment.sites[sample])
    return targets.periodicity >= _TELLING_PERIODICITY and targets.diversity >= _TELLING_DIFFERENCES
