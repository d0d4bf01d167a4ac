"""Telling wrong labels from the places where a marker or a classification disagrees with its taxa.

Every library has such places: species that share haplotypes, genera that are not monophyletic. Boosted trees
score each conflict by its evidence. `training/mislabel_model.py` fits them and the thresholds to errors that
are planted in public libraries, and writes `mislabels.safetensors`.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nucsift.barcodes.mislabels.conflicts import Conflicts, find_conflicts
from nucsift.barcodes.mislabels.evidence import describe, is_beyond_judgement
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.mislabels.trees import Trees
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.io.tensor_files import read_shipped

MODEL_PATH = Path(__file__).with_name("mislabels.safetensors")
LEVELS = 3
"""Each threshold has a value for the lowest rank, for the next, and for all above."""


@cache
def _shipped() -> tuple[Trees, dict[str, Any]]:
    """With the names of their `inputs`, and the `thresholds`."""
    tensors, header = read_shipped(MODEL_PATH)
    return Trees(**tensors), header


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


def score_labels(evidence: LeaveOneOut) -> LabelScores:
    conflicts = find_conflicts(evidence)
    (trees, header), described = _shipped(), describe(evidence, conflicts)
    scores = trees.score(np.column_stack([described[name] for name in header["inputs"]]))
    levels = levels_of(evidence, conflicts)
    limits = {name: np.take(values, levels) for name, values in header["thresholds"].items()}
    margins = scores - limits["wrong"]
    is_wrong = (margins >= 0) & (conflicts.sureness > limits["sure"])
    is_wrong &= ~is_beyond_judgement(evidence, conflicts, is_wrong)
    return LabelScores(evidence.suspicion, conflicts, margins, is_wrong, margins >= limits["doubtful"])
