"""Timing whole processes, and printing the figures as Markdown."""

import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

NUCSIFT = (sys.executable, "-m", "nucsift")


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def measure(*command: object, repeats: int = 1, cwd: Path | None = None) -> Timing:
    """The fastest of some runs. Standard output is discarded; a failure stops the benchmark."""
    return min((_run_once(list(map(str, command)), cwd) for _ in range(repeats)), key=lambda t: t.seconds)


def _run_once(command: list[str], cwd: Path | None) -> Timing:
    # GNU time starts the command, since a child of ours would inherit our own peak memory.
    with tempfile.NamedTemporaryFile("r") as usage:
        started = time.perf_counter()
        done = subprocess.run(
            ["time", "--format=%U %S %M", f"--output={usage.name}", *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            cwd=cwd,
        )
        seconds = time.perf_counter() - started
        if done.returncode:
            sys.exit(f"{shlex.join(command)} failed: {done.stderr[-1000:]}")
        user, system, peak_kb = map(float, usage.read().split())
    return Timing(seconds, user + system, peak_kb / 1024)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are printed as they come, so a generator shows its progress."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
