"""Weighing every label of a one-marker library against the rest. `audit` and `identify` both start here."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nucsift.barcodes.census import Census
from nucsift.barcodes.choices import Searches
from nucsift.barcodes.haplotypes import Haplotypes
from nucsift.barcodes.kmer_index import MAX_LENGTH
from nucsift.barcodes.neighbours import MIN_OVERLAP, Neighbours, Targets
from nucsift.barcodes.orient import find_reversed, learn_strands
from nucsift.barcodes.packed import Packed
from nucsift.barcodes.placement import (
    Placements,
    Trials,
    chance,
    fit_weights,
    given_choices,
    place,
    probabilities,
)
from nucsift.barcodes.taxonomy import UNKNOWN, Taxonomy, fill_holes
from nucsift.core.arrays import Bools, Bytes, Doubles, Ints, spread
from nucsift.core.parallel import ordered_map
from nucsift.core.sequences import SequenceBatch
from nucsift.io.lineages import Lineage

FITTED_TRIALS = 8000
"""At most this many searches are used to fit a model."""

# The prior share of labels that are first wrong at any one rank. The fit allows for many more, since a model
# that learned a library's errors as a property of the marker would find none.
_ERROR_RATE, _NOISE = 0.01, 0.07
_ROUNDS = 3
_LEAST_CONSPECIFIC_DISTANCE = 0.007
# Two haplotypes that accuse each other are contested unless their odds differ by this factor.
_CLEAR_MARGIN = 3.0
# Two haplotypes are identical if they agree on this share of the first one's length.
_IDENTICAL_COVER = 0.8
# Near-copies differ by this much, and a group of them is inside a taxon within this distance of it.
_NEAR_COPY, _INSIDE = 0.01, 0.05
_LARGEST_GROUP, _GROUP_ODDS = 12, 0.05
_BLOCK = 2048
# A search is repeated once neighbours with this much of its weight have lost trust.
_STALE_WEIGHT = 0.1
# A rank cannot be blamed with more than these odds; it keeps sums of odds finite.
_MAX_LOG_ODDS = 60.0
log = logging.getLogger(__name__)


def unusable_reasons(batch: SequenceBatch) -> dict[int, str]:
    """The records that cannot be compared, with the reason."""
    checks = {
        f"too short: under {MIN_OVERLAP} definite bases": batch.lengths - batch.missing_counts < MIN_OVERLAP,
        "not a nucleotide sequence": batch.foreign_counts > 0.1 * batch.lengths,
        f"too long: over {MAX_LENGTH:,} nt; cut the marker out of it": batch.lengths > MAX_LENGTH,
        "no sequence": batch.lengths == 0,
    }
    return {row: reason for reason, fails in checks.items() for row in np.flatnonzero(fails).tolist()}


@dataclass(frozen=True, eq=False)
class Collection:
    """A library turned to one strand, collapsed to haplotypes and indexed."""

    batch: SequenceBatch
    strands: Bytes
    is_reversed: Bools
    haplotypes: Haplotypes
    taxonomy: Taxonomy
    variants: Packed
    targets: Targets


def collect(
    batch: SequenceBatch, rows: Ints, ranks: tuple[str, ...], lineages: Sequence[Lineage], threads: int | None
) -> Collection:
    """Prepare the given rows, at least one, of a batch without gaps."""
    log.info("indexing %s records", f"{len(rows):,}")
    strands = learn_strands(batch)
    is_reversed = find_reversed(batch, strands, threads)
    batch = batch.reverse_complement(is_reversed) if is_reversed.any() else batch
    filled = fill_holes(lineages)
    lineages = [filled[lineage] for lineage in lineages]
    haplotypes = Haplotypes.of(batch, lineages, rows)
    taxonomy = Taxonomy.of(ranks, [lineages[row] for row in haplotypes.leader_records.tolist()])
    variants = Packed.of(batch, haplotypes.variant_records)
    targets = Targets.build(variants.take(haplotypes.leaders), taxonomy.groups)
    return Collection(batch, strands, is_reversed, haplotypes, taxonomy, variants, targets)


class Survey:
    """Each haplotype judged without itself, and without the haplotypes that look wrong.

    Attributes:
        census: Tells which haplotypes are trusted.
        neighbours: One row for each haplotype.
        suspicion: For each haplotype, the odds that its label is wrong, under the first model.
        identical: Pairs of haplotypes with one sequence, as two arrays.
        weights: The model of where a haplotype that the library has not seen belongs.
        contested: Haplotypes that lost trust to a neighbour whose own label was nearly as doubtful.
    """

    def __init__(self, collection: Collection, budget: int, threads: int | None) -> None:
        self.targets, self.taxonomy = collection.targets, collection.taxonomy
        self._budget, self._threads = budget, threads
        everyone = np.arange(len(self.targets))
        self.census = Census.of(self.taxonomy, np.ones(len(everyone), np.bool_), collection.haplotypes.copies)
        self.contested = np.zeros(len(everyone), np.bool_)
        log.info("finding the neighbours of %s haplotypes", f"{len(everyone):,}")
        self.neighbours = self.search(everyone)
        is_whole = self.neighbours.overlap >= _IDENTICAL_COVER * self.targets.packed.lengths[:, None]
        twins = np.nonzero(is_whole & (self.neighbours.differences == 0))
        self.identical = twins[0], self.neighbours.targets[twins]
        leaning = np.nonzero(self.neighbours.weights > _STALE_WEIGHT / 4)
        self._leanings = leaning[0], self.neighbours.targets[leaning], self.neighbours.weights[leaning]
        log.info("weighing the labels")
        self.fit()
        self.suspicion = self.odds(everyone).sum(1)
        self._settle_trust(np.zeros_like(self.contested))
        grouped = self._outlying_groups()
        self._set_trust(self.census.trusted & ~grouped)
        self._settle_trust(grouped)

    def fit(self) -> None:
        sample = spread(np.flatnonzero(self.census.trusted), FITTED_TRIALS)
        self.weights = fit_weights(self.census, self._trials(sample, sample), self._threads, _NOISE)

    def search(self, haplotypes: Ints, within: Ints | None = None, without: Ints | None = None) -> Neighbours:
        queries, trusted = self.targets.packed.take(haplotypes), self.census.trusted
        return self.targets.search(
            queries,
            alone(haplotypes if without is None else without),
            trusted,
            self._budget,
            self._threads,
            within,
        )

    def odds(self, haplotypes: Ints, owners: Ints | None = None) -> Doubles:
        """By rank, the odds that a label is first wrong there, against its being right throughout.

        With `owners`, each haplotype is judged as if it had its owner's label.
        """
        blocks = zip(_blocks(haplotypes), _blocks(haplotypes if owners is None else owners), strict=True)
        return np.concatenate(list(ordered_map(lambda pair: self._odds(*pair), blocks, self._threads)))

    def placements(self, haplotypes: Ints) -> Placements:
        def place_block(rows: Ints) -> Placements:
            return place(self.census, self.weights, self._searches(rows))

        parts = [vars(part).values() for part in ordered_map(place_block, _blocks(haplotypes), self._threads)]
        return Placements(*map(np.concatenate, zip(*parts, strict=True)))

    def conspecific_distance(self, share: float) -> float:
        """The distance within which this share of haplotypes have a conspecific, if one is near."""
        rows = spread(np.flatnonzero(self.census.trusted), FITTED_TRIALS)
        targets, groups = self.neighbours.targets[rows], self.targets.groups
        is_own = (
            (groups[targets] == groups[rows, None])
            & (targets >= 0)
            & (self.taxonomy.paths[rows, -1:] != UNKNOWN)
        )
        has_one = is_own.any(1)
        distances = 1 - self.neighbours.identity(rows[has_one], is_own.argmax(1)[has_one])
        return max(float(np.quantile(distances, share)) if has_one.any() else 0, _LEAST_CONSPECIFIC_DISTANCE)

    def estranged_distance(self) -> float:
        """The distance from its species at which a haplotype is suspect for that alone."""
        return 4 * self.conspecific_distance(0.95)

    def _odds(self, haplotypes: Ints, owners: Ints) -> Doubles:
        """A wrong label is a random one, so it shows as being likelier by chance than by its sequence."""
        trials = self._trials(haplotypes, owners)
        surprise, elsewhere = np.zeros((2, *trials.paths.shape))
        for rank in range(trials.paths.shape[1]):
            queries, choices, rows = given_choices(self.census, trials, rank)
            if len(queries):
                likelihood = probabilities(choices, self.weights[rank])[rows]
                by_chance = chance(self.census, trials, rank, queries, choices, rows)
                surprise[queries, rank], elsewhere[queries, rank] = (
                    np.log(by_chance / likelihood),
                    1 - likelihood,
                )
        from_here_down = surprise[:, ::-1].cumsum(1)[:, ::-1]
        odds: Doubles = _ERROR_RATE * elsewhere * np.exp(np.minimum(from_here_down, _MAX_LOG_ODDS))
        return odds

    def _settle_trust(self, grouped: Bools) -> None:
        """Of two haplotypes that accuse each other, only the more suspect loses trust.

        Those in `grouped` regain it less easily above the lowest rank, since they then vouch for each other.
        """
        for _ in range(_ROUNDS):
            suspects = np.flatnonzero(
                self.suspicion > np.where(grouped & ~self.census.trusted, _GROUP_ODDS, 1)
            )
            placed = self.placements(suspects)
            ranks = first_disagreement(placed.taxa, self.taxonomy.paths[suspects])
            is_minor = (ranks == len(self.taxonomy.ranks) - 1) & (self.suspicion[suspects] <= 1)
            rows = np.flatnonzero((ranks >= 0) & ~is_minor)
            suspects = suspects[rows]
            accusers = self.neighbours.targets[suspects, placed.leaders[rows, ranks[rows]]]
            margin = self.suspicion[suspects] / (self.suspicion[accusers] + 1e-30)
            was_trusted = self.census.trusted[suspects]
            trusted = np.ones_like(self.census.trusted)
            trusted[suspects[~was_trusted | (margin > 1)]] = False
            self.contested[suspects[was_trusted & (margin < _CLEAR_MARGIN)]] = True
            if (trusted == self.census.trusted).all():
                return
            self._set_trust(trusted)

    def _set_trust(self, trusted: Bools) -> None:
        """Search again where a neighbour of weight has gained or lost trust, and weigh the labels again."""
        changed = trusted != self.census.trusted
        self.census = Census.of(self.taxonomy, trusted, self.census.copies)
        # Only the first search saw every haplotype, so only it tells who leans on one.
        rows, supports, weights = self._leanings
        is_stale = np.bincount(rows, weights * changed[supports], len(changed)) > _STALE_WEIGHT
        is_stale |= (np.append(changed, False)[self.neighbours.targets[:, :3]]).any(1)
        stale = np.flatnonzero(is_stale)
        self.neighbours[stale] = self.search(stale)
        stale = np.flatnonzero(is_stale | np.isin(self.targets.groups, self.targets.groups[changed]))
        self.suspicion[stale] = self.odds(stale).sum(1)

    def _outlying_groups(self) -> Bools:
        """Near-copies of a wrong record would vouch for each other, so they are put on trial together.

        A group is a part of a species whose haplotypes are linked by a few differences. It is outlying if it
        lies inside another genus, or nearest to another species while most of its own lies elsewhere.
        """
        targets, groups, paths = self.neighbours.targets, self.targets.groups, self.taxonomy.paths
        is_valid = np.append(self.census.trusted, False)[targets]
        is_near = self.neighbours.differences <= np.maximum(_NEAR_COPY * self.neighbours.overlap, 1)
        rows, columns = np.nonzero(is_valid & is_near & (groups[targets] == groups[:, None]))
        group = components(rows, targets[rows, columns].astype(np.int64), len(targets))
        sizes = np.bincount(group)[group]
        members = np.flatnonzero((sizes > 1) & (sizes <= _LARGEST_GROUP))
        is_outside = is_valid[members] & (group[targets[members]] != group[members, None])
        columns, species_sizes = is_outside.argmax(1), np.bincount(groups)[groups[members]]
        nearest, is_close = (
            targets[members, columns],
            self.neighbours.identity(members, columns) > 1 - _INSIDE,
        )
        is_minority = (2 * sizes[members] <= species_sizes) & (groups[nearest] != groups[members])
        is_inside = is_close & (paths[nearest, :-1] != paths[members, :-1]).any(1)
        is_outlying = is_outside.any(1) & (sizes[members] < species_sizes) & (is_minority | is_inside)
        return np.isin(group, group[members[is_outlying]])

    def _trials(self, rows: Ints, owners: Ints) -> Trials:
        return Trials(self._searches(rows), self.taxonomy.paths[owners], alone(owners))

    def _searches(self, rows: Ints) -> Searches:
        return Searches(self.neighbours[rows], alone(rows), np.full(len(rows), -1), without_copies=True)


def first_disagreement(placed: Ints, given: Ints) -> Ints:
    """For each pair of paths, the first rank at which both have a taxon and these differ, or -1."""
    differs = (placed != given) & (placed != UNKNOWN) & (given != UNKNOWN)
    return np.where(differs.any(1), differs.argmax(1), -1)


def components(first: Ints, second: Ints, count: int) -> Ints:
    """For each of `count` items, the lowest item that the given pairs link it to."""
    lowest = np.arange(count)
    while (apart := lowest[first] != lowest[second]).any():
        first, second = first[apart], second[apart]
        np.minimum.at(
            lowest, np.maximum(lowest[first], lowest[second]), np.minimum(lowest[first], lowest[second])
        )
        while (lowest != lowest[lowest]).any():
            lowest = lowest[lowest]
    return lowest


def alone(haplotypes: Ints) -> Ints:
    """Each haplotype as a range."""
    return np.stack([haplotypes, haplotypes + 1], axis=1)


def _blocks(items: Ints) -> list[Ints]:
    return [items[start : start + _BLOCK] for start in range(0, max(len(items), 1), _BLOCK)]
