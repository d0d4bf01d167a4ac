"""The lines of a text file, for every reader but FASTA's."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from nucsift.core.errors import NucsiftError
from nucsift.io.files import TEXT_ERRORS, PathLike, display_name, open_input

MAX_LINE_LENGTH = 1 << 22
"""Four times the longest record, so that only a genome or a binary file reaches it."""


class Lines:
    """An open file's lines, each ending in `\\n`, and the number of the last one for messages.

    `head` is what the caller has already read of the stream. Iterating again goes on from where it stopped.
    """

    def __init__(self, stream: BinaryIO, name: str, head: bytes = b"", encoding: str = "utf-8") -> None:
        self.name = name
        self.number = 0
        self._lines = self._read(io.BufferedReader(_Rejoined(head, stream), 1 << 18), encoding)

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def error(self, problem: str) -> NucsiftError:
        return NucsiftError(f"{self.name}, line {self.number}: {problem}")

    def _read(self, stream: BinaryIO, encoding: str) -> Iterator[str]:
        text = io.TextIOWrapper(stream, encoding, TEXT_ERRORS)
        try:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_LENGTH), ""), 1):
                self.number = number
                if "\0" in line:
                    raise self.error("binary data or UTF-16, not plain text; save it as text in UTF-8")
                if len(line) == MAX_LINE_LENGTH:
                    raise self.error(f"over the limit of {MAX_LINE_LENGTH:,} characters; is this a genome?")
                yield line.removeprefix("\N{BYTE ORDER MARK}")
        except UnicodeError:
            raise self.error("the text is damaged after this line; save it as text in UTF-8") from None


@contextmanager
def open_lines(path: PathLike) -> Iterator[Lines]:
    with open_input(path) as stream:
        yield Lines(stream, display_name(path))


class _Rejoined(io.RawIOBase):
    """A stream with the bytes put back that were read to tell its layout."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._head.readinto(buffer) or int(self._rest.readinto(buffer))  # type: ignore[attr-defined]
