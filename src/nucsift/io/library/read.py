"""Reading a barcode library in any layout: sequences, ids, markers and lineages."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np

from nucsift.core.arrays import Ints
from nucsift.core.errors import NucsiftError, UsageError
from nucsift.core.parallel import no_collections
from nucsift.core.sequences import SequenceBatch, offsets_of
from nucsift.io.archives import ZIP_SIGNATURE
from nucsift.io.fasta import read_stream
from nucsift.io.files import PathLike, display_name, open_input
from nucsift.io.library.entries import CLUSTER_RANKS, Chunk, Entry, WrittenRow, cluster_in
from nucsift.io.library.flat_files import read_flat_file
from nucsift.io.library.headers import parse_header
from nucsift.io.library.lineages import Label, Lineage, split_lineage
from nucsift.io.library.markers import canonical_marker, mentions
from nucsift.io.library.resolve import resolve
from nucsift.io.library.tables import Columns, chunks_of, read_library_table, read_taxonomy
from nucsift.io.lines import Lines
from nucsift.io.sources import Frame, Paths, RepeatedIds, Sequences, batches_of, normalise

MAX_RECORDS = 20_000_000  # About all of BOLD.
MAX_LETTERS = 16_000_000_000
MAX_RANKS = 32

_HEAD_BYTES = 1 << 16
_LAYOUT = re.compile(rb"(?:\A|[\r\n])(?:\xef\xbb\xbf)?(?:(LOCUS  |ID   \S)|[ \t]*[>@])")
_TABLE_HEADER = re.compile(rb"[\t,;]\W?(?:seq|nuc)|^\W*(?:seq|nuc)\w*\W?[\t,;]", re.IGNORECASE | re.MULTILINE)
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Library:
    """Records in input order.

    Attributes:
        name: The files, for messages.
        ids: The accession where the layout has one, and else the header's first word.
        batch: Headers and letters as they were written, gaps included.
        markers: Each record's marker, or "" where the file does not say.
        ranks: From the highest to the lowest. Empty if no record has a name.
        lineages: Each record's name at each rank, or "" where it is unknown.
        clusters: Each record's BIN or UNITE SH, or "".
        written: Each record's row of its table, if that was kept.
        is_cut: Whether the sequences were cut to an amplicon. Those without it are then empty.
        left_out: The records of other markers than the one asked for.
    """

    name: str
    ids: list[str]
    batch: SequenceBatch
    markers: list[str]
    ranks: tuple[str, ...]
    lineages: list[Lineage]
    clusters: list[str]
    written: list[WrittenRow | None]
    left_out: int = 0
    is_cut: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, indices: Ints) -> Self:
        rows = indices.tolist()
        columns: dict[str, Any] = {
            name: [values[row] for row in rows]
            for name, values in vars(self).items()
            if isinstance(values, list)
        }
        return replace(self, batch=self.batch.take(indices), **columns)

    @property
    def cluster_rank(self) -> str | None:
        """`bin` or `sh`, if the records have these and `ranks` does not."""
        rank = next((CLUSTER_RANKS[cluster[:2]] for cluster in self.clusters if cluster), None)
        return None if rank in self.ranks else rank

    def marker_groups(self) -> dict[str, Ints]:
        """The rows of each marker, the largest first. Records that name no marker join the largest."""
        keys = [canonical_marker(marker) for marker in self.markers]
        spellings = dict(zip(reversed(keys), reversed(self.markers), strict=True))
        order = [key for key, _ in Counter(filter(None, keys)).most_common()] or [""]
        numbers = {"": 0} | {key: number for number, key in enumerate(order)}
        groups = np.array([numbers[key] for key in keys])
        rows = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])
        return {spellings[key]: group for key, group in zip(order, rows, strict=True)}

    def require_lineages(self) -> None:
        if not self.ranks:
            raise NucsiftError(
                f"{self.name}: no lineages: no header or column names a taxon (the first id is "
                f"{self.ids[0][:60]!r}); add columns such as 'genus' and 'species', or give --taxonomy"
            )


LibrarySource = Library | Sequences
"""Here a table in memory may also have a column for each rank."""

TaxonomySource = PathLike | Mapping[str, str]
"""A taxonomy file, or lineages by id, such as `{"A1": "f__Gadidae;g__Gadus;s__Gadus morhua"}`."""


@no_collections()
def read_library(
    source: LibrarySource,
    *,
    marker: str | None = None,
    taxonomy: TaxonomySource | None = None,
    ranks: Sequence[str] | str | None = None,
    taxdump: PathLike | None = None,
    strict: bool = True,
    keep_columns: bool = False,
) -> Library:
    """Read a whole library. Each file's layout is told from its contents.

    Args:
        source: Files, or records in memory.
        marker: Keep only this marker's records.
        taxonomy: Lineages by id, which replace those in the headers.
        ranks: The names of the ranks, from the highest, where the layout has none; else those to use.
        taxdump: A folder with NCBI's `names.dmp` and `nodes.dmp`, to fill the lineages.
        strict: False leaves out lineages whose ranks cannot be told, where that would stop the reading.
        keep_columns: Keep all cells of a table.
    """
    if isinstance(source, Library):
        if any(option is not None for option in (marker, taxonomy, ranks, taxdump)):
            raise UsageError("a Library has its markers and lineages; leave out the options that set them")
        return source
    rank_names = _rank_names(ranks)
    name, chunks = _open(source, marker, rank_names, guess=taxdump is None, keep=keep_columns)
    entries, batch, left_out = _gather(chunks, marker, name)
    split_lineage.cache_clear()
    if taxonomy is not None:
        entries = _join_taxonomy(entries, batch, taxonomy, rank_names)
    ids = [entry.id for entry in entries]
    repeats = RepeatedIds()
    # A header that is only a lineage or a binomial is meant to repeat.
    is_name = (";" in name or (" " in name and not batch.headers_are_ids) for name in ids)
    repeats.add([name for name, skip in zip(ids, is_name, strict=True) if not skip])
    repeats.warn()
    try:
        used, lineages = resolve(entries, rank_names, taxdump, name)
    except NucsiftError:
        if strict:
            raise
        used, lineages = (), [()] * len(ids)
    markers, clusters = [entry.marker for entry in entries], [entry.cluster for entry in entries]
    return Library(
        name, ids, batch, markers, used, lineages, clusters, [entry.written for entry in entries], left_out
    )


def read_records(source: LibrarySource) -> Iterator[SequenceBatch]:
    """Stream the sequences of any layout, with the ids that `read_library` gives them as their headers."""
    name, chunks = _open(source, None, None, guess=False)
    repeats, is_empty = RepeatedIds(), True
    for entries, batch in chunks:
        ids, is_empty = [entry.id for entry in entries], False
        repeats.add(ids)
        yield replace(batch, headers=ids, headers_are_ids=True)
    if is_empty:
        raise NucsiftError(f"{name}: the file has no records; check the step that made it")
    repeats.warn()


def _rank_names(ranks: Sequence[str] | str | None) -> list[str] | None:
    if ranks is None:
        return None
    names = [rank.strip().lower() for rank in (re.split("[,;]", ranks) if isinstance(ranks, str) else ranks)]
    if not 0 < len(set(names)) == len(names) <= MAX_RANKS or not all(
        re.fullmatch(r"[\w -]+", n) for n in names
    ):
        raise UsageError(
            f"--ranks needs 1 to {MAX_RANKS} different names, such as order,family,genus,species"
        )
    return names


def _open(
    source: Any, marker: str | None, ranks: list[str] | None, *, guess: bool, keep: bool = False
) -> tuple[str, Iterator[Chunk]]:
    if isinstance(source, Library):
        return source.name, iter([([Entry(name) for name in source.ids], source.batch)])
    source = normalise(source)
    if isinstance(source, Frame):
        columns = Columns(source.header, ranks, "the library")
        return "the library", chunks_of(zip(*source.columns, strict=True), columns, keep)
    if isinstance(source, Paths):
        chunks = chain.from_iterable(_read_file(path, marker, ranks, guess, keep) for path in source)
        return ", ".join(map(display_name, source)), chunks
    return "the library", _with_entries(batches_of(source))


def _read_file(
    path: PathLike, marker: str | None, ranks: list[str] | None, guess: bool, keep: bool
) -> Iterator[Chunk]:
    with open_input(path) as stream:
        yield from read_chunks(stream, display_name(path), marker, ranks, guess=guess, keep=keep)


def read_chunks(
    stream: Any,
    name: str,
    marker: str | None = None,
    ranks: list[str] | None = None,
    *,
    guess: bool = True,
    keep: bool = False,
) -> Iterator[Chunk]:
    """Stream the records of one open file, in whichever layout it has."""
    head = stream.read(_HEAD_BYTES)
    if head.startswith(ZIP_SIGNATURE):
        return read_library_table(stream, name, head, ranks, keep)
    layout = _LAYOUT.search(head)
    if layout and layout[1]:
        return read_flat_file(Lines(stream, name, head), marker, guess=guess)
    if (layout and not _TABLE_HEADER.search(head, 0, layout.start())) or not re.search(rb"[\t,;|]", head):
        return _with_entries(read_stream(stream, name, head=head))
    return read_library_table(stream, name, head, ranks, keep)


def _with_entries(batches: Iterable[SequenceBatch]) -> Iterator[Chunk]:
    labels: dict[Label, Label] = {}  # One copy of each lineage, however many records have it.
    for batch in batches:
        entries = list(map(parse_header, batch.headers))
        for row, entry in enumerate(entries):
            label = labels.setdefault(entry.label, entry.label)
            if label is not entry.label or batch.headers_are_ids:
                entries[row] = Entry(
                    batch.headers[row] if batch.headers_are_ids else entry.id, label, *entry[2:]
                )
        yield entries, batch


def _gather(chunks: Iterable[Chunk], marker: str | None, name: str) -> tuple[list[Entry], SequenceBatch, int]:
    """The records of the marker, and the number of others."""
    entries: list[Entry] = []
    headers, letters, lengths, total, are_ids = [], bytearray(), [], 0, True
    markers: Counter[str] = Counter()
    for chunk, batch in chunks:
        total += len(chunk)
        if marker:
            markers.update(entry.marker for entry in chunk if entry.marker)
            rows = [row for row, entry in enumerate(chunk) if _is_marker(entry, batch.headers[row], marker)]
            chunk, batch = [chunk[row] for row in rows], batch.take(rows)
        entries += chunk
        headers += batch.headers
        letters += (
            batch.letters.data
        )  # It grows in place, where joining the batches would need twice the room.
        lengths.append(batch.lengths)
        are_ids &= batch.headers_are_ids
        if len(entries) > MAX_RECORDS or len(letters) > MAX_LETTERS:
            raise NucsiftError(
                f"{name}: over the limit of {MAX_RECORDS:,} records or {MAX_LETTERS:,} nt; split it by taxon"
            )
    if not entries and marker:
        known = ", ".join(f"{found} ({count:,})" for found, count in markers.most_common(20))
        remedy = f"choose from {known}" if known else "no record names it, so leave out --marker"
        raise NucsiftError(f"{name}: no record is of marker {marker!r}; {remedy}")
    if not entries:
        raise NucsiftError(f"{name}: the file has no records; check the step that made it")
    whole = SequenceBatch(
        headers, np.frombuffer(letters, np.uint8), offsets_of(np.concatenate(lengths)), are_ids
    )
    return entries, whole, total - len(entries)


def _is_marker(entry: Entry, header: str, marker: str) -> bool:
    return (
        canonical_marker(entry.marker) == canonical_marker(marker)
        if entry.marker
        else mentions(header, marker)
    )


def _join_taxonomy(
    entries: list[Entry], batch: SequenceBatch, taxonomy: TaxonomySource, ranks: list[str] | None
) -> list[Entry]:
    if isinstance(taxonomy, Mapping):
        name = "the taxonomy"
        known = {key: _entry(key, text) for key, text in taxonomy.items()}
    else:
        name = display_name(taxonomy)
        known = read_taxonomy(taxonomy, ranks)
    found = [
        known.get(word) or known.get(entry.id) or known.get(entry.cluster or word)
        for entry, word in zip(entries, batch.ids, strict=True)
    ]
    missing = [entry.id[:60] for entry, match in zip(entries, found, strict=True) if match is None]
    if len(missing) == len(entries):
        theirs = ", ".join(key[:60] for key in list(known)[:3]) or "none"
        raise NucsiftError(
            f"{name}: all of the library's ids ({', '.join(missing[:3])}) are missing from this taxonomy "
            f"(its ids: {theirs}); give the file that belongs to these sequences"
        )
    if missing:
        message = "%s: %d of %d ids are missing from this taxonomy, so they have no lineage (%s)"
        log.warning(message, name, len(missing), len(entries), ", ".join(missing[:3]))
    return [
        Entry(
            entry.id if match.id in ("", entry.cluster) else match.id,
            match.label,
            match.marker or entry.marker,
            match.taxid,
            match.cluster or entry.cluster,
            entry.written,
        )
        for entry, match in zip(entries, (match or Entry("") for match in found), strict=True)
    ]


def _entry(name: str, lineage: str) -> Entry:
    label, taxid = split_lineage(lineage)
    return Entry(name, label, "", taxid, cluster_in(lineage))
