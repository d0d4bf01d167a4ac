"""Find the sequences that are not what they seem."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["NucsiftError", "Table", "UsageError"]

if TYPE_CHECKING:
    from nucsift.core.errors import NucsiftError, UsageError
    from nucsift.core.table import Table

# Imported on first use, so that `nucsift --help` never waits for NumPy and numba.
_HOMES = {
    "NucsiftError": "core.errors",
    "Table": "core.table",
    "UsageError": "core.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nucsift' has no attribute {name!r}")
    return getattr(import_module(f"nucsift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
