"""`nucsift evaluate`."""

from typing import Any

import click

import nucsift
from nucsift import defaults
from nucsift.cli.options import (
    INPUT,
    ListingCommand,
    cutoff_option,
    describe_reading,
    labelled_options,
    reading_options,
    reads_option,
    shared_options,
)
from nucsift.cli.run import Run


@click.command("evaluate", cls=ListingCommand)
@labelled_options
@reading_options
@reads_option
@click.option(
    "--model",
    "models",
    type=INPUT,
    multiple=True,
    default=[defaults.MODEL],
    metavar="NAME|FILE...",
    help="Models to measure.",
)
@click.option(
    "--calls", type=INPUT, multiple=True, metavar="TSV...", help="Tables from CPAT, CPC2 or nucsift."
)
@cutoff_option
@click.option(
    "--cpat-cutoff",
    type=click.FloatRange(0, 1),
    show_default=str(defaults.CPAT_CUTOFF),
    help="The same for CPAT's tables.",
)
@shared_options()
def command(run: Run, **options: Any) -> None:
    """Measure coding models on transcripts of known class.

    Each figure has a 95% interval. Each model or table after the first is compared with the first
    by McNemar's test.
    """
    table = nucsift.evaluate_models(
        **{name: value for name, value in options.items() if value != ()}, threads=run.threads
    )
    nucsift.write_table(table, run.output)
    errors = ", ".join(f"{row['model']} {row['error']:.2%}" for row in table.about["errors"])
    sizes = "{coding:,} coding and {noncoding:,} non-coding".format(**table.about)
    run.finish(table, f"{sizes}{describe_reading(table.about)}; mean error of the two classes: {errors}")
