"""Telling wrong labels from the places where a marker or a classification disagrees with its taxa.

Every library has such places: species that share haplotypes, genera that are not monophyletic. Each conflict
gets a score from its evidence. What a wrong label scores in this library is learned from decoys, which are
real haplotypes given another's label, and that sets the threshold at each rank.
"""

from dataclasses import dataclass

import numpy as np

from nucsift.barcodes.mislabels.conflicts import (
    Conflicts,
    describe,
    find_conflicts,
    has_synonym,
    is_clear_cut,
)
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.taxonomy.tree import UNKNOWN
from nucsift.core.arrays import Bools, Doubles, Ints, spread

# Every number here was set by hand, on errors planted in public libraries (docs/methods-libraries.md).
_DECOYS_PER_RANK = 1000

# The weight of each piece of evidence: above the lowest rank, and at it.
_WEIGHTS = {
    "odds": (1.0, 1.0),
    "sureness": (0.4, 0.0),
    "nearness": (0.4, 0.7),
    "supporters": (0.5, 0.7),
    "records of the rival": (0.0, 0.5),
    "conspecifics that fit": (0.4, 0.8),
    "distance from conspecifics": (0.6, 0.0),
    "disorder of the genus": (-0.4, 0.0),
    "repeats": (-0.5, -0.5),
    "synonym": (-3.0, -3.0),
    "copies": (0.0, -0.5),
    "copies near conspecifics": (0.0, -1.5),
}
# A record is called mislabelled only with a suggestion of this probability.
_SURE_SUGGESTION = 0.6
# Few right labels outscore this quantile of the decoys, so the labels that do tell how many are wrong.
_COUNTED_FROM = 0.35
# The share of wrong labels expected among the last conflicts that are called wrong.
_MARGINAL_PRECISION = 0.7
# However rare errors seem, a score is enough if it is overwhelming, or strong and usual for a decoy.
_OVERWHELMING, _STRONG, _USUAL_QUANTILE = 6.0, 4.0, 0.15
# The more errors a rank has, the less a score needs to be strong.
_LENIENCE = 0.4
# No threshold lies below this quantile of the decoys.
_LOWEST_QUANTILE = 0.04
# A rank with no conflict weaker than this quantile of the decoys shows no sign of natural discord.
_WEAKEST_QUANTILE = 0.02
# A library is tidy if hardly more than this share of its haplotypes conflict at lower odds than these.
_TIDY_SHARE, _TIDY_ODDS = 0.002, 0.3


@dataclass(frozen=True, eq=False)
class LabelScores:
    """The judgement on a library's labels.

    Attributes:
        odds: For each haplotype, that its label is wrong at any rank.
        margins: For each conflict, its score less the threshold.
        is_wrong: For each conflict, whether the label is held to be wrong.
    """

    odds: Doubles
    conflicts: Conflicts
    margins: Doubles
    is_wrong: Bools

    @property
    def wrong(self) -> Bools:
        """For each haplotype."""
        return np.isin(np.arange(len(self.odds)), self.conflicts.haplotypes[self.is_wrong])


def score_labels(evidence: LeaveOneOut, doubted: Ints) -> LabelScores:
    """Judge the given haplotypes, in rising order; the others are taken to fit their labels."""
    by_rank = evidence.odds(doubted)
    odds = np.zeros(len(evidence.targets))
    odds[doubted] = by_rank.sum(1)
    real = find_conflicts(evidence, doubted, doubted, by_rank)
    margins, is_sure = _score(evidence, real, real)
    fitting = np.setdiff1d(np.arange(len(odds)), real.haplotypes)
    for rank in np.unique(real.ranks).tolist():
        haplotypes, label_sources = _decoys(evidence, fitting, rank)
        decoys = find_conflicts(evidence, haplotypes, label_sources, evidence.odds(haplotypes, label_sources))
        scores, counts = _score(evidence, decoys, real)
        here = real.ranks == rank
        margins[here] -= _threshold(
            margins[here], is_sure[here], np.sort(scores[counts & (decoys.ranks == rank)])
        )
    # Without a sign of natural discord, the model's own odds can be believed.
    is_weak = real.odds < _TIDY_ODDS
    if np.count_nonzero(is_weak & is_sure) <= 2 + _TIDY_SHARE * len(odds):
        margins = np.where(is_weak | has_synonym(evidence.taxonomy, real), margins, np.maximum(margins, 0))
    return LabelScores(odds, real, margins, (margins >= 0) & is_sure & ~evidence.contested[real.haplotypes])


def _score(evidence: LeaveOneOut, cases: Conflicts, real: Conflicts) -> tuple[Doubles, Bools]:
    """Each conflict's score, and whether its rival is sure enough to be suggested."""
    is_lowest = (cases.ranks == len(evidence.taxonomy.ranks) - 1).astype(np.int64)
    scores = np.zeros(len(cases))
    for name, values in describe(evidence, cases, real).items():
        scores += np.take(_WEIGHTS[name], is_lowest) * values
    return scores, (cases.sureness > _SURE_SUGGESTION) & is_clear_cut(evidence, cases)


def _decoys(evidence: LeaveOneOut, fitting: Ints, rank: int) -> tuple[Ints, Ints]:
    """Haplotypes that fit their labels, each with a random label from a sister taxon at `rank`."""
    taxonomy = evidence.taxonomy
    taxa = taxonomy.paths[fitting, rank]
    own = taxonomy.spans[taxa]
    whole = taxonomy.spans[taxonomy.parents[taxa]]
    sizes = own[:, 1] - own[:, 0]
    others = whole[:, 1] - whole[:, 0] - sizes
    rows = np.flatnonzero((taxa != UNKNOWN) & (others > 0))
    rows = spread(np.tile(rows, 4) if len(rows) < _DECOYS_PER_RANK else rows, _DECOYS_PER_RANK)
    label_sources = whole[rows, 0] + np.random.default_rng(rank).integers(others[rows])
    return fitting[rows], np.where(label_sources < own[rows, 0], label_sources, label_sources + sizes[rows])


def _threshold(scores: Doubles, is_sure: Bools, decoys: Doubles) -> float:
    """From the scores of one rank's real conflicts, and the sorted ones of its decoys."""
    if not len(decoys):
        return _STRONG
    weakest = float(np.quantile(decoys, _WEAKEST_QUANTILE))
    if scores.min() >= weakest:
        return min(weakest, _OVERWHELMING)
    real = np.sort(scores[is_sure])
    wrong = np.count_nonzero(real >= np.quantile(decoys, _COUNTED_FROM)) / (1 - _COUNTED_FROM) + 1
    candidates = np.append(real, np.inf)
    found = wrong * (1 - np.searchsorted(decoys, candidates) / len(decoys))
    called = len(real) - np.searchsorted(real, candidates)
    best = candidates[np.argmax(found - _MARGINAL_PRECISION * called)]
    # The weakest of a few wrong labels is unlikely to lie far out in the decoys' tail.
    best = max(best, np.quantile(decoys, max(1 / (wrong + 2), _LOWEST_QUANTILE)))
    strong = _STRONG - _LENIENCE * np.log(wrong)
    return float(min(best, _OVERWHELMING, max(np.quantile(decoys, _USUAL_QUANTILE), strong)))
