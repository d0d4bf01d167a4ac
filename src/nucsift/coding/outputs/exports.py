"""Calls as the files that the next step needs: sequences and annotations."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from nucsift.coding.calls import CODING, NONCODING, Calls
from nucsift.coding.orfs import HAS_START, HAS_STOP, ORF_TYPES
from nucsift.core.arrays import Ints
from nucsift.core.sequences import SequenceBatch
from nucsift.io.annotations.model import TranscriptModel
from nucsift.io.fasta import format_fasta
from nucsift.io.files import TEXT_ERRORS

_OTHER_STRAND = {"+": "-", "-": "+", ".": "-"}


def orf_columns(calls: Calls) -> dict[str, list[str | None]]:
    rows = range(len(calls.batch))
    batches = {"cds": calls.orf_sequences(np.array(rows)), "protein": calls.proteins(np.array(rows))}
    return {name: [batch.sequence(row) or None for row in rows] for name, batch in batches.items()}


def coding_fasta(calls: Calls) -> bytes:
    return format_fasta(calls.records.batch.take(np.flatnonzero(calls.labels == CODING)))


def noncoding_fasta(calls: Calls) -> bytes:
    return format_fasta(calls.records.batch.take(np.flatnonzero(calls.labels == NONCODING)))


def cds_fasta(calls: Calls) -> bytes:
    return _orf_fasta(calls, calls.orf_sequences)


def protein_fasta(calls: Calls) -> bytes:
    return _orf_fasta(calls, calls.proteins)


def _orf_fasta(calls: Calls, sequences_of: Callable[[Ints], SequenceBatch]) -> bytes:
    rows = np.flatnonzero((calls.labels == CODING) & calls.has_orf)
    facts = (values[rows].tolist() for values in (*calls.orf_bounds(), calls.is_reverse, calls.orfs.kinds))
    headers = [
        f"{calls.batch.ids[row]} orf={start + 1}-{end} strand={'+-'[is_reverse]} type={ORF_TYPES[kind]}"
        for row, start, end, is_reverse, kind in zip(rows.tolist(), *facts, strict=True)
    ]
    return format_fasta(replace(sequences_of(rows), headers=headers))


def gtf(calls: Calls) -> bytes:
    """Every transcript with its exons and its call, and the CDS of each coding one."""
    lines = [
        line for row, model in enumerate(calls.records.models or ()) for line in _gtf_lines(calls, row, model)
    ]
    return "".join(lines).encode(errors=TEXT_ERRORS)


def _gtf_lines(calls: Calls, row: int, model: TranscriptModel) -> Iterator[str]:
    if not model.exons:
        return
    start, end, kind, _ = (int(values[row]) for values in calls.orfs)
    has_cds = calls.labels[row] == CODING and start < end
    strand = model.strand
    if has_cds:
        strand = _OTHER_STRAND[strand] if calls.is_reverse[row] else strand.replace(".", "+")
    # GTF has no escapes, and a quote would end the value.
    gene, name = (text.replace('"', "%22") for text in (model.gene_id or model.id, model.id))
    ids = f'gene_id "{gene}"; transcript_id "{name}";'

    def line(feature: str, first: int, last: int, phase: int | str = ".", more: str = "") -> str:
        place = f"{model.chromosome}\tnucsift\t{feature}\t{first + 1}\t{last}"
        return f"{place}\t.\t{strand}\t{phase}\t{ids}{more}\n"

    call = f' coding_label "{calls.label_names[row]}";'
    if not np.isnan(calls.probability[row]):
        call += f' coding_probability "{calls.probability[row]:.4f}";'
    yield line("transcript", model.exons[0][0], model.exons[-1][1], more=call)
    yield from (line("exon", *exon) for exon in model.exons)
    if not has_cds:
        return
    # In GTF the stop codon lies outside the CDS.
    cds_end = end - 3 * bool(kind & HAS_STOP)
    spans = {
        "CDS": (start, cds_end),
        "start_codon": (start, start + 3 * (kind & HAS_START)),
        "stop_codon": (cds_end, end),
    }
    for feature, span in spans.items():
        yield from (line(feature, *piece) for piece in _in_genome(model.exons, strand, *span))


def _in_genome(
    exons: list[tuple[int, int]], strand: str, start: int, end: int
) -> Iterator[tuple[int, int, int]]:
    """The pieces of a span of the transcript, each with the bases to skip to its first whole codon."""
    passed = 0
    for left, right in reversed(exons) if strand == "-" else exons:
        first, last = max(start - passed, 0), min(end - passed, right - left)
        if first < last:
            phase = (start - passed - first) % 3
            yield (
                (right - last, right - first, phase) if strand == "-" else (left + first, left + last, phase)
            )
        passed += right - left
