"""Transcript models from GTF, GFF3 and BED12."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from nucsift.core.errors import NucsiftError
from nucsift.io.files import PathLike
from nucsift.io.lines import Lines, open_lines

MAX_LINES = 30_000_000  # Several times GENCODE's human annotation.

_ANY_TRANSCRIPT = re.compile(r"(?i).*(?:RNA|transcript|gene_segment)")
_PARTS = re.compile(r"(?i)CDS|.*UTR|(?:start|stop)_codon")
_GTF_TRANSCRIPT = re.compile(r'(?:^|[;\s])transcript_id\s+(?:"([^"]*)"|([^\s;]+))')
_GTF_PAIR = re.compile(r'(\w+)\s+(?:"([^"]*)"|([^\s;]+))')
_GFF_PARENT = re.compile(r"(?:^|;)\s*Parent=([^;]*)")
_COORDINATES = re.compile(r"[\s,;]\d+[\s,;]+\d+")
_BIOTYPE_KEYS = ("transcript_biotype", "transcript_type", "biotype", "gene_biotype", "gene_type")
_STRANDS = {"+": "+", "-": "-", ".": ".", "?": "."}
_TITLE_LINES = 20
log = logging.getLogger(__name__)


@dataclass(slots=True)
class TranscriptModel:
    """Exons are `[start, end)` from 0, in genome order. `strand` is `+`, `-`, or `.` for unknown."""

    id: str
    chromosome: str
    strand: str
    source: str
    line: int
    gene_id: str = ""
    biotype: str = ""
    exons: list[tuple[int, int]] = field(default_factory=list)

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}: transcript {self.id!r}"


def read_annotation(path: PathLike) -> list[TranscriptModel]:
    """The transcripts of a file, in the order of their first lines. The content tells the format."""
    with open_lines(path) as lines:
        collector = _Collector(lines.name)
        for line in _feature_lines(lines):
            try:
                collector.add(line, lines.number)
            except ValueError as error:
                raise lines.error(f"{error}; repair or remove the line") from None
    return collector.transcripts()


def _feature_lines(lines: Lines) -> Iterator[str]:
    has_started = False
    for raw in lines:
        if lines.number > MAX_LINES:
            raise NucsiftError(f"{lines.name}: over the limit of {MAX_LINES:,} lines; split it by chromosome")
        line = raw.strip()
        if line.startswith((">", "@", "##FASTA")):
            if not has_started:
                raise NucsiftError(f"{lines.name}: sequences, not an annotation; leave out --genome")
            return
        if not line or line.startswith(("#", "track ", "browser ")):
            continue
        # A title or a row of column names holds no pair of coordinates.
        has_started = has_started or lines.number > _TITLE_LINES or bool(_COORDINATES.search(line))
        if has_started:
            yield line


class _Collector:
    """Gathers the lines of one file, which may come in any order."""

    def __init__(self, source: str) -> None:
        self._source = source
        # One id may lie on two chromosomes, as in the pseudoautosomal regions.
        self._models: dict[tuple[str, str], TranscriptModel] = {}
        self._parts: dict[tuple[str, str], list[tuple[int, int]]] = {}
        self._declared: set[tuple[str, str]] = set()
        self._not_transcripts: dict[str, tuple[str, str]] = {}
        self._bed: list[TranscriptModel] = []

    def add(self, line: str, number: int) -> None:
        fields = line.split("\t", 8)
        if len(fields) < 9:
            fields = line.split(None, 8)
        if len(fields) >= 3 and fields[1].isdigit() and fields[2].isdigit():
            self._add_bed(line.split("\t") if "\t" in line else line.split(), number)
            return
        if len(fields) < 8:
            raise ValueError(
                f"{len(fields)} columns, but GTF and GFF3 have 9 and BED12 has 12, split by tabs"
            )
        chromosome, _, kind, start, end, _, strand, _, *rest = fields
        attributes = rest[0] if rest else ""
        if attributes.startswith('"') and attributes.endswith('"'):  # A spreadsheet quoted the cell.
            attributes = attributes[1:-1].replace('""', '"')
        is_exon = kind.lower() in ("exon", "noncoding_exon", "pseudogenic_exon")
        if not is_exon and not _PARTS.fullmatch(kind):
            self._add_container(chromosome, kind, strand, attributes, number)
            return
        span = _span(start, end)
        for parent_id in self._parent_ids(attributes, kind):
            model = self._models.get((parent_id, chromosome)) or self._start(
                parent_id, chromosome, strand, number
            )
            if not model.gene_id:
                _describe(model, _pairs(attributes))
            if strand != model.strand and _strand(strand) != ".":
                if model.strand != ".":
                    raise ValueError(f"transcript {parent_id!r} has exons on both strands")
                model.strand = strand
            (model.exons if is_exon else self._parts.setdefault((parent_id, chromosome), [])).append(span)

    def _parent_ids(self, attributes: str, kind: str) -> list[str]:
        if found := _GFF_PARENT.search(attributes):
            return [parent.strip() for parent in found[1].split(",")]
        if found := _GTF_TRANSCRIPT.search(attributes):
            return [found[1] or found[2]] if found[1] or found[2] else []
        if kind.lower() == "exon":
            raise ValueError("this exon has no transcript_id (GTF) or Parent (GFF3)")
        return []

    def _add_container(self, chromosome: str, kind: str, strand: str, attributes: str, number: int) -> None:
        pairs = _pairs(attributes)
        is_transcript = bool(_ANY_TRANSCRIPT.fullmatch(kind))
        name = pairs.get("ID") or (pairs.get("transcript_id") if is_transcript else None)
        if not name:
            return
        if not is_transcript:
            gene = pairs.get("Parent") or pairs.get("gene_id") or name
            self._not_transcripts[name] = (gene, _biotype(pairs) or kind)
            return
        model = self._models.get((name, chromosome)) or self._start(name, chromosome, strand, number)
        _describe(model, pairs)
        model.biotype = model.biotype or (kind if kind != "transcript" else "")
        self._declared.add((name, chromosome))

    def _start(self, name: str, chromosome: str, strand: str, number: int) -> TranscriptModel:
        model = TranscriptModel(name, chromosome, _strand(strand), self._source, number)
        self._models[name, chromosome] = model
        return model

    def _add_bed(self, fields: list[str], number: int) -> None:
        if len(fields) < 12:
            raise ValueError(f"{len(fields)} columns, but only 12-column BED describes exons")
        sizes, starts = ([_number(n) for n in fields[i].strip('" ').rstrip(",").split(",")] for i in (10, 11))
        if not _number(fields[9]) == len(sizes) == len(starts):
            raise ValueError(f"blockCount is {fields[9]}, with {len(sizes)} sizes and {len(starts)} starts")
        model = TranscriptModel(fields[3], fields[0], _strand(fields[5]), self._source, number)
        origin = int(fields[1])
        model.exons = [
            (origin + start, origin + start + size) for start, size in zip(starts, sizes, strict=True)
        ]
        self._bed.append(model)

    def transcripts(self) -> list[TranscriptModel]:
        for key, model in self._models.items():
            if key not in self._declared and model.id in self._not_transcripts:
                model.gene_id, model.biotype = self._not_transcripts[model.id]
            model.exons = model.exons or _merged(self._parts.get(key, []))
        models = [*self._models.values(), *self._bed]
        for model in models:
            model.exons = _checked_exons(model)
        bare = [model for model in models if not model.exons]
        if len(bare) == len(models):
            raise NucsiftError(
                f"{bare[0].place} has no exons, nor has any other; give an annotation with exon lines"
                if bare
                else f"{self._source}: no transcripts; give GTF, GFF3 or BED12 with exon lines"
            )
        if bare:
            log.warning("%s has no exons; %d such transcripts are left unscored", bare[0].place, len(bare))
        return models


def _pairs(attributes: str) -> dict[str, str]:
    if re.match(r"[^\s;=]+=", attributes):
        pairs = (pair.strip().partition("=") for pair in attributes.split(";"))
        return {key: value for key, _, value in pairs}
    return {key: quoted or bare for key, quoted, bare in _GTF_PAIR.findall(attributes)}


def _biotype(pairs: dict[str, str]) -> str:
    return next((pairs[key] for key in _BIOTYPE_KEYS if key in pairs), "")


def _describe(model: TranscriptModel, pairs: dict[str, str]) -> None:
    parent = pairs.get("Parent") if pairs.get("ID") == model.id else None
    model.gene_id = parent or pairs.get("gene_id") or pairs.get("geneID") or model.gene_id
    model.biotype = _biotype(pairs) or model.biotype


def _strand(text: str) -> str:
    if text not in _STRANDS:
        raise ValueError(f"the strand is {text[:20]!r}, not '+', '-' or '.'")
    return _STRANDS[text]


def _number(text: str) -> int:
    if not (text.isascii() and text.strip().isdigit() and len(text) < 16):
        raise ValueError(f"{text[:20]!r} is not a position")
    return int(text)


def _span(start: str, end: str) -> tuple[int, int]:
    first, last = _number(start), _number(end)
    if not 1 <= first <= last:
        raise ValueError(f"positions count from 1 and run forwards, but this feature spans {first} to {last}")
    return first - 1, last


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _checked_exons(model: TranscriptModel) -> list[tuple[int, int]]:
    exons = sorted(set(model.exons))
    for (_, end), (start, _) in pairwise(exons):
        if start < end:
            raise NucsiftError(f"{model.place} has exons that overlap at {start + 1}; is the id used twice?")
    return exons
