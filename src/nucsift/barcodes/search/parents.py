"""The two records that best rebuild a query end to end, as the parents of a chimera would.

A site votes for one parent if only that one has the query's base, as in UCHIME (Edgar et al. 2011,
Bioinformatics 27:2194). `screening.chimeras` weighs what is found here.
"""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.search.packed import ONE, sites_within
from nucsift.barcodes.search.pairwise import DIFFERENT, SHARED
from nucsift.core.arrays import Ints, Words
from nucsift.core.intrinsics import popcount, trailing_zeros
from nucsift.core.jit import inline

LEAST_GAIN = 3
"""Two records that save fewer differences are not reported."""
PIECES = 4
"""Of a word. The parents are chosen at the joins between pieces."""

_DIFFERENCE = 32  # It costs a record as much as this many sites that it does not cover.
_MISALIGNED = 1 / 3  # With votes at more of an end's sites, the other parent is out of register there.
_PIECE = np.uint64(0xFFFF)
_PLACES = 256  # More than there are candidates.


class Parents(NamedTuple):
    """Two rows of the masks of `pairwise`.

    Attributes:
        gain: The differences that they save over the best single record.
        unexplained: The differences that are left.
    """

    left: int
    right: int
    gain: int
    unexplained: int


class _Votes(NamedTuple):
    """The first site of the right end, and the votes for each parent at its own end.

    Attributes:
        margin: The lesser of the two parents' leads at their own ends; 0 if one is misaligned.
        unexplained: The votes for a parent at the other's end, and the sites that neither has.
    """

    cut: int
    left: int
    right: int
    margin: int
    unexplained: int


@inline
def find_parents(masks: Words, order: Ints, words: int, ends: Ints) -> Parents:
    """Among the rows in `order`, of which the earlier wins a tie. `ends` is working memory."""
    joins = PIECES * words
    for join in range(joins):
        ends[0, join] = ends[1, join] = 1 << 40
    for place in range(len(order)):
        mask = masks[order[place]]
        before = total = 0
        for word in range(words):
            total += _DIFFERENCE * popcount(mask[word, DIFFERENT]) - popcount(mask[word, SHARED])
        for join in range(joins):
            word, shift = join // PIECES, np.uint64(16 * (join % PIECES))
            before += _DIFFERENCE * popcount(mask[word, DIFFERENT] >> shift & _PIECE)
            before -= popcount(mask[word, SHARED] >> shift & _PIECE)
            ends[0, join] = min(ends[0, join], before * _PLACES + place)
            ends[1, join] = min(ends[1, join], (total - before) * _PLACES + place)
    best = 0
    for join in range(joins):
        best = join if ends[0, join] + ends[1, join] < ends[0, best] + ends[1, best] else best
    left, right = order[ends[0, best] % _PLACES], order[ends[1, best] % _PLACES]
    votes = _count_votes(masks[left], masks[right], words)
    gain = votes.margin
    for row in order:
        if gain >= LEAST_GAIN:
            gain = min(gain, _saved(masks[row], masks[left], masks[right], words, votes))
    return Parents(left, right, gain, votes.unexplained)


@inline
def _count_votes(left: Words, right: Words, words: int) -> _Votes:
    """At the cut that suits the two parents best."""
    for_left = for_right = neither = sites = 0
    cut = left_before = right_before = sites_before = 0
    for word in range(words):
        both = left[word, SHARED] & right[word, SHARED]
        neither += popcount(left[word, DIFFERENT] & right[word, DIFFERENT])
        voters = (left[word, DIFFERENT] ^ right[word, DIFFERENT]) & both
        while voters:
            bit = trailing_zeros(voters)
            is_for_left = popcount(right[word, DIFFERENT] >> np.uint64(bit) & ONE)
            for_left, for_right = for_left + is_for_left, for_right + 1 - is_for_left
            if for_left - for_right > left_before - right_before:
                cut, left_before, right_before = 64 * word + bit + 1, for_left, for_right
                sites_before = sites + popcount(both & sites_within(word, 0, cut))
            voters &= voters - ONE
        sites += popcount(both)
    left_after, right_after = for_left - left_before, for_right - right_before
    margin = min(left_before - right_before, right_after - left_after)
    # An end counts as a word longer than it is, since its votes are dense by chance if it is short.
    is_aligned = (
        max(left_before / (sites_before + 64), right_after / (sites - sites_before + 64)) < _MISALIGNED
    )
    return _Votes(cut, left_before, right_after, margin * is_aligned, right_before + left_after + neither)


@inline
def _saved(rival: Words, left: Words, right: Words, words: int, votes: _Votes) -> int:
    """The differences that the parents save over one record, if it covers half of the votes at each end."""
    saved = covered_left = covered_right = 0
    for word in range(words):
        is_left = sites_within(word, 0, votes.cut) if votes.cut > 64 * word else np.uint64(0)
        joined = left[word, DIFFERENT] & is_left | right[word, DIFFERENT] & ~is_left
        voters = (left[word, DIFFERENT] | right[word, DIFFERENT]) & ~joined & rival[word, SHARED]
        saved += popcount(rival[word, DIFFERENT]) - popcount(joined & rival[word, SHARED])
        covered_left += popcount(voters & is_left)
        covered_right += popcount(voters & ~is_left)
    return saved if 2 * covered_left >= votes.left and 2 * covered_right >= votes.right else votes.margin
