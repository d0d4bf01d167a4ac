"""Transcript models from GTF, GFF3 and BED12."""

import logging
import re
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import lru_cache

from nucsift.core.errors import NucsiftError
from nucsift.core.parallel import no_collections
from nucsift.io.annotations.attributes import decoded, pairs_of
from nucsift.io.annotations.model import Piece, Span, TranscriptModel
from nucsift.io.files import PathLike
from nucsift.io.lines import open_lines

MAX_LINES = 30_000_000  # Several times GENCODE's human annotation.

_KINDS = re.compile(
    r"(?i)(?P<exon>(?:noncoding_|pseudogenic_)?exon)|(?P<cds>CDS)|(?P<part>.*UTR|(?:start|stop)_codon)"
    r"|(?P<transcript>.*(?:RNA|transcript|gene_segment))|(?P<protein>protein|polypeptide)|(?P<other>.*)"
)
_TIDY_LINE = re.compile(
    r"([^\t]+)\t[^\t]*\t(exon|CDS)\t([1-9]\d{0,10})\t(\d{1,11})\t[^\t]*\t([-+.])\t.\t", re.A
)
_GTF_TRANSCRIPT = re.compile(r'transcript_id(?<!\wtranscript_id)\s+(?:"([^"]*)"|([^\s;]+))')
_GTF_GENE = re.compile(r'gene_id(?<!\wgene_id)\s+(?:"([^"]*)"|([^\s;]+))')
_GFF_PARENT = re.compile(r"Parent=(?<!\wParent=)([^;]*)")
_NUMBER = re.compile(r'exon_number[ =]"?(\d{1,9})')
_PART = re.compile(r'part(?<!\wpart)[ =]"?(\d{1,9})')
_COORDINATES = re.compile(r"[\s,;]\d+[\s,;]+\d+")
_BIOTYPE_KEYS = ("transcript_biotype", "transcript_type", "biotype", "gene_biotype", "gene_type")
_GENE_KEYS = ("Parent", "Name", "gene_id", *_BIOTYPE_KEYS)
_STRANDS = {"+": "+", "-": "-", ".": ".", "?": "."}
_TITLE_LINES = 20
log = logging.getLogger(__name__)


@no_collections()
def read_annotation(path: PathLike, *, keep_written: bool = False) -> list[TranscriptModel]:
    """The transcripts of a file, in the order of their first lines. The content tells the format."""
    with open_lines(path) as lines:
        collector = _Collector(lines.name, keep_written)
        has_started = False
        for raw in lines:
            if lines.number > MAX_LINES:
                raise NucsiftError(
                    f"{lines.name}: over the limit of {MAX_LINES:,} lines; split it by chromosome"
                )
            if collector.continues(raw):
                continue
            line = raw.strip()
            if line.startswith((">", "@", "##FASTA")):
                if not has_started:
                    raise NucsiftError(
                        f"{lines.name}: sequences, not an annotation; give GTF, or no --genome"
                    )
                break
            if not line or line.startswith(("#", "track ", "browser ")):
                continue
            # A title or a row of column names holds no pair of coordinates.
            has_started = has_started or lines.number > _TITLE_LINES or bool(_COORDINATES.search(line))
            try:
                if has_started:
                    collector.add(line, lines.number)
            except ValueError as error:
                raise lines.error(f"{error}; repair or remove the line") from None
    return collector.transcripts()


@dataclass(slots=True)
class _Draft:
    """The lines under one id. `declared` has a model for each of its own lines, by span."""

    model: TranscriptModel
    exons: list[Piece] = field(default_factory=list)
    cds: list[Piece] = field(default_factory=list)
    parts: list[Piece] = field(default_factory=list)
    declared: dict[Span, TranscriptModel] = field(default_factory=dict)

    def models(self, circle: int) -> Iterator[TranscriptModel]:
        """An id that is declared at several places is as many transcripts."""
        if len(self.declared) < 2:
            yield self._finished(circle)
            return
        for (start, end), model in self.declared.items():
            lists = (self.exons, self.cds, self.parts)
            exons, cds, parts = ([p for p in own if start <= p[0] and p[1] <= end] for own in lists)
            yield _Draft(model, exons, cds, parts)._finished(circle)

    def _finished(self, circle: int) -> TranscriptModel:
        if self.cds:
            self.model.coding = min(self.cds)[0], max(self.cds)[1]
        is_numbered = not self.exons and any(piece[3] < 0 for piece in self.cds)
        self.model.set_exons(
            self.exons or (self.cds if is_numbered else _merged(self.cds + self.parts)), circle
        )
        return self.model


class _Collector:
    """Gathers the lines of one file, which may come in any order."""

    def __init__(self, source: str, keep_written: bool) -> None:
        self._source, self._keep_written = source, keep_written
        self._drafts: list[_Draft] = []
        # By id, chromosome and gene: an id may repeat, as in the pseudoautosomal regions and in organelles.
        self._by_key: dict[tuple[str, str, str], _Draft] = {}
        self._others: dict[str, tuple[str, dict[str, str]]] = {}
        self._circles: dict[str, int] = {}
        # The last GTF line's chromosome, its attributes up to the end of its ids, and whose it was.
        self._last: tuple[str, str, _Draft] | None = None

    def continues(self, line: str) -> bool:
        """Add a tidy exon or CDS of the last line's transcript, as most lines are, at a third of the cost."""
        if self._last is None or self._keep_written or not (found := _TIDY_LINE.match(line)):
            return False
        (chromosome, ids, draft), (own, feature, first, last, strand) = self._last, found.groups()
        start, end = int(first) - 1, int(last)
        if own != chromosome or not line.startswith(ids, found.end()) or start >= end:
            return False
        (draft.exons if feature == "exon" else draft.cds).append((start, end, strand, _stated_number(line)))
        return True

    def add(self, line: str, number: int) -> None:
        fields = line.split("\t", 8)
        if len(fields) < 9:
            fields = [*line.split(None, 8), ""][:9]
        if len(fields) >= 3 and fields[1].isdigit() and fields[2].isdigit():
            self._add_bed(line.split("\t") if "\t" in line else line.split(), number)
            return
        if len(fields) < 9:
            raise ValueError(
                f"{len(fields) - 1} columns, but GTF and GFF3 have 9 and BED12 has 12, split by tabs"
            )
        _, source, feature, start, end, score, strand, _, attributes = fields
        if attributes.startswith('"') and attributes.endswith('"'):  # A spreadsheet quoted the cell.
            fields[8] = attributes = attributes[1:-1].replace('""', '"')
        kind = _kind(feature)
        if kind not in ("exon", "cds", "part"):
            self._add_container(kind, fields, number)
            return
        span = _span(start, end)
        piece = (*span, _STRANDS.get(strand) or _strand(strand), _stated_number(attributes))
        for draft in self._owners(kind, fields, number):
            (draft.exons if kind == "exon" else draft.cds if kind == "cds" else draft.parts).append(piece)
            if kind == "exon" and draft.model.written is not None:
                draft.model.written[span] = source, score, attributes

    def _owners(self, kind: str, fields: list[str], number: int) -> list[_Draft]:
        chromosome, attributes = fields[0], fields[8]
        if self._last and self._last[0] == chromosome and attributes.startswith(self._last[1]):
            return [self._last[2]]
        gene = ""
        if parents := _GFF_PARENT.search(attributes):
            names = [decoded(parent.strip()) for parent in parents[1].split(",")]
        else:
            found, of_gene = _GTF_TRANSCRIPT.search(attributes), _GTF_GENE.search(attributes)
            gene = (of_gene[1] or of_gene[2] or "") if of_gene else ""
            names = [found[1] or found[2]] if found and (found[1] or found[2]) else []
            if found and of_gene and names:
                ids = f"{attributes};"[: max(found.end(), of_gene.end()) + 1]
                self._last = (chromosome, ids, self._draft(names[0], gene, fields, number))
                return [self._last[2]]
            if not found and kind == "exon":
                raise ValueError("this exon has no transcript_id (GTF) or Parent (GFF3)")
            if not names and kind == "cds":
                own = dict(pairs_of(attributes))
                names = [own.get("ID") or gene or own.get("Name") or f"{chromosome}:{fields[3]}-{fields[4]}"]
        return [self._draft(name, gene, fields, number) for name in names]

    def _draft(self, name: str, gene: str, fields: list[str], number: int, *, is_own: bool = False) -> _Draft:
        """A line that names no gene belongs to the id's latest."""
        chromosome = fields[0]
        draft = self._by_key.get((name, chromosome, gene))
        if draft is None:
            draft = self._by_key.get((name, chromosome, ""))
            if draft is None or draft.model.gene_id:
                model = TranscriptModel(name, decoded(chromosome), _strand(fields[6]), self._source, number)
                model.written = {} if self._keep_written else None
                self._drafts.append(draft := _Draft(model))
            self._by_key[name, chromosome, gene] = self._by_key[name, chromosome, ""] = draft
            if not is_own and not _GFF_PARENT.search(fields[8]):
                _describe(draft.model, dict(pairs_of(fields[8])))
        return draft

    def _add_container(self, kind: str, fields: list[str], number: int) -> None:
        chromosome, source, feature, start, end, score, strand, _, attributes = fields
        pairs = dict(pairs_of(attributes))
        if pairs.get("Is_circular", "").lower() == "true":
            self._circles[decoded(chromosome)] = _number(end)
        name = pairs.get("ID") or (pairs.get("transcript_id") if kind == "transcript" else None)
        if name and kind != "transcript":
            self._others[name] = feature, {key: pairs[key] for key in _GENE_KEYS if key in pairs}
        if not name or kind != "transcript":
            return
        gene = "" if "ID" in pairs else pairs.get("gene_id", "")
        draft, span = self._draft(name, gene, fields, number, is_own=True), (_number(start) - 1, _number(end))
        model = draft.model
        if draft.declared and "part" not in pairs and "exception" not in pairs:
            model = draft.declared.get(span) or replace(model, line=number, written=copy(model.written))
            draft.model = model
        if not draft.declared or model not in draft.declared.values():
            draft.declared[span] = model
        if gene and attributes.startswith(ids := f'gene_id "{gene}"; transcript_id "{name}";'):
            self._last = chromosome, ids, draft
        model.strand = _strand(strand)
        _describe(model, pairs)
        model.biotype = model.biotype or (feature if feature != "transcript" else "")
        if model.written is not None:
            model.written[None] = source, score, attributes

    def _add_bed(self, fields: list[str], number: int) -> None:
        if len(fields) < 12:
            raise ValueError(f"{len(fields)} columns, but only 12-column BED describes exons")
        sizes, starts = ([_number(n) for n in fields[i].strip('" ').rstrip(",").split(",")] for i in (10, 11))
        if not _number(fields[9]) == len(sizes) == len(starts):
            raise ValueError(f"blockCount is {fields[9]}, with {len(sizes)} sizes and {len(starts)} starts")
        model = TranscriptModel(fields[3], fields[0], _strand(fields[5]), self._source, number)
        if fields[6].isdigit() and fields[7].isdigit() and _number(fields[6]) < _number(fields[7]):
            model.coding = _number(fields[6]), _number(fields[7])
        lefts = [_number(fields[1]) + start for start in starts]
        exons = [(left, left + size, model.strand, 0) for left, size in zip(lefts, sizes, strict=True)]
        self._drafts.append(_Draft(model, exons))

    def transcripts(self) -> list[TranscriptModel]:
        models: list[TranscriptModel] = []
        self._by_key.clear()
        self._drafts.reverse()
        while self._drafts:
            draft = self._drafts.pop()
            model = draft.model
            if not draft.declared and model.id in self._others:  # A gene that has no line for its transcript.
                feature, pairs = self._others[model.id]
                if _kind(feature) == "protein":
                    continue
                _describe(model, {"gene_id": model.id, "gene_type": feature} | pairs | {"ID": model.id})
            elif not model.gene_name and model.gene_id in self._others:
                model.gene_name = self._others[model.gene_id][1].get("Name", "")
            models += draft.models(self._circles.get(model.chromosome, 0))
        odd = [model for model in models if model.problem]
        if not any(model.exons for model in models):
            raise NucsiftError(
                f"{odd[0].place} has no exons, nor has any other; give an annotation with exon lines"
                if odd
                else f"{self._source}: no transcripts; give GTF, GFF3 or BED12 with exon lines"
            )
        if odd:
            log.warning("%s: %s; %d odd transcripts cannot be used", odd[0].place, odd[0].problem, len(odd))
        return sorted(models, key=lambda model: model.line)


@lru_cache(maxsize=256)
def _kind(feature: str) -> str:
    found = _KINDS.fullmatch(feature)
    return (found and found.lastgroup) or "other"


def _stated_number(attributes: str) -> int:
    """NCBI's `part`, which is given only where the genome's order misleads, is negative."""
    if "part" in attributes and (found := _PART.search(attributes)):
        return -int(found[1])
    return int(found[1]) if (found := _NUMBER.search(attributes)) else 0


def _describe(model: TranscriptModel, pairs: dict[str, str]) -> None:
    parent = pairs.get("Parent") if pairs.get("ID") == model.id else None
    model.gene_id = parent or pairs.get("gene_id") or pairs.get("geneID") or model.gene_id
    model.gene_name = pairs.get("gene_name") or pairs.get("gene") or model.gene_name
    model.biotype = next(filter(None, map(pairs.get, _BIOTYPE_KEYS)), model.biotype)


def _strand(text: str) -> str:
    if text not in _STRANDS:
        raise ValueError(f"the strand is {text[:20]!r}, not '+', '-' or '.'")
    return _STRANDS[text]


def _number(text: str) -> int:
    if not (text.isascii() and text.strip().isdigit() and len(text) < 12):
        raise ValueError(f"{text[:20]!r} is not a position")
    return int(text)


def _span(start: str, end: str) -> Span:
    first, last = _number(start), _number(end)
    if not 1 <= first <= last:
        raise ValueError(f"positions count from 1 and run forwards, but this feature spans {first} to {last}")
    return first - 1, last


def _merged(pieces: list[Piece]) -> list[Piece]:
    """Exons from a CDS and its UTRs."""
    merged: list[Piece] = []
    for start, end, strand, _ in sorted(pieces):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]), strand, 0)
        else:
            merged.append((start, end, strand, 0))
    return merged
