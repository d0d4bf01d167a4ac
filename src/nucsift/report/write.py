"""Writing a result's summary and its report."""

import json
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from nucsift import __version__
from nucsift.core.errors import UsageError
from nucsift.core.table import Table
from nucsift.io.output_files import Destination, OutputFiles

SUMMARY_SCHEMA_VERSION = 1

# Each has a module with its `<command>_page`. They are imported late, as matplotlib is slow to load.
_PAGES = ("coding", "evaluate", "outgroups", "audit", "identify")


def write_summary(
    result: Table,
    path: Destination,
    *,
    options: Mapping[str, Any] | None = None,
    warnings: Sequence[str] = (),
    seconds: float | None = None,
) -> None:
    """Write the JSON of `--summary`. The options, warnings and time are recorded as they are given."""
    summary = _summary(result, options, warnings, seconds)
    with OutputFiles() as files:
        files.open(path).write(json.dumps(summary, indent=2, allow_nan=False, default=str).encode() + b"\n")


def write_report(
    result: Table,
    path: Destination,
    *,
    options: Mapping[str, Any] | None = None,
    warnings: Sequence[str] = (),
) -> None:
    """Write the page of `--report`. It shows the options and warnings that are given."""
    from nucsift.report.page import render

    if result.command not in _PAGES:
        raise UsageError("a report needs a whole result, as a function such as audit_library returned it")
    page = getattr(import_module(f"nucsift.report.{result.command}"), f"{result.command}_page")(result)
    with OutputFiles() as files:
        files.open(path).write(render(page, _summary(result, options, warnings, None)))


def _summary(
    result: Table, options: Mapping[str, Any] | None, warnings: Sequence[str], seconds: float | None
) -> dict[str, Any]:
    return {
        "schema_version": SUMMARY_SCHEMA_VERSION,
        "nucsift_version": __version__,
        "command": result.command,
        "options": dict(options or {}),
        "seconds": seconds,
        "warnings": list(warnings),
        "result": result.about,
    }
