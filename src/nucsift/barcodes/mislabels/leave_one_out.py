"""Weighing every label of a one-marker library against the rest of it."""

import logging

import numpy as np

from nucsift.barcodes.search.kmer_index import HUGE
from nucsift.barcodes.search.neighbours import Neighbours
from nucsift.barcodes.taxonomy.classifier import (
    Placements,
    Trials,
    chance,
    fit_weights,
    labelled_candidates,
    place,
    probabilities,
)
from nucsift.barcodes.taxonomy.counts import TaxonCounts
from nucsift.barcodes.taxonomy.features import Searches
from nucsift.barcodes.taxonomy.indexed_library import IndexedLibrary
from nucsift.barcodes.taxonomy.tree import UNKNOWN, as_ranges, first_disagreement
from nucsift.core.arrays import Bools, Doubles, Ints, spread
from nucsift.core.components import connected_components
from nucsift.core.parallel import ordered_map

# At most this many searches are used to fit the first model and to measure distances; and to fit the last.
_SAMPLE, _FULL_SAMPLE = 8000, 16_000

# The prior share of labels that are first wrong at any one rank. The fit allows for many more, since a model
# that learned a library's errors as a property of the marker would find none.
_ERROR_RATE, _NOISE = 0.01, 0.07
_ROUNDS = 3
_LEAST_CONSPECIFIC_DISTANCE = 0.007
# Two haplotypes are identical if they agree on this share of the first one's length.
_IDENTICAL_COVER = 0.8
# Near-copies differ by this much, and a group of them is inside a taxon within this distance of it.
_NEAR_COPY, _INSIDE = 0.01, 0.05
_LARGEST_GROUP, _GROUP_ODDS = 12, 0.05
_BLOCK = 2048
_HUGE_BUDGET, _HUGE_CANDIDATES = 1500, 20
# A search is repeated once neighbours with this much of its weight have lost trust.
_STALE_WEIGHT = 0.1
# A ceiling on the odds against a label, which keeps sums of odds finite.
_MAX_LOG_ODDS = 60.0
log = logging.getLogger(__name__)


class LeaveOneOut:
    """Each haplotype judged without itself, and without the haplotypes that look wrong.

    Attributes:
        taxon_counts: Tells which haplotypes are trusted.
        neighbours: One row for each haplotype.
        suspicion: For each haplotype, the odds that its label is wrong.
        identical: Pairs of haplotypes with one sequence, as two arrays.
        weights: The model of where a haplotype that the library has not seen belongs.
    """

    def __init__(
        self, indexed: IndexedLibrary, budget: int, threads: int | None, most_candidates: int | None = None
    ) -> None:
        self.targets, self.taxonomy = indexed.targets, indexed.taxonomy
        self._budget, self._threads, self._most_candidates = budget, threads, most_candidates
        if len(self.targets) > HUGE:
            self._budget, self._most_candidates = min(budget, _HUGE_BUDGET), _HUGE_CANDIDATES
        everyone = np.arange(len(self.targets))
        self.taxon_counts = TaxonCounts.of(
            self.taxonomy, np.ones(len(everyone), np.bool_), indexed.haplotypes.copies
        )
        log.info("finding the neighbours of %s haplotypes", f"{len(everyone):,}")
        self.neighbours = self.search(everyone)
        self.identical = self.pairs_within(0)
        weighty = np.nonzero(self.neighbours.weights > _STALE_WEIGHT / 4)
        self._weighty_neighbours = (
            weighty[0],
            self.neighbours.targets[weighty],
            self.neighbours.weights[weighty],
        )
        self._is_sound = np.ones(len(everyone), np.bool_)

    def pairs_within(self, distance: float) -> tuple[Ints, Ints]:
        """Pairs of haplotypes that are this near over most of the first."""
        found = self.neighbours
        is_whole = found.overlap >= _IDENTICAL_COVER * self.targets.packed.lengths[:, None]
        rows, columns = np.nonzero(is_whole & (found.differences <= np.float32(distance) * found.overlap))
        return rows, found.targets[rows, columns].astype(np.int64)

    def distances_by_depth(self) -> list[Doubles]:
        """For each number of ranks shared, a sample's distances to the nearest that shares just so many."""
        paths, targets = self.taxonomy.paths, self.neighbours.targets
        rows = spread(np.flatnonzero(self.taxon_counts.trusted), _SAMPLE)
        theirs, ours = paths[targets[rows]], paths[rows, None]
        shared = np.where(targets[rows] >= 0, ((theirs == ours) & (ours != UNKNOWN)).sum(2), -1)
        matches = (shared == depth for depth in range(paths.shape[1] + 1))
        return [1 - self.neighbours.identity(rows[own.any(1)], own.argmax(1)[own.any(1)]) for own in matches]

    def set_aside(self, is_unsound: Bools) -> None:
        """Call once, to start the weighing. These haplotypes are never evidence."""
        log.info("weighing the labels")
        self._is_sound = ~is_unsound | is_unsound.all()
        self._search_again(self._is_sound)
        self._fit(_SAMPLE)
        self._settle_pairs()
        self._settle_trust(np.zeros_like(is_unsound))
        grouped = self._outlying_groups()
        self._set_trust(self.taxon_counts.trusted & ~grouped)
        self._settle_trust(grouped)

    def refit(self) -> None:
        """Without the wrong labels that were found. The model is then sharper, and may find more pairs."""
        self._fit(_FULL_SAMPLE)
        self._settle_pairs()

    def _fit(self, searches: int) -> None:
        sample = spread(np.flatnonzero(self.taxon_counts.trusted), searches)
        self.weights = fit_weights(self.taxon_counts, self._trials(sample), self._threads, _NOISE)
        self.suspicion = self.odds(np.arange(len(self.targets))).sum(1)

    def search(
        self,
        haplotypes: Ints,
        within: Ints | None = None,
        allowed: Bools | None = None,
    ) -> Neighbours:
        queries = self.targets.packed.take(haplotypes)
        trusted = self.taxon_counts.trusted if allowed is None else allowed
        options = self._threads, within
        found = self.targets.search(
            queries,
            as_ranges(haplotypes),
            trusted,
            self._budget,
            *options,
            most_candidates=self._most_candidates,
        )
        # The few without close relatives need the full search, but only to be placed.
        if len(self.targets) > HUGE and within is None and allowed is None:
            rows = np.flatnonzero(found.targets[:, _HUGE_CANDIDATES // 2] < 0)
            again = queries.take(rows), as_ranges(haplotypes[rows]), trusted, 8 * _HUGE_BUDGET
            found.put(rows, self.targets.search(*again, *options, most_candidates=self._most_candidates))
        return found

    def odds(self, haplotypes: Ints) -> Doubles:
        """By rank, the odds that a label is first wrong there, against its being right throughout."""
        return np.concatenate(list(ordered_map(self._odds, _blocks(haplotypes), self._threads)))

    def placements(self, haplotypes: Ints) -> Placements:
        def place_block(rows: Ints) -> Placements:
            return place(self.taxon_counts, self.weights, self._searches(rows))

        return Placements.concatenate(ordered_map(place_block, _blocks(haplotypes), self._threads))

    def conspecific_distance(self, share: float) -> float:
        """The distance within which this share of haplotypes have a conspecific, if one is near."""
        rows = spread(np.flatnonzero(self.taxon_counts.trusted), _SAMPLE)
        targets, groups = self.neighbours.targets[rows], self.targets.groups
        is_own = (
            (groups[targets] == groups[rows, None])
            & (targets >= 0)
            & (self.taxonomy.paths[rows, -1:] != UNKNOWN)
        )
        has_one = is_own.any(1)
        distances = 1 - self.neighbours.identity(rows[has_one], is_own.argmax(1)[has_one])
        return max(float(np.quantile(distances, share)) if has_one.any() else 0, _LEAST_CONSPECIFIC_DISTANCE)

    def divergent_distance(self) -> float:
        """The distance from its species at which a haplotype is suspect for that alone."""
        return 4 * self.conspecific_distance(0.95)

    def _odds(self, haplotypes: Ints) -> Doubles:
        """A wrong label is a random one, so it shows as being likelier by chance than by its sequence."""
        trials = self._trials(haplotypes)
        surprise, elsewhere = np.zeros((2, *trials.paths.shape))
        for rank in range(trials.paths.shape[1]):
            queries, candidates, rows = labelled_candidates(self.taxon_counts, trials, rank)
            if len(queries):
                likelihood = probabilities(candidates, self.weights[rank])[rows]
                by_chance = chance(self.taxon_counts, trials, rank, queries, candidates, rows)
                surprise[queries, rank] = np.log(by_chance / likelihood)
                elsewhere[queries, rank] = 1 - likelihood
        from_here_down = surprise[:, ::-1].cumsum(1)[:, ::-1]
        odds: Doubles = _ERROR_RATE * elsewhere * np.exp(np.minimum(from_here_down, _MAX_LOG_ODDS))
        return odds

    def _settle_pairs(self) -> None:
        """Two haplotypes that accuse each other both look wrong, so each is judged without the other."""
        before = self.taxon_counts.trusted
        suspects, _, rivals = self._accusations(np.flatnonzero((self.suspicion > 1) & before))
        pairs = np.column_stack([suspects, rivals])[np.isin(rivals, suspects)]
        if not len(pairs):
            return
        everyone = np.arange(len(before))
        self._set_trust(before & ~np.isin(everyone, pairs))
        losers = pairs[np.arange(len(pairs)), self.suspicion[pairs].argmax(1)]
        self._set_trust(before & ~np.isin(everyone, losers))

    def _settle_trust(self, grouped: Bools) -> None:
        """Of two haplotypes that contradict each other, only the more suspect loses trust.

        Those in `grouped` regain it less easily above the lowest rank, since they then vouch for each other.
        """
        for _ in range(_ROUNDS):
            was_trusted = self.taxon_counts.trusted
            suspects, ranks, rivals = self._accusations(
                np.flatnonzero(self.suspicion > np.where(grouped & ~was_trusted, _GROUP_ODDS, 1))
            )
            is_minor = (ranks == len(self.taxonomy.ranks) - 1) & (self.suspicion[suspects] <= 1)
            loses = ~was_trusted[suspects] | (self.suspicion[suspects] > self.suspicion[rivals])
            trusted = self._is_sound.copy()
            trusted[suspects[loses & ~is_minor]] = False
            if (trusted == was_trusted).all():
                return
            self._set_trust(trusted)

    def _accusations(self, suspects: Ints) -> tuple[Ints, Ints, Ints]:
        """Those that are placed against their labels, the ranks, and the nearest haplotype of each rival."""
        placed = self.placements(suspects)
        ranks = first_disagreement(placed.taxa, self.taxonomy.paths[suspects])
        rows = np.flatnonzero(ranks >= 0)
        rivals = self.neighbours.targets[suspects[rows], placed.nearest_columns[rows, ranks[rows]]]
        return suspects[rows], ranks[rows], rivals.astype(np.int64)

    def _set_trust(self, trusted: Bools) -> None:
        changed = trusted != self.taxon_counts.trusted
        is_stale = self._search_again(trusted)
        stale = np.flatnonzero(is_stale | np.isin(self.targets.groups, self.targets.groups[changed]))
        self.suspicion[stale] = self.odds(stale).sum(1)

    def _search_again(self, trusted: Bools) -> Bools:
        """Where a neighbour of weight has gained or lost trust. Returns where that was."""
        changed = trusted != self.taxon_counts.trusted
        self.taxon_counts = TaxonCounts.of(self.taxonomy, trusted, self.taxon_counts.copies)
        # Only the first search saw every haplotype, so only it tells whose evidence rests on one.
        rows, supports, weights = self._weighty_neighbours
        is_stale = np.bincount(rows, weights * changed[supports], len(changed)) > _STALE_WEIGHT
        is_stale |= (np.append(changed, False)[self.neighbours.targets[:, :3]]).any(1)
        stale = np.flatnonzero(is_stale)
        self.neighbours.put(stale, self.search(stale))
        return np.asarray(is_stale)

    def _outlying_groups(self) -> Bools:
        """Near-copies of a wrong record would vouch for each other, so they are judged together.

        A group is a part of a species whose haplotypes are linked by a few differences. It is outlying if it
        lies inside another genus, or nearest to another species while most of its own lies elsewhere.
        """
        targets = self.neighbours.targets
        groups = self.targets.groups
        paths = self.taxonomy.paths
        is_valid = np.append(self.taxon_counts.trusted, False)[targets]
        is_near = self.neighbours.differences <= np.maximum(_NEAR_COPY * self.neighbours.overlap, 1)
        rows, columns = np.nonzero(is_valid & is_near & (groups[targets] == groups[:, None]))
        group = connected_components(rows, targets[rows, columns], len(targets))
        sizes = np.bincount(group)[group]
        members = np.flatnonzero((sizes > 1) & (sizes <= _LARGEST_GROUP))
        is_outside = is_valid[members] & (group[targets[members]] != group[members, None])
        columns = is_outside.argmax(1)
        species_sizes = np.bincount(groups)[groups[members]]
        nearest = targets[members, columns]
        is_close = self.neighbours.identity(members, columns) > 1 - _INSIDE
        is_minority = (2 * sizes[members] <= species_sizes) & (groups[nearest] != groups[members])
        is_inside = is_close & (paths[nearest, :-1] != paths[members, :-1]).any(1)
        is_outlying = is_outside.any(1) & (sizes[members] < species_sizes) & (is_minority | is_inside)
        return np.isin(group, group[members[is_outlying]])

    def _trials(self, rows: Ints) -> Trials:
        return Trials(self._searches(rows), self.taxonomy.paths[rows], as_ranges(rows))

    def _searches(self, rows: Ints) -> Searches:
        return Searches(
            self.neighbours.take(rows), as_ranges(rows), np.full(len(rows), -1), without_copies=True
        )


def _blocks(items: Ints) -> list[Ints]:
    return [items[start : start + _BLOCK] for start in range(0, max(len(items), 1), _BLOCK)]
