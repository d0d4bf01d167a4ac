"""The classic measures of an ORF that CPAT's and CPC2's tables hold."""

import numpy as np

from nucsift.coding.default.candidates import CODON_KINDS, NAT, Scores16
from nucsift.coding.transcripts import UNKNOWN_CODON, codon_of
from nucsift.core.arrays import Bytes, Doubles, Ints
from nucsift.core.genetic_codes import stop_codons
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING, SequenceBatch

# Fickett (1982), Nucleic Acids Res. 10:5303. Rows are A, C, G, T; columns run from low values to high.
_POSITION_LIMITS = (1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8, 1.9)
_POSITION_SCORES = np.array([[0.26], [0.18], [0.31], [0.33]]) * [
    [0.22, 0.20, 0.34, 0.45, 0.68, 0.58, 0.93, 0.84, 0.68, 0.94],
    [0.23, 0.30, 0.33, 0.51, 0.48, 0.66, 0.81, 0.70, 0.70, 0.80],
    [0.08, 0.08, 0.16, 0.27, 0.48, 0.53, 0.64, 0.74, 0.88, 0.90],
    [0.09, 0.09, 0.20, 0.54, 0.44, 0.69, 0.68, 0.91, 0.97, 0.97],
]
# CPAT has no limit at 0.19, and so never uses the paper's lowest column. We match its output.
_CONTENT_LIMITS = (0.17, 0.21, 0.23, 0.25, 0.27, 0.29, 0.31, 0.33)
_CONTENT_SCORES = np.array([[0.11], [0.12], [0.15], [0.14]]) * [
    [0.81, 0.65, 0.67, 0.49, 0.62, 0.55, 0.44, 0.49, 0.28],
    [0.39, 0.44, 0.43, 0.59, 0.59, 0.64, 0.51, 0.64, 0.82],
    [0.33, 0.41, 0.41, 0.73, 0.64, 0.64, 0.47, 0.54, 0.40],
    [0.51, 0.69, 0.56, 0.75, 0.55, 0.40, 0.39, 0.24, 0.28],
]

# pK values of Bjellqvist et al. (1993, 1994), as Biopython and so CPC2 use them.
_BASIC_PKS = {"K": 10.0, "R": 12.0, "H": 5.98}
_ACIDIC_PKS = {"D": 4.05, "E": 4.45, "C": 9.0, "Y": 10.0}
_N_TERMINAL_PKS = {"A": 7.59, "M": 7.0, "S": 6.93, "P": 8.36, "T": 6.82, "V": 7.44, "E": 7.7}
_C_TERMINAL_PKS = {"D": 4.55, "E": 4.75}
_PH_RANGE = (4.05, 12.0)


def fickett_scores(batch: SequenceBatch) -> Doubles:
    """Fickett's TESTCODE of each record; 0 for an empty one."""
    counts = _count_by_phase(batch.codes, batch.offsets, phases=3, kinds=MISSING + 1)[:, :, :MISSING]
    position = counts.max(axis=1) / (counts.min(axis=1) + 1)
    content = counts.sum(axis=1) / np.maximum(batch.lengths, 1)[:, None]
    scores = (
        _POSITION_SCORES[range(4), np.digitize(position, _POSITION_LIMITS)]
        + _CONTENT_SCORES[range(4), np.digitize(content, _CONTENT_LIMITS)]
    )
    return np.where(batch.lengths > 1, scores.sum(axis=1), 0)


def hexamer_scores(orfs: SequenceBatch, dicodons: Scores16) -> Doubles:
    """The mean log-ratio, coding to non-coding, of each ORF's in-frame hexamers."""
    given_previous = dicodons.reshape(-1, CODON_KINDS, CODON_KINDS).mean(axis=0) / NAT
    joint = given_previous + given_previous[UNKNOWN_CODON][:, None]
    unscored = [*stop_codons(), UNKNOWN_CODON]
    joint[unscored, :] = joint[:, unscored] = np.nan
    scores = np.empty(len(orfs))
    _mean_hexamer(orfs.codes, orfs.offsets, joint, scores)
    return scores


def isoelectric_points(proteins: SequenceBatch) -> Doubles:
    """The pH at which each protein has no net charge; 0 for an empty one."""
    rows = np.flatnonzero(proteins.lengths)
    counts = _count_by_phase(proteins.letters, proteins.offsets, phases=1, kinds=ord("Z") + 1)[rows, 0]
    firsts, lasts = (
        proteins.letters[places].tobytes().decode()
        for places in (proteins.offsets[rows], proteins.offsets[rows + 1] - 1)
    )
    n_terminal = 10 ** -np.array([_N_TERMINAL_PKS.get(residue, 7.5) for residue in firsts])
    c_terminal = 10 ** -np.array([_C_TERMINAL_PKS.get(residue, 3.55) for residue in lasts])
    basic = [(1, n_terminal), *((counts[:, ord(name)], 10**-pk) for name, pk in _BASIC_PKS.items())]
    acidic = [(1, c_terminal), *((counts[:, ord(name)], 10**-pk) for name, pk in _ACIDIC_PKS.items())]
    ph = np.full(len(rows), sum(_PH_RANGE) / 2)
    step = (_PH_RANGE[1] - _PH_RANGE[0]) / 4
    while step > 1e-5:
        protons = 10**-ph
        positive = sum(count * protons / (protons + ka) for count, ka in basic)
        negative = sum(count * ka / (protons + ka) for count, ka in acidic)
        ph, step = ph + np.where(positive > negative, step, -step), step / 2
    points = np.zeros(len(proteins))
    points[rows] = ph
    return points


def _count_by_phase(values: Bytes, offsets: Ints, phases: int, kinds: int) -> Ints:
    counts = np.zeros((len(offsets) - 1, phases, kinds), np.int64)
    _count(values, offsets, counts)
    return counts


@kernel
def _count(values: Bytes, offsets: Ints, counts: Ints) -> None:
    phases = counts.shape[1]
    for row in range(len(counts)):
        for phase in range(phases):
            tally = counts[row, phase]
            for place in range(offsets[row] + phase, offsets[row + 1], phases):
                tally[values[np.uint64(place)]] += 1


@kernel
def _mean_hexamer(codes: Bytes, offsets: Ints, table: Doubles, scores: Doubles) -> None:
    for row in range(len(scores)):
        previous, total, count = np.uint8(UNKNOWN_CODON), 0.0, 0
        for place in range(offsets[row], offsets[row + 1] - 2, 3):
            codon = codon_of(codes[place], codes[place + 1], codes[place + 2])
            if not np.isnan(table[previous, codon]):
                total, count = total + table[previous, codon], count + 1
            previous = codon
        scores[row] = total / max(count, 1)
