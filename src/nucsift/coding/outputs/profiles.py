"""What a report shows of one transcript: its frames' scores, its likeliest ORFs, and what they are like."""

from typing import NamedTuple

import numpy as np

from nucsift.coding.calls import Calls
from nucsift.coding.default import candidates as orf
from nucsift.coding.default.bloom_filters import Filter, count_known_peptides, mark_noncoding_words
from nucsift.coding.default.evidence import Tables
from nucsift.coding.transcripts import ATG, Transcripts, read_codons, stop_chance, with_tails
from nucsift.core.arrays import Bytes, Int32s, Ints
from nucsift.core.jit import kernel

BINS = 24
FACTS = ("codons", "chance", "start", "peptides", "knownPeptides", "words", "knownWords")
"""The log-odds are in tenths: of the ORF's codon use, of no stop in so long a stretch, and of its start."""
WIDTH = len(FACTS) + 2 * orf.CANDIDATES + 3
"""The facts, each candidate's span, and for each frame a digit from 0 to 4 for each bin."""

_MOST_READ = 3 * 400


class _Buffers(NamedTuple):
    codons: Bytes
    sums: Int32s
    events: Int32s
    marks: Bytes
    open_orfs: Ints
    best: Ints
    hashes: Filter


def profiles_of(calls: Calls, rows: Ints, tables: Tables, code: int) -> Ints:
    """Along each one's coding strand. The other records' rows stay zero."""
    profiles = np.zeros((len(calls.batch), WIDTH), np.int64)
    batch = calls.batch.reverse_complement(calls.is_reverse) if calls.is_reverse[rows].any() else calls.batch
    size = int(batch.lengths.max(initial=0)) + 64
    buffers = _Buffers(
        codons=np.empty(size, np.uint8),
        sums=np.empty(size, np.int32),
        events=np.empty(size, np.int32),
        marks=np.empty(size, np.uint8),
        open_orfs=np.empty((3, orf.FIELDS), np.int64),
        best=np.empty((orf.CANDIDATES, orf.FIELDS), np.int64),
        hashes=np.empty(_MOST_READ, np.uint64),
    )
    _profile(with_tails(batch, code), rows, calls.orfs.starts, calls.orfs.ends, tables, buffers, profiles)
    return profiles


@kernel
def _profile(
    transcripts: Transcripts,
    rows: Ints,
    starts: Ints,
    ends: Ints,
    tables: Tables,
    buffers: _Buffers,
    profiles: Ints,
) -> None:
    for row in rows:
        bases, out = transcripts.codes[transcripts.starts[row] : transcripts.stops[row]], profiles[row]
        codons = buffers.codons[: read_codons(bases, transcripts.recoding, buffers.codons)]
        sums, best = buffers.sums[: len(bases) + 1], buffers.best
        _, gc, cpg = orf.composition(bases)
        orf.score_frames(codons, tables.dicodons[orf.composition_class(gc, cpg)], sums)
        events = buffers.events[: orf.list_events(codons, buffers.marks, buffers.events)]
        for slot in range(orf.CANDIDATES):
            best[slot, orf.START] = best[slot, orf.END] = 0
        orf.choose_candidates(bases, codons, sums, events, tables.start_context, buffers.open_orfs, best)
        start, end = starts[row], max(ends[row] - 3, starts[row])
        out[0] = 10 * (sums[end] - sums[start]) // orf.NAT
        out[1] = int(10 * (end - start) / 3 * stop_chance(gc, transcripts.recoding))
        if start < end and codons[start] == ATG:
            out[2] = int(10 * orf.start_context(bases, start, tables.start_context))
        stop = min(end, start + _MOST_READ)
        out[3], out[4] = count_known_peptides(codons, start, stop, tables.protein_words, buffers.hashes)
        mark_noncoding_words(codons, events, tables.noncoding_words, buffers.marks)
        out[5] = len(events)
        for event in range(len(events)):
            out[6] += buffers.marks[event]
        for slot in range(orf.CANDIDATES):
            out[len(FACTS) + 2 * slot], out[len(FACTS) + 2 * slot + 1] = (
                best[slot, orf.START],
                best[slot, orf.END],
            )
        whole = (len(bases) - 2) // 3
        for frame in range(3):
            for number in range(BINS):
                first, last = whole * number // BINS, whole * (number + 1) // BINS
                mean = (sums[3 * last + frame] - sums[3 * first + frame]) / (orf.NAT * max(last - first, 1))
                grade = (mean > -0.3) + (mean > -0.08) + (mean > 0.02) + (mean > 0.1)
                out[WIDTH - 3 + frame] = 5 * out[WIDTH - 3 + frame] + grade
