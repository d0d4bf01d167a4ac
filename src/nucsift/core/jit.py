"""How kernels are compiled, and where the machine code is kept between runs."""

import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.core.event
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).parents[2]
_PROJECT_IMPORT = re.compile(r"^from (nucsift[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile a function on its first call. It runs without the GIL, so a thread pool scales it."""
    folder = _cache_folder()
    users_setting = numba.config.CACHE_DIR
    if folder:
        numba.config.CACHE_DIR = str(folder / _fingerprint(function.__module__))
    try:
        options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        compiled = numba.njit(cache=folder is not None, **options)(function)
    finally:
        numba.config.CACHE_DIR = users_setting
    compiled._cache.save_overload = partial(_save_if_possible, compiled._cache.save_overload)
    return cast("Function", compiled)


def _save_if_possible(save: Callable[..., None], *arguments: object) -> None:
    """A full disk or quota costs the next run its quick start. numba would let it stop this one."""
    with suppress(OSError):
        save(*arguments)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call. It is cached as a part of them."""
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast("Function", numba.njit(forceinline=True, **options)(function))


@cache
def _cache_folder() -> Path | None:
    """The first usable folder. Containers often have no writable home, and some have nothing writable."""
    preferred = os.environ.get("NUCSIFT_CACHE") or platformdirs.user_cache_dir("nucsift")
    if _is_ours(Path(preferred)):
        return Path(preferred)
    try:
        fallback = Path(tempfile.gettempdir(), f"nucsift-{os.getuid()}")
    except OSError:
        return None
    return fallback if not fallback.is_symlink() and _is_ours(fallback) else None


def _is_ours(folder: Path) -> bool:
    """The cache holds code that will be run, so it must not belong to another user."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder.stat().st_uid == os.getuid() and os.access(folder, os.W_OK)
    except OSError:
        return False


@cache
def _fingerprint(module: str) -> str:
    """Hash a module with all that it imports: numba's own check misses edits in other files."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        path = _SOURCE_ROOT.joinpath(*name.split(".")).with_suffix(".py")
        if name not in sources and path.is_file():
            sources[name] = path.read_bytes()
            for origin, names in _PROJECT_IMPORT.findall(sources[name].decode()):
                is_package = _SOURCE_ROOT.joinpath(*origin.split(".")).is_dir()
                waiting += (
                    [f"{origin}.{part}" for part in re.findall(r"\w+", names)] if is_package else [origin]
                )
    settings = f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode()
    return hashlib.sha256(b"".join([settings, *sources.values()])).hexdigest()[:16]


class _CompilationNotice(numba.core.event.Listener):  # type: ignore[misc]
    """Explains the one slow start after an install."""

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"].py_func.__module__.startswith("nucsift."):
            _announce_compilation()

    def on_end(self, event: Any) -> None:
        pass


@cache
def _announce_compilation() -> None:
    later = "later runs start at once" if _cache_folder() else "set NUCSIFT_CACHE to a folder to keep them"
    log.info(
        "a first run compiles kernels for this machine, which takes some seconds; %s",
        later,
        extra={"keep": True},
    )


numba.core.event.register("numba:compile", _CompilationNotice())
