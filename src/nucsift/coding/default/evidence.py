"""What the default model knows of a transcript and of each of its candidate ORFs."""

from typing import NamedTuple

import numpy as np

from nucsift.coding.default import evidence_columns as column
from nucsift.coding.default.bloom_filters import (
    DNA_WORD_CODONS,
    Filter,
    count_known,
    fetch_peptides,
    mark_noncoding_words,
)
from nucsift.coding.default.candidates import (
    ATGS_BEFORE,
    BEGIN,
    CANDIDATES,
    CODON_KINDS,
    END,
    FIELDS,
    FIRST_ATG,
    HAS_STOP,
    MERIT,
    NAT,
    START,
    Scores16,
    Sums,
    best_runs,
    choose_candidates,
    composition,
    composition_class,
    list_events,
    score_frames,
    start_context,
)
from nucsift.coding.default.protein_network import RESIDUES
from nucsift.coding.transcripts import UNKNOWN_CODON, Transcripts, read_codons, stop_chance
from nucsift.core.arrays import Bytes, Floats, Ints
from nucsift.core.genetic_codes import STOP, amino_acids
from nucsift.core.jit import inline, kernel

# An ORF this long is all but decided by its length, so the rest is not read.
_MAX_READ = 3 * 256
# Windows in bases, set by hand. Model files depend on them.
_END_WINDOW = 200
_TRAILER_WINDOW = 600
_FLANK = 3 * 30
_SIGNAL_WINDOW = 12  # Residues: the hydrophobic core of a signal peptide.

# Kyte and Doolittle (1982), J. Mol. Biol. 157:105, in tenths.
_KYTE_DOOLITTLE = (18, 25, -35, -35, 28, -4, -32, 45, -39, 38, 19, -35, -16, -35, -45, -8, -7, 42, -9, -13, 0)
_HYDROPATHY = np.array(
    [_KYTE_DOOLITTLE[(RESIDUES + STOP).index(residue)] for residue in amino_acids() + STOP]
)
# Each residue's codons, padded with -1.
_SYNONYMS = np.array(
    [([n for n, own in enumerate(amino_acids()) if own == residue] + [-1] * 5)[:6] for residue in RESIDUES]
)


class Tables(NamedTuple):
    """What evidence is measured against. All are fitted on training data."""

    dicodons: Scores16
    flanks: Scores16
    start_context: Floats
    protein_words: Filter
    noncoding_words: Filter
    protein_network: Scores16


class _Buffers(NamedTuple):
    """One transcript's working memory.

    Attributes:
        codons: The codon at each base.
        sums: Their running scores, by frame.
        events: The places of ATGs and stops.
        marks: For each event, whether its word is a known lncRNA's.
        open_orfs: For each frame, the ORF that is being read.
        hashes: Of one ORF's peptides.
        counts: Of one ORF's codons.
    """

    codons: Bytes
    sums: Sums
    events: Sums
    marks: Bytes
    open_orfs: Ints
    hashes: Filter
    counts: Sums


def gather_evidence(transcripts: Transcripts, tables: Tables) -> tuple[Floats, Ints]:
    """A row of `COLUMNS` values for each transcript, and the `FIELDS` of each of its candidates."""
    evidence = np.zeros((transcripts.size, column.COLUMNS), np.float32)
    candidates = np.zeros((transcripts.size, CANDIDATES, FIELDS), np.int64)
    size = transcripts.longest + 64
    buffers = _Buffers(
        codons=np.empty(size, np.uint8),
        sums=np.empty(size, np.int32),
        events=np.empty(size, np.int32),
        marks=np.empty(size, np.uint8),
        open_orfs=np.empty((3, FIELDS), np.int64),
        hashes=np.empty(_MAX_READ, np.uint64),
        counts=np.empty(CODON_KINDS, np.int32),
    )
    _gather(transcripts, tables, buffers, candidates, evidence)
    return evidence, candidates


@kernel
def _gather(
    transcripts: Transcripts, tables: Tables, buffers: _Buffers, candidates: Ints, evidence: Floats
) -> None:
    codes, starts, stops, recoding = transcripts
    dicodons, flanks, context, proteins, noncoding, _ = tables
    marks = buffers.marks
    for row in range(len(starts)):
        bases, out, best = codes[starts[row] : stops[row]], evidence[row], candidates[row]
        if len(bases) < 3:
            continue
        codons = buffers.codons[: read_codons(bases, recoding, buffers.codons)]
        sums = buffers.sums[: len(bases) + 1]
        known, gc, cpg = composition(bases)
        score_frames(codons, dicodons[composition_class(gc, cpg)], sums)
        events = buffers.events[: list_events(codons, marks, buffers.events)]
        choose_candidates(bases, codons, sums, events, context, buffers.open_orfs, best)
        mark_noncoding_words(codons, events, noncoding, marks)
        out[column.NONCODING_WORDS], out[column.NONCODING_WORDS + 1] = _marked(events, marks, 0, len(bases))
        out[column.LENGTH] = np.log1p(known)
        out[column.GC] = gc
        out[column.CPG] = cpg
        _describe_transcript(bases, codons, sums, flanks, best[0], out)
        for slot in range(CANDIDATES):
            start, end = best[slot, START], best[slot, END]
            if not end:
                break
            orf = out[column.TRANSCRIPT_COLUMNS + slot * column.ORF_COLUMNS :]
            read_end = min(end, start + _MAX_READ)
            peptides = fetch_peptides(codons, start, read_end, proteins, buffers.hashes)
            _describe_place(bases, sums, context, best[slot], orf)
            number, share = _marked(events, marks, start - 3 * (DNA_WORD_CODONS - 1), end)
            orf[column.NONCODING_ORF_WORDS] = number
            orf[column.NONCODING_ORF_WORDS + 1] = share
            # Runs of N hold no stop, and are no evidence.
            length = (end - start) / 3 * _describe_protein(codons[start:read_end], buffers.counts, orf)
            orf[column.CODONS] = log1p(length)
            orf[column.CHANCE] = squash(length * stop_chance(gc, recoding))  # The stops expected.
            found, in_a_row = count_known(peptides, proteins)
            orf[column.PEPTIDES] = log1p(found)
            orf[column.PEPTIDES + 1] = found / (len(peptides) + 5)
            orf[column.PEPTIDES + 2] = log1p(in_a_row)


@inline
def _describe_transcript(
    bases: Bytes, codons: Bytes, sums: Sums, flanks: Scores16, first_orf: Ints, out: Floats
) -> None:
    run, shifted = best_runs(sums)
    out[column.BEST_RUN] = squash(run)
    out[column.BEST_SHIFTED_RUN] = squash(shifted)
    out[column.SHIFT_GAIN] = (shifted - run) / (shifted + 10)
    _, out[column.HEAD], out[column.HEAD + 1] = composition(bases[:_END_WINDOW])
    _, out[column.TAIL], out[column.TAIL + 1] = composition(bases[max(len(bases) - _END_WINDOW, 0) :])
    leader = codons[max(first_orf[START] - _END_WINDOW, 0) : first_orf[START]]
    trailer = codons[first_orf[END] : first_orf[END] + _TRAILER_WINDOW]
    out[column.LEADER], out[column.LEADER + 1] = _flank_score(leader, flanks[0])
    out[column.TRAILER], out[column.TRAILER + 1] = _flank_score(trailer, flanks[1])


@inline
def _marked(events: Sums, marks: Bytes, start: int, end: int) -> tuple[float, float]:
    """The number and the share of the marked events in a span."""
    inside = marked = np.int32(0)
    for index in range(len(events)):
        is_inside = (events[index] >= np.int32(start)) & (events[index] < np.int32(end))
        inside = np.int32(inside + is_inside)
        marked = np.int32(marked + (marks[index] & is_inside))
    return log1p(float(marked)), float(marked / (inside + 3))


@inline
def squash(value: float) -> float:
    """Linear near zero and logarithmic beyond, so that long genes do not swamp the scale."""
    return float(np.copysign(np.log(np.float32(1 + abs(value) / 4)), value))


@inline
def log1p(value: float) -> float:
    return float(np.log(np.float32(1 + value)))


@inline
def _flank_score(codons: Bytes, table: Scores16) -> tuple[float, float]:
    total, following = 0, codons[3:]
    for place in range(len(following)):
        total += table[np.uint64(codons[place] * CODON_KINDS + following[place])]
    return total / NAT / (len(following) + 20), squash(total / NAT)


@inline
def mean_score(sums: Sums, start: int, end: int) -> float:
    """The mean over the whole codons of a span that lie inside the transcript, shrunk towards zero."""
    start = start if start >= 0 else start % 3
    count = (min(end, len(sums) - 1) - start) // 3
    return float(sums[start + 3 * count] - sums[start]) / NAT / (count + 3) if count > 0 else 0.0


@inline
def _describe_place(bases: Bytes, sums: Sums, context: Floats, orf: Ints, out: Floats) -> None:
    begin = orf[BEGIN]
    atg = orf[FIRST_ATG]
    start = orf[START]
    end = orf[END]
    last = end - 3 * orf[HAS_STOP]
    out[column.PRESENT] = 1
    out[column.COVERAGE] = (end - start) / len(bases)
    out[column.HAS_ATG] = atg >= 0
    out[column.STARTS_AT_ATG] = atg == start
    out[column.OPEN_5] = begin < 3
    out[column.OPEN_3] = last == end
    out[column.BEFORE] = log1p(start / 10)
    out[column.AFTER] = log1p((len(bases) - end) / 10)
    out[column.EARLIER_ATGS] = log1p(orf[ATGS_BEFORE])
    out[column.IS_FIRST] = orf[ATGS_BEFORE] == 0
    out[column.SCORE] = squash((sums[last] - sums[start]) / NAT)
    out[column.MERIT_SCORE] = squash(orf[MERIT] / NAT)
    if atg >= 0:
        out[column.CONTEXT] = start_context(bases, atg, context)
        out[column.LEAD_LENGTH] = log1p((atg - begin) / 30)
        out[column.LEAD_SCORE] = squash((sums[atg] - sums[begin]) / NAT)
    out[column.FIRST_CODONS] = mean_score(sums, start, min(start + _FLANK, last))
    out[column.LAST_CODONS] = mean_score(sums, max(last - _FLANK, start), last)
    for shift in range(3):
        out[column.FRAME_MEANS + shift] = mean_score(sums, start + shift, last)
        out[column.UPSTREAM_FRAMES + shift] = mean_score(sums, start - _FLANK + shift, start)
        out[column.DOWNSTREAM_FRAMES + shift] = mean_score(sums, end + shift, end + _FLANK)


@inline
def _describe_protein(codons: Bytes, counts: Sums, out: Floats) -> float:
    """Every third of `codons` is the protein's. Returns the share of them that is known."""
    for codon in range(CODON_KINDS):
        counts[codon] = 0
    read = (len(codons) + 2) // 3
    window = most_hydrophobic = 0
    for index in range(read):
        counts[codons[np.uint64(3 * index)]] += 1
        window += _HYDROPATHY[codons[np.uint64(3 * index)]]
        if index >= _SIGNAL_WINDOW:
            window -= _HYDROPATHY[codons[np.uint64(3 * (index - _SIGNAL_WINDOW))]]
        most_hydrophobic = max(most_hydrophobic, window)
    known = max(read - counts[UNKNOWN_CODON], 1)
    out[column.HYDROPHOBIC] = most_hydrophobic / 100
    _describe_usage(counts, known, out)
    return known / read


@inline
def _describe_usage(counts: Sums, total: int, out: Floats) -> None:
    repeated = 0
    for codon in range(64):
        repeated += counts[codon] * (counts[codon] - 1)
    for residue in range(len(_SYNONYMS)):
        count = 0
        for codon in _SYNONYMS[residue]:
            count += counts[np.uint64(codon)] if codon >= 0 else 0
        out[column.RESIDUE_USAGE + residue] = np.sqrt(np.float32(count / total))
    # Chi-squared of base against codon position: a sign of coding that needs no table.
    chi_squared = 0.0
    for base in range(4):
        first = second = third = 0
        for other in range(16):
            first += counts[16 * base + other]
            second += counts[16 * (other >> 2) + 4 * base + (other & 3)]
            third += counts[4 * other + base]
        mean = (first + second + third) / 3
        chi_squared += ((first - mean) ** 2 + (second - mean) ** 2 + (third - mean) ** 2) / (mean + 1)
        out[column.BASE_USAGE + base] = first / total
        out[column.BASE_USAGE + 4 + base] = second / total
        out[column.BASE_USAGE + 8 + base] = third / total
    out[column.REPETITION] = log1p(64 * repeated / total**2)
    out[column.PERIODICITY] = log1p(chi_squared / 6)
