"""What lies behind an outgroup table. Nothing here is computed until a report or an output asks for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nucsift.barcodes.alignment.align import AlignedText
from nucsift.barcodes.neighbourhoods import SHOWN, Pool, as_evidence, with_neighbours
from nucsift.barcodes.outgroups.distances import APART, AlignedTargets
from nucsift.barcodes.outgroups.nearest import neighbours_among
from nucsift.barcodes.outgroups.regions import Region
from nucsift.core.arrays import Bools, Doubles, Ints, spread
from nucsift.core.parallel import one_blas_thread
from nucsift.core.sequences import SequenceBatch, offsets_of
from nucsift.io.library.lineages import Lineage

_SEARCHED = 5000


@dataclass(frozen=True, eq=False)
class JudgedRegion:
    """A region with its verdicts.

    Attributes:
        marker: The name that the file gives it, or "".
        threshold: The score from which a record is flagged.
        is_flagged: For each unique sequence.
        nearest_inside: For each flagged unique sequence the nearest of the ingroup, and else -1.
        first_rows: For each unique sequence, the first training record, or else its first record.
    """

    region: Region
    marker: str
    threshold: float
    is_flagged: Bools
    nearest_inside: Ints
    first_rows: Ints


class RecordMap(NamedTuple):
    """Principal coordinates, in differences per site, of some rows of the table."""

    rows: Ints
    x: Doubles
    y: Doubles


@dataclass(frozen=True, eq=False)
class OutgroupDetails:
    """`find_outgroups(...).details["evidence"]`.

    Attributes:
        records: The input as it was written.
        sequences: The input and then the reference, as they were aligned.
        ids: Their ids.
        regions: The sets of records that were judged together, the largest marker first.
        ranks: Those of the input, and `lineages` its records' names.
    """

    records: SequenceBatch
    sequences: SequenceBatch
    ids: list[str]
    regions: list[JudgedRegion]
    ranks: tuple[str, ...]
    lineages: list[Lineage]

    def neighbourhoods(self, rows: Ints) -> dict[str, Any]:
        """For a report. Only the first rows are searched for."""
        places, pools = np.full(len(self.ids), -1), []
        places[rows[:_SEARCHED]] = np.arange(len(rows[:_SEARCHED]))
        for judged in self.regions:
            region, is_wanted = judged.region, places[judged.region.rows] >= 0
            if not is_wanted.any():
                continue
            queries, near = np.unique(region.uniques[is_wanted]), np.full((len(region.copies), SHOWN + 1), -1)
            targets = np.flatnonzero(region.copies)
            found = neighbours_among(region.sequences, queries, targets, None).targets[:, :SHOWN]
            near[queries] = np.column_stack([np.append(targets, -1)[found], judged.nearest_inside[queries]])
            used, own, near = with_neighbours(region.uniques[is_wanted], near)
            records = judged.first_rows[used].tolist()
            batch = region.sequences.take(used).reverse_complement(np.full(len(used), region.is_backwards))
            lineages = [self.lineages[row] if row < len(self.lineages) else () for row in records]
            batch = replace(batch, headers=[self.ids[row] for row in records])
            pools.append(
                (
                    Pool(batch, lineages, np.bincount(region.uniques)[used], near),
                    places[region.rows[is_wanted]],
                    own,
                )
            )
        return as_evidence(pools, len(rows))

    def rows(self, region: int = 0) -> Ints:
        """The table's rows that were judged in a region."""
        rows = self.regions[region].region.rows
        return rows[rows < len(self.records)]

    def map(self, region: int = 0, limit: int = 600) -> RecordMap:
        """At most `limit` of a region's records. Flagged ones come first, up to a third of them."""
        judged, rows = self.regions[region], self.rows(region)
        uniques = judged.region.uniques[: len(rows)]
        is_flagged = judged.is_flagged[uniques]
        flagged = spread(np.flatnonzero(is_flagged), max(limit // 3, limit - int((~is_flagged).sum())))
        chosen = np.append(flagged, spread(np.flatnonzero(~is_flagged), limit - len(flagged)))
        shown = judged.region.alignment.take(uniques[chosen])
        distances = AlignedTargets(shown.sites).distances(shown.sites).all
        is_known = distances < APART
        squares = np.square(np.where(is_known, distances, distances[is_known].sum() / max(is_known.sum(), 1)))
        squares -= squares.mean(axis=0)
        with one_blas_thread():
            values, vectors = np.linalg.eigh((squares.mean(axis=1, keepdims=True) - squares) / 2)
        axes = np.pad(vectors * np.sqrt(np.maximum(values, 0)), ((0, 0), (1, 0))).astype(np.float64)
        return RecordMap(rows[chosen], axes[:, -1], axes[:, -2])

    def aligned_records(self) -> Iterator[SequenceBatch]:
        """The aligned records, one at a time, in input order, on one strand and with all their letters.

        Each region has columns of its own. Records that belong to no region are left out.
        """
        texts: list[AlignedText] = []
        text_of_row = np.full(len(self.records), -1)
        for number, judged in enumerate(self.regions):
            region, rows = judged.region, self.rows(number)
            if region.profile is not None:
                text_of_row[rows] = len(texts)
                oriented = self.sequences.take(rows).reverse_complement(region.is_reversed[: len(rows)])
                texts.append(AlignedText(oriented, region.profile, turned=region.is_backwards))
        starts = offsets_of([text.width for text in texts])
        lines = [iter(text) for text in texts]
        for row in np.flatnonzero(text_of_row >= 0).tolist():
            letters = np.full(starts[-1], ord("-"), np.uint8)
            letters[starts[text_of_row[row]] : starts[text_of_row[row] + 1]] = next(lines[text_of_row[row]])
            yield SequenceBatch([self.records.headers[row]], letters, offsets_of([len(letters)]))
