"""Similarity searches as tables: BLAST's, DIAMOND's and MMseqs2's twelve columns, and HMMER's domains."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from nucsift.core.errors import NucsiftError
from nucsift.io.files import PathLike
from nucsift.io.lines import open_lines

MAX_EVALUE = 1e-5
MAX_LINES = 200_000_000

_KEPT = 16  # For each query, the best that lie apart.
_TITLE_LINES = 20


class Hit(NamedTuple):
    """`first` and `last` count from 1 along the query: in bases if it `is_translated`, else in residues."""

    evalue: float
    subject: str
    first: int
    last: int
    is_translated: bool = False


def read_hits(paths: Iterable[PathLike]) -> dict[str, list[Hit]]:
    """By query, the best first. A domain is filed under both of its names, as HMMER's programs swap them."""
    hits: dict[str, list[Hit]] = {}
    for path in paths:
        with open_lines(path) as lines:
            has_started = False
            for line in lines:
                if lines.number > MAX_LINES:
                    raise lines.error(
                        f"over the limit of {MAX_LINES:,} lines; keep the best hits of each query"
                    )
                if not line.strip(' \t\n,;"') or line.startswith("#"):
                    continue
                try:
                    found = _parse(line)
                except (ValueError, IndexError):
                    if not has_started and lines.number <= _TITLE_LINES:
                        continue
                    raise lines.error("not a hit in BLAST's 12 columns or HMMER's domain table") from None
                has_started = True
                for query, hit in found:
                    _keep(hits.setdefault(query, []), hit)
            if not has_started:
                raise NucsiftError(
                    f"{lines.name}: no hits on proteins; "
                    "give a table from -outfmt 6 (blastx, blastp) or --domtblout"
                )
    return hits


def _parse(line: str) -> list[tuple[str, Hit]]:
    cells = re.split("[\t,;]", line) if "\t" not in line and line.count(" ") < 11 else line.split("\t")
    if len(cells) < 12:
        cells = line.split()
        if len(cells) >= 22:
            evalue, first, last = float(cells[12]), int(cells[17]), int(cells[18])
            return [(cells[a], Hit(evalue, cells[b], first, last)) for a, b in ((0, 3), (3, 0))]
    cells = [cell.strip('" \n') for cell in cells[:12]]
    first, last, start, end = map(int, cells[6:10])
    if min(first, last, start) < 1 or start > end:  # Only a nucleotide subject has a reverse strand.
        raise ValueError
    is_translated = abs(last - first) >= 2 * (end - start)
    return [(cells[0], Hit(float(cells[10]), cells[1], first, last, is_translated))]


def _keep(hits: list[Hit], new: Hit) -> None:
    def covers(one: Hit, other: Hit) -> bool:
        is_same_frame = not one.is_translated or (one.first - other.first) % 3 == 0
        is_same_strand = (one.first < one.last) == (other.first < other.last)
        is_inside = min(one[2:4]) <= (other.first + other.last) / 2 <= max(one[2:4])
        return one.is_translated == other.is_translated and is_same_frame and is_same_strand and is_inside

    if new.evalue <= MAX_EVALUE and not any(hit <= new and covers(hit, new) for hit in hits):
        hits[:] = sorted([new, *(hit for hit in hits if not (new < hit and covers(new, hit)))])[:_KEPT]
