"""`nucsift identify`."""

from itertools import chain
from typing import Any

import click

from nucsift.cli.library_options import library_options
from nucsift.cli.options import INPUT, OUTPUT, shared_options
from nucsift.cli.run import Run

# The report gets the first rows only, so that memory does not grow with the input. Its counts are of all.
_REPORTED_ROWS = 100_000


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
    default=0.7,
    help="Give a name if it is at least this likely.",
)
@click.option(
    "--save-reference", type=OUTPUT, help="Store the prepared reference here. INPUT is then optional."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["tsv", "sintax", "qiime2"], case_sensitive=False),
    default="tsv",
    help="The form of the output.",
)
@shared_options()
def command(
    run: Run,
    inputs: tuple[str, ...],
    reference: tuple[str, ...],
    confidence: float,
    save_reference: str | None,
    form: str,
    **options: Any,
) -> None:
    """Name unknown barcodes, and say so when they are new.

    INPUT is FASTA or FASTQ, on either strand. Each query is named to the deepest rank that can be trusted.
    """
    if not inputs and (run.wants_report or not save_reference):
        raise click.UsageError("Missing argument 'INPUT...'.")
    from nucsift.barcodes.identify import Tally, identify_batches, load_reference
    from nucsift.barcodes.reference_file import write_reference
    from nucsift.core.table import Table
    from nucsift.io import library_writers
    from nucsift.io.library import read_records
    from nucsift.io.tables import TableWriter

    batches = read_records(inputs)
    first = [next(batches)] if inputs else []  # A bad input must not wait for the reference.
    prepared = load_reference(reference, threads=run.threads, **options)
    if save_reference:
        write_reference(run.file(save_reference), prepared)
    if not inputs:
        run.finish(Table({}, {"reference": prepared.about}), f"saved {len(prepared.ids):,} haplotypes")
        return
    if form != "tsv":
        library_writers.require_prefixes(prepared.ranks)
    tally, writer = Tally(prepared, confidence), TableWriter(run.output)
    kept, kept_rows = [], 0
    for number, calls in enumerate(
        identify_batches(chain(first, batches), prepared, confidence, run.threads)
    ):
        tally.add(calls)
        if form == "sintax":
            library_writers.write_sintax_calls(run.output, calls, prepared.ranks)
        elif form == "qiime2":
            library_writers.write_qiime2_calls(run.output, calls, prepared.ranks, header=number == 0)
        else:
            writer.write(calls)
        if run.wants_report and kept_rows < _REPORTED_ROWS:
            kept.append(calls)
            kept_rows += calls.row_count
    result = Table.concatenate(kept) if kept else Table({})
    result.about = tally.finish()
    counts = result.about["deepest_rank"]
    named = [f"{counts[rank]:,} to {rank}" for rank in reversed(prepared.ranks) if counts[rank]]
    named.append(f"{counts['none']:,} unnamed")
    run.finish(result, f"{result.about['queries']:,} queries: {', '.join(named)}")
