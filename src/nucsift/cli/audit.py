"""`nucsift audit`."""

import re
from typing import Any

import click

import nucsift
from nucsift import defaults
from nucsift.cli.library_options import library_options
from nucsift.cli.options import INPUT, OUTPUT, is_given, shared_options
from nucsift.cli.run import Run


def _beside_clean(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    """Options that were given are read before those that were not, so both of these are known here."""
    clean = context.params.get("clean")
    if path is None and context.params.get("clean_format") == "qiime2" and clean not in (None, "-"):
        return (
            re.sub(r"(\.(fa|fas|fna|fasta))?(\.(gz|bz2|xz|zst))?$", "", str(clean), count=1) + ".taxonomy.tsv"
        )
    return path


@click.command("audit")
@click.argument("library", nargs=-1, required=True, type=INPUT)
@library_options
@click.option("--code", type=int, show_default="inferred", help="NCBI's number for the genetic code.")
@click.option("--clean", type=OUTPUT, help="Write the library without its mislabelled records here.")
@click.option(
    "--clean-format",
    type=click.Choice(defaults.LIBRARY_FORMATS, case_sensitive=False),
    default=defaults.LIBRARY_FORMAT,
    help="The form of --clean.",
)
@click.option(
    "--clean-taxonomy",
    type=OUTPUT,
    callback=_beside_clean,
    show_default="NAME.taxonomy.tsv beside --clean",
    help="Write the lineages of the qiime2 form here.",
)
@shared_options()
def command(
    run: Run,
    library: tuple[str, ...],
    clean: str | None,
    clean_format: str,
    clean_taxonomy: str | None,
    **options: Any,
) -> None:
    """Find the wrong labels in a barcode library, at every rank.

    LIBRARY is FASTA, GenBank or a table, as BOLD, NCBI, UNITE, SILVA, SINTAX, DADA2, QIIME 2 or a spreadsheet
    writes it.
    """
    if bool(clean_taxonomy) != bool(clean and clean_format == "qiime2"):
        raise click.UsageError("--clean-taxonomy goes with --clean FILE and --clean-format qiime2.")
    if clean is None and is_given("clean_format"):
        raise click.UsageError("--clean-format goes with --clean FILE.")
    table = nucsift.audit_library(library, threads=run.threads, **options)
    nucsift.write_table(table, run.output)
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in table.about["verdicts"].items())
    closing_line = f"{table.row_count:,} records: {counts}"
    if stream := run.file(clean):
        kept = nucsift.clean_library(table)
        nucsift.save_library(kept, stream, format=clean_format, taxonomy=run.file(clean_taxonomy))
        table.about["clean_records"] = len(kept)
        closing_line += f"; {len(kept):,} in the clean library"
    run.finish(table, closing_line)
