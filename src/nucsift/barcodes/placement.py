"""Where a query belongs: one multinomial logistic model for each rank, fitted to the library itself."""

from dataclasses import dataclass

import numpy as np

from nucsift.barcodes.census import Census
from nucsift.barcodes.choices import FEATURES, NEW, Choices, Searches, describe_choices
from nucsift.barcodes.taxonomy import ROOT, UNKNOWN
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

_NEWTON_STEPS = 20


@dataclass(frozen=True, eq=False)
class Trials:
    """Searches for labelled sequences.

    Attributes:
        paths: The labels.
        owners: The range of haplotypes that a label comes from, which cannot support it.
    """

    searches: Searches
    paths: Ints
    owners: Ints


@dataclass(frozen=True, eq=False)
class Placements:
    """The likeliest path of each query, by rank.

    Attributes:
        taxa: `UNKNOWN` from where the likeliest choice is not a taxon among the neighbours.
        probabilities: That the query is in that taxon.
        leaders: The column of its nearest neighbour in that taxon.
    """

    taxa: Ints
    probabilities: Doubles
    leaders: Ints

    def __getitem__(self, rows: Ints) -> "Placements":
        return Placements(self.taxa[rows], self.probabilities[rows], self.leaders[rows])


def fit_weights(census: Census, trials: Trials, threads: int | None, noise: float) -> Doubles:
    """The weight of each feature at each rank, given that up to a share `noise` of the labels is random."""

    def fit_rank(rank: int) -> Doubles:
        prior = _prior(census.taxonomy.ranks[rank])
        queries, choices, rows = given_choices(census, trials, rank)
        if not len(queries):
            return prior
        return _fit(choices, rows, noise * chance(census, trials, rank, queries, choices, rows), prior)

    return np.array(list(ordered_map(fit_rank, range(len(census.taxonomy.ranks)), threads)))


def given_choices(census: Census, trials: Trials, rank: int) -> tuple[Ints, Choices, Ints]:
    """The trials that have a choice at a rank, their choices, and the rows that their labels stand for."""
    parents = trials.paths[:, rank - 1] if rank else np.full(len(trials.paths), ROOT)
    has_choice = (trials.paths[:, rank] != UNKNOWN) & (census.size_without(parents, trials.owners) > 0)
    queries = np.flatnonzero(has_choice & (trials.searches.neighbours.targets[:, 0] >= 0))
    choices = describe_choices(census, trials.searches, queries, parents[queries], rank)
    taxa = trials.paths[queries, rank]
    return queries, choices, choices.row_of(taxa, census.size_without(taxa, trials.owners[queries]))


def chance(census: Census, trials: Trials, rank: int, queries: Ints, choices: Choices, rows: Ints) -> Doubles:
    """How often a label drawn at random from the parent's would stand for the same row."""
    parents = census.taxonomy.parents[trials.paths[queries, rank]]
    sizes = np.where(
        choices.taxa[rows] == NEW, np.maximum(census.single_children[parents], 1), choices.sizes[rows]
    )
    share: Doubles = sizes / np.maximum(np.add.reduceat(choices.sizes, choices.starts[:-1]) + 1, sizes)
    return share


def probabilities(choices: Choices, weights: Doubles) -> Doubles:
    """Of each choice, among those of its question."""
    logits = (choices.features @ weights.astype(np.float32)).astype(np.float64)
    counts = np.diff(choices.starts)
    odds = np.exp(logits - np.repeat(np.maximum.reduceat(logits, choices.starts[:-1]), counts)) + 1e-30
    result: Doubles = odds / np.repeat(np.add.reduceat(odds, choices.starts[:-1]), counts)
    return result


def place(census: Census, weights: Doubles, searches: Searches) -> Placements:
    """Walk down the taxonomy, taking the likeliest child among the neighbours at each rank."""
    shape = (len(searches.neighbours), len(weights))
    placed = Placements(np.full(shape, UNKNOWN), np.zeros(shape), np.full(shape, -1))
    queries = np.flatnonzero(searches.neighbours.targets[:, 0] >= 0)
    parents, so_far = np.full(len(queries), ROOT), np.ones(len(queries))
    for rank in range(len(weights)):
        if not len(queries):
            break
        choices = describe_choices(census, searches, queries, parents, rank)
        values = np.where(choices.taxa > ROOT, probabilities(choices, weights[rank]), 0)
        best = np.flatnonzero(values == np.maximum.reduceat(values, choices.starts[:-1])[choices.questions])
        best = best[np.searchsorted(best, choices.starts[:-1])]
        goes_on = choices.taxa[best] > ROOT
        best, queries = best[goes_on], queries[goes_on]
        parents, so_far = choices.taxa[best], so_far[goes_on] * values[best]
        placed.taxa[queries, rank], placed.probabilities[queries, rank] = parents, so_far
        placed.leaders[queries, rank] = choices.leaders[best]
    return placed


def prior_limit(rank: str) -> float:
    return _PRIOR_LIMITS.get(rank, _PRIOR_LIMIT)


def _prior(rank: str) -> Doubles:
    limit = prior_limit(rank)
    new = -_PRIOR["new: log distance"] * np.log(limit / 0.05) - _PRIOR["new: root distance"] * (
        10 * limit**0.5 - 2
    )
    return np.array([(_PRIOR | {"new": new + 1}).get(feature, 0.0) for feature in FEATURES])


def _fit(choices: Choices, rows: Ints, by_chance: Doubles, prior: Doubles) -> Doubles:
    """Newton's method on a likelihood in which a few labels are random, so that they do not bend the fit."""
    features, starts, questions = choices.features, choices.starts[:-1], choices.questions

    def evaluate(weights: Doubles) -> tuple[Doubles, Doubles, float]:
        values = probabilities(choices, weights)
        likelihood = values[rows] + by_chance
        penalty = _PRIOR_STRENGTH * ((weights - prior) ** 2).sum() / 2
        return values, values[rows] / likelihood, np.log(likelihood).sum() - penalty

    weights = prior
    values, trust, fit = evaluate(weights)
    for _ in range(_NEWTON_STEPS):
        weighted = features * (values * trust[questions]).astype(np.float32)[:, None]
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
