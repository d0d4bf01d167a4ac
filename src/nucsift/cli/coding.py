"""`nucsift coding`."""

import click

import nucsift
from nucsift import defaults
from nucsift.cli.options import (
    INPUT,
    OUTPUT,
    cutoff_option,
    describe_reading,
    reading_options,
    reads_option,
    shared_options,
)
from nucsift.cli.run import Run


@click.command("coding")
@click.argument("inputs", nargs=-1, required=True, type=INPUT, metavar="INPUT...")
@click.option(
    "--genome", type=INPUT, metavar="FASTA", help="The inputs are GTF, GFF3 or BED12 on this genome."
)
@click.option("--known", type=INPUT, metavar="ANNOTATION", help="Place the transcripts among these genes.")
@click.option(
    "--hits", type=INPUT, multiple=True, help="A BLAST, DIAMOND, MMseqs2 or HMMER table, as evidence."
)
@click.option(
    "--model", type=INPUT, default=defaults.MODEL, metavar="NAME|FILE", help="default, csn-paper or a file."
)
@reading_options
@reads_option
@cutoff_option
@click.option(
    "--format",
    "layout",
    type=click.Choice(defaults.CODING_FORMATS),
    default=defaults.CODING_FORMAT,
    help="The table's columns.",
)
@click.option("--genes", type=OUTPUT, help="Write one call for each gene.")
@click.option("--proteins", type=OUTPUT, help="Write the proteins of coding transcripts, as FASTA.")
@click.option("--cds", type=OUTPUT, help="Write the ORFs of coding transcripts, as FASTA.")
@click.option("--coding-fasta", type=OUTPUT, help="Write the coding transcripts.")
@click.option("--noncoding-fasta", type=OUTPUT, help="Write the non-coding transcripts.")
@click.option("--gtf", type=OUTPUT, help="Write the annotation with calls and CDS features. Needs --genome.")
@click.option("--lncrna-gtf", type=OUTPUT, help="Write the lncRNAs' annotation. Needs --genome.")
@click.option("--orfs", type=OUTPUT, help="Write the coding ORFs in transcript coordinates.")
@click.option(
    "--orfs-format",
    type=click.Choice(defaults.ORF_FORMATS),
    show_default="by its name",
    help="The form of --orfs.",
)
@shared_options()
def command(
    run: Run,
    inputs: tuple[str, ...],
    genome: str | None,
    known: str | None,
    hits: tuple[str, ...],
    orfs_format: str | None,
    model: str,
    strand: str,
    code: int | str,
    reads: str,
    cutoff: float,
    layout: str,
    **paths: str | None,
) -> None:
    """Sort transcripts into coding and non-coding.

    INPUT is FASTA or FASTQ, plain or compressed; - is standard input. The table has one row for
    each record, in order, and goes to standard output unless -o names a file.
    """
    result = nucsift.classify_transcripts(
        inputs,
        genome=genome,
        known=known,
        hits=hits,
        orfs_format=orfs_format or (paths["orfs"] and defaults.orfs_format(paths["orfs"])),
        model=model,
        strand=strand,
        code=code,
        reads=reads,
        cutoff=cutoff,
        sequences=False,
        evidence=run.has_report,
        format=layout,
        output=run.output,
        threads=run.threads,
        **{name: run.file(path) for name, path in paths.items()},
    )
    counts = "{coding:,} coding, {noncoding:,} non-coding, {unscored:,} unscored".format(**result.about)
    counts += "; {lncRNA:,} lncRNAs".format(**result.about["biotypes"])
    if "proteins" in result.about:
        counts += f", {result.about['proteins']:,} proteins"
    run.finish(result, f"{result.about['records']:,} transcripts: {counts}{describe_reading(result.about)}")
