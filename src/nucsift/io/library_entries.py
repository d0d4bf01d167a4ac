"""What the readers of all library layouts return, and the lines that the text readers share."""

import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from nucsift.core.errors import NucsiftError
from nucsift.core.sequences import SequenceBatch
from nucsift.io.files import TEXT_ERRORS
from nucsift.io.lineages import Label

MAX_LINE_LENGTH = 1 << 22


class Entry(NamedTuple):
    """What a file says about one record, apart from its sequence."""

    id: str
    label: Label = ()
    marker: str = ""
    taxid: str = ""


Chunk = tuple[list[Entry], SequenceBatch]


class _Rejoined(io.RawIOBase):
    """A stream with the bytes put back that were read to tell its layout."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Lines(Iterator[str]):
    """The lines of a text file, and the place of the last one for messages."""

    def __init__(self, stream: BinaryIO, name: str, head: bytes = b"") -> None:
        self.name = name
        self.number = 0
        self._text = io.TextIOWrapper(io.BufferedReader(_Rejoined(head, stream)), "utf-8", TEXT_ERRORS)

    def __next__(self) -> str:
        line = self._text.readline(MAX_LINE_LENGTH)
        if not line:
            raise StopIteration
        self.number += 1
        if "\0" in line:
            raise self.error("binary data or UTF-16, not plain text; save it as CSV or TSV in UTF-8")
        if len(line) == MAX_LINE_LENGTH:
            raise self.error(f"over the limit of {MAX_LINE_LENGTH:,} characters; give barcodes, not genomes")
        return line.removeprefix("\N{BYTE ORDER MARK}")

    def error(self, problem: str) -> NucsiftError:
        return NucsiftError(f"{self.name}, line {self.number}: {problem}")
