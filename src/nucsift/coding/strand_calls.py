"""Each record's ORF and log-odds on the strand that it is written on."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from nucsift.coding.exceptions.mitochondrial import find_mitochondrial
from nucsift.coding.exceptions.repeats import are_simple_repeats
from nucsift.coding.exceptions.selenocysteine import read_through_selenocysteines
from nucsift.coding.model import Model, Scores
from nucsift.coding.orfs import HAS_START, Orfs, locate_orfs
from nucsift.coding.transcripts import Transcripts, recoding_of, surplus_unknowns, without_tails
from nucsift.core.arrays import Floats, Ints
from nucsift.core.genetic_codes import CODONS, stop_codons
from nucsift.core.sequences import SequenceBatch

# What is unusual about an ORF. A later one outranks an earlier.
USUAL, FRAMESHIFT, SELENOCYSTEINE, SIMPLE_REPEAT, MITOCHONDRIAL = range(5)

# A known protein, or a simple repeat, settles the call at a probability of 0.999 or 0.001.
_SETTLED_LOG_ODDS = np.log(999)
# A mitochondrial gene has a TGA about every 35 codons, so the nuclear code finds no ORF this long in one.
_LONGEST_BROKEN_ORF = 900
_TGA = CODONS.index("TGA")


class StrandCalls(NamedTuple):
    """One value a record: with its ORF, the genetic code that it is in, and what is unusual about it."""

    log_odds: Floats
    orfs: Orfs
    codes: Ints
    oddities: Ints

    def replace_where_worse(self, rows: Ints, others: "StrandCalls") -> Ints:
        """Take the other calls, one for each of `rows`, where they are likelier to code, and say where."""
        wins = others.log_odds > self.log_odds[rows]
        for ours, theirs in zip(self._columns(), others._columns(), strict=True):
            ours[rows[wins]] = theirs[wins]
        return np.asarray(rows[wins])

    def _columns(self) -> list[np.ndarray]:
        return [self.log_odds, *self.orfs, self.codes, self.oddities]


def call_strand(batch: SequenceBatch, model: Model, code: int, *, raw: bool = False) -> StrandCalls:
    """`batch` has no gaps, and `code` is the nuclear one."""
    written = without_tails(batch, code)
    transcripts = read_through_selenocysteines(written) if _TGA in stop_codons(code) else written
    scores = _score_across_gaps(partial(model.score, raw=raw), transcripts, surplus_unknowns(batch))
    orfs = locate_orfs(transcripts, batch.offsets, scores.orf_starts, scores.orf_ends)
    calls = StrandCalls(scores.log_odds, orfs, np.full(len(batch), code), FRAMESHIFT * scores.frameshifted)
    starts, ends = batch.offsets[:-1] + orfs.starts, batch.offsets[:-1] + orfs.ends
    if transcripts is not written:
        sites = np.flatnonzero(transcripts.codes != written.codes)
        rows = np.searchsorted(batch.offsets, sites, "right") - 1
        is_read = (starts[rows] < sites) & (sites < ends[rows]) & ((sites - starts[rows]) % 3 == 2)
        calls.oddities[rows[is_read]] = SELENOCYSTEINE
    rows = np.flatnonzero(calls.log_odds > -_SETTLED_LOG_ODDS)
    rows = rows[are_simple_repeats(batch.codes, starts[rows], ends[rows])]
    calls.log_odds[rows], calls.oddities[rows] = -_SETTLED_LOG_ODDS, SIMPLE_REPEAT
    _add_mitochondrial(calls, written, batch.offsets)
    return calls


def _score_across_gaps(
    score: Callable[[Transcripts], Scores], transcripts: Transcripts, dropped: Ints
) -> Scores:
    """Score without the `dropped` places, and give the ORFs in the original positions."""
    if not len(dropped):
        return score(transcripts)
    starts, stops = (
        places - np.searchsorted(dropped, places) for places in (transcripts.starts, transcripts.stops)
    )
    scores = score(Transcripts(np.delete(transcripts.codes, dropped), starts, stops, transcripts.recoding))
    seams = dropped - np.arange(len(dropped))
    orf_starts, orf_ends = (
        starts + places + np.searchsorted(seams, starts + places) - transcripts.starts
        for places in (scores.orf_starts, scores.orf_ends)
    )
    return scores._replace(orf_starts=orf_starts, orf_ends=orf_ends)


def _add_mitochondrial(calls: StrandCalls, transcripts: Transcripts, offsets: Ints) -> None:
    lengths = calls.orfs.ends - calls.orfs.starts
    for row, code, start, end, has_start in find_mitochondrial(
        transcripts, np.flatnonzero((lengths < _LONGEST_BROKEN_ORF) | (calls.log_odds < 0))
    ):
        if calls.log_odds[row] > 0 and lengths[row] > 0.9 * (end - start):
            continue  # The nuclear code reads it too, as it does a plant's mitochondrial genes.
        one = transcripts.select(slice(row, row + 1))._replace(recoding=recoding_of(code))
        orf = locate_orfs(one, offsets[row : row + 2], np.array([start]), np.array([end]))
        if has_start:  # ATT, ATC and GTG start these genes too.
            orf.starts[0] = start + one.starts[0] - offsets[row]
            orf.kinds[0] |= HAS_START
        calls.orfs.put(row, orf)
        calls.log_odds[row] = max(calls.log_odds[row], _SETTLED_LOG_ODDS)
        calls.codes[row], calls.oddities[row] = code, MITOCHONDRIAL
