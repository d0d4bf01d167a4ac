"""Expected failures. A message is one line: the file, the line or record, the cause and the remedy."""

from collections.abc import Collection


class NucsiftError(Exception):
    """The data cannot be used as it is. The command line exits with 1."""


class UsageError(NucsiftError):
    """The options do not make sense. The command line exits with 2."""


def require_choice(option: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise UsageError(f"there is no {option} {value!r}; choose {' or '.join(choices)}")


def require_probability(option: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise UsageError(f"the {option} must lie between 0 and 1, not {value}")


def some(names: list[str]) -> str:
    """The first few, for a message."""
    shown = ", ".join(repr(name[:60]) for name in names[:3])
    return shown + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
