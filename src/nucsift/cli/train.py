"""`nucsift train`."""

from typing import Any

import click

from nucsift.cli.options import INPUT, ListingCommand, labelled_options, shared_options
from nucsift.cli.run import Run
from nucsift.core.errors import UsageError


@click.command("train", cls=ListingCommand)
@labelled_options
@click.option(
    "--method", type=click.Choice(["default", "csn-paper"]), default="default", help="What to train."
)
@click.option("--base", type=INPUT, default="default", metavar="NAME|FILE", help="The model to fine-tune.")
@click.option("--afresh", is_flag=True, help="Start from nothing. csn-paper always does.")
@click.option(
    "--epochs", type=click.IntRange(min=1), show_default="12; 60 for csn-paper", help="Passes over the data."
)
@click.option(
    "--redraw-every",
    type=click.IntRange(min=1),
    metavar="N",
    help="csn-paper: new references every N epochs.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="One seed gives one model.")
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

    from nucsift.coding.model_file import serialise
    from nucsift.coding.training.train import train_model
    from nucsift.core.table import Table

    given = {name: value for name, value in options.items() if value != ()}
    model = train_model(**given, base=None if afresh else base, threads=run.threads)
    run.output.write(serialise(model))
    lines = [f"wrote {run.options['output']}", "Error on held-out genes (calibration error in brackets):"]
    width = max(len(row["set"]) for row in model.provenance["held_out"])
    for row in model.provenance["held_out"]:
        figures = (
            f"{name} {row[name]['error']:6.2%} ({row[name]['calibration_error']:.3f})"
            for name in ("new", "shipped")
            if name in row
        )
        lines.append(f"  {row['set']:{width}} {row['records']:7,} records   " + "   ".join(figures))
    run.finish(Table({}, {"method": model.method, **model.provenance}), "\n".join(lines))
