"""Folds that keep the isoforms of a gene together, so that held-out figures are honest."""

from collections.abc import Sequence

import numpy as np

from nucsift.coding.transcripts import Transcripts
from nucsift.core.arrays import Ints
from nucsift.core.components import connected_components
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING

FOLDS = 10

_WORD_LENGTH = 24  # Too long to be shared by chance.
_SAMPLING_BITS = 5  # One word in 32.
_SHARED_FRACTION = 0.3


def assign_folds(transcripts: Transcripts, genes: Sequence[str | None], seed: int) -> Ints:
    """A fold for each transcript. Those of one gene, or share 30% of their 24-mers, share a fold."""
    first_of_gene: dict[str | int, int] = {}
    same_gene = [first_of_gene.setdefault(gene or row, row) for row, gene in enumerate(genes)]
    left, right = _sharing_pairs(transcripts)
    first = np.concatenate([np.arange(transcripts.size), left])
    groups = connected_components(first, np.concatenate([same_gene, right]), transcripts.size)
    names, numbers = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(names))[numbers] % FOLDS


def _sharing_pairs(transcripts: Transcripts) -> tuple[Ints, Ints]:
    """Link each transcript to the first holders of its sampled words, which keeps the work linear."""
    counts = np.zeros(transcripts.size, np.int64)
    _sample_words(transcripts, counts, np.empty(0, np.int64))
    words = np.empty(counts.sum(), np.int64)
    _sample_words(transcripts, counts, words)
    records = np.repeat(np.arange(transcripts.size), counts)
    _, firsts, numbers = np.unique(words, return_index=True, return_inverse=True)
    pairs, shared = np.unique(records * transcripts.size + records[firsts][numbers], return_counts=True)
    left, right = np.divmod(pairs, transcripts.size)
    linked = (shared >= 2) & (shared >= _SHARED_FRACTION * np.minimum(counts[left], counts[right]))
    return left[linked], right[linked]


@kernel
def _sample_words(transcripts: Transcripts, counts: Ints, words: Ints) -> None:
    """Count each transcript's sampled words, and store as many as fit in `words`."""
    codes, starts, stops, _ = transcripts
    total = 0
    for row in range(len(starts)):
        word = run = counts[row] = 0
        for base in codes[starts[row] : stops[row]]:
            run = 0 if base == MISSING else run + 1
            word = (word << 2 | base & 3) & (4**_WORD_LENGTH - 1)
            if run >= _WORD_LENGTH and (word * 0x2545F4914F6CDD1D) >> (64 - _SAMPLING_BITS) == 1:
                if total < len(words):
                    words[total] = word
                counts[row] += 1
                total += 1
