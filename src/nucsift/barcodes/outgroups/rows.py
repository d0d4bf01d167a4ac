"""The rows of an outgroup table: labels from scores, and the neighbours and notes that explain them."""

import logging
from typing import Any

import numpy as np

from nucsift.barcodes.outgroups.default.model import Null
from nucsift.barcodes.outgroups.details import JudgedRegion, OutgroupDetails
from nucsift.barcodes.outgroups.esk.density import ScoreDensity
from nucsift.barcodes.outgroups.nearest import find_nearest, group_sizes, identities
from nucsift.barcodes.outgroups.regions import Region
from nucsift.core.arrays import Doubles, Ints
from nucsift.core.table import Column, Table

log = logging.getLogger(__name__)


class OutgroupRows:
    """The table's columns while they are filled. Rows from `count` on are the reference's."""

    def __init__(self, ids: list[str], count: int) -> None:
        self.ids, self._count = ids, count
        self._scores, self._p_values, self._identities = np.full((3, len(ids)), np.nan)
        self._is_flagged = np.zeros(len(ids), np.bool_)
        self._nearest = np.full(len(ids), -1)
        self._notes: list[str | None] = [None] * len(ids)

    def note(self, rows: Ints, text: str) -> None:
        for row in rows.tolist():
            self._notes[row] = f"{self._notes[row]}; {text}" if self._notes[row] else text

    def add(
        self,
        region: Region,
        marker: str,
        scores: Doubles,
        null: Null | ScoreDensity,
        alpha: float,
        threads: int,
    ) -> JudgedRegion:
        """Label a region's records, and explain each by its neighbours."""
        is_scored = ~np.isnan(scores)
        p_values = np.full(len(scores), np.nan)
        p_values[is_scored] = null.tail(scores[is_scored])
        threshold = null.threshold(alpha)
        input_copies = np.bincount(region.uniques[region.rows < self._count], minlength=len(scores))
        is_flagged = (scores >= threshold) & (input_copies > 0)
        rows = region.rows
        uniques = region.uniques
        sites = region.alignment.sites
        self._scores[rows] = scores[uniques]
        self._p_values[rows] = p_values[uniques]
        self._is_flagged[rows] = is_flagged[uniques]

        log.info("finding each record's nearest")
        first_rows = self._add_nearest(region, np.flatnonzero(input_copies), threads)
        flagged = np.flatnonzero(is_flagged)
        inside = (region.copies > 0) & (~is_flagged | ~region.is_training.all())
        nearest_inside = np.full(len(scores), -1)
        group = np.ones(len(scores), np.int64)
        nearest_inside[flagged] = find_nearest(sites, flagged, np.flatnonzero(inside), threads)
        group[flagged] = group_sizes(sites[flagged], input_copies[flagged])

        self.note(rows[~is_scored[uniques]], "overlaps too few other records")
        self.note(rows[region.is_reversed], "reversed")
        self.note(rows[~region.is_related], "does not align with the ingroup")
        bases = region.bases[uniques]
        for place in np.flatnonzero(region.is_related & (2 * bases < np.median(bases[region.is_training]))):
            self.note(rows[place : place + 1], f"short overlap ({bases[place]} sites)")
        for place in np.flatnonzero(group[uniques] > 1):
            self.note(rows[place : place + 1], f"one of a group of {group[uniques[place]]}")
        places = np.flatnonzero(
            (nearest_inside[uniques] >= 0) & self._is_flagged[self._nearest[rows]] & region.is_training
        )
        others = nearest_inside[uniques[places]]
        for place, other, identity in zip(
            places, others, identities(sites, uniques[places], others), strict=True
        ):
            self.note(
                rows[place : place + 1],
                f"nearest ingroup record {self.ids[first_rows[other]]} ({identity:.1%})",
            )
        return JudgedRegion(region, marker, threshold, is_flagged, nearest_inside, first_rows)

    def _add_nearest(self, region: Region, queries: Ints, threads: int) -> Ints:
        """Fill in each record's nearest training record. Returns the first record of each unique sequence."""
        rows = region.rows
        uniques = region.uniques
        sites = region.alignment.sites
        order = np.lexsort((~region.is_training, uniques))
        starts = np.searchsorted(uniques[order], np.arange(len(sites)))
        first_rows = rows[order[starts]]
        second_rows = rows[order.take(starts + 1, mode="clip")]
        has_copy = region.copies[uniques] > region.is_training
        single = np.intersect1d(queries, uniques[~has_copy])
        partners, shares = np.full(len(sites), -1), np.full(len(sites), np.nan)
        partners[single] = find_nearest(sites, single, np.flatnonzero(region.copies), threads)
        shares[single] = identities(sites, single, partners[single])
        copy = np.where(first_rows[uniques] == rows, second_rows[uniques], first_rows[uniques])
        self._nearest[rows] = np.where(has_copy, copy, np.append(first_rows, -1)[partners[uniques]])
        self._identities[rows] = np.where(has_copy, 1, shares[uniques])
        return np.asarray(first_rows)

    def note_regions(self, regions: list[JudgedRegion]) -> None:
        if len(regions) < 2:
            return
        names = [judged.marker or f"region {number}" for number, judged in enumerate(regions, 1)]
        sizes = [np.count_nonzero(judged.region.rows < self._count) for judged in regions]
        listed = ", ".join(f"{name} ({size:,})" for name, size in zip(names, sizes, strict=True))
        log.warning("the records are of %d markers or regions, each judged apart: %s", len(regions), listed)
        for judged, name, size in list(zip(regions, names, sizes, strict=True))[1:]:
            self.note(judged.region.rows, f"judged apart, among the {size} records of {name}")

    def table(self, details: OutgroupDetails, about: dict[str, Any]) -> Table:
        own = slice(self._count)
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
        }
        counts = {label: int((labels == label).sum()) for label in ("ingroup", "outgroup", "unscored")}
        regions = [
            {
                "marker": judged.marker or None,
                "records": len(details.rows(number)),
                "sites": judged.region.alignment.sites.shape[1],
                "threshold": judged.threshold,
            }
            for number, judged in enumerate(details.regions)
        ]
        return Table(
            columns,
            {**about, "records": self._count, **counts, "regions": regions},
            {"evidence": details},
            "outgroups",
        )
