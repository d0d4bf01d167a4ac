"""One run of a command: its output files, its messages and its summary."""

import json
import logging
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from types import TracebackType
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar, Self

from nucsift import __version__
from nucsift.io.files import OutputFiles

if TYPE_CHECKING:
    from rich.status import Status

    from nucsift.core.table import Table

SUMMARY_SCHEMA_VERSION = 1


class Messages(logging.Handler):
    """Shows the library's log: warnings as lines, and progress as one changing line on a terminal."""

    def __init__(self, *, quiet: bool) -> None:
        super().__init__(logging.WARNING if quiet else logging.INFO)
        self.warnings: list[str] = []
        self.remarks: list[str] = []
        self._status: Status | None = None

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno >= logging.WARNING:
            self.warnings.append(text)
            print(f"nucsift: warning: {text}", file=sys.stderr)
        elif getattr(record, "keep", False):
            # In a log it waits for success, so that a failure is still one line.
            self.remarks.append(text)
            if sys.stderr.isatty():
                self.print_remarks()
        elif sys.stderr.isatty():
            self._show(text)

    def print_remarks(self) -> None:
        while self.remarks:
            print(f"nucsift: {self.remarks.pop(0)}", file=sys.stderr)

    def _show(self, text: str) -> None:
        from rich.console import Console
        from rich.text import Text

        if self._status is None:
            self._status = Console(stderr=True).status("")
            self._status.start()
        self._status.update(Text(text))

    def clear(self) -> None:
        if self._status:
            self._status.stop()
            self._status = None


class Run:
    """Opens every output before the work starts, so that a bad path costs no time."""

    OPTIONS = ("output", "summary", "report", "threads", "quiet")
    _current: ClassVar["Run | None"] = None

    def __init__(self, command: str, options: Mapping[str, Any], output_paths: list[str]) -> None:
        self.command = command
        self.options = options
        self.threads: int | None = options["threads"]
        self.wants_report = bool(options.get("report"))
        self._output_paths = output_paths
        self._files = OutputFiles()
        self._messages = Messages(quiet=options["quiet"])
        self._started = time.perf_counter()
        self._closing_line = ""

    @property
    def output(self) -> BinaryIO:
        return self.file(self.options["output"])

    def file(self, path: str) -> BinaryIO:
        """The open stream for the value of an option of type `OUTPUT`."""
        if path == "-":
            self._messages.clear()
        return self._streams[path]

    def write(self, table: "Table", path: str | None = None) -> None:
        """Write a whole table to `--output`, or to another output."""
        from nucsift.io.tables import TableWriter

        TableWriter(self.file(path) if path else self.output).write(table)

    def finish(self, result: "Table", closing_line: str) -> None:
        """Write `--summary` and `--report`. The line is printed once all files are in place."""
        self._closing_line = closing_line
        summary = {
            "schema_version": SUMMARY_SCHEMA_VERSION,
            "nucsift_version": __version__,
            "command": self.command,
            "options": dict(self.options),
            "seconds": round(time.perf_counter() - self._started, 3),
            "warnings": self._messages.warnings,
            "result": result.about,
        }
        if path := self.options["summary"]:
            self.file(path).write(json.dumps(summary, indent=2, allow_nan=False).encode() + b"\n")
        if self.wants_report:
            from nucsift.report import render_report

            self.file(self.options["report"]).write(render_report(result, summary))

    @classmethod
    def abandon(cls) -> None:
        """Remove the current run's unfinished files, for a process that is about to be stopped."""
        if cls._current:
            cls._current._files.discard()
            cls._current._messages.clear()

    def __enter__(self) -> Self:
        Run._current = self
        logger = logging.getLogger("nucsift")
        with ExitStack() as stack:
            stack.callback(self._messages.clear)
            stack.callback(logger.setLevel, logger.level)
            stack.callback(logger.removeHandler, self._messages)
            logger.setLevel(logging.INFO)
            logger.addHandler(self._messages)
            stack.enter_context(self._files)
            self._streams = {path: self._files.open(path) for path in self._output_paths}
            self._cleanup = stack.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._cleanup.__exit__(kind, error, trace)
        Run._current = None
        if error is None and self._closing_line and not self.options["quiet"]:
            self._messages.print_remarks()
            print(f"nucsift {self.command}: {self._closing_line}", file=sys.stderr)
