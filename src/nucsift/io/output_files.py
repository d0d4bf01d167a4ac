"""Outputs that appear whole or not at all, and never in the place of an input."""

import errno
import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import BinaryIO, Self, cast

from xopen import xopen

from nucsift.core.errors import NucsiftError, UsageError
from nucsift.io.files import PathLike

Destination = PathLike | BinaryIO
"""A path, `-` for standard output, or a file that is open for writing bytes."""

_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_MAX_LINKS = 40  # As many as Linux follows.
_REMEDIES = {
    errno.ENOSPC: "free space or choose another place",
    errno.EDQUOT: "free space or choose another place",
    errno.ELOOP: "repair the link or choose another name",
}


class OutputFiles:
    """Files that take their names together, once all are complete, or else leave no trace.

    Args:
        inputs: Files that no output may replace. A folder stands for the files of NCBI's taxonomy in it.
    """

    def __init__(self, inputs: Iterable[PathLike] = ()) -> None:
        self._inputs = list(inputs)
        self._streams = ExitStack()
        self._final_paths: dict[Path, Path] = {}
        self._replaced: set[object] = set()
        self._continued: set[object] = set()
        self._has_standard_output = False

    def open(self, path: Destination) -> BinaryIO:
        """Start a file. A suffix such as `.gz` compresses it. A file that is open already stays as it is."""
        if not isinstance(path, str | os.PathLike):
            if isinstance(path, io.TextIOBase) or not hasattr(path, "write"):
                raise UsageError(f"an output is a path or a file opened with 'wb', not {type(path).__name__}")
            return path
        name = "standard output" if os.fspath(path) == "-" else os.fspath(path)
        with _writing(name):
            raw = self._open_raw(os.fspath(path), name)
        raw.shown_as = name
        stream: BinaryIO = self._streams.enter_context(io.BufferedWriter(raw))
        if name.endswith(_COMPRESSED_SUFFIXES):
            compressed = xopen(stream, "wb", threads=0, format=name.rpartition(".")[2])
            return self._streams.enter_context(compressed)
        return stream

    def _open_raw(self, path: str, name: str) -> "_NamedOutput":
        if not path:
            raise UsageError("the name of an output is empty; give a file name, or - for standard output")
        if path.endswith(("/", "/.")) or Path(path).is_dir():
            raise UsageError(f"{path} names a folder; give the name of a file in it")
        if path == "-" and self._has_standard_output:
            raise UsageError("two outputs would go to standard output; name each its own file")
        self._has_standard_output |= path == "-"
        descriptor = 1 if path == "-" else _descriptor(Path(path))
        identity = _identity(path if descriptor is None else descriptor)
        self._refuse_clash(identity, name, replaces=descriptor is None)
        if descriptor is not None:  # It may lead to a log, which is added to and not replaced.
            return _NamedOutput(descriptor, "wb", closefd=False)
        if identity is None:  # A pipe or a device cannot be replaced.
            return _NamedOutput(path, "wb")
        return self._start_file(Path(path).resolve(), name)

    def _refuse_clash(self, identity: object, name: str, *, replaces: bool) -> None:
        if identity is None:
            return
        if identity in _identities(self._inputs):
            raise UsageError(f"{name} is an input of this run, and would be replaced; choose another name")
        if identity in self._replaced or (replaces and identity in self._continued):
            raise UsageError(f"two outputs would go to {name}; name each its own file")
        (self._replaced if replaces else self._continued).add(identity)

    def _start_file(self, final: Path, name: str) -> "_NamedOutput":
        mode = final.stat().st_mode if final.exists() else None
        # Renaming would pass over the protection, and `access` alone lets the superuser do so.
        if mode is not None and not (mode & 0o222 and os.access(final, os.W_OK)):
            raise NucsiftError(f"{name} is write-protected; choose another name, or remove the file")
        unfinished = final.with_name(f".nucsift-{os.urandom(6).hex()}.unfinished")
        self._final_paths[unfinished] = final
        raw = _NamedOutput(unfinished, "xb")
        if mode is not None:
            unfinished.chmod(mode)  # A private file stays private.
        return raw

    def discard(self) -> None:
        """Remove the files that are not in place yet."""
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
        remedy = _REMEDIES.get(error.errno or 0, "choose another place")
        raise NucsiftError(f"cannot write {name}: {error.strerror}; {remedy}") from None


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as `/dev/stderr` or `/dev/fd/3` stands for."""
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _identity(file: PathLike | int) -> object:
    """The same for all names of one file, and None for pipes and devices, which may be shared."""
    try:
        status = os.stat(file)  # noqa: PTH116  (it may be a descriptor)
    except FileNotFoundError:
        return os.path.realpath(cast("PathLike", file))
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _identities(inputs: list[PathLike]) -> Iterator[object]:
    for path in inputs:
        with suppress(OSError):  # Its reader will say what is wrong with it.
            if os.fspath(path) == "-":
                yield _identity(0)
            else:
                yield from map(_identity, Path(path).glob("*.dmp") if Path(path).is_dir() else [path])
