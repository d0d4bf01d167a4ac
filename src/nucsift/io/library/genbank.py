"""Reading GenBank flat files: the accession, the organism and its lineage, and the sequence."""

import re
from collections.abc import Iterator
from itertools import islice

from nucsift.core.sequences import IGNORED_BYTES, SequenceBatch
from nucsift.io.fasta import MAX_RECORD_LENGTH
from nucsift.io.library.entries import Chunk, Entry
from nucsift.io.library.lineages import binomial_label, guess_ranks
from nucsift.io.library.markers import mentions
from nucsift.io.lines import Lines

_MAX_RECORD_CHARACTERS = 20 * MAX_RECORD_LENGTH
_FEATURE_START = re.compile(r"^ {5}(?=\S)", re.MULTILINE)
_ONE_SPAN = re.compile(r"\S+\s+(complement\()?<?(\d{1,9})\.\.>?(\d{1,9})\)?\s")
_FEATURE_NAME = re.compile(r'/(?:gene|product)="([^"]*)')


def read_genbank(lines: Lines, marker: str | None, *, guess: bool) -> Iterator[Chunk]:
    """With a `marker`, keep the records that have it, and cut it out of those that annotate it.

    With `guess`, the endings of the lineage's names tell its order and family.
    """
    records = (found for fields in _records(lines) if (found := _record(fields, marker, guess)))
    while chunk := list(islice(records, 1024)):
        entries, titles, sequences = zip(*chunk, strict=True)
        headers = (f"{entry.id} {title}".rstrip() for entry, title in zip(entries, titles, strict=True))
        yield list(entries), SequenceBatch.from_strings(headers, sequences)


def _records(lines: Lines) -> Iterator[dict[str, str]]:
    """Each record's text, by keyword."""
    fields: dict[str, list[str]] = {}
    field: list[str] = []
    size = 0
    for line in lines:
        if line.startswith("//"):
            if fields:
                yield {keyword: "".join(text) for keyword, text in fields.items()}
            fields, size = {}, 0
        elif line.startswith("LOCUS") and fields:
            raise lines.error("the record before this one does not end in '//'; download the file again")
        elif line.strip() and (fields or line.startswith("LOCUS")):
            if keyword := re.match(r" {0,3}([A-Z]{4,})(?:\s|$)", line):
                field = fields.setdefault(keyword[1], [])
            field.append(line[keyword.end(1) :] if keyword else line)
            size += len(line)
            if size > _MAX_RECORD_CHARACTERS:
                raise lines.error("this record is too long for a barcode; give barcodes, not genomes")
        elif line.startswith(("ORIGIN", "ACCESSION", ">")):
            raise lines.error("this record has no LOCUS line; repair or remove it")
    if fields:
        raise lines.error("the file ends inside a GenBank record; copy or download it again")


def _record(fields: dict[str, str], marker: str | None, guess: bool) -> tuple[Entry, str, str] | None:
    """A record's entry, title and sequence."""
    title = " ".join(fields.get("DEFINITION", "").split())
    sequence = fields.get("ORIGIN", "").partition("\n")[2]
    features = fields.get("FEATURES", "")
    if marker:
        gene = _cut_feature(sequence, features, marker)
        if gene is None and not mentions(title, marker):
            return None
        sequence = sequence if gene is None else gene
    names = (fields.get(keyword, "").split() for keyword in ("VERSION", "ACCESSION", "LOCUS"))
    organism, _, path = fields.get("ORGANISM", "").partition("\n")
    # A long organism name runs on into the first line of the lineage.
    above = [name.strip().rpartition("\n")[2].strip() for name in path.strip().rstrip(".").split(";")]
    taxid = re.search(r'/db_xref="taxon:(\d+)', features)
    label = (*(guess_ranks(above) if guess else ()), *binomial_label(organism))
    entry = Entry(
        next((words[0] for words in names if words), ""), label, marker or "", taxid[1] if taxid else ""
    )
    return entry, title, sequence


def _cut_feature(sequence: str, features: str, marker: str) -> str | None:
    """The letters of the stretch that is annotated as the marker."""
    spans = {
        (bool(span[1]), int(span[2]), int(span[3]))
        for feature in _FEATURE_START.split(features)
        if (span := _ONE_SPAN.match(feature))
        and any(mentions(" ".join(name.split()), marker) for name in _FEATURE_NAME.findall(feature))
    }
    if not spans:
        return None
    start = min(span[1] for span in spans)
    stop = max(span[2] for span in spans)
    if stop - start > 2 * sum(last - first for _, first, last in spans):
        _, start, stop = min(spans)  # Two copies of the gene, far apart.
    letters = sequence.encode(errors="replace").translate(None, IGNORED_BYTES)[max(start - 1, 0) : stop]
    gene = SequenceBatch.from_strings([""], [letters.decode("ascii", "replace")])
    return (gene.reverse_complement() if min(spans)[0] else gene).sequence(0)
