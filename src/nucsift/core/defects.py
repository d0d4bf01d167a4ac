"""Why a record cannot be judged at all. Each command sets the limits, and words the reasons."""

from enum import Enum, auto

import numpy as np

from nucsift.core.arrays import Ints
from nucsift.core.sequences import SequenceBatch


class Defect(Enum):
    EMPTY = auto()
    TOO_LONG = auto()
    NOT_NUCLEOTIDES = auto()
    NO_KNOWN_BASES = auto()
    TOO_SHORT = auto()


def find_defects(
    batch: SequenceBatch,
    *,
    min_bases: int,
    max_foreign_share: float,
    max_length: float = np.inf,
    trimmed_lengths: Ints | None = None,
) -> dict[int, Defect]:
    """The unusable rows of a batch without gaps, in order, each with its first defect.

    Args:
        batch: The records.
        min_bases: The fewest known bases.
        max_foreign_share: The largest share of letters that no nucleotide sequence holds.
        max_length: The most letters.
        trimmed_lengths: What is left of each record to judge, if that is not all of it.
    """
    known = batch.lengths - batch.missing_counts
    usable = known if trimmed_lengths is None else np.minimum(known, trimmed_lengths)
    checks = {
        Defect.EMPTY: batch.lengths == 0,
        Defect.TOO_LONG: batch.lengths > max_length,
        Defect.NOT_NUCLEOTIDES: batch.foreign_counts > max_foreign_share * batch.lengths,
        Defect.NO_KNOWN_BASES: known == 0,
        Defect.TOO_SHORT: usable < min_bases,
    }
    rows = np.flatnonzero(np.any(list(checks.values()), axis=0)).tolist()
    return {row: next(defect for defect, fails in checks.items() if fails[row]) for row in rows}
