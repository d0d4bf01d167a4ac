"""The taxa that a query may belong to below a given one, described by its neighbours.

It may belong to a child that its neighbours are in, to another child (`FAR`), or to one that the library
lacks (`NEW`). Each candidate is a row of features, for `classifier` to weigh. A decision is one query
below one parent.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nucsift.barcodes.search.neighbours import NEIGHBOURS, Neighbours
from nucsift.barcodes.taxonomy.counts import TaxonCounts
from nucsift.barcodes.taxonomy.tree import UNKNOWN
from nucsift.core.arrays import Bools, Doubles, Floats, Int16s, Ints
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
_BEYOND = 0.35  # The distance to a record that is not even homologous: about where alignment gives out.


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
        return cls(neighbours, np.zeros((neighbours.size, 2), np.int64), np.full(neighbours.size, -1))

    def take(self, rows: Ints) -> "Searches":
        return Searches(
            self.neighbours.take(rows), self.excluded[rows], self.sources[rows], self.without_copies
        )


@dataclass(frozen=True, eq=False)
class CandidateTaxa:
    """The candidates of decision `i` are rows `starts[i]:starts[i + 1]`: `NEW`, the children seen, any `FAR`.

    Attributes:
        taxa: The child, or `NEW` or `FAR`.
        sizes: The haplotypes that the candidate stands for.
        nearest_columns: The column of the child's nearest neighbour, or -1.
    """

    features: Floats
    taxa: Ints
    sizes: Ints
    nearest_columns: Ints
    starts: Ints

    @cached_property
    def decisions(self) -> Ints:
        """The decision of each row."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def row_of(self, taxa: Ints, sizes: Ints) -> Ints:
        """For each decision, the row that stands for a given child, of a given size."""
        rows = self.starts[1:] - 1
        matches = np.flatnonzero(self.taxa == taxa[self.decisions])
        rows[self.decisions[matches]] = matches
        return np.where(sizes > 0, rows, self.starts[:-1])


class _Decisions(NamedTuple):
    """For each decision: what the library holds below the parent, less what is hidden from the query.

    Attributes:
        queries: The row of neighbours.
        parents: The taxon.
        classified: Its haplotypes that are in a child.
        children: The number of its children.
        reduced: The child that holds what is hidden, and its remaining size and records.
        sources: As in `Searches`.
    """

    queries: Ints
    parents: Ints
    classified: Ints
    children: Ints
    reduced: Ints
    reduced_size: Ints
    reduced_records: Ints
    sources: Ints


class _Library(NamedTuple):
    """The arrays of a `TaxonCounts` and of its taxonomy."""

    paths: Ints
    is_named: Bools
    trusted: Bools
    copies: Ints
    sizes: Ints
    records: Ints


class _Seen(NamedTuple):
    """The children among one query's neighbours, nearest first.

    Attributes:
        taxa: Each child.
        nearest: The column of its nearest neighbour.
        second: That of its second, or -1.
        counts: The number of its neighbours.
        weights: The sum of their kriging weights.
    """

    taxa: Ints
    nearest: Ints
    second: Ints
    counts: Ints
    weights: Doubles


class _Rows(NamedTuple):
    """The arrays of `CandidateTaxa`, while they are filled."""

    features: Floats
    taxa: Ints
    sizes: Ints
    nearest_columns: Ints
    starts: Ints


def describe_candidates(
    taxon_counts: TaxonCounts, searches: Searches, queries: Ints, parents: Ints, rank: int
) -> CandidateTaxa:
    """The candidates at `rank` for each of `queries`, below its parent."""
    taxonomy = taxon_counts.taxonomy
    library = _Library(
        taxonomy.paths,
        taxonomy.is_named,
        taxon_counts.trusted,
        taxon_counts.copies,
        taxon_counts.sizes,
        taxon_counts.records,
    )
    decisions = _decisions(taxon_counts, searches, queries, parents, rank)
    taxa, nearest, second, counts = np.empty((4, NEIGHBOURS), np.int64)
    seen = _Seen(taxa, nearest, second, counts, np.empty(NEIGHBOURS))
    capacity = len(queries) * (NEIGHBOURS + 2)
    rows = _Rows(
        features=np.empty((capacity, len(FEATURES)), np.float32),
        taxa=np.empty(capacity, np.int64),
        sizes=np.empty(capacity, np.int64),
        nearest_columns=np.empty(capacity, np.int64),
        starts=np.zeros(len(queries) + 1, np.int64),
    )
    _describe(decisions, rank, int(searches.without_copies), searches.neighbours, library, seen, rows)
    used = slice(rows.starts[-1])
    return CandidateTaxa(
        rows.features[used], rows.taxa[used], rows.sizes[used], rows.nearest_columns[used], rows.starts
    )


def _decisions(
    counts: TaxonCounts, searches: Searches, queries: Ints, parents: Ints, rank: int
) -> _Decisions:
    excluded, sources = searches.excluded[queries], searches.sources[queries]
    # What is hidden lies within one child, unless it holds the whole parent, which leaves no decision.
    child = counts.taxonomy.paths[np.where(sources < 0, excluded[:, 0], sources), rank]
    size = counts.size_without(child, excluded)
    lost = (counts.sizes[child] - size) * ((child != UNKNOWN) & (counts.taxonomy.parents[child] == parents))
    return _Decisions(
        queries=queries,
        parents=parents,
        classified=counts.classified[parents] - lost,
        children=counts.children[parents] - ((lost > 0) & (size == 0)),
        reduced=child,
        reduced_size=size,
        reduced_records=counts.records_without(child, excluded) - (sources >= 0),
        sources=sources,
    )


@kernel
def _describe(
    decisions: _Decisions,
    rank: int,
    floor: int,
    neighbours: Neighbours,
    library: _Library,
    seen: _Seen,
    rows: _Rows,
) -> None:
    """`floor` is the fewest differences that a neighbour counts as having."""
    features, taxa, sizes, nearest_columns, starts = rows
    for decision in range(len(decisions.queries)):
        query, first = decisions.queries[decision], starts[decision]
        sites = neighbours.overlap[query]
        changes = neighbours.differences[query]
        radical = neighbours.radical[query]
        children, last, longest, parent_weight = _group_by_child(
            neighbours, query, decisions.parents[decision], rank, library, seen
        )
        # Children that are not among the neighbours are taken to lie as far as the last of them.
        last = last if last >= neighbours.targets.shape[1] // 2 else -1
        horizon = _distance(sites, changes, last, floor, _BEYOND)
        best = seen.nearest[0] if children else last
        closest = _distance(sites, changes, best, floor, _BEYOND)
        root_closest = np.sqrt(closest + _distance(sites, radical, best, 0, _BEYOND / 2))
        unseen = decisions.classified[decision]
        for place in range(first * features.shape[1], (first + children + 2) * features.shape[1]):
            features.flat[place] = 0
        for child in range(children + 1):
            row = first + 1 + child
            if child < children:
                taxon = seen.taxa[child]
                column = seen.nearest[child]
                count = seen.counts[child]
                weight = seen.weights[child]
                target = neighbours.targets[query, column]
                is_reduced = taxon == decisions.reduced[decision]
                size = decisions.reduced_size[decision] if is_reduced else library.sizes[taxon]
                records = decisions.reduced_records[decision] if is_reduced else library.records[taxon]
                taxa[row], sizes[row], nearest_columns[row] = taxon, size, column
                unseen -= size
                distance = _distance(sites, changes, column, floor, _BEYOND)
                of_a_seen_child = (
                    _log(_distance(sites, changes, seen.second[child], floor, horizon) / distance),
                    1.0 * (size == 1),
                    _log(max(records, 1.0)),
                    _log(max(library.copies[target] - (target == decisions.sources[decision]), 1.0)),
                    _log(sites[column] / longest),
                    1.0 * (not library.is_named[taxon]),
                    1.0 * (changes[column] + floor == 0),
                )
                _write(features, row, _SEEN_AT, of_a_seen_child)
            else:
                taxa[row], sizes[row], nearest_columns[row] = FAR, unseen, -1
                column, count, weight = last, 1, 0.0
                distance = max(horizon, closest)
                _write(features, row, _FAR_AT, (1.0, _log(max(unseen, 1.0))))
            of_any_child = (
                _log(distance / closest),
                10 * (np.sqrt(distance + _distance(sites, radical, column, 0, _BEYOND / 2)) - root_closest),
                np.sqrt(max(distance - closest, 0.0) * longest) / 2,
                3 * weight,
                _log(max(weight, 0.0) + 0.05),
                _log(1.0 * count),
            )
            _write(features, row, 0, of_any_child)
        taxa[first], sizes[first], nearest_columns[first] = NEW, 0, -1
        rival = seen.nearest[1] if children > 1 else -1
        # The divisors and offsets centre each feature on a usual barcode library.
        of_new = (
            1.0,
            _log(closest / 0.05),
            10 * np.sqrt(closest) - 2,
            _log(_distance(sites, changes, rival, floor, horizon) / 0.1),
            _log((neighbours.residual[query] + np.float64(0.5 / longest)) / closest),
            _log(decisions.children[decision] + 1.0),
            _log((decisions.classified[decision] + 1) / (decisions.children[decision] + 1)),
            3 * (parent_weight - 1),
            _log(longest / 400) if children else 0.0,
            _log(sites[best] / longest) if children else 0.0,
        )
        _write(features, first, _NEW_AT, of_new)
        starts[decision + 1] = first + 1 + children + (unseen > 0)


@inline
def _group_by_child(
    neighbours: Neighbours, query: int, parent: int, rank: int, library: _Library, seen: _Seen
) -> tuple[int, int, int, float]:
    """Fill `seen` from a query's trusted neighbours.

    Returns:
        The number of children, the last neighbour's column, the longest overlap, and the parent's weight.
    """
    taxa, nearest, second, counts, weights = seen
    paths, trusted = library.paths, library.trusted
    children, last, longest = 0, -1, 1
    parent_weight = unclassified = 0.0
    for column in range(neighbours.targets.shape[1]):
        target = neighbours.targets[query, column]
        if target < 0 or not trusted[target]:
            continue
        last, longest = column, max(longest, int(np.int64(neighbours.overlap[query, column])))
        if rank and paths[target, rank - 1] != parent:
            continue
        weight = np.float64(neighbours.weights[query, column])
        parent_weight += weight
        if paths[target, rank] == UNKNOWN:
            unclassified += weight
            continue
        child = 0
        while child < children and taxa[child] != paths[target, rank]:
            child += 1
        if child == children:
            taxa[child] = paths[target, rank]
            nearest[child], second[child] = column, -1
            counts[child], weights[child] = 0, 0.0
            children += 1
        elif second[child] < 0:
            second[child] = column
        counts[child] += 1
        weights[child] += weight
    # A neighbour without a name here says nothing against the nearest child.
    weights[0] += unclassified
    return children, last, longest, parent_weight


@inline
def _write(features: Floats, row: int, first: int, values: tuple[float, ...]) -> None:
    for index in range(len(values)):
        features[row, first + index] = values[index]


@inline
def _distance(sites: Int16s, changes: Int16s, column: int, floor: int, otherwise: float) -> float:
    """Half a difference is added, so that a longer identical overlap is nearer."""
    return otherwise if column < 0 else float((max(changes[column], floor) + 0.5) / sites[column])


@inline
def _log(value: float) -> float:
    """In single precision, which is twice as fast."""
    return float(np.float64(np.log(np.float32(value))))
