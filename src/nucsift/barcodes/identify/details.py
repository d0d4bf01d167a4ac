"""The queries that a report shows, and what it needs of them."""

from typing import Any

import numpy as np

from nucsift.barcodes.identify.reference import Reference
from nucsift.barcodes.neighbourhoods import SHOWN, Pool, as_evidence
from nucsift.core.sequences import SequenceBatch
from nucsift.core.shortlist import Shortlist
from nucsift.core.table import Table

_LONGEST_KEPT = 3000


class Reported:
    """Flagged queries come first, then the unexpected, then those whose names stop highest."""

    def __init__(self, reference: Reference, limit: int) -> None:
        self._reference, self._shortlist = reference, Shortlist(limit)

    def add(self, rows: Table) -> None:
        details = rows.details
        priorities = 100.0 * (details["flags"] > 0) + 50 * details["unexpected"] - details["depths"]
        batch, is_kept = details["sequences"], (priorities > self._shortlist.floor).tolist()
        texts = [batch.sequence(row)[:_LONGEST_KEPT] if kept else "" for row, kept in enumerate(is_kept)]
        near = details["neighbours"][:, : SHOWN + 2].copy()
        self._shortlist.add(Table(rows | {"_sequence": texts, "_near": near}), priorities)

    def rows(self) -> Table:
        return self._shortlist.table()

    def neighbourhoods(self, rows: Table) -> dict[str, Any]:
        reference, near = self._reference, np.asarray(rows["_near"])
        used, count = np.setdiff1d(near, [-1]).astype(np.int64), rows.row_count
        ids = [reference.ids[target] for target in used.tolist()]
        targets = reference.targets.packed.take(used).unpack(ids, turned=reference.is_turned)
        pool = Pool(
            SequenceBatch.concatenate([SequenceBatch.from_strings(rows["id"], rows["_sequence"]), targets]),
            [()] * count + list(map(reference.taxon_counts.taxonomy.lineage, used.tolist())),
            np.append(np.ones(count, np.int64), reference.taxon_counts.copies[used]),
            np.vstack(
                [
                    np.where(near < 0, -1, count + np.searchsorted(used, near)),
                    np.full((len(used), near.shape[1]), -1),
                ]
            ),
        )
        return as_evidence([(pool, np.arange(count), np.arange(count))], count)
