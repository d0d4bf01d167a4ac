"""`nucsift outgroups`."""

from typing import Any

import click

import nucsift
from nucsift import defaults
from nucsift.cli.options import INPUT, OUTPUT, shared_options
from nucsift.cli.run import Run


def _sizes(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(",")))


@click.command("outgroups", short_help="Find the barcodes that do not belong in a set of one taxon.")
@click.argument("inputs", nargs=-1, required=True, type=INPUT)
@click.option(
    "--method",
    type=click.Choice(list(defaults.ALPHAS), case_sensitive=False),
    default=defaults.OUTGROUP_METHOD,
    help="esk is the method as published.",
)
@click.option(
    "--rank",
    type=click.Choice(defaults.RANKS, case_sensitive=False),
    show_default=f"from the names, or else {defaults.RANK}",
    help="What the set is meant to be.",
)
@click.option(
    "--alpha",
    type=float,
    show_default="{default}; {esk} for esk".format_map(defaults.ALPHAS),
    help="Flag p-values up to this.",
)
@click.option("--reference", type=INPUT, help="Learn the ingroup from these trusted records instead.")
@click.option("--marker", metavar="NAME", help="Use only this marker's records.")
@click.option("--aligned", is_flag=True, help="The input is an alignment; use it as it is.")
@click.option("--alignment", type=OUTPUT, help="Write the alignment here, as FASTA.")
@click.option("--decisions", type=INPUT, help="A table of ids to keep in, or drop from, --ingroup.")
@click.option("--ingroup", type=OUTPUT, help="Write the ingroup's records here, as FASTA.")
@click.option("--outgroup", type=OUTPUT, help="Write the flagged records here, as FASTA.")
@click.option(
    "--layers",
    type=_sizes,
    metavar="N,N...",
    show_default=",".join(map(str, defaults.ESK_LAYERS)),
    help="esk: hidden layer sizes.",
)
@click.option(
    "--lambda1", type=float, show_default=str(defaults.ESK_LAMBDA1), help="esk: weight of the L2 penalty."
)
@click.option(
    "--lambda2", type=float, show_default=str(defaults.ESK_LAMBDA2), help="esk: weight of the L1 penalty."
)
@click.option(
    "--epochs",
    type=int,
    show_default=str(defaults.ESK_EPOCHS),
    help="esk: passes for each layer, and to fine-tune.",
)
@click.option("--seed", type=int, show_default=str(defaults.SEED), help="esk: random seed.")
@shared_options()
def command(
    run: Run,
    inputs: tuple[str, ...],
    method: str,
    rank: str | None,
    alpha: float | None,
    reference: str | None,
    marker: str | None,
    aligned: bool,
    alignment: str | None,
    decisions: str | None,
    ingroup: str | None,
    outgroup: str | None,
    **network: Any,
) -> None:
    """Find the barcodes that do not belong in a set of one taxon.

    INPUTS are FASTA, FASTQ, GenBank or BOLD files, or tables, unaligned and on either strand.
    """
    chosen = {name: value for name, value in network.items() if value is not None}
    table = nucsift.find_outgroups(
        inputs,
        method=method,
        rank=rank,
        alpha=alpha,
        reference=reference,
        marker=marker,
        aligned=aligned,
        autoencoder=nucsift.AutoencoderSettings(**chosen) if chosen else None,
        decisions=decisions,
        ingroup=run.file(ingroup),
        outgroup=run.file(outgroup),
        alignment=run.file(alignment),
        threads=run.threads,
    )
    nucsift.write_table(table, run.output)
    counts = ", ".join(f"{table.about[label]:,} {label}" for label in ("ingroup", "outgroup", "unscored"))
    run.finish(table, f"{table.row_count:,} records{_as_what(table.about)}: {counts}")


def _as_what(about: dict[str, Any]) -> str:
    if "rank" not in about:
        return ""
    why = {"option": "", "names": f" ({about['taxon']}, by their names)", "default": " (see --rank)"}
    return f", judged as one {about['rank']}{why[about['rank_source']]}"
