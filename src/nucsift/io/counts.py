"""Tables of reads by sequence and sample, as DADA2, vsearch and QIIME 2 write them, either way round."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from nucsift.core.arrays import Bools, Doubles
from nucsift.core.errors import NucsiftError, some
from nucsift.io.columns import ID_COLUMNS, column_key
from nucsift.io.files import PathLike
from nucsift.io.sources import Frame, normalise
from nucsift.io.table_reader import open_table

MAX_CELLS = 1_000_000_000

CountSource = PathLike | Mapping[str, Sequence[Any]]
"""A file, or columns of which the first has the names of the rows."""

_SIZE = re.compile(r";size=(\d{1,15})")
_NO_SAMPLES = ("taxonomy", "consensuslineage", "taxon", "sequence")


class Counts(NamedTuple):
    name: str
    rows: list[str]
    columns: list[str]
    reads: Doubles

    def of(self, ids: Sequence[str], sequences: Sequence[str]) -> "Counts":
        """With a row for each of these records, which it names by id or, as DADA2 does, by sequence."""
        labels = list(map(without_size, ids))
        options = [
            (table, keys, [without_size(name) for name in table.rows])
            for table in (self, Counts(self.name, self.columns, self.rows, self.reads.T))
            for keys in (labels, list(sequences))
        ]
        table, keys, names = max(options, key=lambda option: len(set(option[1]) & set(option[2])))
        for side, own in (("queries", keys), ("table", names)):
            if len(set(own)) < len(own) and not set(keys).isdisjoint(names):
                raise NucsiftError(f"{self.name}: a name repeats in the {side}, so its reads are ambiguous")
        if set(keys) != set(names):
            ours, theirs = (
                some(sorted(set(a) - set(b))) or "none" for a, b in ((keys, names), (names, keys))
            )
            raise NucsiftError(
                f"{self.name}: the ids differ. Only in the queries: {ours}. Only in the table: {theirs}; "
                "give the two files of one run, filtered alike"
            )
        places = {name: row for row, name in enumerate(names)}
        return Counts(self.name, list(ids), table.columns, table.reads[[places[key] for key in keys]])


def without_size(name: str) -> str:
    return _SIZE.sub("", name).rstrip(";") if ";" in name else name


def counts_in_labels(ids: Sequence[str]) -> Counts:
    """One sample, from vsearch's `;size=`. A record without it is one read."""
    sizes = [int(found[1]) if (found := _SIZE.search(name)) else 1 for name in ids]
    return Counts("the queries", list(ids), ["reads"], np.array(sizes, np.float64)[:, None])


def read_counts(source: CountSource) -> Counts:
    if isinstance(source, str | os.PathLike):
        with open_table(source, ()) as table:
            return _parse(iter(table), table.name)
    frame = source if isinstance(source, Mapping) else normalise(source)
    header, columns = (
        (frame.header, frame.columns) if isinstance(frame, Frame) else (list(source), source.values())
    )
    return _parse(
        iter([list(header), *(list(map(str, row)) for row in zip(*columns, strict=True))]), "the counts"
    )


def _parse(lines: Iterator[list[str]], name: str) -> Counts:
    filled = (cells for cells in lines if "".join(cells[1:]).strip())  # A title fills only its first cell.
    header, first = next(filled, []), next(filled, [])
    header = [""] * (len(first) == len(header) + 1) + header  # R names no column for its row names.
    keys = list(map(column_key, header))
    at = 0 if _is_word(first, 0) else next((place for place, key in enumerate(keys) if key in ID_COLUMNS), 0)
    named = [place for place, key in enumerate(keys) if place != at and key not in ("", *_NO_SAMPLES)]
    samples = [place for place in named if not _is_word(first, place)]
    words, names, reads = sorted(set(named) - set(samples)), [], list[Doubles]()
    if not first or not samples:
        raise NucsiftError(f"{name}: no counts; it needs a header, and rows of a name and numbers")
    for cells in chain([first], filled):
        if len(cells) <= max(samples[-1], at) or "".join(cells[len(header) :]).strip():
            raise NucsiftError(f"{name}: row {cells[0][:60]!r} needs one count under each name of the header")
        names.append(cells[at].strip())
        reads.append(_numbers([cells[place] for place in samples]))
        faults = [(samples[column], cells) for column in np.flatnonzero(~_is_count(reads[-1])).tolist()]
        faults += [
            (place, first)
            for place in words
            if cells[place:] and _is_count(_numbers([cells[place] or "-"]))[0]
        ]
        if faults:
            place, row = faults[0]
            raise NucsiftError(
                f"{name}: row {row[at][:60]!r} has {row[place][:20]!r} under {header[place][:60]!r}; "
                "write a count there, without separators"
            )
        if len(reads) * len(samples) > MAX_CELLS:
            raise NucsiftError(f"{name}: over the limit of {MAX_CELLS:,} cells; split it by sample")
    return Counts(name, names, [header[place].strip() for place in samples], np.array(reads))


def _is_word(cells: list[str], place: int) -> bool:
    """A column of words, such as a rank's, is no sample."""
    return "".join(cells[place : place + 1]).strip()[:1].isalpha()


def _numbers(cells: list[str]) -> Doubles:
    """An empty cell is 0, and any other that is no number is NaN."""
    try:
        return np.array([cell.strip() or 0 for cell in cells], np.float64)
    except ValueError:
        return np.array([_numbers([cell])[0] for cell in cells] if len(cells) > 1 else [np.nan])


def _is_count(values: Doubles) -> Bools:
    return np.isfinite(values) & (values >= 0)
