"""Calls as the files that the next step needs: sequences, and ORFs in transcript coordinates."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import numpy as np

from nucsift.coding.calls import CODING, NONCODING, Calls
from nucsift.coding.orfs import ORF_TYPES, translate
from nucsift.coding.outputs.orf_lists import OrfList
from nucsift.core.sequences import SequenceBatch
from nucsift.io.fasta import format_fasta
from nucsift.io.files import TEXT_ERRORS

GFF3_HEADER = b"##gff-version 3\n"


def orf_columns(calls: Calls) -> dict[str, list[str | None]]:
    rows = range(len(calls.batch))
    batches = {"cds": calls.orf_sequences(np.array(rows)), "protein": calls.proteins(np.array(rows))}
    return {name: [batch.sequence(row) or None for row in rows] for name, batch in batches.items()}


def coding_fasta(calls: Calls) -> bytes:
    return format_fasta(calls.records.batch.take(np.flatnonzero(calls.labels == CODING)))


def noncoding_fasta(calls: Calls) -> bytes:
    return format_fasta(calls.records.batch.take(np.flatnonzero(calls.labels == NONCODING)))


def cds_fasta(calls: Calls, listed: OrfList) -> bytes:
    return _orf_fasta(calls, listed, listed.sequences)


def protein_fasta(calls: Calls, listed: OrfList) -> bytes:
    return _orf_fasta(calls, listed, translate(listed.sequences, listed.orfs.codes))


def _orf_fasta(calls: Calls, listed: OrfList, sequences: SequenceBatch) -> bytes:
    """A header ends as TransDecoder's do, which is where Trinotate looks."""
    headers = [
        f"{name} orf={start + 1}-{end} strand={strand} type={kind} {record}:{start + 1}-{end}({strand})"
        for name, record, _, start, end, strand, kind, _ in _facts(calls, listed)
    ]
    return format_fasta(replace(sequences, headers=headers))


def orfs_bed(calls: Calls, listed: OrfList) -> bytes:
    """BED12: the transcript, thick where the ORF is."""
    return "".join(
        f"{record}\t0\t{length}\t{name}\t{1000 * probability:.0f}\t{strand}"
        f"\t{start}\t{end}\t0\t1\t{length}\t0\n"
        for name, record, length, start, end, strand, _, probability in _facts(calls, listed)
    ).encode(errors=TEXT_ERRORS)


def orfs_gff3(calls: Calls, listed: OrfList) -> bytes:
    """For each ORF a gene, an mRNA, an exon and a CDS, as TransDecoder's scripts expect."""
    lines = []
    for facts, hit in zip(_facts(calls, listed), listed.hits, strict=True):
        name, record, length, start, end, strand, kind, probability = facts
        name, record = _escaped(name), _escaped(record)
        more = f"orf_type={kind};coding_probability={probability:.4f}" + (
            f";hit={_escaped(hit)}" if hit else ""
        )
        features = (
            ("gene", 1, length, ".", f"ID=gene.{name};Name={name}"),
            ("mRNA", 1, length, ".", f"ID={name};Parent=gene.{name};Name={name};{more}"),
            ("exon", 1, length, ".", f"ID=exon.{name};Parent={name}"),
            ("CDS", start + 1, end, "0", f"ID=cds.{name};Parent={name}"),
        )
        lines += [
            f"{record}\tnucsift\t{feature}\t{first}\t{last}\t.\t{strand}\t{phase}\t{attributes}\n"
            for feature, first, last, phase, attributes in features
        ]
    return "".join(lines).encode()


def _escaped(text: str) -> str:
    return quote(text, safe=":^*$@!+?|/", errors=TEXT_ERRORS)


def _facts(calls: Calls, listed: OrfList) -> Iterator[tuple[Any, ...]]:
    """Each ORF's id, its record's id and length, its span, strand, type and probability."""
    orfs = listed.orfs
    return zip(
        listed.sequences.headers,
        [calls.batch.ids[row] for row in orfs.rows.tolist()],
        *(values.tolist() for values in (calls.batch.lengths[orfs.rows], orfs.starts, orfs.ends)),
        ["+-"[is_reverse] for is_reverse in orfs.is_reverse.tolist()],
        [ORF_TYPES[kind] for kind in orfs.kinds.tolist()],
        orfs.probability.tolist(),
        strict=True,
    )
