"""Bloom filters of words from the training set: a cheap stand-in for a homology search.

One holds peptides of known proteins. The other holds DNA of known lncRNAs, which is how the model
recognises the transposons that fill them.
"""

import numpy as np
from numpy.typing import NDArray

from nucsift.coding.default.candidates import Sums, is_event
from nucsift.coding.transcripts import Transcripts, read_codons
from nucsift.core.arrays import Bytes
from nucsift.core.genetic_codes import amino_acids
from nucsift.core.intrinsics import prefetch
from nucsift.core.jit import inline, kernel

Filter = NDArray[np.uint64]

# 17 MB and 2 MB: what the package can carry. Model files depend on all four sizes.
PROTEIN_CELLS = 1 << 21
NONCODING_CELLS = 1 << 18
PEPTIDE_LENGTH = 9
DNA_WORD_CODONS = 6

# Residues that often replace each other are one letter, so that words survive in distant relatives.
_GROUPS = ("ILVM", "KR", "DE", "ST", "FY", "A", "C", "G", "H", "N", "P", "Q", "W", "*")
RESIDUE_GROUPS = np.array(
    [next(n for n, group in enumerate(_GROUPS, 1) if residue in group) for residue in amino_acids()] + [0],
    np.uint64,
)
_PEPTIDE_MASK = np.uint64(16**PEPTIDE_LENGTH - 1)
MIXER = np.uint64(0x9E3779B97F4A7C15)
_ONE = np.uint64(1)
_KNOWN_GAIN, _UNKNOWN_COST = 5, 2


def protein_filter(coding_sequences: Transcripts, size: int = PROTEIN_CELLS) -> Filter:
    cells = np.zeros(size, np.uint64)
    buffer = coding_sequences.longest
    _add_proteins(coding_sequences, np.empty(buffer, np.uint8), np.empty(buffer, np.uint64), cells)
    return cells


def noncoding_filter(transcripts: Transcripts) -> Filter:
    cells = np.zeros(NONCODING_CELLS, np.uint64)
    _add_noncoding(transcripts, np.empty(transcripts.longest, np.uint8), cells)
    return cells


@inline
def fetch_peptides(codons: Bytes, start: int, end: int, cells: Filter, buffer: Filter) -> Filter:
    """The hashes of a span's sampled peptides. Other work, done before they are looked up, hides the wait."""
    hashes = buffer[: _sample_peptides(codons, start, end, buffer)]
    for index in range(len(hashes)):
        prefetch(cells, _cell(cells, hashes[index]))
    return hashes


@inline
def count_known(hashes: Filter, cells: Filter) -> tuple[int, int]:
    """How many are known, and known in a row."""
    known = in_a_row = previous = 0
    for index in range(len(hashes)):
        is_known = holds(cells, hashes[index])
        known = known + is_known
        in_a_row = in_a_row + (is_known & previous)
        previous = is_known
    return known, in_a_row


@inline
def count_known_peptides(
    codons: Bytes, start: int, end: int, cells: Filter, buffer: Filter
) -> tuple[int, int]:
    """Of a span's sampled peptides, how many there are and are known."""
    sampled = _sample_peptides(codons, start, end, buffer)
    return sampled, count_known(buffer[:sampled], cells)[0]


@inline
def best_known_run(hashes: Filter, cells: Filter) -> tuple[int, float]:
    """How many are known, and the best stretch of known ones."""
    known = run = best = 0
    for index in range(len(hashes)):
        is_known = holds(cells, hashes[index])
        known += is_known
        run = max(run + (_KNOWN_GAIN + _UNKNOWN_COST) * is_known - _UNKNOWN_COST, 0)
        best = max(best, run)
    return known, best / _KNOWN_GAIN


@inline
def mark_noncoding_words(codons: Bytes, events: Sums, cells: Filter, marks: Bytes) -> None:
    """Words start at ATGs and stops: an even sample of all words, whose places are already listed."""
    for index in range(len(events)):
        fits = events[index] + 3 * (DNA_WORD_CODONS - 1) < len(codons)
        marks[index] = fits and holds(cells, _dna_word(codons, events[index]))


@kernel
def _add_proteins(transcripts: Transcripts, codon_buffer: Bytes, buffer: Filter, cells: Filter) -> None:
    codes, starts, stops, recoding = transcripts
    for row in range(len(starts)):
        codons = codon_buffer[: read_codons(codes[starts[row] : stops[row]], recoding, codon_buffer)]
        for index in range(_sample_peptides(codons, 0, len(codons), buffer)):
            add(cells, buffer[index])


@kernel
def _add_noncoding(transcripts: Transcripts, codon_buffer: Bytes, cells: Filter) -> None:
    codes, starts, stops, recoding = transcripts
    for row in range(len(starts)):
        codons = codon_buffer[: read_codons(codes[starts[row] : stops[row]], recoding, codon_buffer)]
        for place in range(len(codons) - 3 * (DNA_WORD_CODONS - 1)):
            if is_event(codons[place]):
                add(cells, _dna_word(codons, place))


@inline
def _sample_peptides(codons: Bytes, start: int, end: int, hashes: Filter) -> int:
    """Write the hashes of half of the peptides, chosen by hash, and count them."""
    word, count = np.uint64(0), np.uint64(0)
    for place in range(start, end, 3):
        word = word << np.uint64(4) | RESIDUE_GROUPS[codons[np.uint64(place)]]
        hashes[count] = hashed = (word & _PEPTIDE_MASK) * MIXER
        count += hashed >> np.uint64(63) if place >= start + 3 * (PEPTIDE_LENGTH - 1) else np.uint64(0)
    return int(np.int64(count))


@inline
def _dna_word(codons: Bytes, place: int) -> np.uint64:
    word = np.uint64(0)
    for codon in range(DNA_WORD_CODONS):
        word = word << np.uint64(7) | np.uint64(codons[np.uint64(place + 3 * codon)])
    return word * MIXER


@inline
def _cell(cells: Filter, hashed: np.uint64) -> np.uint64:
    """The hash's top bit chooses the sample, so a low one takes its place."""
    place = hashed >> np.uint64(43) ^ hashed >> np.uint64(4) & np.uint64(1 << 20)
    return place & np.uint64(len(cells) - 1)


@inline
def _bits(hashed: np.uint64) -> np.uint64:
    """A word sets three bits of one cell, so a look-up costs one cache miss."""
    first = hashed >> np.uint64(25)
    second = hashed >> np.uint64(31)
    third = hashed >> np.uint64(37)
    return (
        _ONE << (first & np.uint64(63)) | _ONE << (second & np.uint64(63)) | _ONE << (third & np.uint64(63))
    )


@inline
def add(cells: Filter, hashed: np.uint64) -> None:
    cells[_cell(cells, hashed)] |= _bits(hashed)


@inline
def holds(cells: Filter, hashed: np.uint64) -> int:
    return int(cells[_cell(cells, hashed)] & _bits(hashed) == _bits(hashed))
