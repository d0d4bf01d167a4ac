"""The choices that a query has below a taxon, described by its neighbours.

It may belong to a child that its neighbours are in, to another child (`FAR`), or to one that the library
lacks (`NEW`). Each choice is a row of features, for the model in `placement` to weigh.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nucsift.barcodes.census import Census
from nucsift.barcodes.kmer_index import Int16s, Int32s
from nucsift.barcodes.neighbours import NEIGHBOURS, Neighbours
from nucsift.barcodes.taxonomy import UNKNOWN
from nucsift.core.arrays import Bools, Doubles, Floats, Ints
from nucsift.core.jit import inline, kernel

NEW, FAR = -2, -3

# Distances are to a child's nearest neighbour, and weights are the sum of its neighbours' kriging weights.
_OF_ANY_CHILD = ("log distance", "root distance", "excess distance", "weight", "log weight", "log neighbours")
_OF_A_SEEN_CHILD = (
    "log second distance",
    "single",
    "log records",
    "log copies",
    "cover",
    "nameless",
    "identical",
)
_OF_FAR = ("far", "far: log size")
_OF_NEW = (
    *("new", "new: log distance", "new: root distance", "new: log rival distance", "new: log residual"),
    *("new: log children", "new: log size", "new: weight", "new: log overlap", "new: cover"),
)
FEATURES = (*_OF_ANY_CHILD, *_OF_A_SEEN_CHILD, *_OF_FAR, *_OF_NEW)

_SEEN_AT, _FAR_AT, _NEW_AT = (FEATURES.index(names[0]) for names in (_OF_A_SEEN_CHILD, _OF_FAR, _OF_NEW))
_LEADER, _SECOND, _COUNT = range(3)
_CLASSIFIED, _CHILDREN, _REDUCED, _ITS_SIZE, _ITS_RECORDS, _SOURCE = range(6)
_BEYOND = 0.35  # The distance to a record that is not even homologous.


@dataclass(frozen=True, eq=False)
class Searches:
    """Queries' neighbours, and what the library must be taken to lack for each.

    Attributes:
        excluded: The range of haplotypes that was hidden.
        sources: A haplotype that was not hidden, but of which the query is one record; or -1.
        without_copies: Whether a query's copies under its own name are hidden. An identical neighbour then
            always has another name, so it must not count for more than one that differs at one site.
    """

    neighbours: Neighbours
    excluded: Ints
    sources: Ints
    without_copies: bool = False

    @classmethod
    def of_queries(cls, neighbours: Neighbours) -> Self:
        return cls(neighbours, np.zeros((len(neighbours), 2), np.int64), np.full(len(neighbours), -1))


@dataclass(frozen=True, eq=False)
class Choices:
    """The choices of question `i` are rows `starts[i]:starts[i + 1]`: `NEW`, the children seen, any `FAR`.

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


def describe_choices(census: Census, searches: Searches, queries: Ints, parents: Ints, rank: int) -> Choices:
    """The choices at `rank` for each of `queries`, below its parent."""
    taxonomy, neighbours = census.taxonomy, searches.neighbours
    excluded, sources = searches.excluded[queries], searches.sources[queries]
    # What is hidden lies within one child, unless it holds the whole parent, which leaves no question.
    child = taxonomy.paths[np.where(sources < 0, excluded[:, 0], sources), rank]
    size, records = (
        census.size_without(child, excluded),
        census.records_without(child, excluded) - (sources >= 0),
    )
    lost = (census.sizes[child] - size) * ((child != UNKNOWN) & (taxonomy.parents[child] == parents))
    children = census.children[parents] - ((lost > 0) & (size == 0))
    facts = np.stack([census.classified[parents] - lost, children, child, size, records, sources], axis=1)
    room = len(queries) * (NEIGHBOURS + 2)
    features = np.empty((room, len(FEATURES)), np.float32)
    taxa, sizes, leaders = np.empty((3, room), np.int64)
    starts = np.zeros(len(queries) + 1, np.int64)
    _describe(
        queries, parents, rank, int(searches.without_copies), facts,
        neighbours.targets, neighbours.overlap, neighbours.differences, neighbours.radical,
        neighbours.weights, neighbours.residual,
        taxonomy.paths, taxonomy.is_named, census.trusted, census.copies, census.sizes, census.records,
        np.empty((NEIGHBOURS, 3), np.int64), np.empty(NEIGHBOURS),
        features, taxa, sizes, leaders, starts,
    )  # fmt: skip
    used = starts[-1]
    return Choices(features[:used], taxa[:used], sizes[:used], leaders[:used], starts)


@kernel
def _describe(
    queries: Ints,
    parents: Ints,
    rank: int,
    floor: int,
    facts: Ints,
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
    taxon_records: Ints,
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
        sites, changes, severe, fact = overlap[query], differences[query], radical[query], facts[question]
        seen, last, longest, parent_weight, unclassified = 0, -1, 1, 0.0, 0.0
        for column in range(NEIGHBOURS):
            target = targets[query, column]
            if target < 0 or not trusted[target]:
                continue
            last, longest = column, max(longest, sites[column])
            if rank and paths[target, rank - 1] != parents[question]:
                continue
            parent_weight += weights[query, column]
            if paths[target, rank] == UNKNOWN:
                unclassified += weights[query, column]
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
        # A neighbour without a name here says nothing against the nearest child.
        member_weights[0] += unclassified
        # Children that are not among the neighbours are taken to lie as far as the last of them.
        last = last if last >= NEIGHBOURS // 2 else -1
        horizon = _distance(sites, changes, last, floor, _BEYOND)
        best = members[0, _LEADER] if seen else last
        closest = _distance(sites, changes, best, floor, _BEYOND)
        root_closest = np.sqrt(closest + _distance(sites, severe, best, 0, _BEYOND / 2))
        unseen = fact[_CLASSIFIED]
        for place in range(first * features.shape[1], (first + seen + 2) * features.shape[1]):
            features.flat[place] = 0
        for slot in range(seen + 1):
            row = first + 1 + slot
            if slot < seen:
                column, count, weight = members[slot, _LEADER], members[slot, _COUNT], member_weights[slot]
                target, is_reduced = targets[query, column], taxa[row] == fact[_REDUCED]
                sizes[row], leaders[row] = fact[_ITS_SIZE] if is_reduced else taxon_sizes[taxa[row]], column
                unseen -= sizes[row]
                distance = _distance(sites, changes, column, floor, _BEYOND)
                of_a_seen_child = (
                    _log(_distance(sites, changes, members[slot, _SECOND], floor, horizon) / distance),
                    1.0 * (sizes[row] == 1),
                    _log(max(fact[_ITS_RECORDS] if is_reduced else taxon_records[taxa[row]], 1.0)),
                    _log(max(copies[target] - (target == fact[_SOURCE]), 1.0)),
                    _log(sites[column] / longest),
                    1.0 * (not is_named[taxa[row]]),
                    1.0 * (changes[column] + floor == 0),
                )
                for index in range(len(of_a_seen_child)):
                    features[row, _SEEN_AT + index] = of_a_seen_child[index]
            else:
                taxa[row], sizes[row], leaders[row] = FAR, unseen, -1
                column, count, weight, distance = last, 1, 0.0, max(horizon, closest)
                features[row, _FAR_AT], features[row, _FAR_AT + 1] = 1, _log(max(unseen, 1.0))
            of_any_child = (
                _log(distance / closest),
                10 * (np.sqrt(distance + _distance(sites, severe, column, 0, _BEYOND / 2)) - root_closest),
                np.sqrt(max(distance - closest, 0.0) * longest) / 2,
                3 * weight,
                _log(max(weight, 0.0) + 0.05),
                _log(1.0 * count),
            )
            for index in range(len(of_any_child)):
                features[row, index] = of_any_child[index]
        taxa[first], sizes[first], leaders[first] = NEW, 0, -1
        of_new = (
            1.0,
            _log(closest / 0.05),
            10 * np.sqrt(closest) - 2,
            _log(_distance(sites, changes, members[1, _LEADER] if seen > 1 else -1, floor, horizon) / 0.1),
            _log((residual[query] + 0.5 / longest) / closest),
            _log(fact[_CHILDREN] + 1.0),
            _log((fact[_CLASSIFIED] + 1) / (fact[_CHILDREN] + 1)),
            3 * (parent_weight - 1),
            _log(longest / 400) if seen else 0.0,
            _log(sites[best] / longest) if seen else 0.0,
        )
        for index in range(len(of_new)):
            features[first, _NEW_AT + index] = of_new[index]
        starts[question + 1] = first + 1 + seen + (unseen > 0)


@inline
def _distance(sites: Int16s, changes: Int16s, column: int, floor: int, otherwise: float) -> float:
    """Half a difference is added, so that a longer identical overlap is nearer."""
    return otherwise if column < 0 else float((max(changes[column], floor) + 0.5) / sites[column])


@inline
def _log(value: float) -> float:
    """In single precision, which is twice as fast."""
    return float(np.float64(np.log(np.float32(value))))
