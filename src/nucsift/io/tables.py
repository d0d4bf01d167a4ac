"""Writing results as TSV."""

from collections.abc import Mapping
from typing import BinaryIO

import numpy as np

from nucsift.core.table import Column
from nucsift.io.files import TEXT_ERRORS

_BLOCK_ROWS = 1 << 14


class TableWriter:
    """Writes one header line, then the rows of each table given. Cells are never quoted or escaped."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._needs_header = True

    def write(self, table: Mapping[str, Column]) -> None:
        if self._needs_header:
            self._stream.write(format_header(table))
            self._needs_header = False
        for start in range(0, len(next(iter(table.values()))), _BLOCK_ROWS):
            self._stream.write(
                format_rows({name: table[name][start : start + _BLOCK_ROWS] for name in table})
            )


def format_header(table: Mapping[str, Column]) -> bytes:
    return "\t".join(table).encode(errors=TEXT_ERRORS) + b"\n"


def format_rows(table: Mapping[str, Column]) -> bytes:
    rows = map("\t".join, zip(*map(format_cells, table.values()), strict=True))
    return "\n".join([*rows, ""]).encode(errors=TEXT_ERRORS)


def format_cells(column: Column) -> list[str]:
    """Floats keep six significant digits. None and NaN become empty cells."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        return ["" if value != value else f"{value:.6g}" for value in column.tolist()]
    values = column.tolist() if isinstance(column, np.ndarray) else column
    return ["" if value is None else f"{value}" for value in values]
