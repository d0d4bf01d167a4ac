"""Zip files: a download with one file in it, and Excel's workbooks."""

import csv
import io
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO, cast
from zipfile import BadZipFile, ZipFile, ZipInfo

from nucsift.core.errors import NucsiftError

ZIP_SIGNATURE = b"PK\x03\x04"
MAX_ZIP_BYTES = 64 << 30  # Twice BOLD's data package.
MAX_WORKBOOK_BYTES = 1 << 30
MAX_CELLS = 30_000_000

_IN_MEMORY = 64 << 20
_CELL_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d+)""")


@contextmanager
def unzipped(stream: BinaryIO, name: str) -> Iterator[BinaryIO]:
    """The one file in a zip; or the zip itself, if it is a workbook."""
    with SpooledTemporaryFile(_IN_MEMORY) as spool:
        if not stream.seekable():  # A zip lists its files at its end.
            shutil.copyfileobj(stream, spool)
            stream = cast("BinaryIO", spool)
        with _opened(stream) as archive:
            if "xl/workbook.xml" in archive.namelist():
                stream.seek(0)
                yield stream
                return
            try:
                member = archive.open(_only_member(archive, name))
            except (ValueError, NotImplementedError) as error:  # Such as Windows's Deflate64.
                raise NucsiftError(f"{name}: this zip cannot be read ({error}); unpack it first") from None
            with member:
                yield cast("BinaryIO", member)


def _opened(stream: BinaryIO) -> ZipFile:
    try:
        return ZipFile(stream)
    except (ValueError, NotImplementedError) as error:
        raise BadZipFile(error) from None


def _only_member(archive: ZipFile, name: str) -> ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not re.search(r"(^|/)(__MACOSX/|\.DS_Store$)", member.filename)
    ]
    if len(members) != 1:
        names = ", ".join(repr(member.filename[:60]) for member in members[:4])
        raise NucsiftError(f"{name}: this zip holds {len(members)} files ({names}); unpack it, and give one")
    if members[0].flag_bits & 1:
        raise NucsiftError(f"{name}: this zip has a password; unpack it first")
    if members[0].file_size > MAX_ZIP_BYTES:
        raise NucsiftError(f"{name}: over the limit of {MAX_ZIP_BYTES >> 30} GB unpacked; split it")
    return members[0]


def sheets_as_csv(data: bytes, name: str) -> dict[str, bytes]:
    """A workbook's visible sheets, by name."""
    import python_calamine

    _refuse_huge(data, name)
    try:
        workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        return {
            sheet.name: _as_csv(workbook.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False))
            for sheet in workbook.sheets_metadata
            if sheet.visible == python_calamine.SheetVisibleEnum.Visible
        }
    except python_calamine.CalamineError as error:
        raise NucsiftError(f"{name}: the workbook cannot be read ({error}); save it as CSV") from None


def _as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [str(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode()


def _refuse_huge(data: bytes, name: str) -> None:
    """A sheet is read as a full grid, so one stray cell far out would fill the memory."""
    with _opened(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_WORKBOOK_BYTES:
            raise NucsiftError(
                f"{name}: over the limit of {MAX_WORKBOOK_BYTES >> 30} GB unpacked; save the sheet as CSV"
            )
        if sum(_cells(archive.open(member)) for member in members) > MAX_CELLS:
            raise NucsiftError(
                f"{name}: over the limit of {MAX_CELLS:,} cells; clear any stray ones, or save it as CSV"
            )


def _cells(member: IO[bytes]) -> int:
    """The size of the grid that holds all cells of a part of a workbook."""
    rows = columns = 0
    while block := member.read(1 << 22) + member.readline(1 << 10):
        if places := _CELL_PLACE.findall(block):
            letters, numbers = map(set, zip(*places, strict=True))
            rows = max(rows, *(int(number[:12]) for number in numbers))
            columns = max(columns, *map(_column_number, letters))
    return rows * columns


def _column_number(letters: bytes) -> int:
    return sum((letter & 31) * 26**place for place, letter in enumerate(letters[:8][::-1]))
