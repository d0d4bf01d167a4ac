"""Options that the commands share, and the checks that keep outputs off inputs."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from nucsift.cli.run import Run
from nucsift.core.errors import UsageError

# Give every option that names a file one of these types: that is how clashes are found.
INPUT = click.Path(allow_dash=True, readable=False)
OUTPUT = click.Path(allow_dash=True, readable=False, dir_okay=False)

Callback = Callable[..., None]


def add_options(command: Callback, options: Iterable[Callable[[Callback], Callback]]) -> Callback:
    """Add click's options so that help lists them in the given order."""
    for option in reversed(list(options)):
        option(command)
    return command


def shared_options(
    *, report: bool = True, output_help: str = "Write the table here."
) -> Callable[[Callback], Callback]:
    """Add the options of every command. The command gets them as its first argument, a `Run`."""
    options = [
        click.option("-o", "--output", type=OUTPUT, default="-", show_default=False, help=output_help),
        click.option("--summary", type=OUTPUT, help="Write the options, counts and versions here, as JSON."),
        click.option("--report", type=OUTPUT, help="Write a self-contained HTML page here.")
        if report
        else None,
        click.option(
            "--threads", type=click.IntRange(min=1), show_default="all usable CPUs", help="CPUs to use."
        ),
        click.option("--quiet", is_flag=True, help="Print no progress or closing summary."),
    ]

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def with_run(**values: Any) -> None:
            context = click.get_current_context()
            _refuse_clashes(_paths(context, INPUT), _paths(context, OUTPUT))
            with Run(context.info_name or "", values, _paths(context, OUTPUT)) as run:
                command(run, **{name: value for name, value in values.items() if name not in Run.OPTIONS})

        return add_options(with_run, filter(None, options))

    return decorate


def labelled_options(command: Callback) -> Callback:
    """Add the options that give transcripts of known class."""
    options = [
        click.option("--coding", type=INPUT, multiple=True, metavar="FILE...", help="mRNAs."),
        click.option("--noncoding", type=INPUT, multiple=True, metavar="FILE...", help="lncRNAs."),
        click.option(
            "--annotation",
            type=INPUT,
            multiple=True,
            metavar="FILE...",
            help="Or: take both classes from a GTF's or GFF3's biotypes.",
        ),
        click.option("--genome", type=INPUT, metavar="FASTA", help="The genome of the annotation."),
    ]
    return add_options(command, options)


class ListingCommand(click.Command):
    """Lets a repeatable option take several values, so that `--coding *.fa` works. click has no such form."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        repeatable = {name for option in self.params if option.multiple for name in option.opts}
        spelled_out: list[str] = []
        current = ""
        for word in args:
            if word.startswith("-") and word != "-":
                current = word.partition("=")[0]
            elif current in repeatable and spelled_out[-1] != current:
                spelled_out.append(current)
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


def _paths(context: click.Context, kind: click.Path) -> list[str]:
    values = [context.params[option.name or ""] for option in context.command.params if option.type is kind]
    return [path for value in values for path in (value if isinstance(value, tuple) else [value]) if path]


def _refuse_clashes(inputs: list[str], outputs: list[str]) -> None:
    if inputs.count("-") > 1:
        raise UsageError("standard input ('-') can be read only once; save it to a file first")
    read = {_identity("/dev/stdin" if path == "-" else path) for path in inputs}
    written = set()
    for path in outputs:
        identity = "standard output" if path == "-" else _identity(path)
        if identity is None:
            continue
        if identity in read:
            raise UsageError(f"{path} is an input of this run, and would be replaced; choose another name")
        if identity in written:
            raise UsageError(
                f"two outputs would go to {identity if path == '-' else path}; name each its own file"
            )
        written.add(identity)


def _identity(name: str) -> object:
    """The same for all names of one file, and None for devices, which may be shared."""
    path = Path(name)
    if not path.exists():
        return path.resolve()
    return (path.stat().st_dev, path.stat().st_ino) if path.is_file() else None
