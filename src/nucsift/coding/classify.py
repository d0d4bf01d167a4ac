"""Sorting transcripts into coding and non-coding."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from nucsift import defaults
from nucsift.coding.calls import LABELS, Calls, Settings, make_calls
from nucsift.coding.catalogue.biotypes import BIOTYPES, LNCRNA, NONCODING_ISOFORM, Isoforms
from nucsift.coding.catalogue.known import loading_known
from nucsift.coding.homology import Hits
from nucsift.coding.inputs import Records, read_twice
from nucsift.coding.model import Model
from nucsift.coding.model_file import load_model
from nucsift.coding.outputs import exports
from nucsift.coding.outputs.genes import GeneCalls
from nucsift.coding.outputs.gtf import format_gtf
from nucsift.coding.outputs.orf_lists import list_orfs
from nucsift.coding.outputs.overview import Overview
from nucsift.coding.outputs.peer_formats import PEER_TABLES
from nucsift.coding.outputs.rows import RowWriter, mark_isoforms
from nucsift.coding.reading import check_reading, learn_reading
from nucsift.core.errors import UsageError, require_choice, require_probability
from nucsift.core.parallel import ordered_map
from nucsift.core.table import Table
from nucsift.io.annotations.model import TranscriptModel
from nucsift.io.files import PathLike
from nucsift.io.output_files import Destination, OutputFiles
from nucsift.io.sources import Sequences, files_among, normalise
from nucsift.io.tables import format_rows, write_table

_OF_RECORDS = {"coding_fasta": exports.coding_fasta, "noncoding_fasta": exports.noncoding_fasta}
_OF_ORFS = {
    "proteins": exports.protein_fasta,
    "cds": exports.cds_fasta,
    "gff3": exports.orfs_gff3,
    "bed": exports.orfs_bed,
}
_GTF_BIOTYPES = {"gtf": None, "lncrna_gtf": "lncRNA"}
log = logging.getLogger(__name__)


class _Batch(NamedTuple):
    """What a thread makes of one batch: its calls, their table as wanted, and the text for each file."""

    calls: Calls
    table: Table
    texts: dict[str, bytes]
    proteins: int
    explanation: dict[str, Any]


def classify_transcripts(
    transcripts: Sequences,
    *,
    genome: PathLike | None = None,
    known: PathLike | None = None,
    hits: PathLike | Sequence[PathLike] | None = None,
    model: PathLike | Model = defaults.MODEL,
    strand: str = defaults.AUTO,
    code: int | str = defaults.AUTO,
    reads: str = defaults.AUTO,
    cutoff: float = defaults.CUTOFF,
    sequences: bool = False,
    evidence: bool = False,
    format: str = defaults.CODING_FORMAT,
    output: Destination | None = None,
    genes: Destination | bool | None = None,
    proteins: Destination | None = None,
    cds: Destination | None = None,
    coding_fasta: Destination | None = None,
    noncoding_fasta: Destination | None = None,
    gtf: Destination | None = None,
    lncrna_gtf: Destination | None = None,
    orfs: Destination | None = None,
    orfs_format: str | None = None,
    threads: int | None = None,
) -> Table:
    """Call each transcript coding or non-coding, and find its ORF.

    Args:
        transcripts: FASTA or FASTQ paths, or sequences in memory. With `genome`, paths of GTF, GFF3 or
            BED12 files.
        genome: The FASTA file that the annotation refers to.
        known: An annotation of the same genome, to place the transcripts against.
        hits: Tables from BLAST, DIAMOND, MMseqs2 or HMMER, as evidence for ORFs.
        model: A shipped model's name, a model file, or a loaded model.
        strand: `both` also tries each reverse complement, and `forward` does not. `auto` learns from the
            input whether it is oriented.
        code: NCBI's number for the nuclear genetic code. `auto` tells the ciliates' from the standard one.
        reads: `raw` for uncorrected long reads, and `accurate` for anything else. `auto` learns which.
        cutoff: The least probability that is called coding.
        sequences: Add the columns `cds` and `protein`, for every record with an ORF.
        evidence: Keep what `write_report` needs to show and explain every transcript.
        format: The table's columns: `nucsift`, `cpat` or `cpc2`.
        output: Write the rows here as they are made, and keep none, so that memory does not grow.
        genes: True puts one call for each gene in `details["genes"]`. A path also writes them.
        proteins: Write the proteins of coding transcripts here, as FASTA.
        cds: The same for their ORFs.
        coding_fasta: The same for the coding transcripts.
        noncoding_fasta: The same for the non-coding ones.
        gtf: Write the annotation here, with calls and CDS features. It needs `genome`.
        lncrna_gtf: The same for the lncRNAs alone.
        orfs: Write the coding ORFs here, in transcript coordinates.
        orfs_format: `gff3` or `bed`. By default `bed` for a name that ends so.
        threads: By default, all the CPUs that this process may use.

    Returns:
        One row a record, in input order: `id`, `length`, `label`, `probability`, `strand`,
        `orf_start`, `orf_end`, `orf_type`, `note`, for an annotation `gene_id`, `upstream_stop`,
        `biotype`, `nmd`, `utr5_length`, `utr3_length`, `exons`, and the columns of `known` and `hits`.

    Raises:
        NucsiftError: An input, an output or the model cannot be used.
    """
    check_reading(strand, code, reads)
    require_choice("format", format, defaults.CODING_FORMATS)
    require_probability("cutoff", cutoff)
    for option, value in ("--gtf", gtf), ("--lncrna-gtf", lncrna_gtf), ("--known", known):
        if value is not None and genome is None:
            raise UsageError(f"{option} needs genome coordinates: give an annotation as input, and --genome")
    if orfs_format is not None and orfs is None:
        raise UsageError("--orfs-format goes with --orfs FILE")
    orfs_format = orfs_format or defaults.orfs_format(str(orfs))
    require_choice("orfs_format", orfs_format, defaults.ORF_FORMATS)
    paths = {"table": output, "proteins": proteins, "cds": cds, orfs_format: orfs, "gtf": gtf}
    paths |= {"coding_fasta": coding_fasta, "noncoding_fasta": noncoding_fasta, "lncrna_gtf": lncrna_gtf}
    paths["genes"] = None if isinstance(genes, bool) else genes
    searches = [hits] if isinstance(hits, str | os.PathLike) else list(hits or ())
    source, loaded = normalise(transcripts), load_model(model)
    with ExitStack() as stack:
        files = stack.enter_context(OutputFiles(files_among(source, genome, model, known, *searches)))
        streams = {name: files.open(path) for name, path in paths.items() if path is not None}
        writer = stack.enter_context(RowWriter(streams["table"])) if "table" in streams else None
        annotation = None if known is None else stack.enter_context(loading_known(known, threads))
        found = Hits(searches) if searches else None
        sample, batches = stack.enter_context(
            read_twice(source, genome, keep_written=bool(gtf or lncrna_gtf))
        )
        if genome is not None:  # An annotation states its strands, and a genome has no errors of reading.
            strand, reads = strand.replace(defaults.AUTO, "forward"), reads.replace(defaults.AUTO, "accurate")
        reading = learn_reading(sample, strand, code, reads)
        batches = chain(list(islice(batches, 1)), batches)  # The genome is read while `known` is.
        settings = Settings(loaded, reading, cutoff, annotation() if annotation else None, found)
        run = _Run(
            settings, streams, writer, format, sequences=sequences, genes=bool(genes), evidence=evidence
        )
        for batch in ordered_map(run.classify, batches, threads):
            run.add(batch)
        return run.finish()


class _Run:
    """Makes each batch's results, on any thread, and gathers them in order."""

    def __init__(
        self,
        settings: Settings,
        streams: dict[str, BinaryIO],
        writer: RowWriter | None,
        layout: str,
        *,
        sequences: bool,
        genes: bool,
        evidence: bool,
    ) -> None:
        self._settings, self._streams, self._writer = settings, streams, writer
        self._layout, self._sequences = layout, sequences
        self._genes = GeneCalls() if genes else None
        self._overview, self._isoforms = Overview(settings, evidence=evidence), Isoforms()
        self._tables: list[Table] = []
        self._annotated: list[tuple[Sequence[TranscriptModel], Table]] = []
        self._labels, self._biotypes = np.zeros(len(LABELS), np.int64), np.zeros(len(BIOTYPES), np.int64)
        self._proteins, self._chromosomes = 0, Counter[str]()
        if "gff3" in streams:
            streams["gff3"].write(exports.GFF3_HEADER)

    def classify(self, records: Records) -> _Batch:
        calls = make_calls(records, self._settings)
        table = PEER_TABLES[self._layout](calls) if self._layout in PEER_TABLES else calls.table
        if self._sequences:
            table = Table(table | exports.orf_columns(calls))
        texts = {name: export(calls) for name, export in _OF_RECORDS.items() if name in self._streams}
        if self._writer is not None:
            texts["table"] = format_rows(table)
        if _OF_ORFS.keys().isdisjoint(self._streams):
            return _Batch(calls, table, texts, 0, self._overview.explain(calls))
        listed = list_orfs(calls, self._settings)
        texts |= {name: export(calls, listed) for name, export in _OF_ORFS.items() if name in self._streams}
        return _Batch(calls, table, texts, len(listed.sequences), self._overview.explain(calls))

    def add(self, batch: _Batch) -> None:
        calls = batch.calls
        is_settled = (
            np.zeros(len(calls.batch), np.bool_) if calls.placed is None else calls.placed.is_described
        )
        self._isoforms.add(calls.records.distinct_genes, calls.biotypes, is_settled)
        # Nothing is printed before the known genes and the hits have proved to belong to this input.
        may_change = self._isoforms.may_change or bool(self._settings.known or self._settings.hits)
        if self._writer is None:
            self._tables.append(batch.table)
        else:
            self._writer.write(batch.table, batch.texts.pop("table"), may_change=may_change)
            self._tables = self._tables or [batch.table.take(np.arange(0))]
        for name, text in batch.texts.items():
            self._streams[name].write(text)
        if calls.records.models is not None and not _GTF_BIOTYPES.keys().isdisjoint(self._streams):
            self._annotated.append((calls.records.models, calls.table))
        if self._genes is not None:
            self._genes.add(calls)
        self._overview.add(calls, batch.explanation)
        self._chromosomes.update(model.chromosome for model in calls.records.models or ())
        self._labels += np.bincount(calls.labels, minlength=len(LABELS))
        self._biotypes += np.bincount(calls.biotypes, minlength=len(BIOTYPES))
        self._proteins += batch.proteins
        log.info("%s transcripts", f"{self._labels.sum():,}")

    def finish(self) -> Table:
        settings, isoforms = self._settings, self._isoforms.rows()
        if settings.known is not None:
            settings.known.require_fit(self._chromosomes)
        if settings.hits is not None:
            settings.hits.require_fit()
        if self._writer is not None:
            self._writer.finish(isoforms)
        self._overview.isoforms = isoforms
        mark_isoforms(self._tables, isoforms)
        mark_isoforms([table for _, table in self._annotated], isoforms)
        self._biotypes[[LNCRNA, NONCODING_ISOFORM]] += -len(isoforms), len(isoforms)
        for name in _GTF_BIOTYPES.keys() & self._streams:
            self._streams[name].writelines(format_gtf(*part, _GTF_BIOTYPES[name]) for part in self._annotated)
        genes = None if self._genes is None else self._genes.table()
        if genes is not None and "genes" in self._streams:
            write_table(genes, self._streams["genes"])
        about = {
            "records": int(self._labels.sum()),
            **dict(zip(LABELS, self._labels.tolist(), strict=True)),
            "biotypes": dict(zip(BIOTYPES[:-1], self._biotypes.tolist(), strict=False)),
            **({} if _OF_ORFS.keys().isdisjoint(self._streams) else {"proteins": self._proteins}),
            "cutoff": settings.cutoff,
            **settings.reading.about,
            "model": settings.model.identity,
        }
        details = {"overview": self._overview, "genes": genes}
        return Table(Table.concatenate(self._tables), about, details, "coding")
