"""Whether an ORF with no stop before its first ATG starts there, or before the transcript does."""

from typing import NamedTuple

import numpy as np

from nucsift.coding.default.bloom_filters import PEPTIDE_LENGTH, Filter, count_known_peptides
from nucsift.coding.default.candidates import (
    BEGIN,
    END,
    FIRST_ATG,
    MIN_CODONS,
    NAT,
    START,
    Sums,
    composition,
    composition_class,
    score_frames,
    start_context,
)
from nucsift.coding.default.evidence import Tables, log1p, mean_score, squash
from nucsift.coding.nn.layers import Array, Backend, Shapes, Weights, dense, dense_shapes
from nucsift.coding.transcripts import ATG, Transcripts, read_codons
from nucsift.core.arrays import Bools, Bytes, Floats, Ints
from nucsift.core.jit import inline, kernel

# Set by hand, on validation folds. Model files depend on them, and on the columns.
_FLANK, _WORD_FLANK = 3 * 30, 3 * 16
_WIDTH = 48
# The columns are all of about unit size, so they are not standardised. The lead is what precedes the ATG.
_CANDIDATE_IS_CUT, _GC, _CPG, _CONTEXT, _LENGTH, _LEAD_LENGTH, _LEAD_SCORE, _LEAD_ATGS, _WINDOWS = range(9)
# Each window has the mean scores of its three frames, and its known and unknown peptides.
_WINDOW_COLUMNS = 5
COLUMNS = _WINDOWS + 3 * _WINDOW_COLUMNS


class _Buffers(NamedTuple):
    codons: Bytes
    sums: Sums
    hashes: Filter


def shapes() -> Shapes:
    return dense_shapes("hidden", COLUMNS, _WIDTH) | dense_shapes("verdict", _WIDTH, 1)


def forward(backend: Backend, weights: Weights, evidence: Array) -> Array:
    """The log-odds that each ORF, a column, is cut. With zero weights, the candidate's own start stands."""
    hidden = backend.relu(dense(backend, weights, "hidden", evidence))
    return dense(backend, weights, "verdict", hidden) + evidence[_CANDIDATE_IS_CUT]


def may_be_cut(orfs: Ints) -> Bools:
    begins, atgs = orfs[:, BEGIN], orfs[:, FIRST_ATG]
    return np.asarray((begins < 3) & (begins < atgs) & (orfs[:, END] - atgs >= 3 * MIN_CODONS))


def gather_start_evidence(transcripts: Transcripts, orfs: Ints, tables: Tables) -> Floats:
    """A row of `COLUMNS` values for one candidate of each transcript, which `may_be_cut`."""
    evidence = np.zeros((transcripts.size, COLUMNS), np.float32)
    size = transcripts.longest + 3
    buffers = _Buffers(np.empty(size, np.uint8), np.empty(size, np.int32), np.empty(_FLANK, np.uint64))
    _gather(transcripts, orfs, tables, buffers, evidence)
    return evidence


@kernel
def _gather(
    transcripts: Transcripts, orfs: Ints, tables: Tables, buffers: _Buffers, evidence: Floats
) -> None:
    codes, starts, stops, recoding = transcripts
    for row in range(len(starts)):
        bases, out = codes[starts[row] : stops[row]], evidence[row]
        begin, atg, end = orfs[row, BEGIN], orfs[row, FIRST_ATG], orfs[row, END]
        _, gc, cpg = composition(bases)
        codons = buffers.codons[: read_codons(bases[: min(atg + _FLANK, end)], recoding, buffers.codons)]
        sums = buffers.sums[: len(codons) + 3]
        score_frames(codons, tables.dicodons[composition_class(gc, cpg)], sums)
        out[_CANDIDATE_IS_CUT] = 1 if orfs[row, START] == begin else -1
        out[_GC] = 5 * (gc - 0.5)
        out[_CPG] = cpg
        out[_CONTEXT] = start_context(bases, atg, tables.start_context)
        out[_LENGTH] = log1p((end - atg) / 300)
        out[_LEAD_LENGTH] = log1p((atg - begin) / 15)
        out[_LEAD_SCORE] = squash((sums[atg] - sums[begin]) / NAT)
        out[_LEAD_ATGS] = log1p(_count_atgs(codons[:atg]))
        windows = ((begin, min(begin + _FLANK, atg)), (max(atg - _FLANK, begin), atg), (atg, len(codons) - 1))
        for index, (first, last) in enumerate(windows):
            own = out[_WINDOWS + index * _WINDOW_COLUMNS :]
            for shift in range(3):
                own[shift] = 3 * mean_score(sums, first + shift, last)
            # The peptides that begin in the window. No known one reaches back past a true start.
            reach = max(last - _WORD_FLANK, first) if index == 1 else first
            stop = min(min(reach + _WORD_FLANK, last) + 3 * (PEPTIDE_LENGTH - 1), len(codons))
            sampled, known = count_known_peptides(codons, reach, stop, tables.protein_words, buffers.hashes)
            own[3] = known / 3
            own[4] = (sampled - known) / 3


@inline
def _count_atgs(codons: Bytes) -> int:
    count = 0
    for codon in codons:
        count += codon == ATG
    return count
