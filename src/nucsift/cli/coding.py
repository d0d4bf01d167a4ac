"""`nucsift coding`."""

import logging
from typing import TYPE_CHECKING

import click

from nucsift.cli.options import INPUT, OUTPUT, shared_options
from nucsift.cli.run import Run
from nucsift.core.errors import UsageError

if TYPE_CHECKING:
    from nucsift.coding.calls import Calls
    from nucsift.coding.predict import Strand

log = logging.getLogger(__name__)


@click.command("coding")
@click.argument("inputs", nargs=-1, required=True, type=INPUT, metavar="INPUT...")
@click.option(
    "--genome", type=INPUT, metavar="FASTA", help="The inputs are GTF, GFF3 or BED12 on this genome."
)
@click.option(
    "--model", type=INPUT, default="default", metavar="NAME|FILE", help="default, csn-paper or a file."
)
@click.option(
    "--strand",
    type=click.Choice(["forward", "both"]),
    default="forward",
    help="Use both for unoriented assemblies.",
)
@click.option(
    "--cutoff", type=click.FloatRange(0, 1), default=0.5, help="The least probability called coding."
)
@click.option(
    "--format",
    "layout",
    type=click.Choice(["nucsift", "cpat", "cpc2"]),
    default="nucsift",
    help="The table's columns.",
)
@click.option("--genes", type=OUTPUT, help="Write one call for each gene.")
@click.option("--proteins", type=OUTPUT, help="Write the proteins of coding transcripts, as FASTA.")
@click.option("--cds", type=OUTPUT, help="Write the ORFs of coding transcripts, as FASTA.")
@click.option("--coding-fasta", type=OUTPUT, help="Write the coding transcripts.")
@click.option("--noncoding-fasta", type=OUTPUT, help="Write the non-coding transcripts.")
@click.option("--gtf", type=OUTPUT, help="Write the annotation with calls and CDS features. Needs --genome.")
@shared_options()
def command(
    run: Run,
    inputs: tuple[str, ...],
    genome: str | None,
    model: str,
    strand: "Strand",
    cutoff: float,
    layout: str,
    genes: str | None,
    **paths: str | None,
) -> None:
    """Sort transcripts into coding and non-coding.

    INPUT is FASTA or FASTQ, plain or compressed; - is standard input. The table has one row for
    each record, in order, and goes to standard output unless -o names a file.
    """
    if paths["gtf"] and not genome:
        raise UsageError("--gtf writes genome coordinates, so it needs an annotation as input, and --genome")

    from nucsift.coding import exports, peer_formats
    from nucsift.coding.calls import Calls
    from nucsift.coding.genes import GeneCalls
    from nucsift.coding.model_file import load_model
    from nucsift.coding.overview import Overview
    from nucsift.coding.predict import count_labels, describe_run, map_calls
    from nucsift.core.table import Table
    from nucsift.io.tables import format_header, format_rows

    tabulate = {"nucsift": Calls.table, "cpat": peer_formats.cpat_table, "cpc2": peer_formats.cpc2_table}[
        layout
    ]
    exporters = {
        "proteins": exports.protein_fasta,
        "cds": exports.cds_fasta,
        "coding_fasta": exports.coding_fasta,
        "noncoding_fasta": exports.noncoding_fasta,
        "gtf": exports.gtf,
    }

    def render(calls: "Calls") -> tuple["Calls", bytes, dict[str, bytes]]:
        table = tabulate(calls)
        texts = {path: exporters[option](calls) for option, path in paths.items() if path}
        return calls, format_header(table), {run.options["output"]: format_rows(table), **texts}

    loaded, counts = load_model(model), count_labels()
    gene_calls, overview = GeneCalls(), Overview(cutoff)
    for calls, header, texts in map_calls(render, inputs, genome, loaded, strand, cutoff, run.threads):
        if not counts.any():
            run.output.write(header)
        for path, text in texts.items():
            run.file(path).write(text)
        if genes:
            gene_calls.add(calls)
        if run.wants_report:
            overview.add(calls)
        counts += count_labels(calls.labels)
        log.info("%s transcripts", f"{counts.sum():,}")
    if genes:
        run.write(gene_calls.table(), genes)
    about = describe_run(loaded, cutoff, counts)
    run.finish(
        Table({}, about, overview.details() if run.wants_report else None),
        "{records:,} transcripts: {coding:,} coding, {noncoding:,} non-coding, {unscored:,} unscored".format(
            **about
        ),
    )
