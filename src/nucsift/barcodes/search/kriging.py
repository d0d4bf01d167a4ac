"""Weights that rebuild a query from its neighbours, as a kriging predictor does.

Neighbours that differ from the query at the same sites are one piece of evidence, not several. The weights
minimise the squared length of the weighted mean of the neighbours' differences, and sum to one. On a tree
this is the best linear estimate of the query's ancestor, so it allows for long branches and for taxa that
are sampled unevenly, as a plain distance does not.
"""

import numpy as np

from nucsift.core.arrays import Doubles, Floats, Words
from nucsift.core.intrinsics import popcount
from nucsift.core.jit import inline

# The share of a neighbour's differences that is taken for noise, and the noise of an identical one.
_RIDGE, _NUGGET = 0.2, 1.5


@inline
def krige(
    differences: Words, words: int, count: int, cover: Doubles, gram: Doubles, weights: Floats
) -> float:
    """Weigh the first `count` rows of bit masks, each of which saw the share `cover` of the sites.

    Returns:
        The number of differences that no mixture of the neighbours explains.
    """
    for row in range(count):
        for column in range(row + 1):
            both = 0
            for word in range(words):
                both += popcount(differences[row, word] & differences[column, word])
            gram[column, row] = both / (cover[row] * cover[column])
        gram[row, row] = gram[row, row] * (1 + _RIDGE) + _NUGGET / cover[row] ** 2
        gram[row, count] = 1.0
    # The matrix is positive definite, so elimination needs no pivots, and only the upper triangle.
    for pivot in range(count):
        above, inverse = gram[pivot], 1 / gram[pivot, pivot]
        for row in range(pivot + 1, count):
            factor, below = above[row] * inverse, gram[row]
            for place in range(np.uint64(row), np.uint64(count + 1)):
                below[place] -= factor * above[place]
    total = 0.0
    for row in range(count - 1, -1, -1):
        rest = gram[row, count]
        for column in range(row + 1, count):
            rest -= gram[row, column] * gram[column, count]
        gram[row, count] = rest / gram[row, row]
        total += gram[row, count]
    for row in range(count):
        weights[row] = gram[row, count] / total
    return 1 / total
