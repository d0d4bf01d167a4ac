"""Sequences in every form that the Python functions take: paths, mappings, frames and Biopython's records.

None of those libraries is imported: their objects are known by their attributes.
"""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from nucsift.core.arrays import Ints
from nucsift.core.errors import NucsiftError, UsageError
from nucsift.core.sequences import SequenceBatch
from nucsift.io.columns import ID_COLUMNS, SEQUENCE_COLUMNS, Header
from nucsift.io.fasta import CHUNK_BYTES, MAX_RECORD_LENGTH, checked_batches, read_stream
from nucsift.io.files import TEXT_ERRORS, PathLike, display_name, open_input

Sequences = PathLike | Iterable[Any] | SequenceBatch
"""A path or several; a mapping or a Series from id to sequence; (id, sequence) pairs; Biopython records;
or the columns `id` and `sequence`, in a mapping or a pandas or polars frame."""

_BATCH_RECORDS = 1024  # Enough to hide the overhead of a batch.
log = logging.getLogger(__name__)


class Paths(list[PathLike]):
    """Sequences in files."""


class Frame(NamedTuple):
    """Sequences in a table. Its columns hold text, which is empty for a missing value."""

    header: list[str]
    columns: list[Iterator[str]]


def normalise(source: Any) -> Any:
    """A source as `Paths`, a `Frame` or an iterator of records. A prepared one stays as it is."""
    if isinstance(source, Paths | Frame):
        return source
    if isinstance(source, str | os.PathLike):
        source = [source]
    elif hasattr(type(source), "columns") or (isinstance(source, Mapping) and _holds_columns(source)):
        return _as_frame(source)
    elif _is_record(source):
        source = [source]
    elif hasattr(source, "items"):  # A mapping, or pandas's Series.
        source = source.items()
    elif hasattr(source, "to_list"):  # Polars's Series has no index.
        source = enumerate(source)
    if not isinstance(source, Iterable):
        return source
    items = iter(source)
    first = list(islice(items, 1))
    if not first or not isinstance(first[0], str | os.PathLike):
        return chain(first, items)
    paths = Paths(chain(first, items))
    if any(isinstance(path, str) and re.fullmatch("[ACGTUNacgtun]{20,}", path) for path in paths):
        raise UsageError("a string is taken as a path; give sequences as {id: sequence}")
    return paths


def files_among(*inputs: object) -> list[PathLike]:
    """The files that some arguments name. Sources must be normalised."""
    items = chain.from_iterable(given if isinstance(given, Paths) else [given] for given in inputs)
    return [item for item in items if isinstance(item, str | os.PathLike)]


def read_batches(sequences: Sequences) -> Iterator[SequenceBatch]:
    """Stream records from files or memory, in order. Gaps stay in; repeated ids get one warning.

    Raises:
        NucsiftError: An input is empty, damaged, not nucleotides, or has a record that is too long.
    """
    repeats = RepeatedIds()
    for batch in batches_of(normalise(sequences)):
        repeats.add(batch.ids)
        yield batch
    repeats.warn()


def batches_of(source: Any) -> Iterator[SequenceBatch]:
    """The records of a normalised source."""
    if isinstance(source, SequenceBatch):
        yield from source.split(CHUNK_BYTES)
    elif isinstance(source, Paths):
        for path in source:
            with open_input(path) as stream:
                yield from read_stream(stream, display_name(path))
    elif not isinstance(source, Iterable):
        raise UsageError(
            f"{type(source).__name__} objects hold no sequences; give paths, or {{id: sequence}}"
        )
    else:
        records = _pairs_in(source) if isinstance(source, Frame) else iter(source)
        yield from checked_batches(_from_memory(records), "the input", MAX_RECORD_LENGTH)


class RepeatedIds:
    """Counts repeated ids in a stream, at eight bytes a record."""

    def __init__(self) -> None:
        self._hashes: list[Ints] = []

    def add(self, ids: list[str]) -> None:
        self._hashes.append(np.fromiter(map(hash, ids), np.int64, len(ids)))

    def warn(self) -> None:
        hashes = np.concatenate(self._hashes or [np.empty(0, np.int64)])
        hashes.sort()
        if count := np.count_nonzero(hashes[1:] == hashes[:-1]):
            log.warning("%d of %d records repeat an earlier id; each keeps its own row", count, len(hashes))


def _holds_columns(mapping: Mapping[Any, Any]) -> bool:
    first = next(iter(mapping.values()), "")
    return isinstance(first, list | tuple | range | np.ndarray) or hasattr(first, "to_list")


def _as_frame(table: Any) -> Frame:
    if hasattr(table, "collect"):  # Polars's LazyFrame.
        table = table.collect()
    named = list(
        table.items() if hasattr(table, "items") else ((name, table[name]) for name in table.columns)
    )
    header = Header([str(name) for name, _ in named], "the input")
    if hasattr(table, "index") and header.find(ID_COLUMNS) is None:
        named.append(("id", table.index))
    if len(sizes := {len(column) for _, column in named}) > 1:
        raise UsageError(f"the columns differ in length, from {min(sizes)} to {max(sizes)}; make them equal")
    return Frame([str(name) for name, _ in named], [map(_as_text, column) for _, column in named])


def _pairs_in(frame: Frame) -> Iterator[tuple[str, str]]:
    header = Header(frame.header, "the input")
    sequences = frame.columns[header.require("sequence", header.find(SEQUENCE_COLUMNS))]
    return zip(frame.columns[header.require("id", header.find(ID_COLUMNS))], sequences, strict=True)


def _from_memory(items: Iterator[Any]) -> Iterator[SequenceBatch]:
    chunk = list(islice(items, _BATCH_RECORDS))
    if not chunk:
        raise NucsiftError("no sequences were given")
    while chunk:
        ids, titles, sequences = zip(*map(_id_title_sequence, chunk), strict=True)
        # A title may name a gene or a species. An id that holds a space would run into it.
        if any(titles) and all(name.split() == [name] for name in ids):
            headers = (f"{name} {title}".rstrip() for name, title in zip(ids, titles, strict=True))
            yield SequenceBatch.from_strings(headers, sequences)
        else:
            yield SequenceBatch.from_strings(ids, sequences, whole_ids=True)
        chunk = list(islice(items, _BATCH_RECORDS))


def _id_title_sequence(item: Any) -> tuple[str, str, str]:
    if _is_record(item):
        item = (item.id, item)
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise UsageError(f"sequences in memory are (id, sequence) pairs, not {type(item).__name__} objects")
    name, value = item
    title = ""
    if _is_record(value) and value.description != "<unknown description>":
        first_word, _, rest = value.description.partition(" ")
        title = rest if first_word == value.id else value.description
    return _as_text(name), title, _as_text(value)


def _is_record(value: Any) -> bool:
    return not isinstance(value, str | tuple) and hasattr(type(value), "seq")


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes | bytearray):
        return str(value, "utf-8", TEXT_ERRORS)
    if _is_record(value):
        return _as_text(value.seq)
    if isinstance(value, float):  # pandas keeps whole numbers so, where some are missing.
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    is_missing = value is None or type(value).__name__ == "NAType" or not getattr(value, "defined", True)
    return "" if is_missing else str(value)
