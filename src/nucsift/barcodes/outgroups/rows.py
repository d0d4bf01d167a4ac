"""The rows of an outgroup table: labels from scores, and the neighbours and notes that explain them."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from nucsift.barcodes.outgroups.default.network import Null
from nucsift.barcodes.outgroups.details import JudgedRegion, OutgroupDetails
from nucsift.barcodes.outgroups.esk.density import ScoreDensity
from nucsift.barcodes.outgroups.nearest import chimeras_among, find_nearest, group_sizes, identities
from nucsift.barcodes.outgroups.regions import Region
from nucsift.barcodes.outgroups.unsound import Fault
from nucsift.barcodes.screening.chimeras import describe_chimera
from nucsift.barcodes.screening.flags import CHIMERA, CONTAMINANT, flag_cells
from nucsift.barcodes.search.parents import LEAST_GAIN
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.core.table import Column, Table

LABELS = ("ingroup", "outgroup", "unscored")
log = logging.getLogger(__name__)


class OutgroupRows:
    """The table's columns while they are filled. Rows from `count` on are the reference's."""

    def __init__(self, ids: list[str], count: int, alpha: float, threads: int) -> None:
        self.ids = ids
        self._count, self._alpha, self._threads = count, alpha, threads
        self._scores, self._p_values, self._identities = np.full((3, len(ids)), np.nan)
        self._is_flagged = np.zeros(len(ids), np.bool_)
        self._nearest, self.flags = np.full(len(ids), -1), np.zeros(len(ids), np.int64)
        self._notes: list[str | None] = [None] * len(ids)

    def note(self, rows: Ints, text: str) -> None:
        for row in rows.tolist():
            self._note_one(row, text)

    def _note_one(self, row: int, text: str) -> None:
        self._notes[row] = f"{self._notes[row]}; {text}" if self._notes[row] else text

    def flag(self, rows: Ints, threshold: float, reason: str) -> None:
        """Flag records for a reason other than their distance. They get the least score that flags."""
        self._is_flagged[rows] = True
        self._scores[rows] = np.fmax(self._scores[rows], threshold)
        self._p_values[rows] = np.fmin(self._p_values[rows], self._alpha)
        self.note(rows, reason)

    def add(
        self,
        region: Region,
        marker: str,
        scores: Doubles,
        null: Null | ScoreDensity,
        faults: Mapping[int, Fault],
    ) -> JudgedRegion:
        """Label a region's records, and explain each. `faults` are by unique sequence."""
        rows, uniques = region.rows, region.uniques
        threshold, is_scored = null.threshold(self._alpha), ~np.isnan(scores)
        p_values = np.full(len(scores), np.nan)
        p_values[is_scored] = null.tail(scores[is_scored])
        self._scores[rows] = scores[uniques]
        self._p_values[rows] = p_values[uniques]
        self._is_flagged[rows] = (scores[uniques] >= threshold) & (rows < self._count)
        for place in np.flatnonzero(np.isin(uniques, list(faults))).tolist():
            fault = faults[uniques[place]]
            self.flags[rows[place]] = fault.flag
            if fault.is_foreign:
                self.flag(rows[place : place + 1], threshold, fault.note)
            else:
                self._note_one(rows[place], fault.note)
        self.note(rows[np.isnan(self._scores[rows])], "overlaps too few other records")
        self.note(rows[(region.is_reversed != region.is_backwards) & region.is_related], "reversed")
        self.note(
            rows[~region.is_related & ~np.isin(uniques, list(faults))], "does not align with the ingroup"
        )
        bases = region.bases[uniques]
        usual = np.median(region.bases[region.copies > 0])
        for place in np.flatnonzero(region.is_related & (2 * bases < usual)).tolist():
            self._note_one(rows[place], f"short overlap ({bases[place]} sites)")

        log.info("finding each record's nearest")
        input_copies = np.bincount(uniques[rows < self._count], minlength=len(scores))
        is_flagged = np.isin(np.arange(len(scores)), uniques[self._is_flagged[rows]])
        first_rows = self._add_nearest(region, np.flatnonzero(input_copies))
        self._add_chimeras(region, first_rows)
        self.flags[rows[self._is_flagged[rows] & (self.flags[rows] == 0)]] = CONTAMINANT
        inside = self._explain_flags(region, is_flagged, input_copies, first_rows)
        return JudgedRegion(region, marker, threshold, is_flagged, inside, first_rows)

    def _add_nearest(self, region: Region, queries: Ints) -> Ints:
        """Fill in each record's nearest training record. Returns the first record of each unique sequence."""
        rows, uniques, sites = region.rows, region.uniques, region.alignment.sites
        order = np.lexsort((~region.is_training, uniques))
        starts = np.searchsorted(uniques[order], np.arange(len(sites)))
        first_rows = rows[order[starts]]
        second_rows = rows[order.take(starts + 1, mode="clip")]
        has_copy = region.copies[uniques] > region.is_training
        single = np.intersect1d(queries, uniques[~has_copy])
        partners, shares = self._nearest_among(region, single, np.flatnonzero(region.copies))
        copy = np.where(first_rows[uniques] == rows, second_rows[uniques], first_rows[uniques])
        self._nearest[rows] = np.where(has_copy, copy, np.append(first_rows, -1)[partners[uniques]])
        self._identities[rows] = np.where(has_copy, 1, shares[uniques])
        return np.asarray(first_rows)

    def _add_chimeras(self, region: Region, first_rows: Ints) -> None:
        is_apart = np.zeros(len(first_rows), np.bool_)
        differences = (1 - self._identities[region.rows]) * region.bases[region.uniques]
        is_apart[region.uniques[differences > LEAST_GAIN]] = True
        found = chimeras_among(region.sequences, np.flatnonzero(is_apart), region.copies, self._threads)
        for unique, parents in found.items():
            rows = region.rows[region.uniques == unique]
            self.flags[rows] |= CHIMERA
            self.note(rows, describe_chimera(*(self.ids[first_rows[parent]] for parent in parents)))

    def _explain_flags(self, region: Region, is_flagged: Bools, copies: Ints, first_rows: Ints) -> Ints:
        """Note each flagged record's group. Returns its nearest ingroup sequence."""
        rows, uniques, flagged = region.rows, region.uniques, np.flatnonzero(is_flagged)
        is_inside = (region.copies > 0) & (~is_flagged | ~region.is_training.all())
        partners, shares = self._nearest_among(region, flagged, np.flatnonzero(is_inside))
        sizes = np.ones(len(copies), np.int64)
        sizes[flagged] = group_sizes(region.alignment.sites[flagged], copies[flagged])
        for place in np.flatnonzero(is_flagged[uniques]).tolist():
            row, unique = rows[place], uniques[place]
            if sizes[unique] > 1:
                self._note_one(row, f"one of a group of {sizes[unique]}")
            if partners[unique] >= 0 and self._nearest[row] >= 0 and self._is_flagged[self._nearest[row]]:
                name = self.ids[first_rows[partners[unique]]]
                self._note_one(row, f"nearest ingroup record {name} ({shares[unique]:.1%})")
        return partners

    def _nearest_among(self, region: Region, queries: Ints, targets: Ints) -> tuple[Ints, Doubles]:
        """For each unique sequence, the nearest target and their identity; -1 and NaN if it is no query."""
        partners, shares = np.full(len(region.copies), -1), np.full(len(region.copies), np.nan)
        partners[queries] = find_nearest(region.alignment.sites, queries, targets, self._threads)
        shares[queries] = identities(region.sequences, queries, partners[queries], self._threads)
        return np.where(np.isnan(shares), -1, partners), shares

    def table(self, details: OutgroupDetails, names: list[str | None], about: dict[str, Any]) -> Table:
        own = slice(self._count)
        regions = [
            {
                "marker": judged.marker or None,
                "records": len(details.rows(number)),
                "sites": judged.region.alignment.sites.shape[1],
                "threshold": judged.threshold,
            }
            for number, judged in enumerate(details.regions)
        ]
        markers = self._name_regions(details.regions)
        labels = np.where(
            np.isnan(self._scores), "unscored", np.where(self._is_flagged, "outgroup", "ingroup")
        )[own]
        columns: dict[str, Column] = {
            "id": self.ids[own],
            "length": details.sequences.lengths[own],
            "label": labels.tolist(),
            "score": self._scores[own],
            "p_value": self._p_values[own],
            "nearest_id": [self.ids[row] if row >= 0 else None for row in self._nearest[own].tolist()],
            "nearest_identity": self._identities[own].round(4),
            "note": self._notes[own],
            "name": names,
            "marker": markers[own],
            "flags": flag_cells(self.flags[own]),
        }
        counts = {label: int((labels == label).sum()) for label in LABELS}
        about = {**about, "records": self._count, **counts, "regions": regions}
        return Table(columns, about, {"evidence": details}, "outgroups")

    def _name_regions(self, regions: list[JudgedRegion]) -> list[str | None]:
        """Each record's marker or region. Where there are several, say so."""
        markers = np.full(len(self.ids), None, object)
        listed = []
        for number, judged in enumerate(regions, 1):
            name = judged.marker or (f"region {number}" if len(regions) > 1 else None)
            size = np.count_nonzero(judged.region.rows < self._count)
            markers[judged.region.rows] = name
            listed.append(f"{name} ({size:,})")
            if number > 1:
                self.note(judged.region.rows, f"judged apart, among the {size} records of {name}")
        if len(regions) > 1:
            message = "the records are of %d markers or regions, each judged apart: %s"
            log.warning(message, len(regions), ", ".join(listed))
        return list(markers)
