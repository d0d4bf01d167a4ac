"""Telling wrong labels from the places where a marker or a classification disagrees with its taxa.

Every library has such places: species that share haplotypes, genera that are not monophyletic. A weighted sum
of its evidence scores each conflict. `training/mislabel_model.py` fits the weights and the thresholds to
errors that are planted in public libraries, and writes them to `weights.json`.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nucsift.barcodes.mislabels.conflicts import Conflicts, find_conflicts
from nucsift.barcodes.mislabels.evidence import describe, is_beyond_judgement
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.core.arrays import Bools, Doubles, Ints

WEIGHTS_PATH = Path(__file__).with_name("weights.json")
LEVELS = 3
"""Each weight and threshold has a value for the lowest rank, for the next, and for all above."""


@cache
def _shipped() -> Any:
    return json.loads(WEIGHTS_PATH.read_text())


def levels_of(evidence: LeaveOneOut, conflicts: Conflicts) -> Ints:
    return np.minimum(len(evidence.taxonomy.ranks) - 1 - conflicts.ranks, LEVELS - 1)


@dataclass(frozen=True, eq=False)
class LabelScores:
    """The judgement on a library's labels.

    Attributes:
        odds: For each haplotype, that its label is wrong at any rank.
        margins: For each conflict, its score less the threshold.
        is_wrong: For each conflict, whether the label is held to be wrong.
        is_doubtful: For each conflict, whether it is worth a look.
    """

    odds: Doubles
    conflicts: Conflicts
    margins: Doubles
    is_wrong: Bools
    is_doubtful: Bools

    @property
    def wrong(self) -> Bools:
        """For each haplotype."""
        return np.isin(np.arange(len(self.odds)), self.conflicts.haplotypes[self.is_wrong])


def score_labels(evidence: LeaveOneOut, doubted: Ints) -> LabelScores:
    """Judge the given haplotypes, in rising order; the others are taken to fit their labels."""
    by_rank, odds = evidence.odds(doubted), np.zeros(len(evidence.targets))
    odds[doubted] = by_rank.sum(1)
    conflicts = find_conflicts(evidence, doubted, by_rank)
    levels, weights = levels_of(evidence, conflicts), _shipped()["weights"]
    scores = sum(
        np.take(weights[name], levels) * values for name, values in describe(evidence, conflicts).items()
    )
    limits = {name: np.take(values, levels) for name, values in _shipped()["thresholds"].items()}
    margins = scores - limits["wrong"]
    is_wrong = (margins >= 0) & (conflicts.sureness > limits["sure"])
    is_wrong &= ~is_beyond_judgement(evidence, conflicts, is_wrong)
    return LabelScores(odds, conflicts, margins, is_wrong, margins >= limits["doubtful"])
