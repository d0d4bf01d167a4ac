"""Tables as spreadsheets, R and databases save them: any usual separator, a title, quoted cells."""

import csv
import io
import math
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import BinaryIO

from nucsift.core.errors import NucsiftError
from nucsift.core.parallel import process_wide
from nucsift.io.archives import MAX_WORKBOOK_BYTES, ZIP_SIGNATURE, sheets_as_csv
from nucsift.io.columns import SEQUENCE_COLUMNS, column_key
from nucsift.io.files import PathLike, display_name, open_input
from nucsift.io.lines import MAX_LINE_LENGTH, Lines

_SEPARATORS = "\t,;|"
_TOP_LINES = 50  # The header is among these.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_DECODED_BYTES = 32 << 20  # A longer table's encoding is that of its start.
_LONGEST_COLUMN_NAME = 200


class TableReader:
    """Iterating gives the rows, as wide as the header, without empty rows, comments or repeated headers.

    Attributes:
        header: The line near the top with the most `known` column names. It is empty if none has any; the
            rows are then as they were written, with any title.
        line: Where the last row began, for messages.
    """

    def __init__(self, lines: Lines, known: Collection[str]) -> None:
        self.name, self.line, self._lines = lines.name, 0, lines
        self._top = list(islice(lines, _TOP_LINES))
        self._start, self._separator, self.header = _find_header(self._top, known)
        self._written_header = self.header
        if self.header and self._has_row_names():
            self.header = ["", *self.header]

    def error(self, problem: str) -> NucsiftError:
        return NucsiftError(f"{self.name}, line {self.line}: {problem}")

    def top_rows(self) -> list[list[str]]:
        """The first rows as they were written, to tell a layout from."""
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(cells for _, cells in self._split(self._top[self._start :]) if any(cells))
        return rows

    def __iter__(self) -> Iterator[list[str]]:
        width, header = len(self.header), self._written_header
        try:
            with _long_cells():
                for number, cells in self._split(chain(self._top[self._start :], self._lines)):
                    self.line, first = number, cells[0]
                    if (not first or first[0] in "#` \t\xa0") and _is_no_row(cells):
                        continue
                    if cells != header:
                        yield cells if len(cells) == width or not width else self._fitted(cells)
        except _OpenQuoteError as error:
            self.line = error.args[0]
            raise self.error("a quotation mark is not closed; close or remove it") from None

    def _split(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        return _split(lines, self._separator, len(self.header), self._start + 1)

    def _fitted(self, cells: list[str]) -> list[str]:
        width = len(self.header)
        if "".join(cells[width:]).strip():
            raise self.error(
                f"{len(cells)} cells under a header of {width}; "
                f"put quotation marks round cells that hold {self._separator!r}"
            )
        return cells[:width] + [""] * (width - len(cells))

    def _has_row_names(self) -> bool:
        """R gives its first column no name, so that every row is one cell longer than the header."""
        rows, keys = self.top_rows(), list(map(column_key, self.header))
        if not rows or any(len(row) != len(keys) + 1 for row in rows):
            return False
        is_quoted = self._top[self._start].startswith('"')
        if not (self._separator == "\t" or is_quoted or all(row[0].isdigit() for row in rows)):
            return False
        for place in (keys.index(key) for key in SEQUENCE_COLUMNS if key in keys):
            return sum(is_dna(row[place + 1]) - is_dna(row[place]) for row in rows) > 0
        return any(row[-1].strip() for row in rows)


def is_dna(cell: str) -> bool:
    return bool(re.match(r"(?i)[\s.-]*[ACGTUNRYKMSWBDHV.-]{20}", cell))


@contextmanager
def open_table(path: PathLike, known: Collection[str]) -> Iterator[TableReader]:
    """`known` holds the names of columns that show a line to be the header, as `column_key` gives them."""
    with open_input(path) as stream:
        yield read_table(stream, display_name(path), known)


def read_table(stream: BinaryIO, name: str, known: Collection[str], head: bytes = b"") -> TableReader:
    """As `open_table`. `head` is what the caller has already read of the stream."""
    from charset_normalizer import from_bytes

    head += stream.read(_DECODED_BYTES)
    if head.startswith(ZIP_SIGNATURE):
        return _read_workbook(head + stream.read(MAX_WORKBOOK_BYTES), name, known)
    whole_lines = head if len(head) < _DECODED_BYTES else head[: head.rfind(b"\n") + 1 & ~1]
    text = from_bytes(whole_lines, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    return TableReader(Lines(stream, name, head, text[0].encoding), known)


def _read_workbook(data: bytes, name: str, known: Collection[str]) -> TableReader:
    sheets = {
        title: TableReader(Lines(io.BytesIO(text), name), known)
        for title, text in sheets_as_csv(data, name).items()
        if text.strip()
    }
    fits = {title: _fit(sheet.header, known) for title, sheet in sheets.items()}
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) != 1:
        found = f"sheets {', '.join(map(repr, best[:4]))} look alike" if best else "no sheet has any cell"
        raise NucsiftError(f"{name}: {found}; save the one that you mean as CSV")
    return sheets[best[0]]


def _fit(cells: list[str], known: Collection[str]) -> int:
    return len(
        {key for cell in cells if len(cell) < _LONGEST_COLUMN_NAME and (key := column_key(cell)) in known}
    )


def _find_header(top: list[str], known: Collection[str]) -> tuple[int, str, list[str]]:
    """The number of lines up to the header's end, the separator, and the header."""
    body = "".join(top[len(top) // 2 :])
    usual = next((mark for mark in _SEPARATORS[:3] if body.count(mark) >= len(top) / 4), "\t")
    best, header = (1, 0), (0, usual, list[str]())
    for number, line in enumerate(top):
        for separator in (mark for mark in _SEPARATORS if mark in line or mark == usual):
            reader = csv.reader(top[number:], delimiter=separator, skipinitialspace=True, strict=True)
            with suppress(csv.Error):
                cells = next(reader)
                # Of two lines that fit alike, the wider is the header, and the other a title.
                if (fit := (_fit(cells, known), min(sum(map(bool, cells)), 2))) > best:
                    best, header = fit, (number + reader.line_num, separator, cells)
    return header


def _is_no_row(cells: list[str]) -> bool:
    is_alone = not "".join(cells[1:]).strip()
    return cells[0].startswith("#q2:") or (is_alone and cells[0].strip()[:1] in "#`")


class _OpenQuoteError(csv.Error):
    """Its argument is the line's number."""


def _split(lines: Iterable[str], separator: str, width: int, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells. A lone quotation mark, such as a ditto, swallows no rows."""
    numbered, ahead = enumerate(lines, first), deque[tuple[int, str]]()

    def is_row(line: str) -> bool:
        return line.count(separator) + 1 == width > 1

    def continuation() -> Iterator[str]:
        for _, line in chain([ahead.pop()] if ahead else [], numbered):
            if is_row(line) and not line.startswith('"'):
                raise csv.Error
            yield line

    def parse(text: Iterable[str]) -> list[str]:
        return next(csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True))

    def split_quoted(line: str, cells: list[str]) -> list[str]:
        with suppress(csv.Error):
            parsed = parse([line])
            if len(parsed) == width or '"' not in cells:
                return parsed
        ahead.extend(islice(numbered, 1))
        if not width or (is_row(line) and all(is_row(text) or not text.strip() for _, text in ahead)):
            return [cell[1:-1].replace('""', '"') if re.fullmatch('".*"', cell) else cell for cell in cells]
        return parse(chain([line], continuation()))

    for item in numbered:
        ahead.append(item)
        while ahead:
            number, line = ahead.pop()
            cells = line.rstrip("\n").split(separator)
            try:
                yield number, split_quoted(line, cells) if '"' in line else cells
            except csv.Error:
                raise _OpenQuoteError(number) from None


@process_wide
@contextmanager
def _long_cells() -> Iterator[None]:
    limit = csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    try:
        yield
    finally:
        csv.field_size_limit(limit)
