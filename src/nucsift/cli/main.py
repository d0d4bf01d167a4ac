"""The entry point, and the one place where errors become messages."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from types import FrameType
from typing import NoReturn

import click

from nucsift import NucsiftError, UsageError, __version__
from nucsift.cli.run import Run

_COMMANDS = ("coding", "train", "evaluate", "outgroups", "audit", "identify")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"nucsift.cli.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="nucsift")
def nucsift() -> None:
    """Find the sequences that are not what they seem."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    try:
        with nucsift.make_context("nucsift", arguments) as context:
            nucsift.invoke(context)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "nucsift"
        return _fail(f"{error.format_message()} See '{command} --help'.", 2)
    except NucsiftError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        return 141  # As if by SIGPIPE.
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError:
        return _fail("out of memory; give the job more, or use fewer threads or a smaller input", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)
    return 0


def run_program() -> NoReturn:
    """`main` as a whole process, with the settings that a library must not impose."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Our own pool does the work; BLAS threads would only spin.
    gc.set_threshold(200_000, 50, 50)  # Importing numba makes many objects and little garbage.
    bytes(30 << 20)  # After freeing so large a block, glibc reuses batches' memory rather than map it anew.
    for number in (own for own in signal.Signals if own.name in ("SIGINT", "SIGTERM", "SIGHUP")):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop_now)
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # It copes with a read-only home, but says so.
    status = main()
    gc.freeze()  # Spares the interpreter a slow last collection.
    sys.exit(status)


def _stop_now(number: int, frame: FrameType | None) -> NoReturn:
    """An exception could be swallowed by the compiler's callbacks, or wait for a busy thread."""
    with suppress(OSError, RuntimeError):
        Run.abandon()
        _fail("interrupted", 0)
    os._exit(128 + number)


def _fail(message: str, status: int) -> int:
    print("nucsift: error:", *message.splitlines(), file=sys.stderr, flush=True)
    return status
