"""Sequences that are one species at one end and another at the other, as PCR makes them."""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.search.breakpoints import FEWEST_DIFFERENCES
from nucsift.barcodes.search.neighbours import Neighbours, Targets
from nucsift.barcodes.search.packed import Packed
from nucsift.core.arrays import Bools, Ints

_BUDGET, _CANDIDATES = 2000, 16
# Each parent must explain this many times the differences that the two together leave.
_EXPLAINED = 3
LEAST_SHARE = 0.02  # Of the sites. Conspecifics differ by less, and sometimes all at one end.
_COVER = 0.8


class Chimeras(NamedTuple):
    """Their rows among the queries, and for each the two parents among the targets."""

    rows: Ints
    parents: Ints


def find_chimeras(
    queries: Packed,
    neighbours: Neighbours,
    targets: Targets,
    excluded: Ints,
    allowed: Bools,
    threads: int | None = 1,
) -> Chimeras:
    """One parent is the nearest record. The other is searched for with the end that is unlike that one."""
    is_distant = neighbours.differences[:, 0] >= LEAST_SHARE * neighbours.overlap[:, 0]
    rows = np.flatnonzero(is_distant & (neighbours.breakpoints != 0))
    if not len(rows):
        return Chimeras(rows, np.empty((0, 2), np.int64))
    points, own = neighbours.breakpoints[rows].astype(np.int64), queries.take(rows)
    sites, is_first = np.abs(points), points < 0
    distant = own.cut(np.where(is_first, 0, sites), np.where(is_first, sites, own.lengths))
    close = own.cut(np.where(is_first, sites, 0), np.where(is_first, own.lengths, sites))
    found = targets.search(
        distant, excluded[rows], allowed, _BUDGET, threads, most_candidates=_CANDIDATES, whole=True
    )
    first, second = neighbours.targets[rows, 0].astype(np.int64), found.targets[:, 0].astype(np.int64)
    hopeful = np.flatnonzero(
        (second >= 0)
        & (targets.groups[first] != targets.groups[second])
        & ((_EXPLAINED + 1) * found.differences[:, 0] <= neighbours.differences[rows, 0])
    )

    def compare(part: Packed, parents: Ints) -> tuple[Ints, Ints]:
        within = np.column_stack([parents[hopeful], parents[hopeful] + 1])
        pairs = targets.search(part.take(hopeful), np.zeros_like(within), allowed, _BUDGET, threads, within)
        return pairs.differences[:, 0].astype(np.int64), pairs.overlap[:, 0].astype(np.int64)

    (own_close, close_sites), (other_close, other_sites) = compare(close, first), compare(close, second)
    own_distant, distant_sites = found.differences[hopeful, 0], found.overlap[hopeful, 0]
    whole = neighbours.take(rows[hopeful])
    gains = np.minimum(other_close - own_close, whole.differences[:, 0] - own_close - own_distant)
    is_chimera = gains >= np.maximum(FEWEST_DIFFERENCES, _EXPLAINED * (own_close + own_distant))
    is_chimera &= gains >= LEAST_SHARE * whole.overlap[:, 0]
    # A fragment is close at one end and silent at the other, which shows nothing.
    is_chimera &= (other_sites >= _COVER * close_sites) & (
        distant_sites >= _COVER * (whole.overlap[:, 0] - close_sites)
    )
    kept = hopeful[is_chimera]
    return Chimeras(rows[kept], np.column_stack([first[kept], second[kept]]))


def describe_chimera(first: str, second: str) -> str:
    return f"a chimera of {first} and {second}"
