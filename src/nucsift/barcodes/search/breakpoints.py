"""Where a query stops being like its nearest record, as a chimera does where its second parent begins."""

import numpy as np

from nucsift.barcodes.search.packed import ONE
from nucsift.barcodes.search.pairwise import DIFFERENT, SHARED
from nucsift.core.arrays import Words
from nucsift.core.intrinsics import popcount, trailing_zeros
from nucsift.core.jit import inline

FEWEST_DIFFERENCES = 6
"""Of a chimera from each parent."""

_SHORTEST_PART = 40
# The log-likelihood ratio of two rates of difference against one, and the most that the lower may be.
_LEAST_GAIN, _CLOSE = 3.0, 0.03


@inline
def find_breakpoint(masks: Words, words: int, shared: int, different: int) -> int:
    """The site that parts a close end from a distant one; negative if the distant one is first; or 0."""
    if different < FEWEST_DIFFERENCES:
        return 0
    best, breakpoint_, sites_before, seen = _LEAST_GAIN + _likelihood(different, shared), 0, 0, 0
    for word in range(words):
        bits = masks[word, DIFFERENT]
        while bits:
            bit = trailing_zeros(bits)
            before = sites_before + popcount(masks[word, SHARED] & (ONE << np.uint64(bit)) - ONE)
            for includes in range(2):
                left, sites = seen + includes, before + includes
                is_close = (
                    different - left <= _CLOSE * (shared - sites) if includes else left <= _CLOSE * sites
                )
                is_distant_first = left * shared > different * sites
                if (
                    is_close
                    and is_distant_first == includes
                    and _SHORTEST_PART <= sites <= shared - _SHORTEST_PART
                ):
                    fit = _likelihood(left, sites) + _likelihood(different - left, shared - sites)
                    if fit > best:
                        best, breakpoint_ = fit, (64 * word + bit + includes) * (1 - 2 * includes)
            bits, seen = bits & (bits - ONE), seen + 1
        sites_before += popcount(masks[word, SHARED])
    return breakpoint_


@inline
def _likelihood(differences: int, sites: int) -> float:
    """Poisson's, less what is the same however the sites are divided."""
    return float(differences * np.log((differences + 1e-9) / sites))
