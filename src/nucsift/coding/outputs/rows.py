"""The table of a run, whose biotypes are final only once every isoform has been seen."""

from contextlib import AbstractContextManager
from tempfile import SpooledTemporaryFile
from typing import BinaryIO

import numpy as np

from nucsift.coding.catalogue.biotypes import BIOTYPES, NONCODING_ISOFORM
from nucsift.core.arrays import Ints
from nucsift.core.table import Table
from nucsift.io.tables import format_header

_SPOOLED_IN_MEMORY = 64 << 20
_ISOFORM = str(BIOTYPES[NONCODING_ISOFORM])


class RowWriter(AbstractContextManager["RowWriter"]):
    """Rows go straight out until one may change. From then on they wait in a temporary file."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._spool = SpooledTemporaryFile(_SPOOLED_IN_MEMORY)  # noqa: SIM115
        self._columns: list[str] = []
        self._waiting: list[tuple[int, int]] = []  # Each block's first row, and its bytes.
        self._count = 0

    def __exit__(self, *error: object) -> None:
        self._spool.close()

    def write(self, table: Table, rows: bytes, *, may_change: bool) -> None:
        if not self._columns:
            self._columns = list(table)
            self._stream.write(format_header(table))
        if may_change and "biotype" in table:
            self._waiting.append((self._count, self._spool.write(rows)))
        else:
            self._stream.write(rows)
        self._count += table.row_count

    def finish(self, isoforms: Ints) -> None:
        self._spool.seek(0)
        for first, size in self._waiting:
            lines = self._spool.read(size).split(b"\n")
            for row in _between(isoforms, first, len(lines) - 1):
                cells = lines[row].split(b"\t")
                cells[self._columns.index("biotype")] = _ISOFORM.encode()
                lines[row] = b"\t".join(cells)
            self._stream.write(b"\n".join(lines))


def mark_isoforms(tables: list[Table], isoforms: Ints) -> None:
    """In the consecutive tables of a run, from its first."""
    first = 0
    for table in tables:
        for row in _between(isoforms, first, table.row_count) if "biotype" in table else ():
            table["biotype"][row] = _ISOFORM
        first += table.row_count


def _between(rows: Ints, first: int, count: int) -> list[int]:
    own: list[int] = (rows[slice(*np.searchsorted(rows, [first, first + count]))] - first).tolist()
    return own
