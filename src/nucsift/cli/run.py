"""One run of a command: its output files, its messages and its summary."""

import logging
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from types import TracebackType
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar, Self

import nucsift

if TYPE_CHECKING:
    from rich.status import Status


class Messages(logging.Handler):
    """Shows the library's log: warnings as lines, and progress as one changing line on a terminal."""

    def __init__(self, *, quiet: bool) -> None:
        super().__init__(logging.WARNING if quiet else logging.INFO)
        self.warnings: list[str] = []
        self.remarks: list[str] = []
        self.shows_progress = sys.stderr.isatty()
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
        elif self.shows_progress:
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

    def __init__(
        self, command: str, options: Mapping[str, Any], input_paths: list[str], output_paths: list[str]
    ) -> None:
        self.command = command
        self.options = options
        self.threads: int | None = options["threads"]
        self._output_paths = output_paths
        self._files = nucsift.OutputFiles(input_paths)
        self._messages = Messages(quiet=options["quiet"])
        self._started = time.perf_counter()
        self._closing_line = ""

    @property
    def output(self) -> BinaryIO:
        return self._stream(self.options["output"])

    @property
    def has_report(self) -> bool:
        return self.options.get("report") is not None

    def file(self, path: str | None) -> BinaryIO | None:
        """The open stream for the value of an option of type `OUTPUT`."""
        return None if path is None else self._stream(path)

    def _stream(self, path: str) -> BinaryIO:
        if path == "-" and sys.stdout.isatty():  # Progress would write over it.
            self._messages.shows_progress = False
            self._messages.clear()
        return self._streams[path]

    def finish(self, result: "nucsift.Table", closing_line: str) -> None:
        """Write `--summary` and `--report`. The line is printed once all files are in place."""
        self._closing_line = closing_line
        for whose, about in (("", result.about), ("reference ", result.about.get("reference"))):
            if isinstance(about, dict) and about.get("left_out"):
                self._closing_line += f"; {about['left_out']:,} {whose}records of other markers left out"
        seconds, warnings = round(time.perf_counter() - self._started, 3), self._messages.warnings
        if summary := self.file(self.options["summary"]):
            nucsift.write_summary(result, summary, options=self.options, warnings=warnings, seconds=seconds)
        if report := self.file(self.options.get("report")):
            nucsift.write_report(result, report, options=self.options, warnings=warnings)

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
