"""Opening inputs, and writing outputs that appear whole or not at all."""

import io
import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import BinaryIO, Self, cast

from xopen import xopen

from nucsift.core.errors import NucsiftError

PathLike = str | os.PathLike[str]

# Bytes that are not UTF-8 pass through unchanged, so an id is written exactly as it was read.
TEXT_ERRORS = "surrogateescape"

_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_DECOMPRESSION_ERRORS = (EOFError, OSError, lzma.LZMAError, zlib.error)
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
    """Open a file, or standard input for `-`, and decompress it. A failed read names the file."""
    name = display_name(path)
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if os.fspath(path) == "-" else stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise NucsiftError(f"{name}: {error.strerror}; check the path") from None
        try:
            yield stack.enter_context(xopen(raw, "rb", threads=0))
        except Exception as error:
            package = type(error).__module__.partition(".")[0]
            if not (isinstance(error, _DECOMPRESSION_ERRORS) or package in _DECOMPRESSOR_PACKAGES):
                raise
            raise NucsiftError(
                f"{name}: the file is truncated or damaged ({error}); copy or download it again"
            ) from None


class _NamedOutput(io.FileIO):
    """A file whose write errors name the user's path rather than the temporary one."""

    shown_as = ""

    def write(self, data: object, /) -> int:
        with _writing(self.shown_as):
            return super().write(cast("bytes", data))


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NucsiftError(
            f"cannot write {name}: {error.strerror}; free space or choose another place"
        ) from None


class OutputFiles:
    """Files that take their names together, once all are complete, or else leave no trace."""

    def __init__(self) -> None:
        self._streams = ExitStack()
        self._final_paths: dict[Path, Path] = {}

    def open(self, path: PathLike) -> BinaryIO:
        """Start a file, or standard output for `-`. A suffix such as `.gz` compresses it."""
        name = "standard output" if os.fspath(path) == "-" else os.fspath(path)
        with _writing(name):
            raw = self._open_raw(path)
        raw.shown_as = name
        stream: BinaryIO = self._streams.enter_context(io.BufferedWriter(raw))
        if name.endswith(_COMPRESSED_SUFFIXES):
            compressed = xopen(stream, "wb", threads=0, format=name.rpartition(".")[2])
            return self._streams.enter_context(compressed)
        return stream

    def _open_raw(self, path: PathLike) -> _NamedOutput:
        if os.fspath(path) in ("-", "/dev/stdout"):
            return _NamedOutput(1, "wb", closefd=False)
        if Path(path).exists() and not Path(path).is_file():
            return _NamedOutput(path, "wb")  # A pipe or a device cannot be replaced.
        final = Path(path).resolve()
        unfinished = final.with_name(f".nucsift-{os.urandom(6).hex()}.unfinished")
        self._final_paths[unfinished] = final
        raw = _NamedOutput(unfinished, "xb")
        if final.exists():
            unfinished.chmod(final.stat().st_mode)  # A private file stays private.
        return raw

    def discard(self) -> None:
        for unfinished in self._final_paths:
            with suppress(OSError):
                unfinished.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is not None:
                with suppress(OSError, NucsiftError):
                    self._streams.close()
                return
            self._streams.close()
            for unfinished, final in self._final_paths.items():
                with _writing(str(final)):
                    unfinished.replace(final)
        finally:
            self.discard()
