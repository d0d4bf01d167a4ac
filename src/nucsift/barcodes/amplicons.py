"""Cutting a library to what a pair of primers would amplify, without the primers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nucsift.barcodes.search.kmer_index import MAX_LENGTH, Limits, find_heads
from nucsift.barcodes.search.neighbours import Targets
from nucsift.barcodes.search.packed import Packed
from nucsift.core.arrays import Bytes, Ints, spread
from nucsift.core.errors import NucsiftError, UsageError
from nucsift.core.jit import kernel
from nucsift.core.parallel import for_blocks
from nucsift.core.sequences import MISSING, SequenceBatch
from nucsift.io.library.read import Library

# Each letter's bases as bits, in the order A, C, G, T. Inosine pairs with any.
_BASES = dict(zip("-ACMGRSVTWYHKDBN", range(16), strict=True)) | {"U": 8, "I": 15}
_SHORTEST_PRIMER, _LONGEST_PRIMER = 12, 100
# A site may have a fifth of mismatches, unless chance would give more sites than this for each base.
_MOST_MISMATCHES, _CHANCE = 0.2, 1e-6
_EXAMPLES, _BUDGET = 20_000, 2000
_ABSENT = -1


def parse_primers(primers: Sequence[str]) -> list[Bytes]:
    """The forward primer and the reverse one, each from 5' to 3'."""
    texts = ["".join(text.upper().replace("5'-", "").replace("-3'", "").split()) for text in primers]
    if len(texts) != 2 or not all(
        _SHORTEST_PRIMER <= len(text) <= _LONGEST_PRIMER and all(map(_BASES.get, text)) for text in texts
    ):
        raise UsageError(
            f"--primers needs the forward and the reverse primer, each of {_SHORTEST_PRIMER} to "
            f"{_LONGEST_PRIMER} IUPAC letters"
        )
    return [np.array([_BASES[letter] for letter in text], np.uint8) for text in texts]


def cut_to_amplicon(library: Library, primers: list[Bytes], threads: int | None) -> Library:
    """A record that lacks a primer's site is cut where it aligns with those that have it, or emptied."""
    batch = library.batch.without_gaps()
    forward, reverse = (_sites(own, primers, threads) for own in (batch, batch.reverse_complement()))
    is_turned = (reverse != _ABSENT).sum(1) > (forward != _ABSENT).sum(1)
    batch, sites = batch.reverse_complement(is_turned), np.where(is_turned[:, None], reverse, forward)
    counts = (sites != _ABSENT).sum(1)
    if not counts.any():
        raise NucsiftError(
            f"{library.name}: no record holds either primer; check them, or leave out --primers if the "
            "records are cut already"
        )
    ends = np.column_stack([np.zeros_like(batch.lengths), batch.lengths])
    spans = np.where(sites != _ABSENT, sites, ends)
    # Barcodes are often stored without the primer that made them, so that few or none have both sites.
    has_both = 20 * np.count_nonzero(counts == 2) >= np.count_nonzero(counts)
    is_example = (counts > has_both) & (np.diff(spans)[:, 0] > 0) & (np.diff(spans)[:, 0] <= MAX_LENGTH)
    if len(examples := np.flatnonzero(is_example)):
        amplicons = batch.cut(examples, *spans[examples].T)
        distinct = sorted({amplicons.sequence(row).upper() for row in range(len(amplicons))})
        chosen = [distinct[row] for row in spread(np.arange(len(distinct)), _EXAMPLES).tolist()]
        targets = Targets.build(Packed.of(SequenceBatch.from_strings(chosen, chosen)), np.arange(len(chosen)))
        spans[counts == 0] = 0
        rows = np.flatnonzero(~is_example & (batch.lengths > 0) & (batch.lengths <= MAX_LENGTH))
        for is_second_try in (False, True):
            if is_second_try:
                rows = rows[(counts[rows] == 0) & (spans[rows, 1] == 0)]
                batch = batch.reverse_complement(np.isin(np.arange(len(batch)), rows))
            found, aligned = _align(Packed.of(batch, rows), targets, threads)
            spans[rows[found]] = np.where(sites[rows[found]] != _ABSENT, sites[rows[found]], aligned)
    cut = batch.cut(np.arange(len(batch)), spans[:, 0], np.maximum(spans[:, 0], spans[:, 1]))
    return replace(library, batch=cut, is_cut=True)


def _align(queries: Packed, targets: Targets, threads: int | None) -> tuple[Ints, Ints]:
    """The queries that overlap an amplicon, and where the nearest lies on each."""
    nothing, everything = np.zeros((queries.size, 2), np.int64), np.ones(len(targets), np.bool_)
    nearest = targets.search(queries, nothing, everything, _BUDGET, threads, most_candidates=8, whole=True)
    rows = np.flatnonzero(nearest.targets[:, 0] >= 0)
    if not len(rows):
        return rows, nothing[:0]
    partners, lengths = nearest.targets[rows, 0].astype(np.int64), targets.packed.lengths
    limits = Limits(np.column_stack([partners, partners + 1]), nothing[rows], _BUDGET, 1)
    found = targets.index.candidates(queries.take(rows), lengths, find_heads(targets.groups), limits)
    starts = found.diagonals[:, 0].astype(np.int64)
    return rows, np.column_stack([starts, starts + lengths[partners]]).clip(0, queries.lengths[rows, None])


def _sites(batch: SequenceBatch, primers: list[Bytes], threads: int | None) -> Ints:
    """Where each record's amplicon starts and ends, by the primers that are found."""
    forward, reverse = primers
    turned = np.array([int(f"{bases:04b}"[::-1], 2) for bases in reverse[::-1]], np.uint8)
    sites, codes = np.empty((len(batch), 2), np.int64), batch.codes
    allowed = np.array([_mismatches_allowed(primer) for primer in primers])
    for_blocks(
        lambda start, stop: _find_sites(
            codes, batch.offsets[start:], forward, turned, allowed, sites[start:stop]
        ),
        len(batch),
        1024,
        threads,
    )
    return sites


def _mismatches_allowed(primer: Bytes) -> int:
    chances = np.ones(1)
    for share in np.bitwise_count(primer) / 4:
        chances = np.convolve(chances, [share, 1 - share])
    return int(np.clip(np.count_nonzero(chances.cumsum() <= _CHANCE) - 1, 0, _MOST_MISMATCHES * len(primer)))


@kernel
def _find_sites(
    codes: Bytes, offsets: Ints, forward: Bytes, reverse: Bytes, allowed: Ints, sites: Ints
) -> None:
    for row in range(len(sites)):
        bases, origin = codes[offsets[row] : offsets[row + 1]], 0
        for side in range(2):
            primer, fewest = reverse if side else forward, allowed[side] + 1
            sites[row, side] = _ABSENT
            for start in range(origin, len(bases) - len(primer) + 1):
                window, mismatches = bases[start:], 0
                for place in range(len(primer)):
                    mismatches += (window[place] == MISSING) | (primer[place] >> window[place] & 1 == 0)
                    if mismatches >= fewest:
                        break
                if mismatches < fewest:
                    fewest, sites[row, side] = mismatches, start + len(primer) * (1 - side)
            origin = max(sites[row, 0], 0)
