"""The input's annotation again, with the calls and the CDSs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from nucsift.coding.orfs import HAS_START, HAS_STOP, ORF_TYPES
from nucsift.core.table import Table, format_cells
from nucsift.io.annotations.attributes import as_gtf, pairs_of
from nucsift.io.annotations.model import Span, TranscriptModel
from nucsift.io.files import TEXT_ERRORS

_OTHER_STRAND = {"+": "-", "-": "+", ".": "-"}
_ATTRIBUTES = {
    "label": "coding_label",
    "probability": "coding_probability",
    "biotype": "coding_biotype",
    **{name: name for name in ("position", "position_class", "partner_gene", "distance")},
}
_COLUMNS = (*_ATTRIBUTES, "strand", "orf_start", "orf_end", "orf_type", "length", "known_protein")
_OF_EXONS = ("exon_number", "exon_id", "exon_version", "ID", "Parent")


def format_gtf(models: Sequence[TranscriptModel], table: Table, biotype: str | None = None) -> bytes:
    """Every transcript, or those of one biotype."""
    columns = {name: format_cells(table[name]) for name in _COLUMNS if name in table}
    columns["probability"] = [cell and f"{float(cell):.4f}" for cell in columns["probability"]]
    rows = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
    lines = [
        line
        for model, row in zip(models, rows, strict=True)
        if model.exons and biotype in (None, row["biotype"])
        for line in _lines(model, row)
    ]
    return "".join(lines).encode(errors=TEXT_ERRORS)


def _lines(model: TranscriptModel, row: Mapping[str, Any]) -> Iterator[str]:
    has_cds = (
        row["orf_start"]
        and model.is_colinear
        and (row["label"] == "coding" or row.get("known_protein") == "yes")
    )
    strand, written = model.strand, model.written or {}
    if has_cds:
        strand = _OTHER_STRAND[strand] if row["strand"] == "-" else strand.replace(".", "+")
    ids = [("gene_id", model.gene_id or model.id), ("transcript_id", model.id)]

    def line(feature: str, span: Span, pairs: list[tuple[str, str]], **own: object) -> str:
        source, score = own.get("source", "nucsift"), own.get("score", ".")
        place = f"{model.chromosome}\t{source}\t{feature}\t{span[0] + 1}\t{span[1]}\t{score}"
        attributes = as_gtf(ids + [pair for pair in pairs if pair[0] not in ("gene_id", "transcript_id")])
        return f"{place}\t{own.get('strand', strand)}\t{own.get('phase', '.')}\t{attributes}\n"

    blank = ("nucsift", ".", "")
    source, score, text = written.get(None) or written.get(model.exons[0], blank)
    calls = [(name, row[column]) for column, name in _ATTRIBUTES.items() if row.get(column)]
    replaced = {name for name, _ in calls}.union(() if None in written else _OF_EXONS)
    pairs = [pair for pair in pairs_of(text) if pair[0] not in replaced]
    if model.gene_name and "gene_name" not in dict(pairs):
        pairs.append(("gene_name", model.gene_name))
    yield line(
        "transcript", (min(model.exons)[0], max(model.exons)[1]), pairs + calls, source=source, score=score
    )
    for number, exon in enumerate(model.exons):
        source, score, text = written.get(exon, blank)
        pairs = pairs_of(text)
        if model.strands:
            pairs = [*(pair for pair in pairs if pair[0] != "part"), ("part", str(number + 1))]
        yield line(
            "exon",
            exon,
            pairs,
            source=source,
            score=score,
            strand=model.strands[number : number + 1] or strand,
        )
    if has_cds:
        for feature, span in _coding_spans(row).items():
            for piece, phase in _in_genome(model.exons, strand, *span):
                yield line(feature, piece, [], phase=phase)


def _coding_spans(row: Mapping[str, Any]) -> dict[str, Span]:
    """Along the coding strand. In GTF the stop codon lies outside the CDS."""
    start, end, kind = int(row["orf_start"]) - 1, int(row["orf_end"]), ORF_TYPES.index(row["orf_type"])
    if row["strand"] == "-":
        start, end = int(row["length"]) - end, int(row["length"]) - start
    cds_end = end - 3 * bool(kind & HAS_STOP)
    return {
        "CDS": (start, cds_end),
        "start_codon": (start, start + 3 * (kind & HAS_START)),
        "stop_codon": (cds_end, end),
    }


def _in_genome(exons: list[Span], strand: str, start: int, end: int) -> Iterator[tuple[Span, int]]:
    """The pieces of a span of the transcript, each with the bases to skip to its first whole codon."""
    passed = 0
    for left, right in reversed(exons) if strand == "-" else exons:
        first, last = max(start - passed, 0), min(end - passed, right - left)
        if first < last:
            piece = (right - last, right - first) if strand == "-" else (left + first, left + last)
            yield piece, (start - passed - first) % 3
        passed += right - left
