"""The rows of a stream that matter most, in bounded memory."""

import numpy as np

from nucsift.core.arrays import Doubles
from nucsift.core.table import Table

REPORTED_ROWS = 120_000
"""A report holds this many. A run that was not asked for one keeps `FEW_ROWS`."""
FEW_ROWS = 2000


class Shortlist:
    """Of two rows of one priority, the earlier is kept.

    Attributes:
        floor: No later row at or below this priority will be kept.
    """

    def __init__(self, limit: int) -> None:
        self._limit, self._held, self._seen = limit, 0, 0
        self._parts: list[Table] = []
        self.floor = -np.inf

    def add(self, table: Table, priorities: Doubles) -> None:
        numbered = Table(table | {"_row": self._seen + np.arange(len(priorities)), "_priority": priorities})
        rows = np.flatnonzero(priorities > self.floor)
        self._parts.append(numbered if len(rows) == len(priorities) else numbered.take(rows))
        self._held, self._seen = self._held + len(rows), self._seen + len(priorities)
        if self._held > 1.25 * self._limit:
            self.table()

    def table(self) -> Table:
        """The highest priority first. `_row` has their numbers in the stream."""
        joined = Table.concatenate(self._parts)
        best = joined.take(np.argsort(-np.asarray(joined["_priority"]), kind="stable")[: self._limit])
        self._parts, self._held = [best], best.row_count
        if best.row_count == self._limit:
            self.floor = best["_priority"][-1]
        return best
