"""From libraries to their table: sort the records into regions, and judge each region and what is left."""

from typing import Any

import numpy as np

from nucsift.barcodes.alignment.pair_counts import MIN_SHARED
from nucsift.barcodes.alignment.profile import MAX_WIDTH
from nucsift.barcodes.outgroups.default.network import shipped_models
from nucsift.barcodes.outgroups.default.scores import default_scores
from nucsift.barcodes.outgroups.details import JudgedRegion, OutgroupDetails
from nucsift.barcodes.outgroups.esk.autoencoder import AutoencoderSettings
from nucsift.barcodes.outgroups.esk.scores import esk_scores
from nucsift.barcodes.outgroups.rank import Rank
from nucsift.barcodes.outgroups.regions import (
    MIN_RECORDS,
    Records,
    Region,
    find_regions,
    given_region,
    other_markers,
)
from nucsift.barcodes.outgroups.rows import OutgroupRows
from nucsift.barcodes.outgroups.unsound import UNALIGNED, find_faults, overhangs, resembles
from nucsift.barcodes.screening.flags import OTHER_MARKER
from nucsift.barcodes.screening.unusable import MAX_FOREIGN_SHARE
from nucsift.core.arrays import Bools, Ints
from nucsift.core.defects import Defect, find_defects
from nucsift.core.errors import NucsiftError
from nucsift.core.parallel import one_blas_thread
from nucsift.core.sequences import SequenceBatch
from nucsift.core.table import Table
from nucsift.io.library.lineages import deepest_name
from nucsift.io.library.read import Library

MIN_BASES = 50  # Fewer cannot match a profile beyond chance.
MAX_RECORDS = 2_000_000

_REASONS = {
    Defect.EMPTY: "empty record",
    Defect.NOT_NUCLEOTIDES: "not a nucleotide sequence",
    Defect.NO_KNOWN_BASES: f"fewer than {MIN_BASES} known bases",
    Defect.TOO_SHORT: f"fewer than {MIN_BASES} known bases",
}


def judge(
    libraries: list[Library], method: Rank | AutoencoderSettings, alpha: float, aligned: bool, threads: int
) -> Table:
    """Judge the first library, against the second if there is one: by default at a rank, or else by ESK."""
    given, names = libraries[0], " and ".join(library.name for library in libraries)
    if sum(map(len, libraries)) > MAX_RECORDS:
        raise NucsiftError(f"{names}: over the limit of {MAX_RECORDS:,} records; split the input by taxon")
    has_reference = len(libraries) > 1
    written = SequenceBatch.concatenate(library.batch for library in libraries)
    ids = [name for library in libraries for name in library.ids]
    records = Records.of(written.without_gaps(), ids, np.arange(len(ids)) >= has_reference * len(given))
    result = OutgroupRows(ids, len(given), alpha, threads)
    is_usable = _screen(records.batch, result)
    judged: list[JudgedRegion] = []
    for marker, group in ({"": np.arange(len(ids))} if has_reference else given.marker_groups()).items():
        rows = group[is_usable[group]]
        found = (
            given_region(records, written, rows, names) if aligned else find_regions(records, rows, threads)
        )
        regions = _without_slivers(found, records)
        if has_reference and not regions:
            raise NucsiftError(
                f"{libraries[1].name}: a reference needs at least {MIN_RECORDS} records of one marker, each "
                f"with {MIN_BASES} known bases or more; add records to it"
            )
        with one_blas_thread():
            wanted = (region for region in regions if region.rows[0] < len(given))
            judged += [_judge_region(region, marker, method, alpha, result, threads) for region in wanted]
        unaligned = _note_left_over(records, rows[rows < len(given)], found, regions, result, threads)
        result.flags[unaligned] = OTHER_MARKER
        if isinstance(method, Rank):
            null = shipped_models()["reference" if has_reference else "set"].null
            result.flag(unaligned, null.threshold(alpha), UNALIGNED)
        else:
            result.note(unaligned, UNALIGNED)
    about: dict[str, Any] = {"method": "esk", "alpha": alpha, "reference_records": len(ids) - len(given)}
    if isinstance(method, Rank):
        about |= {
            "method": "default",
            "rank": method.rank,
            "rank_source": method.source,
            "taxon": method.taxon,
        }
    taxa = [deepest_name(lineage) or None for lineage in given.lineages]
    return result.table(
        OutgroupDetails(given.batch, records.batch, ids, judged, given.ranks, given.lineages), taxa, about
    )


def _screen(batch: SequenceBatch, result: OutgroupRows) -> Bools:
    """Which records have enough sequence to align. The others get their reason."""
    is_usable = np.ones(len(batch), np.bool_)
    for row, defect in find_defects(batch, min_bases=MIN_BASES, max_foreign_share=MAX_FOREIGN_SHARE).items():
        result.note(np.array([row]), _REASONS[defect])
        is_usable[row] = False
    long = np.flatnonzero(batch.lengths > MAX_WIDTH)
    result.note(long, f"over {MAX_WIDTH:,} nt, so judged only where shorter records align")
    return is_usable


def _without_slivers(regions: list[Region], records: Records) -> list[Region]:
    """The regions, less the records that barely reach into them."""
    parts = (
        region.where((region.bases[region.uniques] >= MIN_SHARED) | ~region.is_related) for region in regions
    )
    return [part for part in parts if records.are_enough(part.rows[part.is_related])]


def _judge_region(
    region: Region,
    marker: str,
    method: Rank | AutoencoderSettings,
    alpha: float,
    result: OutgroupRows,
    threads: int,
) -> JudgedRegion:
    if not isinstance(method, Rank):
        return result.add(region, marker, *esk_scores(region, method, threads), {})
    scores, null = default_scores(region, method.rank, shipped_models(), threads)
    return result.add(
        region, marker, scores, null, find_faults(region, scores >= null.threshold(alpha), threads)
    )


def _note_left_over(
    records: Records,
    rows: Ints,
    found: list[Region],
    regions: list[Region],
    result: OutgroupRows,
    threads: int,
) -> Ints:
    """Say why the input's rows that are in no region cannot be judged, and return those with no excuse."""
    left = _outside(rows, regions)
    if not regions:
        result.note(
            left,
            f"shares a region with fewer than {MIN_RECORDS - 1} other records: another marker?"
            if records.are_enough(rows)
            else f"too few records: give at least {MIN_RECORDS} of this marker, or a reference",
        )
        return left[:0]
    if not len(left):
        return left
    markers = np.array(other_markers(records, left, regions[0]))
    for marker in set(markers) - {""}:
        result.note(
            left[markers == marker], f"another marker ({marker}, by its title), with too few records to judge"
        )
    result.flags[left[markers != ""]] = OTHER_MARKER
    left = left[markers == ""]
    meets_some = resembles(records.batch.take(left), overhangs(regions), threads) | ~np.isin(
        left, _outside(left, found)
    )
    result.note(left[meets_some], "shares a region with too few other records")
    left = left[~meets_some]
    if not records.is_training.all():  # The input by itself may show that they are a marker of their own.
        alone = Records(records.batch, ~records.is_training, records.is_repeat)
        unaligned = _outside(left, find_regions(alone, rows, threads)) if alone.are_enough(left) else left
        result.note(np.setdiff1d(left, unaligned), "shares no region with the reference: another marker?")
        left = unaligned
    return np.asarray(left)


def _outside(rows: Ints, regions: list[Region]) -> Ints:
    return np.setdiff1d(rows, np.concatenate([rows[:0], *(region.rows for region in regions)]))
