"""Kernels that compare two packed sequences near a known diagonal, with no profile.

The result is three masks over the query's sites. Most pairs of a coding marker need no gap, and take a few
instructions for 64 sites. The rest get Hyyrö's banded form of Myers's bit-parallel edit distance, with
free ends. Missing sites match anything and are not counted; a gap of any length is one difference.
"""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.search.packed import HIGH, KNOWN, LOW, ONE, base_at, sites_within, window
from nucsift.core.arrays import Words
from nucsift.core.intrinsics import popcount
from nucsift.core.jit import inline
from nucsift.core.sequences import MISSING

# The masks: sites that both have, those that differ, and those that differ by a transversion or a gap.
SHARED, DIFFERENT, RADICAL = range(3)

HALF_BAND = 32  # The band is one machine word.
BAND_PADDING = 4 * HALF_BAND

_ALL = ~np.uint64(0)
_ZERO, _TWO = np.uint64(0), np.uint64(2)
_SIXTEEN = np.uint64(0xFFFF)
# So many differences in 16 sites suggest a gap. It is sought if such stretches hold this share of them all.
_SLIPPED, _SLIPPED_SHARE = 9, 0.2
# Nearer than this to an end, a gap is as likely to be an artefact of the alignment.
_END = 30
_DIAGONAL, _ACROSS, _DOWN = range(3)
_MISMATCH = -3  # A match scores one.


class Pair(NamedTuple):
    """A query's planes, and a target that starts at word `start` of `targets`.

    Query site `i` lies on or near target site `i - diagonal`.
    """

    query: Words
    length: int
    targets: Words
    start: int
    target_length: int
    diagonal: int


class Piece(NamedTuple):
    """Sites `[start, end)` of the query, and what it would cost to go on to either end of the span tried."""

    score: int
    start: int
    end: int
    divergence: float
    loss_before: int
    loss_after: int


@inline
def compare_without_gaps(pair: Pair, masks: Words) -> bool:
    """Compare the two along the diagonal. False if they call for a gap."""
    _, length, _, _, target_length, diagonal = pair
    total = slipped = 0
    for word in range((length + 63) >> 6):
        site = 64 * word - diagonal
        shared = different = radical = _ZERO
        if -64 < site < target_length:
            shared, different, radical = _compare_word(pair, word, diagonal)
            for shift in range(0, 64, 16):
                count = popcount(different >> np.uint64(shift) & _SIXTEEN)
                total += count
                slipped += count * (count >= _SLIPPED)
        masks[word, SHARED] = shared
        masks[word, DIFFERENT] = different
        masks[word, RADICAL] = radical
    return slipped <= _SLIPPED_SHARE * total


@inline
def fill_bands(query: Words, length: int, bands: Words) -> None:
    """Bit `b` of `bands[i + BAND_PADDING // 2, base]` tells whether query site `i + b` accepts the base."""
    for base in range(MISSING + 1):
        bands[0, base] = _ALL
    for row in range(1, length + BAND_PADDING):
        site = row - 1
        found = base_at(query, site) if site < length else MISSING
        for base in range(MISSING + 1):
            accepts = (found == base) | (found == MISSING) | (base == MISSING)
            bands[row, base] = bands[row - 1, base] >> ONE | np.uint64(accepts) << np.uint64(63)


@inline
def compare_with_gaps(pair: Pair, bands: Words, masks: Words, trace: Words) -> tuple[int, int]:
    """Align within `HALF_BAND` of the diagonal, after `fill_bands`.

    Returns:
        The gaps' total length, and the target's bases less the query's in the gaps away from the ends.
    """
    _, length, targets, start, target_length, diagonal = pair
    first = max(0, -diagonal - HALF_BAND)
    stop = min(target_length, length - diagonal + HALF_BAND)
    top = diagonal - HALF_BAND  # In column j, bit b stands for query site j + top + b.
    rising = falling = _ZERO
    low = high = missing = _ZERO
    for column in range(first, stop):
        if (column - first) & 63 == 0:
            low, high = window(targets, LOW, 64 * start + column), window(targets, HIGH, 64 * start + column)
            missing = ~window(targets, KNOWN, 64 * start + column)
        equal = bands[np.uint64(column + top + 64), low & ONE | (high & ONE) << ONE | (missing & ONE) << _TWO]
        low, high, missing = low >> ONE, high >> ONE, missing >> ONE
        level = (((equal & rising) + rising) ^ rising) | equal | falling
        across = falling | ~(level | rising)
        rising = (level & rising) | ~(level >> ONE | across)
        falling = level >> ONE & across
        row = np.uint64(column - first)
        trace[row, 0] = equal | ~level
        trace[row, 1] = across
        trace[row, 2] = rising << ONE
    for word in range((length + 63) >> 6):
        masks[word, SHARED] = masks[word, DIFFERENT] = masks[word, RADICAL] = _ZERO
    column, bit = stop - 1, _cheapest_end(rising, falling)
    move, gap_length, surplus = _DIAGONAL, 0, 0
    while column >= first and column + top + bit >= 0:
        site = column + top + bit
        row = np.uint64(column - first)
        place = np.uint64(bit)
        may_go_across = bit < 63 and trace[row, 1] >> place & ONE
        may_go_down = bit > 0 and trace[row, 2] >> place & ONE
        previous = move
        # Among equal paths, one long gap is likelier than several short ones.
        if not (may_go_across if move == _ACROSS else may_go_down and move == _DOWN):
            move = _ACROSS if may_go_across else _DOWN if may_go_down else _DIAGONAL
            move = _DIAGONAL if trace[row, 0] >> place & ONE else move
        if move == _DIAGONAL:
            # Most of a path is long diagonals, which are followed and compared whole.
            lowest = max(first, -top - bit)
            while column > lowest and trace[np.uint64(column - 1 - first), 0] >> place & ONE:
                column -= 1
            _mark_diagonal(pair, top + bit, column + top + bit, min(site + 1, length), masks)
        elif site < length:
            gap_length += 1
            if _END < site < length - _END and _END < column < target_length - _END:
                surplus += 1 if move == _ACROSS else -1
            if move != previous:
                for mask in (SHARED, DIFFERENT, RADICAL):
                    masks[np.uint64(site >> 6), mask] |= ONE << np.uint64(site & 63)
        column -= move != _DOWN
        bit += (move == _ACROSS) - (move == _DOWN)
    return gap_length, surplus


@inline
def best_piece(masks: Words, low: int, high: int) -> Piece:
    """The best-scoring stretch of the compared sites `[low, high)`."""
    total = least = least_at_best = best = shared = shared_at_least = best_shared = 0
    least_site = start = end = low
    for site in range(low, high):
        word, shift = np.uint64(site >> 6), np.uint64(site & 63)
        is_shared = popcount(masks[word, SHARED] >> shift & ONE)
        shared += is_shared
        total += is_shared + (_MISMATCH - 1) * popcount(masks[word, DIFFERENT] >> shift & ONE)
        if total <= least:
            least, least_site, shared_at_least = total, site + 1, shared
        if total - least > best:
            best, start, end = total - least, least_site, site + 1
            least_at_best, best_shared = least, shared - shared_at_least
    divergence = (best_shared - best) / (1 - _MISMATCH) / max(best_shared, 1)
    return Piece(best, start, end, divergence, -least_at_best, least_at_best + best - total)


@inline
def _cheapest_end(rising: np.uint64, falling: np.uint64) -> int:
    """The cheapest cell of the last column, by preference near the middle of the band."""
    cost, best, best_bit = 0, 1 << 30, 0
    for bit in range(64):
        rank = 64 * cost + abs(bit - HALF_BAND)
        if rank < best:
            best, best_bit = rank, bit
        cost += popcount(rising >> np.uint64(bit) & ONE) - popcount(falling >> np.uint64(bit) & ONE)
    return best_bit


@inline
def _mark_diagonal(pair: Pair, diagonal: int, first: int, stop: int, masks: Words) -> None:
    """Add the query's sites `[first, stop)` to the masks."""
    for word in range(first >> 6, (stop + 63) >> 6 if first < stop else 0):
        inside = sites_within(word, first, stop)
        shared, different, radical = _compare_word(pair, word, diagonal)
        masks[word, SHARED] |= shared & inside
        masks[word, DIFFERENT] |= different & inside
        masks[word, RADICAL] |= radical & inside


@inline
def _compare_word(pair: Pair, word: int, diagonal: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    """The three masks of one word of the query, which must overlap the target."""
    query, targets, site = pair.query, pair.targets, 64 * (pair.start + word) - diagonal
    shared = query[word, KNOWN] & window(targets, KNOWN, site)
    radical = (query[word, LOW] ^ window(targets, LOW, site)) & shared
    return shared, radical | (query[word, HIGH] ^ window(targets, HIGH, site)) & shared, radical
