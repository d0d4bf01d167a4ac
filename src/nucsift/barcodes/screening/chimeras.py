"""Sequences that are one species at one end and another at the other, as PCR makes them."""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.search.breakpoints import FEWEST_DIFFERENCES
from nucsift.barcodes.search.neighbours import Neighbours, Targets
from nucsift.barcodes.search.packed import Packed
from nucsift.core.arrays import Bools, Ints

LEAST_SHARE = 0.012
"""Of the sites, by which a chimera differs from each parent. Conspecifics may differ so at one end."""

_BUDGET, _CANDIDATES = 2000, 12
# Each parent must explain this many times the differences that the two together leave.
_EXPLAINED = 2
# A nearest record that covers less of a query shows no breakpoint, so these shares of its ends are tried.
_COVER, _END = 0.85, 0.35
_LONGEST = 5000  # No amplicon is longer.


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
    is_suspect: Bools | bool = True,
) -> Chimeras:
    """Each end's nearest record is a parent, if it is much nearer there than the other end's."""
    overlap, differences = neighbours.overlap[:, 0], neighbours.differences[:, 0]
    is_partial = (overlap > 0) & (overlap < _COVER * queries.lengths) & (queries.lengths <= _LONGEST)
    has_break = (neighbours.breakpoints != 0) & (differences >= LEAST_SHARE * overlap)
    rows = np.flatnonzero((has_break | is_partial) & is_suspect)
    if not len(rows):
        return Chimeras(rows, np.empty((0, 2), np.int64))
    own, sites = queries.take(rows), np.abs(neighbours.breakpoints[rows]).astype(np.int64)
    left_ends = np.where(has_break[rows], sites, (_END * own.lengths).astype(np.int64))
    parts = (
        own.cut(0 * sites, left_ends),
        own.cut(np.where(has_break[rows], sites, own.lengths - left_ends), own.lengths),
    )
    found = [
        targets.search(
            part, excluded[rows], allowed, _BUDGET, threads, most_candidates=_CANDIDATES, whole=True
        )
        for part in parts
    ]
    parents = np.column_stack([end.targets[:, 0] for end in found]).astype(np.int64)
    kept = np.flatnonzero((parents >= 0).all(1) & (np.diff(targets.groups[parents])[:, 0] != 0))
    left = sum(end.differences[kept, 0] for end in found)
    least = np.maximum(np.maximum(FEWEST_DIFFERENCES, _EXPLAINED * left), LEAST_SHARE * own.lengths[kept])
    is_chimera = np.ones(len(kept), np.bool_)
    for part, end, others in zip(parts, found, parents[kept, ::-1].T, strict=True):
        within = np.column_stack([others, others + 1])
        other = targets.search(part.take(kept), 0 * within, allowed, _BUDGET, threads, within)
        # A fragment is silent where it ends, so the two are compared over as many sites.
        scale = np.minimum(end.overlap[kept, 0] / np.maximum(other.overlap[:, 0], 1), 1)
        is_chimera &= scale * other.differences[:, 0] - end.differences[kept, 0] >= least
    return Chimeras(rows[kept[is_chimera]], parents[kept[is_chimera]])


def describe_chimera(first: str, second: str) -> str:
    return f"a chimera of {first} and {second}"
