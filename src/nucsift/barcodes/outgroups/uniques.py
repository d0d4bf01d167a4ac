"""Dereplication. Every later step sees only the distinct sequences, on a strand and in an order that their
letters decide, so neither the input's order nor its strands can change a verdict."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nucsift.core.arrays import Bools, Bytes, Doubles, Ints
from nucsift.core.sequences import SequenceBatch

ENOUGH_SEQUENCES = 30
"""From this many distinct sequences on, copies count for nothing. Set by hand: see `weigh`."""


class Uniques(NamedTuple):
    """Distinct sequences in sorted order; for each record its sequence, and whether it has it reversed."""

    sequences: SequenceBatch
    of_record: Ints
    is_reversed: Bools


def dereplicate(records: SequenceBatch) -> Uniques:
    """A sequence and its reverse complement are one, kept as whichever sorts first."""
    opposites = records.reverse_complement()
    forward, backward = (_texts(batch.codes, batch.offsets) for batch in (records, opposites))
    is_reversed = np.array([theirs < ours for ours, theirs in zip(forward, backward, strict=True)])
    firsts, of_record = distinct(list(map(min, forward, backward)))
    return Uniques(records.take(firsts).reverse_complement(is_reversed[firsts]), of_record, is_reversed)


def distinct(texts: list[bytes]) -> tuple[Ints, Ints]:
    """The first place of each distinct text, in sorted order, and each text's place in that order."""
    seen: dict[bytes, int] = {}
    first_copy = [seen.setdefault(text, place) for place, text in enumerate(texts)]
    firsts = np.array([seen[text] for text in sorted(seen)])
    places = np.empty(len(texts), np.int64)
    places[firsts] = np.arange(len(firsts))
    return firsts, places[first_copy]


def weigh(copies: Ints) -> Doubles:
    """Each distinct sequence counts once, however many records have it; one without records, not at all.

    A few distinct sequences cannot show which are the majority, so their copies make their weight up to at
    most `ENOUGH_SEQUENCES`. Only the copies' proportions count, so a file given twice is the same.
    """
    copies = copies // max(np.gcd.reduce(copies), 1)
    further = np.maximum(copies - 1, 0)
    lacking = max(ENOUGH_SEQUENCES - int(np.count_nonzero(copies)), 0)
    weights: Doubles = (copies > 0) + further * min(lacking / max(int(further.sum()), 1), 1.0)
    return weights


def _texts(codes: Bytes, offsets: Ints) -> list[bytes]:
    whole, bounds = codes.tobytes(), offsets.tolist()
    return [whole[start:stop] for start, stop in pairwise(bounds)]
