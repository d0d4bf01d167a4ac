"""Where a query belongs: one multinomial logistic model for each rank, fitted to the library itself."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nucsift.barcodes.taxonomy.counts import TaxonCounts
from nucsift.barcodes.taxonomy.features import FEATURES, NEW, CandidateTaxa, Searches, describe_candidates
from nucsift.barcodes.taxonomy.tree import ROOT, UNKNOWN
from nucsift.core.arrays import Doubles, Ints
from nucsift.core.parallel import ordered_map

# What is believed before a library is seen. One of a few dozen records outweighs it.
_PRIOR = {
    "log distance": -1.5,
    "root distance": -1.5,
    "weight": 0.5,
    "log weight": 0.3,
    "new: log distance": 1.5,
    "new: root distance": 1.5,
    "far": -1.0,
    "far: log size": 0.3,
}
# Before a library is seen, the distance at which a taxon is as likely new as not.
_PRIOR_LIMITS = {"species": 0.02, "genus": 0.10, "family": 0.16}
_PRIOR_LIMIT = 0.20
_PRIOR_STRENGTH = 2.0

_NEWTON_STEPS = 20  # A limit only: the fit stops once it gains nothing.


@dataclass(frozen=True, eq=False)
class Trials:
    """Searches for labelled sequences.

    Attributes:
        paths: The labels.
        label_sources: The range of haplotypes that a label comes from, which cannot support it.
    """

    searches: Searches
    paths: Ints
    label_sources: Ints

    def take(self, rows: Ints) -> "Trials":
        return Trials(self.searches.take(rows), self.paths[rows], self.label_sources[rows])


@dataclass(frozen=True, eq=False)
class Placements:
    """The likeliest path of each query, by rank.

    Attributes:
        taxa: `UNKNOWN` from where the likeliest candidate is not a taxon among the neighbours.
        probabilities: That the query is in that taxon.
        nearest_columns: The column of its nearest neighbour in that taxon.
        new: That it is in a taxon that the library lacks, if it is in the taxon above; NaN past its path.
    """

    taxa: Ints
    probabilities: Doubles
    nearest_columns: Ints
    new: Doubles

    @classmethod
    def concatenate(cls, parts: Iterable["Placements"]) -> "Placements":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, rows: Ints) -> "Placements":
        return Placements(
            self.taxa[rows], self.probabilities[rows], self.nearest_columns[rows], self.new[rows]
        )


def fit_weights(taxon_counts: TaxonCounts, trials: Trials, threads: int | None, noise: float) -> Doubles:
    """The weight of each feature at each rank, given that up to a share `noise` of the labels is random."""

    def fit_rank(rank: int) -> Doubles:
        prior = _prior(taxon_counts.taxonomy.ranks[rank])
        queries, candidates, rows = labelled_candidates(taxon_counts, trials, rank)
        if not len(queries):
            return prior
        return _fit(
            candidates, rows, noise * chance(taxon_counts, trials, rank, queries, candidates, rows), prior
        )

    return np.array(list(ordered_map(fit_rank, range(len(taxon_counts.taxonomy.ranks)), threads)))


def labelled_candidates(
    taxon_counts: TaxonCounts, trials: Trials, rank: int
) -> tuple[Ints, CandidateTaxa, Ints]:
    """The trials that have a decision at a rank, their candidates, and the rows of their labels."""
    parents = trials.paths[:, rank - 1] if rank else np.full(len(trials.paths), ROOT)
    has_candidates = (trials.paths[:, rank] != UNKNOWN) & (
        taxon_counts.size_without(parents, trials.label_sources) > 0
    )
    queries = np.flatnonzero(has_candidates & (trials.searches.neighbours.targets[:, 0] >= 0))
    candidates = describe_candidates(taxon_counts, trials.searches, queries, parents[queries], rank)
    taxa = trials.paths[queries, rank]
    return (
        queries,
        candidates,
        candidates.row_of(taxa, taxon_counts.size_without(taxa, trials.label_sources[queries])),
    )


def chance(
    taxon_counts: TaxonCounts, trials: Trials, rank: int, queries: Ints, candidates: CandidateTaxa, rows: Ints
) -> Doubles:
    """How often a label drawn at random from the parent's would stand for the same row."""
    parents = taxon_counts.taxonomy.parents[trials.paths[queries, rank]]
    sizes = np.where(
        candidates.taxa[rows] == NEW,
        np.maximum(taxon_counts.single_children[parents], 1),
        candidates.sizes[rows],
    )
    share: Doubles = sizes / np.maximum(np.add.reduceat(candidates.sizes, candidates.starts[:-1]) + 1, sizes)
    return share


def probabilities(candidates: CandidateTaxa, weights: Doubles) -> Doubles:
    """Of each candidate, among those of its decision."""
    logits = (candidates.features @ weights.astype(np.float32)).astype(np.float64)
    counts = np.diff(candidates.starts)
    odds = np.exp(logits - np.repeat(np.maximum.reduceat(logits, candidates.starts[:-1]), counts)) + 1e-30
    result: Doubles = odds / np.repeat(np.add.reduceat(odds, candidates.starts[:-1]), counts)
    return result


def favoured(candidates: CandidateTaxa, values: Doubles, priors: Doubles | None) -> Doubles:
    """The probabilities under a prior for each taxon. It only moves them among the taxa that are seen."""
    if priors is None:
        return values
    is_seen, starts = candidates.taxa > ROOT, candidates.starts[:-1]
    weighted = values * is_seen * priors[np.maximum(candidates.taxa, ROOT)]
    scales = np.add.reduceat(values * is_seen, starts) / (np.add.reduceat(weighted, starts) + 1e-300)
    return np.where(is_seen, weighted * scales[candidates.decisions], values)


def place(
    taxon_counts: TaxonCounts, weights: Doubles, searches: Searches, priors: Doubles | None = None
) -> Placements:
    """Walk down the taxonomy, taking the likeliest child among the neighbours at each rank."""
    shape = (searches.neighbours.size, len(weights))
    placed = Placements(np.full(shape, UNKNOWN), np.zeros(shape), np.full(shape, -1), np.full(shape, np.nan))
    queries = np.flatnonzero(searches.neighbours.targets[:, 0] >= 0)
    parents, so_far = np.full(len(queries), ROOT), np.ones(len(queries))
    for rank in range(len(weights)):
        if not len(queries):
            break
        candidates = describe_candidates(taxon_counts, searches, queries, parents, rank)
        values = favoured(candidates, probabilities(candidates, weights[rank]), priors)
        placed.new[queries, rank] = values[candidates.starts[:-1]]
        values[candidates.taxa <= ROOT] = 0
        best = np.flatnonzero(
            values == np.maximum.reduceat(values, candidates.starts[:-1])[candidates.decisions]
        )
        best = best[np.searchsorted(best, candidates.starts[:-1])]
        goes_on = candidates.taxa[best] > ROOT
        best, queries = best[goes_on], queries[goes_on]
        parents, so_far = candidates.taxa[best], so_far[goes_on] * values[best]
        placed.taxa[queries, rank] = parents
        placed.probabilities[queries, rank] = so_far
        placed.nearest_columns[queries, rank] = candidates.nearest_columns[best]
    return placed


def prior_limit(rank: str) -> float:
    return _PRIOR_LIMITS.get(rank, _PRIOR_LIMIT)


def _prior(rank: str) -> Doubles:
    limit = prior_limit(rank)
    new = -_PRIOR["new: log distance"] * np.log(limit / 0.05) - _PRIOR["new: root distance"] * (
        10 * limit**0.5 - 2
    )
    return np.array([(_PRIOR | {"new": new + 1}).get(feature, 0.0) for feature in FEATURES])


def _fit(candidates: CandidateTaxa, rows: Ints, by_chance: Doubles, prior: Doubles) -> Doubles:
    """Newton's method on a likelihood in which a few labels are random, so that they do not bend the fit."""
    features = candidates.features
    starts = candidates.starts[:-1]
    decisions = candidates.decisions

    def evaluate(weights: Doubles) -> tuple[Doubles, Doubles, float]:
        values = probabilities(candidates, weights)
        likelihood = values[rows] + by_chance
        penalty = _PRIOR_STRENGTH * ((weights - prior) ** 2).sum() / 2
        return values, values[rows] / likelihood, np.log(likelihood).sum() - penalty

    weights = prior
    values, trust, fit = evaluate(weights)
    for _ in range(_NEWTON_STEPS):
        weighted = features * (values * trust[decisions]).astype(np.float32)[:, None]
        sums = np.add.reduceat(weighted, starts).astype(np.float64)
        gradient = trust @ features[rows] - sums.sum(0) - _PRIOR_STRENGTH * (weights - prior)
        curvature = weighted.T @ features - (sums / trust[:, None]).T @ sums
        step = np.linalg.solve(curvature + _PRIOR_STRENGTH * np.eye(len(prior)), gradient)
        for scale in (1, 1 / 2, 1 / 4, 1 / 16, 1 / 64, 0):
            values, trust, new_fit = evaluate(weights + scale * step)
            if new_fit >= fit:
                break
        weights, gain, fit = weights + scale * step, new_fit - fit, new_fit
        if gain < 0.01 + 1e-4 * len(rows):
            break
    return weights
