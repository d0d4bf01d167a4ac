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
from nucsift.core.sequences import SequenceBatch
from nucsift.io.fasta import read_stream
from nucsift.io.files import PathLike, display_name, open_input
from nucsift.io.library.entries import Chunk, Entry
from nucsift.io.library.genbank import read_genbank
from nucsift.io.library.headers import parse_header
from nucsift.io.library.lineages import (
    KNOWN_RANKS,
    PRINCIPAL_RANKS,
    Label,
    Lineage,
    binomial_label,
    clean_label,
    split_lineage,
    unify_spellings,
)
from nucsift.io.library.markers import canonical_marker, mentions
from nucsift.io.library.tables import Columns, chunks_of, read_table, read_taxonomy
from nucsift.io.library.taxdump import fill_lineages
from nucsift.io.lines import Lines, open_lines
from nucsift.io.sources import Frame, Paths, RepeatedIds, Sequences, batches_of, normalise

MAX_RECORDS = 20_000_000  # About all of BOLD.
MAX_LETTERS = 16_000_000_000
MAX_RANKS = 32

_KINGDOMS = ("Bacteria", "Archaea", "Eukaryota", "Animalia", "Metazoa", "Fungi", "Plantae", "Viridiplantae")
_HEAD_BYTES = 1 << 16
_LAYOUT = re.compile(rb"(?:\A|[\r\n])(?:\xef\xbb\xbf)?(?:(LOCUS  )|[ \t]*[>@])")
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
    """

    name: str
    ids: list[str]
    batch: SequenceBatch
    markers: list[str]
    ranks: tuple[str, ...]
    lineages: list[Lineage]

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, indices: Ints) -> Self:
        rows = indices.tolist()
        ids = [self.ids[row] for row in rows]
        markers = [self.markers[row] for row in rows]
        lineages = [self.lineages[row] for row in rows]
        return type(self)(self.name, ids, self.batch.take(indices), markers, self.ranks, lineages)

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


def read_library(
    source: LibrarySource,
    *,
    marker: str | None = None,
    taxonomy: TaxonomySource | None = None,
    ranks: Sequence[str] | str | None = None,
    taxdump: PathLike | None = None,
    strict: bool = True,
) -> Library:
    """Read a whole library. Each file's layout is told from its contents.

    Args:
        source: Files, or records in memory.
        marker: Keep only this marker's records.
        taxonomy: Lineages by id, which replace those in the headers.
        ranks: The names of the ranks, from the highest, where the layout has none; else those to use.
        taxdump: A folder with NCBI's `names.dmp` and `nodes.dmp`, to fill the lineages.
        strict: False leaves out lineages whose ranks cannot be told, where that would stop the reading.
    """
    if isinstance(source, Library):
        if any(option is not None for option in (marker, taxonomy, ranks, taxdump)):
            raise UsageError("a Library has its markers and lineages; leave out the options that set them")
        return source
    rank_names = _rank_names(ranks)
    name, chunks = _open(source, marker, rank_names, guess=taxdump is None)
    entries, batch = _gather(chunks, marker, name)
    if taxonomy is not None:
        entries = _join_taxonomy(entries, batch, taxonomy, rank_names)
    ids = [entry.id for entry in entries]
    repeats = RepeatedIds()
    repeats.add([name for name in ids if not name.endswith(";")])  # DADA2's headers are bare lineages.
    repeats.warn()
    markers = [entry.marker for entry in entries]
    try:
        return Library(name, ids, batch, markers, *_resolve(entries, rank_names, taxdump, name))
    except NucsiftError:
        if strict:
            raise
        return Library(name, ids, batch, markers, (), [()] * len(ids))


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
    source: Any, marker: str | None, ranks: list[str] | None, *, guess: bool
) -> tuple[str, Iterator[Chunk]]:
    if isinstance(source, Library):
        return source.name, iter([([Entry(name) for name in source.ids], source.batch)])
    source = normalise(source)
    if isinstance(source, Frame):
        columns = Columns(source.header, ranks, "the library")
        return "the library", chunks_of(zip(*source.columns, strict=True), columns)
    if isinstance(source, Paths):
        chunks = chain.from_iterable(_read_file(path, marker, ranks, guess) for path in source)
        return ", ".join(map(display_name, source)), chunks
    return "the library", _with_entries(batches_of(source))


def _read_file(path: PathLike, marker: str | None, ranks: list[str] | None, guess: bool) -> Iterator[Chunk]:
    with open_input(path) as stream:
        yield from read_chunks(stream, display_name(path), marker, ranks, guess=guess)


def read_chunks(
    stream: Any, name: str, marker: str | None = None, ranks: list[str] | None = None, *, guess: bool = True
) -> Iterator[Chunk]:
    """Stream the records of one open file, in whichever layout it has."""
    head = stream.read(_HEAD_BYTES)
    layout = _LAYOUT.search(head)
    if layout and layout[1]:
        return read_genbank(Lines(stream, name, head), marker, guess=guess)
    if (layout and not _TABLE_HEADER.search(head, 0, layout.start())) or not re.search(rb"[\t,;|]", head):
        return _with_entries(read_stream(stream, name, head=head))
    return read_table(Lines(stream, name, head), ranks)


def _with_entries(batches: Iterable[SequenceBatch]) -> Iterator[Chunk]:
    labels: dict[Label, Label] = {}  # One copy of each lineage, however many records have it.
    for batch in batches:
        parsed = zip(map(parse_header, batch.headers), batch.headers, strict=True)
        entries = [
            Entry(header if batch.headers_are_ids else name, labels.setdefault(label, label), marker)
            for (name, label, marker, _), header in parsed
        ]
        yield entries, batch


def _gather(chunks: Iterable[Chunk], marker: str | None, name: str) -> tuple[list[Entry], SequenceBatch]:
    entries: list[Entry] = []
    batches, letters = [], 0
    markers: Counter[str] = Counter()
    for chunk, batch in chunks:
        if marker:
            markers.update(entry.marker for entry in chunk if entry.marker)
            rows = [row for row, entry in enumerate(chunk) if _is_marker(entry, batch.headers[row], marker)]
            chunk, batch = [chunk[row] for row in rows], batch.take(rows)
        entries += chunk
        batches.append(SequenceBatch(batch.headers, batch.letters, batch.offsets, batch.headers_are_ids))
        letters += len(batch.letters)
        if len(entries) > MAX_RECORDS or letters > MAX_LETTERS:
            raise NucsiftError(
                f"{name}: over the limit of {MAX_RECORDS:,} records or {MAX_LETTERS:,} nt; split it by taxon"
            )
    if not entries and marker:
        known = ", ".join(f"{found} ({count:,})" for found, count in markers.most_common(20))
        remedy = f"choose from {known}" if known else "no record names it, so leave out --marker"
        raise NucsiftError(f"{name}: no record is of marker {marker!r}; {remedy}")
    if not entries:
        raise NucsiftError(f"{name}: the file has no records; check the step that made it")
    return entries, SequenceBatch.concatenate(batches)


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
        known = {key: Entry(key, split_lineage(text)) for key, text in taxonomy.items()}
    else:
        name = display_name(taxonomy)
        with open_lines(taxonomy) as lines:
            known = read_taxonomy(lines, ranks)
    found = [known.get(word) or known.get(entry.id) for entry, word in zip(entries, batch.ids, strict=True)]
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
        match._replace(marker=match.marker or entry.marker) if match else Entry(entry.id, (), entry.marker)
        for entry, match in zip(entries, found, strict=True)
    ]


def _resolve(
    entries: list[Entry], ranks: list[str] | None, taxdump: PathLike | None, name: str
) -> tuple[tuple[str, ...], list[Lineage]]:
    """The library's ranks, and each record's clean names at them."""
    numbers: dict[tuple[Label, str], int] = {}
    rows = [numbers.setdefault((entry.label, entry.taxid), len(numbers)) for entry in entries]
    path_ranks = _ranks_of_paths([label for label, _ in numbers if label and not label[0][0]], ranks, name)
    names = [
        clean_label(tuple((rank or path_ranks[depth], text) for depth, (rank, text) in enumerate(label)))
        for label, _ in numbers
    ]
    if taxdump is not None:
        names = fill_lineages(
            [(known, taxid) for known, (_, taxid) in zip(names, numbers, strict=True)], taxdump
        )
    present = set(chain.from_iterable(names))
    if ranks and present and (absent := [rank for rank in ranks if rank not in present]):
        log.warning("%s: no record has a name at rank %s", name, ", ".join(absent))
    used = tuple(rank for rank in ranks or KNOWN_RANKS if rank in present)
    lineages = unify_spellings(tuple(known.get(rank, "") for rank in used) for known in names)
    return used, [lineages[row] for row in rows]


def _ranks_of_paths(paths: list[Label], ranks: list[str] | None, name: str) -> Sequence[str]:
    """The ranks of lineages that name none. Without `ranks`, only the usual depths are taken on trust."""
    longest = max(paths, key=len, default=())
    depth = len(longest)
    if ranks and depth <= len(ranks):
        return ranks
    if not ranks:
        deepest = [[text.strip() for _, text in path] for path in paths if len(path) == depth > 1]
        binomials = sum(binomial_label(path[-1])[:1] == (("genus", path[-2]),) for path in deepest)
        if depth == 0 or (2 * binomials > len(deepest) and depth <= len(PRINCIPAL_RANKS)):
            return PRINCIPAL_RANKS[len(PRINCIPAL_RANKS) - depth :]
        if depth in (6, 7) or (depth < 6 and longest[0][1] in _KINGDOMS):
            return PRINCIPAL_RANKS[1:]
    example = ";".join(text for _, text in longest)[:200]
    raise NucsiftError(
        f"{name}: lineages such as {example!r} have {depth} levels and name no ranks; "
        f"name all {depth}, from the highest, with --ranks"
    )
