"""`nucsift train`."""

from typing import Any

import click

import nucsift
from nucsift import UsageError, defaults
from nucsift.cli.options import (
    INPUT,
    ListingCommand,
    describe_reading,
    is_given,
    labelled_options,
    reading_options,
    shared_options,
)
from nucsift.cli.run import Run


@click.command("train", cls=ListingCommand)
@labelled_options
@reading_options
@click.option("--method", type=click.Choice(defaults.MODELS), default=defaults.MODEL, help="What to train.")
@click.option(
    "--base", type=INPUT, default=defaults.MODEL, metavar="NAME|FILE", help="The model to fine-tune."
)
@click.option("--afresh", is_flag=True, help="Start from nothing. csn-paper always does.")
@click.option(
    "--epochs",
    type=click.IntRange(min=1),
    show_default="{default}; {csn-paper} for csn-paper".format_map(defaults.EPOCHS),
    help="Passes over the data.",
)
@click.option(
    "--redraw-every",
    type=click.IntRange(min=1),
    metavar="N",
    help="csn-paper: new references every N epochs.",
)
@click.option("--seed", type=click.IntRange(min=0), default=defaults.SEED, help="One seed gives one model.")
@click.option(
    "--compare/--no-compare", default=True, help="Also measure the shipped model on the held-out genes."
)
@shared_options(report=False, output_help="Write the model here. Required.")
def command(run: Run, base: str, afresh: bool, **options: Any) -> None:
    """Train a coding model for your own species.

    It fine-tunes the shipped model, calibrates the result, and prints figures on held-out genes.
    Without lncRNAs it works from the mRNAs alone.
    """
    if run.options["output"] == "-":
        raise UsageError("name the model file with -o")
    if is_given("base") and (afresh or options["method"] != defaults.MODEL):
        raise UsageError("--afresh and --method csn-paper start from nothing; leave out --base")
    given = {name: value for name, value in options.items() if value != ()}
    model = nucsift.train_model(**given, base=None if afresh else base, threads=run.threads)
    nucsift.save_model(model, run.output)
    lines = [
        f"wrote {run.options['output']}{describe_reading(model.provenance)}",
        "Error on held-out genes (calibration error in brackets):",
    ]
    width = max(len(row["set"]) for row in model.provenance["held_out"])
    for row in model.provenance["held_out"]:
        figures = (
            f"{name} {row[name]['error']:6.2%} ({row[name]['calibration_error']:.3f})"
            for name in ("new", "shipped")
            if name in row
        )
        lines.append(f"  {row['set']:{width}} {row['records']:7,} records   " + "   ".join(figures))
    run.finish(
        nucsift.Table({}, {"method": model.method, **model.provenance}, command="train"), "\n".join(lines)
    )
