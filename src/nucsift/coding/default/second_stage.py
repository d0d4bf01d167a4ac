"""Evidence that is too slow to gather for every transcript, and is gathered for the uncertain ones."""

from typing import NamedTuple

import numpy as np

from nucsift.coding.default import evidence_columns as column
from nucsift.coding.default import protein_network
from nucsift.coding.default.bloom_filters import PEPTIDE_LENGTH, Filter, best_known_run, fetch_peptides
from nucsift.coding.default.candidates import (
    CANDIDATES,
    END,
    HAS_STOP,
    START,
    Scores16,
)
from nucsift.coding.default.evidence import Tables, log1p, squash
from nucsift.coding.default.protein_network import MAX_RESIDUES, protein_score
from nucsift.coding.transcripts import Transcripts, is_stop, read_codons
from nucsift.core.arrays import Bytes, Floats, Ints
from nucsift.core.jit import inline, kernel

_SEARCHED_BASES = 1500  # Set by hand. Model files depend on it.


class _Buffers(NamedTuple):
    codons: Bytes
    hashes: Filter
    units: Scores16
    bounds: Ints


def gather_more_evidence(transcripts: Transcripts, candidates: Ints, tables: Tables) -> Floats:
    """A row of `MORE_COLUMNS` values for each transcript."""
    evidence = np.zeros((transcripts.size, column.MORE_COLUMNS), np.float32)
    buffers = _Buffers(
        codons=np.empty(transcripts.longest, np.uint8),
        hashes=np.empty(_SEARCHED_BASES, np.uint64),
        units=np.empty(protein_network.BUFFER, np.int16),
        bounds=np.zeros(_SEARCHED_BASES, np.int64),
    )
    _gather(transcripts, candidates, tables, buffers, evidence)
    return evidence


@kernel
def _gather(
    transcripts: Transcripts, candidates: Ints, tables: Tables, buffers: _Buffers, evidence: Floats
) -> None:
    codes, starts, stops, recoding = transcripts
    for row in range(len(starts)):
        bases, out = codes[starts[row] : stops[row]], evidence[row]
        codons = buffers.codons[: read_codons(bases, recoding, buffers.codons)]
        _search_all_frames(codons[:_SEARCHED_BASES], tables.protein_words, buffers, out)
        for slot in range(CANDIDATES):
            orf = candidates[row, slot]
            own = out[column.MORE_TRANSCRIPT_COLUMNS + slot * column.MORE_ORF_COLUMNS :]
            protein = codons[orf[START] : orf[END] - 3 * orf[HAS_STOP]][: 3 * MAX_RESIDUES]
            peptides = fetch_peptides(protein, 0, len(protein), tables.protein_words, buffers.hashes)
            score = protein_score(protein, tables.protein_network, buffers.units)
            _, run = best_known_run(peptides, tables.protein_words)
            own[column.KNOWN_RUN] = log1p(run)
            own[column.PROTEIN_SCORE] = squash(score)
            own[column.PROTEIN_SCORE + 1] = score / (len(protein) / 3 + 10)


@inline
def _search_all_frames(codons: Bytes, words: Filter, buffers: _Buffers, out: Floats) -> None:
    """Known peptides outside the candidates betray an isoform whose own ORF is short or has no start."""
    hashes, bounds = buffers.hashes, buffers.bounds
    stretches = 0
    for frame in range(3):
        begin = frame
        for place in range(frame, len(codons) + 3, 3):
            if place < len(codons) and not is_stop(codons[np.uint64(place)]):
                continue
            if place - begin >= 3 * (PEPTIDE_LENGTH + 3):
                peptides = fetch_peptides(codons, begin, place, words, hashes[bounds[stretches] :])
                bounds[stretches + 1] = bounds[stretches] + len(peptides)
                stretches += 1
            begin = place + 3
    best = second = 0.0
    all_known = 0
    for stretch in range(stretches):
        known, run = best_known_run(hashes[bounds[stretch] : bounds[stretch + 1]], words)
        all_known += known
        second = max(second, min(best, run))
        best = max(best, run)
    out[column.KNOWN_RUNS] = log1p(best)
    out[column.KNOWN_RUNS + 1] = log1p(second)
    out[column.KNOWN_SHARE] = all_known / (bounds[stretches] + 20)
