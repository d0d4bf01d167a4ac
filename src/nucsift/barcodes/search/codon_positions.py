"""The first and second codon positions of a coding marker, found from where its relatives differ.

Between distant relatives the third position is saturated, and the other two, which decide the protein, say
more.
"""

import numpy as np

from nucsift.barcodes.search.pairwise import DIFFERENT
from nucsift.core.arrays import Words
from nucsift.core.intrinsics import popcount
from nucsift.core.jit import inline

NOT_CODING = -1
_FEWEST_PAIRS = 5
_THIRD_POSITION_SHARE = 0.5  # Of all differences. Without a reading frame, any phase has a third.
_EVERY_THIRD = np.array([sum(1 << bit for bit in range(phase, 64, 3)) for phase in range(3)], np.uint64)


@inline
def third_position(masks: Words, pairs: int, words: int) -> int:
    """The query's first site that is a third position, by so many pairs' masks, or `NOT_CODING`."""
    most = best = total = 0
    for phase in range(3):
        count = 0
        for pair in range(pairs):
            for word in range(words):
                count += popcount(masks[pair, word, DIFFERENT] & _EVERY_THIRD[(phase - word) % 3])
        total += count
        if count > most:
            most, best = count, phase
    return best if pairs >= _FEWEST_PAIRS and most >= _THIRD_POSITION_SHARE * total else NOT_CODING


@inline
def slow_differences(masks: Words, pair: int, word: int, third: int) -> np.uint64:
    """One word's differences at first and second positions."""
    return np.uint64(masks[pair, word, DIFFERENT] & ~_EVERY_THIRD[(third - word) % 3])
