"""`nucsift train`."""

from collections.abc import Iterator, Mapping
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

    It teaches the shipped model your sequences, refits it where held-out genes show that to be better, and
    prints its figures on them.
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
        *_describe(model.provenance),
    ]
    run.finish(
        nucsift.Table({}, {"method": model.method, **model.provenance}, command="train"), "\n".join(lines)
    )


def _describe(provenance: Mapping[str, Any]) -> Iterator[str]:
    rows = provenance["held_out"]
    has_lncrnas = any("error" in row["new"] for row in rows)
    if provenance["kept_base"]:
        reason = (
            "refitting was not clearly better" if has_lncrnas else "without lncRNAs, a refit would be worse"
        )
        yield f"It is the base model with your sequences added to those it knows: {reason}."
    if has_lncrnas:
        yield "Error on held-out genes (calibration error in brackets):"
    else:
        yield "mRNAs missed on held-out genes (this cannot rank the models; only real lncRNAs can):"
    width = max(len(row["set"]) for row in rows)
    for row in rows:
        figures = (f"{name} {_figure(row[name])}" for name in ("new", "shipped") if name in row)
        yield f"  {row['set']:{width}} {row['records']:7,} records   " + "   ".join(figures)


def _figure(figures: Mapping[str, float]) -> str:
    if "error" not in figures:
        return f"{figures['missed']:6.2%}"
    return f"{figures['error']:6.2%} ({figures['calibration_error']:.3f})"
