"""Telling wrong labels from the places where a marker or a classification disagrees with its taxa.

Every library has such places: species that share haplotypes, genera that are not monophyletic. A small
network weighs the evidence on each conflict. `training/mislabel_model.py` fits it, and its thresholds, to
errors that are planted in public libraries.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nucsift.barcodes.mislabels.conflicts import Conflicts, find_conflicts
from nucsift.barcodes.mislabels.evidence import describe, is_beyond_judgement
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.io import tensor_files

MODEL_PATH = Path(__file__).with_name("models") / "mislabels.safetensors"


class Scorer(NamedTuple):
    """An ensemble, with its members along the first axis. `about` has its `inputs` and thresholds."""

    weights: dict[str, Any]
    about: dict[str, Any]

    def log_odds(self, evidence: dict[str, Doubles]) -> Doubles:
        weights = self.weights
        inputs = np.column_stack([evidence[name] for name in self.about["inputs"]])
        inputs = np.clip(inputs, weights["least"], weights["most"])
        hidden = np.tanh(
            (inputs - weights["mean"]) / weights["scale"] @ weights["first"] + weights["first_bias"]
        )
        return np.asarray((hidden @ weights["second"] + weights["second_bias"]).mean(axis=0)[:, 0])


@cache
def shipped_scorer() -> Scorer:
    return Scorer(*tensor_files.read_shipped(MODEL_PATH))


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
    by_rank, scorer = evidence.odds(doubted), shipped_scorer()
    odds = np.zeros(len(evidence.targets))
    odds[doubted] = by_rank.sum(1)
    conflicts = find_conflicts(evidence, doubted, by_rank)
    log_odds = scorer.log_odds(describe(evidence, conflicts))
    margins = log_odds - scorer.about["wrong_from"]
    is_wrong = (margins >= 0) & (conflicts.sureness > scorer.about["sure_from"])
    is_wrong &= ~is_beyond_judgement(evidence, conflicts, is_wrong)
    return LabelScores(odds, conflicts, margins, is_wrong, log_odds >= scorer.about["doubtful_from"])
