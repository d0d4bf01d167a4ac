"""What the readers of all library layouts return."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nucsift.core.sequences import SequenceBatch
from nucsift.io.library.lineages import Label

CLUSTER_RANKS = {"BO": "bin", "SH": "sh"}
"""By the start of a cluster's name."""

_CLUSTER = re.compile(r"BOLD:[A-Z]{3}\d{4}|SH\d{6,}\.\d\dFU")


class WrittenRow(NamedTuple):
    """A row of a table as it came. `places` has the column of each rank, or under "" that of the lineage."""

    header: Sequence[str]
    cells: Sequence[str]
    places: Mapping[str, int]
    sequence: int

    def renamed(self, names: Mapping[str, str]) -> "WrittenRow":
        cells = list(self.cells)
        for rank, place in self.places.items():
            if rank in names:
                cells[place] = names[rank]
            elif not rank:
                marks = "__" in cells[place]
                cells[place] = ";".join(f"{own[0]}__{name}" if marks else name for own, name in names.items())
        return self._replace(cells=cells)


class Entry(NamedTuple):
    """What a file says about one record, apart from its sequence. `cluster` is a BIN or a UNITE SH."""

    id: str
    label: Label = ()
    marker: str = ""
    taxid: str = ""
    cluster: str = ""
    written: WrittenRow | None = None


Chunk = tuple[list[Entry], SequenceBatch]


def cluster_in(text: str) -> str:
    found = _CLUSTER.search(text) if "BOLD:" in text or "FU" in text else None
    return found[0] if found else ""
