"""Records with their nearest others, from which a report draws its trees."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from nucsift.core.arrays import Ints
from nucsift.core.sequences import SequenceBatch, offsets_of

SHOWN = 6
"""The nearest that a tree has. It may have two more, from the taxa in question."""

_MOST_BASES = 25_000_000


class Pool(NamedTuple):
    """Sequences on one strand, with ids as headers. Each row of `near` has others among them, or -1."""

    sequences: SequenceBatch
    lineages: Sequence[Sequence[str | None]]
    copies: Ints
    near: Ints


def as_evidence(pools: Sequence[tuple[Pool, Ints, Ints]], count: int) -> dict[str, Any]:
    """Each pool comes with some of `count` rows, and their entries. The first rows are kept that fit."""
    if not pools:
        return {"own": [-1] * count}
    own, firsts = np.full(count, -1), offsets_of([len(pool.copies) for pool, _, _ in pools])
    for (_, rows, entries), first in zip(pools, firsts, strict=False):
        own[rows] = np.where(entries < 0, -1, entries + first)
    near = np.vstack(
        [np.where(p.near < 0, -1, p.near + at) for (p, _, _), at in zip(pools, firsts, strict=False)]
    )
    sequences = SequenceBatch.concatenate(pool.sequences for pool, _, _ in pools)
    wanted = np.column_stack([own, near[own]])[own >= 0].ravel()
    entries, places = np.unique(wanted[wanted >= 0], return_index=True)
    entries = entries[np.argsort(places)]
    kept = np.sort(entries[sequences.lengths[entries].cumsum() <= _MOST_BASES])
    numbers = np.full(len(sequences) + 1, -1)
    numbers[kept] = np.arange(len(kept))
    lineages = list(chain.from_iterable(pool.lineages for pool, _, _ in pools))
    chosen = sequences.take(kept)
    return {
        "own": numbers[own].tolist(),
        "ids": chosen.headers,
        "lineages": [lineages[entry] for entry in kept.tolist()],
        "copies": np.concatenate([pool.copies for pool, _, _ in pools])[kept].tolist(),
        "near": numbers[near[kept]].tolist(),
        "letters": np.frombuffer(b"ACGTN", np.uint8)[chosen.codes].tobytes().decode(),
        "offsets": chosen.offsets.tolist(),
    }


def with_neighbours(own: Ints, near: Ints) -> tuple[Ints, Ints, Ints]:
    """The entries that `own` and their neighbours need; and `own` and their `near`, numbered among those."""
    used = np.setdiff1d(np.append(own, near[own[own >= 0]]), [-1])
    numbers = np.full(len(near) + 1, -1)
    numbers[used] = np.arange(len(used))
    return used, numbers[own], numbers[near[used]]
