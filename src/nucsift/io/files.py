"""Opening inputs."""

import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile

from xopen import xopen

from nucsift.core.errors import NucsiftError
from nucsift.io.archives import ZIP_SIGNATURE, unzipped

PathLike = str | os.PathLike[str]

# Bytes that are not UTF-8 pass through unchanged, so an id is written exactly as it was read.
TEXT_ERRORS = "surrogateescape"

_DECOMPRESSION_ERRORS = (BadZipFile, EOFError, OSError, lzma.LZMAError, zlib.error)
# xopen picks these by platform and version, and their errors share no base class.
_DECOMPRESSOR_PACKAGES = {
    "backports",
    "compression",
    "igzip_lib",
    "isal",
    "isal_zlib",
    "zlib_ng",
}


def display_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


@contextmanager
def open_input(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file, or standard input for `-`, and decompress or unzip it. A failed read names the file."""
    name = display_name(path)
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if os.fspath(path) == "-" else stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise NucsiftError(f"{name}: {error.strerror}; check the path") from None
        try:
            if hasattr(raw, "peek") and raw.peek(4).startswith(ZIP_SIGNATURE):
                yield stack.enter_context(unzipped(raw, name))
            else:
                yield stack.enter_context(xopen(raw, "rb", threads=0))
        except Exception as error:
            package = type(error).__module__.partition(".")[0]
            if not (isinstance(error, _DECOMPRESSION_ERRORS) or package in _DECOMPRESSOR_PACKAGES):
                raise
            raise NucsiftError(
                f"{name}: the file is truncated or damaged ({error}); copy or download it again"
            ) from None
