"""Writing results as TSV."""

from collections.abc import Mapping

from nucsift.core.table import Column, format_cells
from nucsift.io.files import TEXT_ERRORS
from nucsift.io.output_files import Destination, OutputFiles

_BLOCK_ROWS = 1 << 14


def write_table(table: Mapping[str, Column], path: Destination) -> None:
    """Write a result as its command does: TSV with one header line. Cells are never quoted or escaped."""
    with OutputFiles() as files:
        stream = files.open(path)
        stream.write(format_header(table))
        for start in range(0, len(next(iter(table.values()), ())), _BLOCK_ROWS):
            block = {name: column[start : start + _BLOCK_ROWS] for name, column in table.items()}
            stream.write(format_rows(block))


def format_header(table: Mapping[str, Column]) -> bytes:
    return "\t".join(table).encode(errors=TEXT_ERRORS) + b"\n"


def format_rows(table: Mapping[str, Column]) -> bytes:
    rows = map("\t".join, zip(*map(format_cells, table.values()), strict=True))
    return "\n".join([*rows, ""]).encode(errors=TEXT_ERRORS)
