"""Options that the commands share."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import click

from nucsift import UsageError, defaults
from nucsift.cli.run import Run

# Give every option that names a file one of these types: that is how clashes are found.
INPUT = click.Path(allow_dash=True, readable=False)
OUTPUT = click.Path(allow_dash=True, readable=False)

Callback = Callable[..., None]

cutoff_option = click.option(
    "--cutoff",
    type=click.FloatRange(0, 1),
    default=defaults.CUTOFF,
    help="The least probability called coding.",
)


def is_given(name: str) -> bool:
    """Whether the user wrote an option, as against leaving it at its default."""
    return click.get_current_context().get_parameter_source(name) != click.core.ParameterSource.DEFAULT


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
            inputs = _paths(context, INPUT)
            if inputs.count("-") > 1:
                raise UsageError("standard input ('-') can be read only once; save it to a file first")
            with Run(context.info_name or "", values, inputs, _paths(context, OUTPUT)) as run:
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


def reading_options(command: Callback) -> Callback:
    """Add the options that say how transcripts are read."""

    def code(text: str) -> int | str:
        return defaults.AUTO if text.lower() == defaults.AUTO else int(text)

    options = [
        click.option(
            "--strand",
            type=click.Choice(defaults.STRANDS, case_sensitive=False),
            default=defaults.AUTO,
            help="both is for unoriented assemblies; auto learns it from the input.",
        ),
        click.option(
            "--code",
            type=code,
            default=defaults.AUTO,
            metavar="auto|N",
            help="NCBI's number for the nuclear genetic code; auto tells 6 (ciliates) from 1.",
        ),
    ]
    return add_options(command, options)


reads_option = click.option(
    "--reads",
    type=click.Choice(defaults.READS, case_sensitive=False),
    default=defaults.AUTO,
    help="raw is for uncorrected long reads with over 3% errors; auto learns it from the input.",
)


def describe_reading(about: Mapping[str, Any]) -> str:
    """What a run learned from its input, for the closing line."""
    learned = " ".join(f"--{name} {about[name]}" for name in about["learned"])
    return f"; read as {learned}" if learned else ""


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
    paths = (path for value in values for path in (value if isinstance(value, tuple) else [value]))
    return [path for path in paths if path is not None]
