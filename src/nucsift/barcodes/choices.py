"""The choices that a query has below a taxon, described by its neighbours.

It may belong to a child that its neighbours are in, to another child (`FAR`), or to one that the library
lacks (`NEW`). Each choice is a row of features, for the model in `placement` to weigh.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nucsift.barcodes.kmer_index import Int16s, Int32s
from nucsift.barcodes.neighbours import NEIGHBOURS, Neighbours
from nucsift.barcodes.taxonomy import ROOT, UNKNOWN, Taxonomy
from nucsift.core.arrays import Bools, Doubles, Floats, Ints
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import offsets_of

NEW, FAR = -2, -3

FEATURES = (
    *("log distance", "root distance", "excess distance", "log second distance", "weight", "log weight"),
    *("log neighbours", "log size", "single", "log copies", "cover", "nameless"),
    *("new", "new: log distance", "new: root distance", "new: log rival distance", "new: log residual"),
    *("new: log children", "new: log size", "new: weight", "new: log overlap", "new: cover"),
    *("far", "far: log size"),
)
_NEW, _FAR = FEATURES.index("new"), FEATURES.index("far")
_LEADER, _SECOND, _COUNT = range(3)
_BEYOND = 0.35  # The distance to a record that is not even homologous.


@dataclass(frozen=True, eq=False)
class Census:
    """How many haplotypes and children each taxon has, counting only the trusted haplotypes."""

    taxonomy: Taxonomy
    trusted: Bools
    copies: Ints
    floor: int
    trusted_before: Ints
    sizes: Ints
    sizes_of_children: Ints
    children: Ints
    single_children: Ints

    @classmethod
    def of(cls, taxonomy: Taxonomy, trusted: Bools, copies: Ints, floor: int = 1) -> Self:
        before = offsets_of(trusted.astype(np.int64))
        sizes = before[taxonomy.spans[:, 1]] - before[taxonomy.spans[:, 0]]
        sums = (
            np.bincount(taxonomy.parents[ROOT + 1 :], values[ROOT + 1 :], len(sizes)).astype(np.int64)
            for values in (sizes, sizes > 0, sizes == 1)
        )
        return cls(taxonomy, trusted, copies, floor, before, sizes, *sums)

    def size_without(self, taxa: Ints, excluded: Ints) -> Ints:
        """The size of each taxon, less the matching range of haplotypes."""
        low, high = np.clip(excluded.T, *self.taxonomy.spans[taxa].T)
        size: Ints = self.sizes[taxa] - (self.trusted_before[high] - self.trusted_before[low])
        return size


@dataclass(frozen=True, eq=False)
class Choices:
    """The choices of question `i` are rows `starts[i]:starts[i + 1]`. Its first is `NEW`.

    Attributes:
        taxa: The child, or `NEW` or `FAR`.
        sizes: The haplotypes that the choice stands for.
        leaders: The column of the child's nearest neighbour, or -1.
    """

    features: Floats
    taxa: Ints
    sizes: Ints
    leaders: Ints
    starts: Ints

    @cached_property
    def questions(self) -> Ints:
        """The question of each row."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def row_of(self, taxa: Ints, sizes: Ints) -> Ints:
        """For each question, the row that stands for a given child, of a given size."""
        rows = self.starts[1:] - 1
        matches = np.flatnonzero(self.taxa == taxa[self.questions])
        rows[self.questions[matches]] = matches
        return np.where(sizes > 0, rows, self.starts[:-1])


def describe_choices(
    census: Census, neighbours: Neighbours, excluded: Ints, queries: Ints, parents: Ints, rank: int
) -> Choices:
    """The choices at `rank` for each of `queries` below its parent, without its `excluded` haplotypes."""
    taxonomy, left_out = census.taxonomy, excluded[queries]
    # What is left out lies within one child of the parent, or outside the parent, or holds all of it.
    child = taxonomy.paths[np.minimum(left_out[:, 0], len(taxonomy.paths) - 1), rank]
    remaining = census.size_without(child, left_out)
    lost = (census.sizes[child] - remaining) * ((child != UNKNOWN) & (taxonomy.parents[child] == parents))
    totals = census.sizes_of_children[parents] - lost
    children = census.children[parents] - ((lost > 0) & (remaining == 0))
    room = len(queries) * (NEIGHBOURS + 2)
    features = np.empty((room, len(FEATURES)), np.float32)
    taxa, sizes, leaders = np.empty((3, room), np.int64)
    starts = np.zeros(len(queries) + 1, np.int64)
    _describe(
        *(queries, parents, rank, census.floor, totals, children, child, lost),
        *(neighbours.targets, neighbours.overlap, neighbours.differences, neighbours.radical),
        *(neighbours.weights, neighbours.residual),
        *(taxonomy.paths, taxonomy.is_named, census.trusted, census.copies, census.sizes),
        *(np.empty((NEIGHBOURS + 1, 3), np.int64), np.empty(NEIGHBOURS + 1)),
        *(features, taxa, sizes, leaders, starts),
    )
    return Choices(
        features[: starts[-1]], taxa[: starts[-1]], sizes[: starts[-1]], leaders[: starts[-1]], starts
    )


@kernel
def _describe(
    queries: Ints,
    parents: Ints,
    rank: int,
    floor: int,
    totals: Ints,
    children: Ints,
    reduced: Ints,
    lost: Ints,
    targets: Int32s,
    overlap: Int16s,
    differences: Int16s,
    radical: Int16s,
    weights: Floats,
    residual: Floats,
    paths: Ints,
    is_named: Bools,
    trusted: Bools,
    copies: Ints,
    taxon_sizes: Ints,
    members: Ints,
    member_weights: Doubles,
    features: Floats,
    taxa: Ints,
    sizes: Ints,
    leaders: Ints,
    starts: Ints,
) -> None:
    for question in range(len(queries)):
        query, first = queries[question], starts[question]
        seen, nearest, last, longest, parent_weight = 0, -1, -1, 1, 0.0
        for column in range(NEIGHBOURS):
            target = targets[query, column]
            if target < 0 or not trusted[target]:
                continue
            nearest, last = column if nearest < 0 else nearest, column
            longest = max(longest, overlap[query, column])
            if paths[target, rank] == UNKNOWN or (rank and paths[target, rank - 1] != parents[question]):
                continue
            slot = 0
            while slot < seen and taxa[first + 1 + slot] != paths[target, rank]:
                slot += 1
            if slot == seen:
                taxa[first + 1 + slot], member_weights[slot] = paths[target, rank], 0.0
                members[slot, _LEADER], members[slot, _SECOND], members[slot, _COUNT] = column, -1, 0
                seen += 1
            elif members[slot, _SECOND] < 0:
                members[slot, _SECOND] = column
            members[slot, _COUNT] += 1
            member_weights[slot] += weights[query, column]
            parent_weight += weights[query, column]
        for row in range(first, first + seen + 2):
            for feature in range(features.shape[1]):
                features[row, feature] = 0
        sites, changes, severe = overlap[query], differences[query], radical[query]
        # Children that are not among the neighbours are taken to lie just beyond the last of them.
        horizon, weighted_horizon = _BEYOND, 1.5 * _BEYOND
        if last >= NEIGHBOURS // 2:
            horizon = _distance(sites, changes, last, floor, _BEYOND)
            weighted_horizon = horizon + severe[last] / sites[last]
        best = members[0, _LEADER] if seen else -1
        closest = _distance(sites, changes, best, floor, horizon)
        weighted_closest = closest + severe[best] / sites[best] if seen else weighted_horizon
        unseen = totals[question]
        for slot in range(seen + 1):
            row, out = first + 1 + slot, features[first + 1 + slot]
            if slot < seen:
                leader, count, weight = members[slot, _LEADER], members[slot, _COUNT], member_weights[slot]
                sizes[row] = taxon_sizes[taxa[row]] - lost[question] * (taxa[row] == reduced[question])
                leaders[row], unseen = leader, unseen - sizes[row]
                distance = _distance(sites, changes, leader, floor, horizon)
                weighted = distance + severe[leader] / sites[leader]
                out[3] = np.log(_distance(sites, changes, members[slot, _SECOND], floor, horizon) / distance)
                out[7], out[8] = np.log(max(sizes[row], 1)), sizes[row] == 1
                out[9] = np.log(copies[targets[query, leader]])
                out[10], out[11] = np.log(sites[leader] / longest), not is_named[taxa[row]]
            else:
                taxa[row], sizes[row], leaders[row] = FAR, unseen, -1
                distance, weighted, count, weight = max(horizon, closest), weighted_horizon, 1, 0.0
                out[_FAR], out[_FAR + 1] = 1, np.log(max(unseen, 1))
            out[0] = np.log(distance / closest)
            out[1] = 10 * (np.sqrt(weighted) - np.sqrt(weighted_closest))
            out[2] = np.sqrt(max(distance - closest, 0.0) * longest) / 2
            out[4], out[5], out[6] = 3 * weight, np.log(max(weight, 0.0) + 0.05), np.log(count)
        rival = _distance(sites, changes, members[1, _LEADER] if seen > 1 else -1, floor, horizon)
        taxa[first], sizes[first], leaders[first] = NEW, 0, -1
        out = features[first, _NEW:]
        out[0], out[1], out[2] = 1, np.log(closest / 0.05), 10 * np.sqrt(closest) - 2
        out[3] = np.log(rival / 0.1)
        out[4] = np.log((residual[query] + 0.5 / longest) / closest) if nearest >= 0 else 0
        out[5], out[6] = (
            np.log(children[question] + 1),
            np.log((totals[question] + 1) / (children[question] + 1)),
        )
        out[7] = 3 * (parent_weight - 1)
        out[8], out[9] = np.log(longest / 400) if seen else 0, np.log(sites[best] / longest) if seen else 0
        starts[question + 1] = first + 1 + seen + (unseen > 0)


@inline
def _distance(sites: Int16s, changes: Int16s, column: int, floor: int, otherwise: float) -> float:
    """Half a difference is added, so that a longer identical overlap is nearer."""
    return otherwise if column < 0 else float((max(changes[column], floor) + 0.5) / sites[column])
