"""Libraries and taxonomy files as tables: BOLD's downloads, QIIME 2's, and what spreadsheets save."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from operator import itemgetter

from nucsift.core.errors import NucsiftError
from nucsift.core.parallel import process_wide
from nucsift.core.sequences import SequenceBatch
from nucsift.io.columns import ID_COLUMNS, SEQUENCE_COLUMNS, Header, column_key
from nucsift.io.library.entries import Chunk, Entry
from nucsift.io.library.lineages import (
    KNOWN_RANKS,
    PRINCIPAL_RANKS,
    Label,
    binomial_label,
    clean_name,
    split_lineage,
)
from nucsift.io.lines import MAX_LINE_LENGTH, Lines

# Column names in order of preference, as `column_key` gives them.
_MARKER = ("marker", "markercode", "gene", "locus")
_LINEAGE = ("taxon", "taxonomy", "lineage", "taxonomystring")
_ORGANISM = ("scientificname", "organism", "identification", "binomial")
_TAXID = ("ncbitaxid", "taxid")

_SEPARATORS = "\t,;|"
_MAX_TITLE_LINES = 50


class Columns(Header):
    """Which cells of a row hold the id, the names, the marker and the sequence."""

    def __init__(self, header: Sequence[str], ranks: Sequence[str] | None, name: str) -> None:
        super().__init__(header, name)
        is_bold = "processid" in self.keys  # Its taxids are its own, and its minor ranks mostly holes.
        self.id, self.sequence = self.find(ID_COLUMNS), self.find(SEQUENCE_COLUMNS)
        self._marker = self.find(_MARKER)
        self._taxid = None if is_bold else self.find(_TAXID)
        wanted = ranks or (PRINCIPAL_RANKS if is_bold else KNOWN_RANKS)
        places = {rank: self.find((column_key(rank), f"{column_key(rank)}name")) for rank in wanted}
        self._ranks = {rank: place for rank, place in places.items() if place is not None}
        self._lineage = None if self._ranks else self.find(_LINEAGE)
        self._organism = None if "species" in self._ranks else self.find(_ORGANISM)
        used = [*self._ranks.values(), self._lineage, self._organism]
        self._named = [place for place in used if place is not None]
        self._names = itemgetter(*self._named) if self._named else lambda row: ()
        self._labels: dict[object, Label] = {}

    def entry(self, row: Sequence[str]) -> Entry:
        names = self._names(row)
        if names not in self._labels:
            self._labels[names] = self._label(row)
        name = row[self.require("id", self.id)].strip().replace("\t", " ").replace("\n", " ")
        marker = "" if self._marker is None else clean_name(row[self._marker])
        return Entry(
            name, self._labels[names], marker, "" if self._taxid is None else row[self._taxid].strip()
        )

    def _label(self, row: Sequence[str]) -> Label:
        if self._lineage is not None:
            text = row[self._lineage]
            return (
                split_lineage(text) if re.search("[;:]|__", text) else binomial_label(text, genus_alone=True)
            )
        organism = () if self._organism is None else binomial_label(row[self._organism])
        return (*organism, *((rank, row[place]) for rank, place in self._ranks.items()))


def read_table(lines: Lines, ranks: Sequence[str] | None) -> Iterator[Chunk]:
    """Stream the records of a table that has a header."""
    top = list(islice(lines, _MAX_TITLE_LINES))
    found = _find_header(top, SEQUENCE_COLUMNS) or _find_header(top, (*ID_COLUMNS, *KNOWN_RANKS, *_LINEAGE))
    if found is None:
        raise NucsiftError(
            f"{lines.name}: not FASTA or GenBank, nor a table with a sequence column; "
            "a table needs a header with 'id', the ranks and 'sequence'"
        )
    number, separator, header = found
    rows = _rows(top, number + 1, lines, separator, header)
    yield from chunks_of(rows, Columns(header, ranks, lines.name))


def chunks_of(rows: Iterator[Sequence[str]], columns: Columns) -> Iterator[Chunk]:
    place = columns.require("sequence", columns.sequence)
    records = ((columns.entry(row), row[place]) for row in rows)
    while chunk := list(islice(records, 1024)):
        entries = [entry for entry, _ in chunk]
        sequences = ("" if len(text) < 5 and not clean_name(text) else text for _, text in chunk)
        yield entries, SequenceBatch.from_strings((entry.id for entry in entries), sequences, whole_ids=True)


def read_taxonomy(lines: Lines, ranks: Sequence[str] | None) -> dict[str, Entry]:
    """Lineages by id: QIIME 2's two columns, with or without a header, or one column for each rank."""
    top = list(islice(lines, _MAX_TITLE_LINES))
    found = _find_header(top, (*_LINEAGE, *KNOWN_RANKS, *_ORGANISM, *_TAXID, *map(column_key, ranks or ())))
    first_row = next((number for number, line in enumerate(top) if re.search(r"\t.*(;|__)", line)), None)
    if found is None and first_row is None:
        raise NucsiftError(f"{lines.name}: no lineages found; each line needs an id, a tab and a lineage")
    number, separator, header = found or ((first_row or 0) - 1, "\t", ["id", "taxon", "confidence"])
    columns = Columns(header, ranks, lines.name)
    columns.id = columns.id or 0
    entries: dict[str, Entry] = {}
    for row in _rows(top, number + 1, lines, separator, header):
        entry = columns.entry(row)
        if entries.setdefault(entry.id, entry) != entry:
            raise NucsiftError(f"{lines.name}: id {entry.id!r} has two different lineages; keep one")
    return entries


def _find_header(top: list[str], wanted: Sequence[str]) -> tuple[int, str, list[str]] | None:
    """The first line that names a wanted column beside another: a title may stand above it."""
    for number, line in enumerate(top):
        for separator in _SEPARATORS:
            cells = _split(line, iter(()), separator, 0) if separator in line else []
            keys = [key for cell in cells if (key := column_key(cell))]
            if len(keys) > 1 and not set(keys).isdisjoint(wanted) and not re.search("[;:]", "".join(cells)):
                return number, separator, cells
    return None


def _rows(top: list[str], start: int, rest: Lines, separator: str, header: list[str]) -> Iterator[list[str]]:
    """Rows as wide as the header, without empty rows, comments, or repeats of the header."""
    width = len(header)
    lines = enumerate(chain(top[start:], rest), start + 1)
    texts = (line for _, line in lines)
    for number, line in lines:
        try:
            cells = _split(line, texts, separator, width)
        except csv.Error:
            raise NucsiftError(
                f"{rest.name}, line {number}: a quotation mark is not closed; close it"
            ) from None
        if any(cell.strip() for cell in cells[width:]):
            raise NucsiftError(
                f"{rest.name}, line {number}: {len(cells)} cells under a header of {width}; "
                f"put quotation marks round cells that hold {separator!r}"
            )
        is_comment = line.startswith("#q2:") or (
            line.startswith(("#", "```")) and not "".join(cells[1:]).strip()
        )
        if (cells[0].strip() or "".join(cells).strip()) and cells != header and not is_comment:
            yield cells + [""] * (width - len(cells))


def _split(line: str, following: Iterator[str], separator: str, width: int) -> list[str]:
    cells = line.rstrip("\n").split(separator)
    if '"' not in line:
        return cells
    # BOLD's TSV has stray quotation marks, which must not swallow the rows after them.
    if not width or (separator == "\t" and len(cells) == width and cells[-1].count('"') != 1):
        return [cell[1:-1].replace('""', '"') if re.fullmatch('".*"', cell) else cell for cell in cells]
    reader = csv.reader(chain([line], following), delimiter=separator, skipinitialspace=True, strict=True)
    with _long_cells():
        return next(reader)


@process_wide
@contextmanager
def _long_cells() -> Iterator[None]:
    limit = csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    try:
        yield
    finally:
        csv.field_size_limit(limit)
