"""Reads as they come, made to line up with their best candidate: without adapters, joins and introns.

A query that matches a candidate closely, but not to its ends, is trimmed. One that matches it in two pieces
loses what lies between them, and gets missing sites for what it skips. It is then searched for again.
"""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.search.kmer_index import MAX_LENGTH, Candidates
from nucsift.barcodes.search.packed import HIGH, KNOWN, LOW, Packed, base_at, window
from nucsift.barcodes.search.pairwise import (
    BAND_PADDING,
    Pair,
    Piece,
    best_piece,
    compare_with_gaps,
    compare_without_gaps,
    fill_bands,
)
from nucsift.core.arrays import Bools, Bytes, Ints, Words
from nucsift.core.intrinsics import popcount
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import MISSING, offsets_of

_TRIED = 3  # Candidates. One that is itself untidy must not spoil a tidy query.
_LEAST_SCORE, _MOST_DIVERGENCE = 24, 0.1  # Of a piece.
# An end is foreign if it would cost a piece so much, and one more for each percent of divergence.
_FOREIGN_LOSS = 10
# Primers, tags and adapters are no longer, and no more of a read.
_LONGEST_END, _END_SHARE = 100, 0.25
# Between two pieces, either the query or the candidate has no more than this.
_SLACK = 24
_MARGIN = 12  # Sites on each side of a join, which may belong to either piece.
_PROBE, _PROBE_MATCHES = 32, 27
# What is kept of a query: two spans, with so many missing sites between them.
_START, _FIRST_END, _MISSING_SITES, _SECOND_START, _END = range(5)


class _Buffers(NamedTuple):
    masks: Words
    bands: Words
    trace: Words


def trim_to_fit(
    queries: Packed, targets: Packed, allowed: Bools, candidates: Candidates
) -> tuple[Ints, Packed]:
    """The queries that need it, and what they become."""
    sites = int(queries.lengths.max())
    buffers = _Buffers(
        masks=np.empty((sites // 64 + 1, 3), np.uint64),
        bands=np.empty((sites + BAND_PADDING, 5), np.uint64),
        trace=np.empty((sites + BAND_PADDING, 3), np.uint64),
    )
    plans = np.zeros((queries.size, 5), np.int64)
    _plan_all(queries, targets, allowed, candidates, buffers, plans)
    lengths = plans @ np.array([-1, 1, 1, -1, 1])
    rows = np.flatnonzero((lengths > 0) & (lengths <= MAX_LENGTH))
    offsets = offsets_of(lengths[rows])
    codes = np.full(offsets[-1], MISSING, np.uint8)
    _copy(queries.take(rows), plans[rows], offsets, codes)
    return rows, Packed.of_codes(codes, offsets[:-1], lengths[rows])


@kernel
def _plan_all(
    queries: Packed, targets: Packed, allowed: Bools, candidates: Candidates, buffers: _Buffers, plans: Ints
) -> None:
    records, diagonals = candidates
    for query in range(len(plans)):
        own, length = queries.planes[queries.starts[query] :], queries.lengths[query]
        tried = tidy_score = best_score = best_target = best_diagonal = 0
        for rank in range(records.shape[1]):
            target, diagonal = int(records[query, rank]), int(diagonals[query, rank])
            if target < 0 or not allowed[target]:
                continue
            pair = Pair(
                own, length, targets.planes, targets.starts[target], targets.lengths[target], diagonal
            )
            piece = _aligned_piece(pair, 0, length, buffers)
            if not _is_foreign(max(piece.loss_before, piece.loss_after), piece):
                tidy_score = max(tidy_score, piece.score)
                if (
                    piece.end - piece.start > length - _SLACK // 2
                ):  # It reaches both ends, and so vouches for them.
                    best_score = 0
                    break
            elif piece.score > best_score:
                best_score, best_target, best_diagonal = piece.score, target, diagonal
            tried += 1
            if tried == _TRIED:
                break
        if best_score > max(tidy_score - _FOREIGN_LOSS, 0):
            start, size = targets.starts[best_target], targets.lengths[best_target]
            _plan(Pair(own, length, targets.planes, start, size, best_diagonal), buffers, plans[query])


@inline
def _plan(pair: Pair, buffers: _Buffers, plan: Ints) -> None:
    length = pair.length
    first = last = _aligned_piece(pair, 0, length, buffers)
    if not _is_close(first):
        return
    is_before = first.loss_before > first.loss_after
    low, high = (0, first.start) if is_before else (first.end, length)
    is_found, diagonal = _probe(pair, low, high)
    inner = skipped = 0
    if is_found:
        moved = Pair(pair.query, length, pair.targets, pair.start, pair.target_length, diagonal)
        other = _aligned_piece(moved, low, high, buffers)
        shift = diagonal - pair.diagonal if is_before else pair.diagonal - diagonal
        inner = first.start - other.end if is_before else other.start - first.end
        skipped = inner + shift
        if (
            not _is_close(other)
            or min(inner, skipped) > _SLACK
            or _MARGIN - skipped >= min(first.score, other.score)
        ):
            return
        first, last = (other, first) if is_before else (first, other)
    start = first.start if _is_foreign(first.loss_before, first) else 0
    end = last.end if _is_foreign(last.loss_after, last) else length
    if max(start, length - end) > _LONGEST_END or start + length - end > _END_SHARE * length:
        return
    plan[_START] = start
    plan[_FIRST_END] = plan[_SECOND_START] = end
    if is_found:
        plan[_FIRST_END] = first.end - _MARGIN
        plan[_MISSING_SITES] = max(skipped, 0) + 2 * _MARGIN
        plan[_SECOND_START] = last.start + _MARGIN - min(skipped, 0)  # Reads of a pair may overlap.
    plan[_END] = end


@inline
def _is_close(piece: Piece) -> bool:
    return piece.score >= _LEAST_SCORE and piece.divergence <= _MOST_DIVERGENCE


@inline
def _is_foreign(loss: int, piece: Piece) -> bool:
    return loss >= _FOREIGN_LOSS + 100 * piece.divergence


@inline
def _aligned_piece(pair: Pair, low: int, high: int, buffers: _Buffers) -> Piece:
    masks, bands, trace = buffers
    if not compare_without_gaps(pair, masks):
        fill_bands(pair.query, pair.length, bands)
        compare_with_gaps(pair, bands, masks, trace)
    return best_piece(masks, low, high)


@inline
def _probe(pair: Pair, low: int, high: int) -> tuple[bool, int]:
    """Whether a window of the query's sites `[low, high)` fits the target, and on which diagonal best."""
    query, _, targets, start, target_length, _ = pair
    best, diagonal = _PROBE_MATCHES - 1, 0
    for site in range(low, high - _PROBE + 1, _PROBE):
        known = window(query, KNOWN, site) & np.uint64(2**_PROBE - 1)
        lows, highs = window(query, LOW, site), window(query, HIGH, site)
        for place in range(64 * start, 64 * start + target_length - _PROBE + 1):
            differ = (lows ^ window(targets, LOW, place)) | (highs ^ window(targets, HIGH, place))
            matches = popcount(known & window(targets, KNOWN, place) & ~differ)
            if matches > best:
                best, diagonal = matches, site - (place - 64 * start)
    return best >= _PROBE_MATCHES, diagonal


@kernel
def _copy(queries: Packed, plans: Ints, offsets: Ints, codes: Bytes) -> None:
    for row in range(len(plans)):
        plan, own = plans[row], queries.planes[queries.starts[row] :]
        for site in range(plan[_START], plan[_FIRST_END]):
            codes[offsets[row] + site - plan[_START]] = base_at(own, site)
        for site in range(plan[_SECOND_START], plan[_END]):
            codes[offsets[row + 1] + site - plan[_END]] = base_at(own, site)
