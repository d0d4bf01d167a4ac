"""Writing results as TSV."""

from collections.abc import Mapping
from typing import BinaryIO

import numpy as np

from nucsift.core.table import Column
from nucsift.io.files import TEXT_ERRORS

_BLOCK_ROWS = 1 << 14


class TableWriter:
    """Writes one header line, then the rows of each table given. Cells are never quoted or escaped."""

    def __init__(self, stream: BinaryIO, *, header: bool = True) -> None:
        self._stream = stream
        self._needs_header = header

    def write(self, table: Mapping[str, Column]) -> None:
        if self._needs_header:
            self._write_lines(["\t".join(table)])
            self._needs_header = False
        for start in range(0, len(next(iter(table.values()))), _BLOCK_ROWS):
            cells = [format_cells(column[start : start + _BLOCK_ROWS]) for column in table.values()]
            self._write_lines(list(map("\t".join, zip(*cells, strict=True))))

    def _write_lines(self, lines: list[str]) -> None:
        self._stream.write("\n".join([*lines, ""]).encode(errors=TEXT_ERRORS))


def format_cells(column: Column) -> list[str]:
    """Floats keep six significant digits. None and NaN become empty cells."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        return ["" if value != value else f"{value:.6g}" for value in column.tolist()]
    values = column.tolist() if isinstance(column, np.ndarray) else column
    return ["" if value is None else f"{value}" for value in values]
