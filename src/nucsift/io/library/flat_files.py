"""GenBank and EMBL flat files: the accession, the organism and its lineage, and the sequence."""

import io
import logging
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from nucsift.core.sequences import SequenceBatch
from nucsift.io.fasta import MAX_RECORD_LENGTH
from nucsift.io.library.entries import Chunk, Entry
from nucsift.io.library.headers import uneven_label
from nucsift.io.library.markers import canonical_marker, mentions
from nucsift.io.library.names import organism_label
from nucsift.io.lines import Lines

_MAX_RECORD_CHARACTERS = 20 * MAX_RECORD_LENGTH
_STARTS = ("LOCUS ", "ID   ")
_SPLICED = ("CDS", "rRNA")
log = logging.getLogger(__name__)


def read_flat_file(lines: Lines, marker: str | None, *, guess: bool) -> Iterator[Chunk]:
    """With a `marker`, it is cut out of the records that annotate it.

    With `guess`, the endings of the lineage's names tell its order and family.
    """
    records = (_record(text, place, marker, guess) for text, place in _texts(lines))
    while chunk := list(islice(records, 1024)):
        entries, titles, sequences = zip(*chunk, strict=True)
        headers = (f"{entry.id} {title}".rstrip() for entry, title in zip(entries, titles, strict=True))
        yield list(entries), SequenceBatch.from_strings(headers, sequences)


def _texts(lines: Lines) -> Iterator[tuple[str, str]]:
    """Each record, and where it starts. They are parsed apart, so that an odd one costs no other."""
    record: list[str] = []
    size = start = 0
    for line in lines:
        if line.startswith(_STARTS):
            if record:
                raise lines.error("the record before this one does not end in '//'; download the file again")
            record, size, start = [line.rstrip()], 0, lines.number
        elif record and line.strip():
            record.append(line.rstrip())
            size += len(line)
            if line.startswith("//"):
                yield "\n".join(record) + "\n", f"{lines.name}, line {start}"
                record = []
            elif size > _MAX_RECORD_CHARACTERS:
                raise lines.error("this record is too long for a barcode; give barcodes, not genomes")
        elif line.startswith(("ORIGIN", "ACCESSION", "SQ   ", ">")):
            raise lines.error("this record has no LOCUS or ID line; repair or remove it")
    if record:
        raise lines.error("the file ends inside a GenBank or EMBL record; copy or download it again")


def _record(text: str, place: str, marker: str | None, guess: bool) -> tuple[Entry, str, str]:
    """A record's entry, title and sequence."""
    from Bio.GenBank import Scanner

    scanner: Any = Scanner.GenBankScanner if text.startswith("LOCUS") else Scanner.EmblScanner
    try:
        with warnings.catch_warnings(action="ignore"):
            record = scanner().parse(io.StringIO(text), do_features=bool(marker))
        organism, path = record.annotations.get("organism", ""), record.annotations.get("taxonomy", [])
        gene = _cut(record, marker) if marker and record.seq.defined else None
    except (ValueError, LookupError, AssertionError, AttributeError, TypeError) as error:
        log.warning(
            "%s: this record cannot be read, and has no sequence (%s)", place, str(error).split("\n")[0][:80]
        )
        return Entry([*text.partition("\n")[0].split(), ""][1].rstrip(";"), marker=marker or ""), "", ""
    label = uneven_label(path, organism) if guess else organism_label(organism)
    taxid = re.search(r'/db_xref="taxon:(\d+)', text)
    entry = Entry(record.id, label, "" if gene is None else marker or "", taxid[1] if taxid else "")
    return entry, record.description, str(record.seq if gene is None else gene) if record.seq.defined else ""


def _cut(record: Any, marker: str) -> Any:
    """The marker as annotated, without introns, or None."""
    context = " mitochondrial" if "mitochondri" in record.description else ""
    features = [
        feature
        for feature in record.features
        if feature.location is not None
        and not any(part.ref for part in feature.location.parts)
        and any(
            mentions(name + context, marker)
            for key in ("gene", "product")
            for name in feature.qualifiers.get(key, ())
        )
    ]
    if not features:
        return None
    if canonical_marker(marker) != "ITS":  # Its two spacers are annotated apart.
        # A tRNA is never spliced here: the intron of trnL is the marker.
        whole = [own for own in features if own.type in _SPLICED] or [
            own for own in features if own.type == "gene"
        ]
        if whole:
            return max(whole, key=len).extract(record.seq)
    first = features[0].location
    start, stop = (
        pick(int(end) for own in features for end in (own.location.start, own.location.end))
        for pick in (min, max)
    )
    if stop - start > 3 * sum(map(len, features)):  # Two copies, far apart.
        start, stop = int(first.start), int(first.end)
    return record.seq[start:stop].reverse_complement() if first.strand == -1 else record.seq[start:stop]
