"""Libraries and taxonomy files as tables: BOLD's downloads, QIIME 2's, CRABS's and spreadsheets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice
from operator import itemgetter
from typing import BinaryIO

from nucsift.core.errors import NucsiftError
from nucsift.core.sequences import SequenceBatch
from nucsift.io.columns import ID_COLUMNS, SEQUENCE_COLUMNS, Header, column_key
from nucsift.io.files import PathLike
from nucsift.io.library.entries import Chunk, Entry, WrittenRow, cluster_in
from nucsift.io.library.lineages import KNOWN_RANKS, PRINCIPAL_RANKS, Label, split_lineage
from nucsift.io.library.names import clean_name, organism_label
from nucsift.io.table_reader import TableReader, is_dna, open_table, read_table

# Column names in order of preference, as `column_key` gives them.
_MARKER = ("marker", "markercode", "gene", "locus")
_LINEAGE = ("taxon", "taxonomy", "lineage", "taxonomystring")
_ORGANISM = ("scientificname", "organism", "identification", "binomial")
_TAXID = ("ncbitaxid", "taxid")
_CLUSTER = ("binuri", "bin", "sh")
_NAMING = (*_LINEAGE, *KNOWN_RANKS, *(f"{rank}name" for rank in KNOWN_RANKS), *_ORGANISM, *_TAXID)
# CRABS writes no header. Before version 1 it had no column for the submitted name.
_CRABS_RANKS = ("domain", *PRINCIPAL_RANKS[2:])
_CRABS = {
    10: ("id", "taxid", *_CRABS_RANKS, "sequence"),
    11: ("id", "submitted", "taxid", *_CRABS_RANKS, "sequence"),
}


class Columns(Header):
    """Which cells of a row hold the id, the names, the marker and the sequence."""

    def __init__(self, header: Sequence[str], ranks: Sequence[str] | None, name: str) -> None:
        super().__init__(header, name)
        self.id, self.sequence = self.find(ID_COLUMNS), self.find(SEQUENCE_COLUMNS)
        if self.id is None and self.keys[:1] in ([""], ["unnamed0"]):  # R's row names, or pandas's index.
            self.id = 0
        self._marker, self._cluster = self.find(_MARKER), self.find(_CLUSTER)
        # BOLD's taxids are its own, and its minor ranks mostly holes.
        is_bold = "processid" in self.keys or "concordantrank" in self.keys or self._cluster == 0
        self._taxid = None if is_bold else self.find(_TAXID)
        wanted = ranks or (PRINCIPAL_RANKS if is_bold else KNOWN_RANKS)
        places = {rank: self.find((column_key(rank), f"{column_key(rank)}name")) for rank in wanted}
        self._ranks = {rank: place for rank, place in places.items() if place is not None}
        self._lineage = None if self._ranks else self.find(_LINEAGE)
        self._organism = None if "species" in self._ranks else self.find(_ORGANISM)
        used = [*self._ranks.values(), self._lineage, self._organism]
        named = [place for place in used if place is not None]
        self._names = itemgetter(*named) if named else lambda row: ()
        others = {"": self._lineage, "species": self._organism}
        self._places = self._ranks | {key: place for key, place in others.items() if place is not None}
        self._labels: dict[object, tuple[Label, str]] = {}

    def entry(self, row: Sequence[str]) -> Entry:
        names = self._names(row)
        label, taxid = self._labels.get(names) or self._labels.setdefault(names, self._label(row))
        name = row[self.require("id", self.id)].strip().replace("\t", " ").replace("\n", " ")
        marker = "" if self._marker is None else clean_name(row[self._marker])
        place = self._lineage if self._cluster is None else self._cluster
        cluster = cluster_in(name if place is None else row[place]) or cluster_in(name)
        return Entry(name, label, marker, taxid if self._taxid is None else row[self._taxid].strip(), cluster)

    def with_row(self, row: Sequence[str]) -> Entry:
        written = WrittenRow(self._cells, row, self._places, self.require("sequence", self.sequence))
        return self.entry(row)._replace(written=written)

    def _label(self, row: Sequence[str]) -> tuple[Label, str]:
        if self._lineage is not None:
            text = row[self._lineage]
            return split_lineage(text) if re.search("[;:]|__", text) else (organism_label(text), "")
        organism = () if self._organism is None else organism_label(row[self._organism])
        return (
            *[(rank, row[place]) for rank, place in self._ranks.items()],
            *organism[("genus" in self._ranks) :],
        ), ""


def read_library_table(
    stream: BinaryIO, name: str, head: bytes, ranks: Sequence[str] | None, keep: bool = False
) -> Iterator[Chunk]:
    table = read_table(stream, name, {*SEQUENCE_COLUMNS, *ID_COLUMNS, *_NAMING}, head)
    if len(table.header) > 1:
        return chunks_of(iter(table), Columns(table.header, ranks, name), keep)
    last = [row for row in table.top_rows() if len(row) > 1][-1:]
    if last and len(last[0]) in _CRABS and is_dna(last[0][-1]):
        return chunks_of(_without_header(table, len(last[0])), Columns(_CRABS[len(last[0])], ranks, name))
    raise NucsiftError(
        f"{name}: not FASTA, GenBank or EMBL, nor a table with a sequence column; "
        "a table needs a header with 'id', the ranks and 'sequence'"
    )


def chunks_of(rows: Iterable[Sequence[str]], columns: Columns, keep: bool = False) -> Iterator[Chunk]:
    """With `keep`, each entry has its row."""
    entry_of = columns.with_row if keep else columns.entry
    place = columns.require("sequence", columns.sequence)
    records = ((entry_of(row), row[place]) for row in rows)
    while chunk := list(islice(records, 1024)):
        entries = [entry for entry, _ in chunk]
        sequences = ["" if len(text) < 5 and not clean_name(text) else text for _, text in chunk]
        yield entries, SequenceBatch.from_strings([entry.id for entry in entries], sequences, whole_ids=True)


def read_taxonomy(path: PathLike, ranks: Sequence[str] | None) -> dict[str, Entry]:
    """Lineages by id: QIIME 2's two columns, with or without a header, or one column for each rank."""
    entries: dict[str, Entry] = {}
    with open_table(path, {*ID_COLUMNS, *_NAMING, *map(column_key, ranks or ())}) as table:
        header = table.header if len(table.header) > 1 else []
        if not header and not any(len(row) > 1 and re.search(";|__", row[1]) for row in table.top_rows()):
            raise NucsiftError(f"{table.name}: no lineages found; each line needs an id, a tab and a lineage")
        columns = Columns(header or ["id", "taxon"], ranks, table.name)
        columns.id = columns.id or 0
        for row in table if header else _without_header(table, 2):
            entry = columns.entry(row)
            if entries.setdefault(entry.id, entry) != entry:
                raise table.error(f"id {entry.id!r} has two different lineages; keep one")
    return entries


def _without_header(table: TableReader, width: int) -> Iterator[list[str]]:
    """The rows below any title."""
    for row in dropwhile(lambda row: not "".join(row[1:]).strip(), table):
        if len(row) < width > 2:
            raise table.error(f"{len(row)} cells, where the other rows have {width}; repair or remove it")
        yield row + [""] * (width - len(row))
