"""Tables of reads by sequence and sample, as DADA2, vsearch and QIIME 2 write them, either way round."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nucsift.core.arrays import Doubles
from nucsift.core.errors import NucsiftError, some
from nucsift.io.columns import column_key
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
    header, names, reads = next(filled, []), [], list[Doubles]()
    for cells in filled:
        if not reads:
            header = [""] * (len(cells) == len(header) + 1) + header  # R names no column for its row names.
            kept = [p for p in range(1, len(header)) if column_key(header[p]) not in ("", *_NO_SAMPLES)]
        names.append(cells[0].strip())
        try:
            reads.append(np.array([cells[place].strip() or 0 for place in kept], np.float64))
        except (ValueError, IndexError):
            reads.append(np.full(1, np.nan))
        if not (np.isfinite(reads[-1]) & (reads[-1] >= 0)).all() or "".join(cells[len(header) :]).strip():
            raise NucsiftError(
                f"{name}: row {names[-1][:60]!r} needs one count under each name of the header"
            )
        if len(reads) * len(kept) > MAX_CELLS:
            raise NucsiftError(f"{name}: over the limit of {MAX_CELLS:,} cells; split it by sample")
    if not reads or not kept:
        raise NucsiftError(f"{name}: no counts; it needs a header, and rows that start with a name")
    return Counts(name, names, [header[place].strip() for place in kept], np.array(reads))
