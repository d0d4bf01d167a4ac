"""Finding a table's columns by their names, however these are spelled."""

import re
from collections.abc import Iterable, Sequence

from nucsift.core.errors import NucsiftError

# In order of preference, as `column_key` gives them.
ID_COLUMNS = (
    *("id", "processid", "featureid", "seqid", "sequenceid", "recordid", "accession", "accessionnumber"),
    *("transcriptid", "otuid", "asvid", "otu", "asv", "sampleid", "specimenid", "identifier", "name"),
)
SEQUENCE_COLUMNS = (
    "sequence",
    "nucleotides",
    "nucraw",
    "nuc",
    "seq",
    "dnasequence",
    "dna",
    "sequences",
    "barcode",
)


def column_key(cell: str) -> str:
    """A column's name in lower case and without punctuation."""
    return re.sub(r"[\W_]", "", cell).lower()


class Header:
    """The first row of a table. `name` is the table's, for messages."""

    def __init__(self, cells: Sequence[str], name: str) -> None:
        self._cells, self._name = cells, name
        self.keys = [column_key(cell) for cell in cells]

    def find(self, keys: Iterable[str]) -> int | None:
        """The place of the first of `keys` that the table has."""
        key = next((key for key in keys if key in self.keys), None)
        if key is not None and self.keys.count(key) > 1:
            raise NucsiftError(f"{self._name}: two columns are named '{key}'; rename or remove one")
        return None if key is None else self.keys.index(key)

    def require(self, what: str, place: int | None) -> int:
        if place is None:
            found = ", ".join(cell.strip()[:30] for cell in self._cells[:12])
            raise NucsiftError(f"{self._name}: no {what} column among {found}; name one '{what}'")
        return place
