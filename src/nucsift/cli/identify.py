"""`nucsift identify`."""

from typing import Any

import click

import nucsift
from nucsift import defaults
from nucsift.cli.library_options import library_options
from nucsift.cli.options import INPUT, OUTPUT, is_given, shared_options
from nucsift.cli.run import Run


def share(text: str) -> float | str:
    return defaults.AUTO if text.lower() == defaults.AUTO else float(text)


@click.command("identify")
@click.argument("inputs", nargs=-1, type=INPUT, metavar="INPUT...")
@click.option(
    "--reference",
    required=True,
    multiple=True,
    type=INPUT,
    help="A library in any layout (repeat for more files), or a saved reference.",
)
@library_options
@click.option(
    "--confidence",
    type=click.FloatRange(0, 1),
    default=defaults.CONFIDENCE,
    help="Give a name if it is at least this likely.",
)
@click.option(
    "--new-share",
    type=share,
    default=defaults.AUTO,
    metavar="auto|X",
    help="The share of queries whose species the reference lacks; auto learns it from them.",
)
@click.option("--expected", type=INPUT, help="The species of the region, which are then likelier.")
@click.option("--counts", type=INPUT, help="Reads by query and sample, for --taxon-table.")
@click.option("--taxon-table", type=OUTPUT, help="Write reads by taxon and sample here.")
@click.option(
    "--save-reference", type=OUTPUT, help="Store the prepared reference here. INPUT is then optional."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(defaults.IDENTIFY_FORMATS, case_sensitive=False),
    default=defaults.IDENTIFY_FORMAT,
    help="The form of the output.",
)
@shared_options()
def command(
    run: Run,
    inputs: tuple[str, ...],
    reference: tuple[str, ...],
    confidence: float,
    new_share: float | str,
    save_reference: str | None,
    form: str,
    expected: str | None,
    counts: str | None,
    taxon_table: str | None,
    **options: Any,
) -> None:
    """Name unknown barcodes, and say so when they are new.

    INPUT is FASTA or FASTQ, on either strand. Each query is named to the deepest rank that can be trusted.
    """
    saved = run.file(save_reference)
    if not inputs:
        for_queries = (
            "output",
            "report",
            "confidence",
            "new_share",
            "form",
            "expected",
            "counts",
            "taxon_table",
        )
        if saved is None or any(map(is_given, for_queries)):
            raise click.UsageError("Missing argument 'INPUT...'.")
        prepared = nucsift.load_reference(reference, threads=run.threads, **options)
        nucsift.save_reference(prepared, saved)
        result = nucsift.Table({}, {"reference": prepared.about}, command="identify")
        run.finish(result, f"saved {len(prepared.ids):,} haplotypes")
        return
    result = nucsift.identify_barcodes(
        inputs,
        reference,
        confidence=confidence,
        new_share=new_share,
        expected=expected,
        counts=counts,
        taxon_table=run.file(taxon_table) or run.has_report,
        evidence=run.has_report,
        output=run.output,
        format=form,
        save_reference=saved,
        threads=run.threads,
        **options,
    )
    deepest = result.about["deepest_rank"]
    named = [
        f"{deepest[rank]:,} to {rank}"
        for rank in reversed(result.about["reference"]["ranks"])
        if deepest[rank]
    ]
    named.append(f"{deepest['none']:,} unnamed")
    named += [f"{count:,} flagged {flag}" for flag, count in result.about["flags"].items() if count]
    learned = (
        f"; read as --new-share {list(result.about['new_share'].values())[-1]:.2f}"
        if new_share == defaults.AUTO
        else ""
    )
    run.finish(result, f"{result.about['queries']:,} queries: {', '.join(named)}{learned}")
