"""The share of a sample's queries that are of taxa which the reference lacks, and probabilities to match.

The model learns its own shares from the trials. A sample's are estimated by expectation-maximisation
(Saerens et al. 2002, Neural Computation 14:21). Here a rank's share is of the queries whose taxon above is
known.
"""

import numpy as np

from nucsift.barcodes.taxonomy.classifier import Placements
from nucsift.core.arrays import Doubles

# The trials' shares count as so many queries, so that a few queries hardly move them.
_PRIOR_QUERIES = 10
# Above the lowest rank they also count as much as the sample: there, queries that are all equally far from
# the reference would else all be taken for new.
_PULL = 1.0
_STEPS = 100
_LEAST_SHARE = 0.002


def shifted(placed: Placements, learned: Doubles, shares: Doubles) -> Placements:
    """The placements, had the model learned `shares`.

    More new species also make a distant query likelier to be of a known genus, so the weights pass upwards.
    """
    *weights, known_weight = _by_depth(shares) / _by_depth(learned)
    new = np.where(np.isnan(placed.new), learned, placed.new)
    below, kept = np.full(len(new), known_weight), np.empty_like(new)
    for rank in reversed(range(len(weights))):
        total = new[:, rank] * weights[rank] + (1 - new[:, rank]) * below
        new[:, rank] *= weights[rank] / total
        kept[:, rank] = below / total
        below = total
    new[np.isnan(placed.new)] = np.nan
    return Placements(placed.taxa, placed.probabilities * kept.cumprod(axis=1), placed.nearest_columns, new)


def expected_shares(placed: Placements, prior: Doubles) -> Doubles:
    """By rank, what the placements themselves expect."""
    new = np.nan_to_num(placed.new)
    reached = np.column_stack([np.ones(len(new)), (1 - new[:, :-1]).cumprod(axis=1)]) * ~np.isnan(placed.new)
    weight = _PRIOR_QUERIES + _PULL * reached.sum(axis=0) * (np.arange(len(prior)) < len(prior) - 1)
    return _bounded(((reached * new).sum(axis=0) + weight * prior) / (reached.sum(axis=0) + weight))


def estimate_shares(placed: Placements, learned: Doubles) -> Doubles:
    shares = learned
    for _ in range(_STEPS):
        previous, shares = shares, expected_shares(shifted(placed, learned, shares), learned)
        if np.abs(shares - previous).max() < 1e-4:
            break
    return shares


def shares_given(new_share: float, learned: Doubles) -> Doubles:
    """If so many of all queries are new at the lowest rank, and divide among the ranks as the trials did."""
    known = 1 - min(new_share, 1 - _LEAST_SHARE) * of_all_queries(learned) / of_all_queries(learned)[-1]
    return _bounded(1 - known / np.append(1, known[:-1]))


def of_all_queries(shares: Doubles) -> Doubles:
    """By rank, the share whose taxon is new there or above."""
    return 1 - np.cumprod(1 - shares)


def usual_shares(ranks: int) -> Doubles:
    """About what the trials of a large reference have."""
    return np.array([0.4, 0.12, *[0.06 / max(ranks - 2, 1)] * ranks])[:ranks][::-1]


def _bounded(shares: Doubles) -> Doubles:
    return np.clip(shares, _LEAST_SHARE, 1 - _LEAST_SHARE)


def _by_depth(shares: Doubles) -> Doubles:
    """The share of all queries that is first new at each rank, and last the share that is known."""
    return np.diff(of_all_queries(shares), prepend=0, append=1)
