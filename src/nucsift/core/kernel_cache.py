"""Where compiled kernels are kept between runs.

numba's own cache misses edits in other files, cannot be read from a read-only folder, and stops at a damaged
file. This one takes its place. It needs four of numba's private names: a dispatcher's `_cache`, a compiled
function's `_reduce` and `_rebuild`, and the runtime, `rtsys`.
"""

import hashlib
import logging
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_SOURCE_ROOT = Path(__file__).parents[2]
_PROJECT_IMPORT = re.compile(r"^(?:from|import) (nucsift[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)
_DIGEST_BYTES = hashlib.sha256().digest_size
_USER = os.getuid() if hasattr(os, "getuid") else 0  # Windows has no such numbers.
log = logging.getLogger(__name__)


class KernelCache(NullCache):  # type: ignore[misc]
    """One file for each kernel, signature, processor and state of the source. It starts with a checksum."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._fingerprint = fingerprint(function.__module__)  # Now, while the source is what was imported.

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba's own cache loads its whole compiler, a third of the start-up.
        name = self._file_name(signature, context.codegen())
        for folder in _folders():
            if payload := _read(folder / name):
                return CompileResult._rebuild(context, *pickle.loads(payload))
            _check_chosen_folder()
        _announce_compilation()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Code that holds the address of a large global array is valid in this process only.
        if (folder := _writable_folder()) and not compiled.library.has_dynamic_globals:
            _write(folder / self._file_name(signature, compiled.codegen), dumps(compiled._reduce()))

    def _file_name(self, signature: Any, codegen: Any) -> str:
        versions = (sys.version_info[:2], numba.__version__, llvmlite.__version__, np.__version__)
        key = (self._fingerprint, signature, codegen.magic_tuple(), versions, numba.config.BOUNDSCHECK)
        return f"{self._function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.nbc"


def fingerprint(module: str) -> str:
    """A hash of a module's source, and of every module of the project that it imports, however indirectly."""
    digests: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in digests:
            digests[name], imported = _scan(name)
            waiting += imported
    return hashlib.sha256(b"".join(digests.values())).hexdigest()


@cache
def _scan(module: str) -> tuple[bytes, list[str]]:
    """A module's digest, and the names that it imports. A name that is no module has neither."""
    base = _SOURCE_ROOT.joinpath(*module.split("."))
    path = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
    if not path.is_file():
        return b"", []
    source = path.read_bytes()
    imported = []
    for origin, names in _PROJECT_IMPORT.findall(source.decode()):
        imported.append(origin)
        if _SOURCE_ROOT.joinpath(*origin.split(".")).is_dir():
            imported += [f"{origin}.{name}" for name in re.findall(r"\w+", names)]
    return hashlib.sha256(source).digest(), imported


def _read(path: Path) -> bytes | None:
    """A file's payload, if it is whole. It will be run, so its owner must be one who could alter ours."""
    with suppress(OSError), path.open("rb") as file:
        if os.fstat(file.fileno()).st_uid in (_USER, 0, Path(__file__).stat().st_uid):
            digest, payload = file.read(_DIGEST_BYTES), file.read()
            if digest == _digest(path, payload):
                return payload
    return None


def _write(path: Path, payload: bytes) -> None:
    """A full disk costs the next run its quick start, and does not stop this one."""
    unfinished = path.with_suffix(f".{os.urandom(6).hex()}")
    with suppress(OSError):
        try:
            with open(unfinished, "xb", opener=lambda name, flags: os.open(name, flags, 0o644)) as file:
                file.write(_digest(path, payload) + payload)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


def _digest(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


@cache
def _folders() -> list[Path]:
    """In order of preference. Containers often have no writable home, and some have nothing writable."""
    chosen = os.environ.get("NUCSIFT_CACHE")
    folders = [Path(chosen or platformdirs.user_cache_dir("nucsift")).absolute()]
    with suppress(OSError):
        folders.append(Path(tempfile.gettempdir(), f"nucsift-{_USER}"))
    return folders


@cache
def _writable_folder() -> Path | None:
    return next((folder for folder in _folders() if not _why_unwritable(folder)), None)


def _why_unwritable(folder: Path) -> str | None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
    return None


@cache
def _check_chosen_folder() -> None:
    """Called once a kernel is missing, so that a whole cache in a read-only image gets no warning."""
    if os.environ.get("NUCSIFT_CACHE") and (reason := _why_unwritable(_folders()[0])):
        other = _writable_folder()
        log.warning(
            "NUCSIFT_CACHE (%s) lacks kernels and cannot be written: %s; %s",
            _folders()[0],
            reason,
            f"they are kept in {other}" if other else "every run compiles them",
        )


@cache
def _announce_compilation() -> None:
    later = "later runs start at once" if _writable_folder() else "set NUCSIFT_CACHE to a folder to keep them"
    log.info(
        "a first run compiles kernels for this machine, which takes some seconds; %s",
        later,
        extra={"keep": True},
    )
