"""From a model's ORF in a trimmed transcript to the ORF in the record as the user gave it."""

from typing import NamedTuple

import numpy as np

from nucsift.coding.model import Scores
from nucsift.coding.transcripts import ATG, Transcripts, codon_of, is_stop
from nucsift.core.arrays import Bytes, Ints
from nucsift.core.jit import inline, kernel

ORF_TYPES = ("internal", "3'-partial", "5'-partial", "complete", None)
HAS_START, HAS_STOP, NO_ORF = 1, 2, 4

# A shorter run of A (or of T, at the 5' end) is sequence, and an open ORF runs through it.
_MIN_TAIL = 8


class Orfs(NamedTuple):
    """`[start, end)` along the coding strand, with the stop. `kinds` index `ORF_TYPES`."""

    starts: Ints
    ends: Ints
    kinds: Ints


def locate_orfs(transcripts: Transcripts, offsets: Ints, scores: Scores) -> Orfs:
    """`offsets` bound the untrimmed records. Trimming may have taken a stop's last A's; they come back."""
    shift = transcripts.starts - offsets[:-1]
    orfs = Orfs(scores.orf_starts + shift, scores.orf_ends + shift, np.empty(transcripts.size, np.int64))
    _locate(transcripts, offsets, orfs)
    return orfs


@kernel
def _locate(transcripts: Transcripts, offsets: Ints, orfs: Orfs) -> None:
    codes, firsts, lasts = transcripts
    starts, ends, kinds = orfs
    for row in range(len(kinds)):
        bases = codes[offsets[row] : offsets[row + 1]]
        start = starts[row]
        end = ends[row]
        if start == end:
            starts[row], ends[row], kinds[row] = 0, 0, NO_ORF
            continue
        has_start = _codon_at(bases, start) == ATG
        if not has_start and firsts[row] - offsets[row] < _MIN_TAIL:
            while start >= 3 and not is_stop(_codon_at(bases, start - 3)):
                start -= 3
        has_tail = offsets[row + 1] - lasts[row] >= _MIN_TAIL
        while end + 3 <= len(bases) and not is_stop(_codon_at(bases, end - 3)):
            if has_tail and not is_stop(_codon_at(bases, end)):
                break
            end += 3
        starts[row], ends[row] = start, end
        kinds[row] = HAS_START * has_start + HAS_STOP * is_stop(_codon_at(bases, end - 3))


@inline
def _codon_at(bases: Bytes, place: int) -> np.uint8:
    return codon_of(bases[place], bases[place + 1], bases[place + 2])
