"""`nucsift audit`."""

import re
from typing import Any

import click

import nucsift
from nucsift import defaults
from nucsift.cli.library_options import library_options
from nucsift.cli.options import INPUT, OUTPUT, is_given, shared_options
from nucsift.cli.run import Run

_LOST_SHOWN = 10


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
@click.option("--clean", type=OUTPUT, help="Write the library without mislabelled and flagged records here.")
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
@click.option("--decisions", type=INPUT, help="A table of ids to keep, drop or rename in --clean.")
@click.option("--species-table", type=OUTPUT, help="Write one row for each species here.")
@click.option("--expected", type=INPUT, help="A list of species, to mark in --species-table.")
@shared_options()
def command(
    run: Run,
    library: tuple[str, ...],
    clean: str | None,
    clean_format: str,
    clean_taxonomy: str | None,
    species_table: str | None,
    expected: str | None,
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
    if expected and not species_table:
        raise click.UsageError("--expected goes with --species-table FILE.")
    table = nucsift.audit_library(
        library, keep_columns=clean_format == "table", threads=run.threads, **options
    )
    closing_line = f"{table.row_count:,} records: {_counted(table.about['verdicts'])}"
    if flags := _counted({flag: count for flag, count in table.about["flags"].items() if count}):
        closing_line += f"; flagged: {flags}"
    if stream := run.file(clean):
        kept = nucsift.clean_library(table)
        nucsift.save_library(kept, stream, format=clean_format, taxonomy=run.file(clean_taxonomy))
        table.about["clean_records"] = len(kept)
        closing_line += f"; {len(kept):,} in the clean library{_losses(table.about['clean'])}"
    if stream := run.file(species_table):
        species = nucsift.species_table(table, expected=expected, threads=run.threads)
        nucsift.write_table(species, stream)
        table.about["species"] = species.about
        closing_line += f"; it lacks {len(species.about['missing']):,} expected species" if expected else ""
    nucsift.write_table(table, run.output)
    run.finish(table, closing_line)


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())


def _losses(clean: dict[str, Any]) -> str:
    text, lost = f", without {_counted(clean['removed'])}" if clean["removed"] else "", clean["lost_species"]
    more = " and more (see --species-table)" if len(lost) > _LOST_SHOWN else ""
    return text + (
        f"; {len(lost):,} species lost their last record: {', '.join(lost[:_LOST_SHOWN])}{more}"
        if lost
        else ""
    )
