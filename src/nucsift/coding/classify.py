"""Sorting transcripts into coding and non-coding."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nucsift import defaults
from nucsift.coding.calls import LABELS, Calls, make_calls
from nucsift.coding.inputs import Records, read_twice
from nucsift.coding.model import Model
from nucsift.coding.model_file import load_model
from nucsift.coding.outputs import exports
from nucsift.coding.outputs.genes import GeneCalls
from nucsift.coding.outputs.overview import Overview
from nucsift.coding.outputs.peer_formats import PEER_TABLES
from nucsift.coding.reading import check_reading, learn_reading
from nucsift.core.errors import UsageError, require_choice, require_probability
from nucsift.core.parallel import ordered_map
from nucsift.core.table import Table
from nucsift.io.files import PathLike
from nucsift.io.output_files import Destination, OutputFiles
from nucsift.io.sources import Sequences, files_among, normalise
from nucsift.io.tables import format_header, format_rows, write_table

log = logging.getLogger(__name__)


class _Batch(NamedTuple):
    """What a thread makes of one batch: its calls, their table as wanted, and the text for each file."""

    calls: Calls
    table: Table
    rows: bytes
    texts: list[bytes]


def classify_transcripts(
    transcripts: Sequences,
    *,
    genome: PathLike | None = None,
    model: PathLike | Model = defaults.MODEL,
    strand: str = defaults.AUTO,
    code: int | str = defaults.AUTO,
    reads: str = defaults.AUTO,
    cutoff: float = defaults.CUTOFF,
    sequences: bool = False,
    format: str = defaults.CODING_FORMAT,
    output: Destination | None = None,
    genes: Destination | bool | None = None,
    proteins: Destination | None = None,
    cds: Destination | None = None,
    coding_fasta: Destination | None = None,
    noncoding_fasta: Destination | None = None,
    gtf: Destination | None = None,
    threads: int | None = None,
) -> Table:
    """Call each transcript coding or non-coding, and find its ORF.

    Args:
        transcripts: FASTA or FASTQ paths, or sequences in memory. With `genome`, paths of GTF, GFF3 or
            BED12 files.
        genome: The FASTA file that the annotation refers to.
        model: A shipped model's name, a model file, or a loaded model.
        strand: `both` also tries each reverse complement, and `forward` does not. `auto` learns from the
            input whether it is oriented.
        code: NCBI's number for the nuclear genetic code. `auto` tells the ciliates' from the standard one.
        reads: `raw` for uncorrected long reads, and `accurate` for anything else. `auto` learns which.
        cutoff: The least probability that is called coding.
        sequences: Add the columns `cds` and `protein`, for every record with an ORF.
        format: The table's columns: `nucsift`, `cpat` or `cpc2`.
        output: Write the rows here as they are made, and keep none, so that memory does not grow.
        genes: True puts one call for each gene in `details["genes"]`. A path also writes them.
        proteins: Write the proteins of coding transcripts here, as FASTA.
        cds: The same for their ORFs.
        coding_fasta: The same for the coding transcripts.
        noncoding_fasta: The same for the non-coding ones.
        gtf: Write the annotation here, with calls and CDS features. It needs `genome`.
        threads: By default, all the CPUs that this process may use.

    Returns:
        One row a record, in input order: `id`, `length`, `label`, `probability`, `strand`,
        `orf_start`, `orf_end`, `orf_type`, `note`, for an annotation `gene_id`, and `upstream_stop`.

    Raises:
        NucsiftError: An input, an output or the model cannot be used.
    """
    check_reading(strand, code, reads)
    require_choice("format", format, defaults.CODING_FORMATS)
    require_probability("cutoff", cutoff)
    if gtf is not None and genome is None:
        raise UsageError("--gtf writes genome coordinates, so it needs an annotation as input, and --genome")
    paths: dict[Callable[[Calls], bytes], Destination | None] = {
        exports.protein_fasta: proteins,
        exports.cds_fasta: cds,
        exports.coding_fasta: coding_fasta,
        exports.noncoding_fasta: noncoding_fasta,
        exports.gtf: gtf,
    }
    source, loaded = normalise(transcripts), load_model(model)
    with (
        OutputFiles(files_among(source, genome, model)) as files,
        read_twice(source, genome) as (sample, batches),
    ):
        streams = {export: files.open(path) for export, path in paths.items() if path is not None}
        rows_file = None if output is None else files.open(output)
        genes_file = None if genes is None or isinstance(genes, bool) else files.open(genes)
        if genome is not None:  # An annotation states its strands, and a genome has no errors of reading.
            strand, reads = strand.replace(defaults.AUTO, "forward"), reads.replace(defaults.AUTO, "accurate")
        reading = learn_reading(sample, strand, code, reads)

        def classify(records: Records) -> _Batch:
            calls = make_calls(records, loaded, reading, cutoff)
            table = PEER_TABLES[format](calls) if format in PEER_TABLES else calls.table
            if sequences:
                table = Table(table | exports.orf_columns(calls))
            rows = b"" if rows_file is None else format_rows(table)
            return _Batch(calls, table, rows, [export(calls) for export in streams])

        tables, gene_calls, overview = list[Table](), GeneCalls(), Overview(cutoff)
        counts = np.zeros(len(LABELS), np.int64)
        for batch in ordered_map(classify, batches, threads):
            if rows_file is None:
                tables.append(batch.table)
            else:
                rows_file.write(batch.rows if tables else format_header(batch.table) + batch.rows)
                tables = tables or [batch.table.take(np.arange(0))]
            for stream, text in zip(streams.values(), batch.texts, strict=True):
                stream.write(text)
            if genes:
                gene_calls.add(batch.calls)
            overview.add(batch.calls)
            counts += np.bincount(batch.calls.labels, minlength=len(LABELS))
            log.info("%s transcripts", f"{counts.sum():,}")
        gene_table = gene_calls.table() if genes else None
        if gene_table is not None and genes_file is not None:
            write_table(gene_table, genes_file)
    labels = dict(zip(LABELS, counts.tolist(), strict=True))
    about = {
        "records": int(counts.sum()),
        **labels,
        "cutoff": cutoff,
        **reading.about,
        "model": loaded.identity,
    }
    return Table(Table.concatenate(tables), about, {"overview": overview, "genes": gene_table}, "coding")
