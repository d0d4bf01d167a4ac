"""Altered copies of training transcripts, for the inputs that public sets hold too few of."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.random import Generator

from nucsift.coding.training.examples import Examples
from nucsift.coding.transcripts import UNKNOWN_CODON, codon_of
from nucsift.core.arrays import Bytes, Doubles, Ints
from nucsift.core.genetic_codes import CODONS, amino_acids
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING, C, G, SequenceBatch, offsets_of

Augmenter = Callable[[Examples, Generator], Examples]

_MIN_LENGTH = 200  # The customary lower limit of a lncRNA.
_MIN_CDS = 75  # 25 codons: with fewer, a fragment is no longer an mRNA's.
_LETTERS = np.frombuffer(b"ACGTN", np.uint8)


def truncated(examples: Examples, random: Generator) -> Examples:
    """Fragments of both classes, with one spread of lengths. An mRNA's keeps some of its CDS."""
    return examples.cut(*_fragments(examples, random))


def _fragments(examples: Examples, random: Generator) -> tuple[Ints, Ints]:
    lengths = examples.batch.lengths
    size = np.minimum(_log_uniform(random, _MIN_LENGTH, 1200, len(examples)), lengths)
    start, end = np.where(examples.is_coding[:, None], examples.cds, np.outer(lengths, [0, 1])).T
    first = np.clip(start + _MIN_CDS - size, 0, lengths - size)
    last = np.clip(end - _MIN_CDS, first, lengths - size)
    # Real partial transcripts usually keep one true end.
    kind = random.random(len(examples))
    starts = np.where(kind < 0.35, first, np.where(kind < 0.55, last, random.integers(first, last + 1)))
    return starts, starts + size


def without_5_prime_end(examples: Examples, random: Generator) -> Examples:
    """As reverse transcription leaves them: whole at the 3' end, and cut in an mRNA's CDS."""
    lengths = examples.batch.lengths
    start, end = np.where(examples.is_coding[:, None], examples.cds, np.outer(lengths, [0, 1])).T
    cut = start + (random.uniform(0, 0.7, len(examples)) * (end - start)).astype(np.int64)
    return examples.cut(np.clip(lengths - _MIN_LENGTH, 0, cut), lengths)


def with_utrs(examples: Examples, random: Generator) -> Examples:
    """The bare CDSs, each between the UTRs of an mRNA of like GC content. Some species have no others."""
    batch, (start, end) = examples.batch, examples.cds.T
    gc = np.add.reduceat(np.isin(batch.codes, (C, G)), batch.offsets[:-1], dtype=np.int64) / batch.lengths
    donors = np.flatnonzero((start > 0) & (end < batch.lengths))
    donors = donors[np.argsort(gc[donors])]
    rows = np.flatnonzero((end - start == batch.lengths) & bool(len(donors)))
    places = np.searchsorted(gc[donors], gc[rows]) + random.integers(-20, 20, len(rows))
    donors = donors.take(places, mode="clip")
    pieces = batch.cut(
        np.column_stack([donors, rows, donors]).ravel(),
        np.column_stack([0 * rows, 0 * rows, end[donors]]).ravel(),
        np.column_stack([start[donors], end[rows], batch.lengths[donors]]).ravel(),
    )
    joined = SequenceBatch(pieces.headers[1::3], pieces.letters, pieces.offsets[::3].copy())
    return replace(examples.with_batch(joined, rows), cds=examples.cds[rows] + start[donors, None])


def shortened(examples: Examples, random: Generator) -> Examples:
    """mRNAs for small proteins, made by cutting codons from the middle of a CDS."""
    start, end = examples.cds.T
    kept = np.minimum(_log_uniform(random, 40, 160, len(examples)), (end - start) // 3)
    head = (kept * random.uniform(0.3, 0.9, len(examples))).astype(np.int64)
    return examples.without_spans(start + 3 * head, end - 3 * (kept - head))


def exon_skipped(examples: Examples, random: Generator) -> Examples:
    """Isoforms that lose their frame early, so that the true ORF is not the longest."""
    start, end = examples.cds.T
    first = np.minimum(start + 3 * _log_uniform(random, 25, 200, len(examples)), end)
    skipped = 3 * random.integers(20, 60, len(examples)) + random.integers(1, 3, len(examples))
    copies = examples.without_spans(first, np.minimum(first + skipped, examples.batch.lengths))
    return replace(copies, trust=np.where(copies.trust > 0, 0.3, 0))


def bare(examples: Examples, random: Generator) -> Examples:
    """CDSs without their untranslated regions."""
    return examples.cut(*examples.cds.T)


def antisense(examples: Examples, random: Generator) -> Examples:
    """The other strand of an mRNA often has a long ORF, and encodes nothing."""
    pieces = _half_truncated(examples, random)
    nothing = np.zeros(len(examples))
    return Examples(
        pieces.batch.reverse_complement(), nothing > 0, pieces.weights, 0 * pieces.cds, nothing, pieces.code
    )


def decoys(mrnas: Examples, random: Generator) -> tuple[SequenceBatch, Ints]:
    """Stand-ins for lncRNAs, and the mRNA of each: 3' UTRs, antisense pieces and scrambled pieces."""
    lengths, ends = mrnas.batch.lengths, mrnas.cds[:, 1]
    with_trailer = np.flatnonzero((mrnas.trust > 0) & (lengths - ends >= _MIN_LENGTH))
    halves = np.array_split(random.permutation(len(mrnas)), 2)
    batches = [
        mrnas.batch.cut(with_trailer, ends[with_trailer], lengths[with_trailer]),
        antisense(mrnas.take(halves[0]), random).batch,
        _scrambled(mrnas.batch.take(halves[1]), random),
    ]
    return SequenceBatch.concatenate(batches), np.concatenate([with_trailer, *halves])


def _scrambled(batch: SequenceBatch, random: Generator) -> SequenceBatch:
    """Each record's own dinucleotides, drawn at random."""
    records = np.repeat(np.arange(len(batch)), batch.lengths // 2)
    places = random.integers(batch.offsets[records], batch.offsets[records + 1] - 1)
    letters = batch.letters[np.column_stack([places, places + 1]).ravel()]
    return SequenceBatch(batch.headers, letters, offsets_of(batch.lengths // 2 * 2))


def noisy(examples: Examples, random: Generator) -> Examples:
    """Corrected long reads: from one error a transcript to one in thirty bases."""
    return _with_errors(examples, np.exp(random.uniform(np.log(1e-4), np.log(0.03), len(examples))), random)


def raw_reads(examples: Examples, random: Generator) -> Examples:
    """Long reads as they are sequenced, with up to 16% errors."""
    return _with_errors(_half_truncated(examples, random), random.uniform(0.01, 0.16, len(examples)), random)


def _with_errors(examples: Examples, rates: Doubles, random: Generator) -> Examples:
    """Two in five errors are deletions, and the rest as often insertions as substitutions."""
    batch = examples.batch
    records = np.repeat(np.arange(len(batch)), 1 + random.poisson(batch.lengths * rates))
    places = random.integers(batch.offsets[records], batch.offsets[records + 1])
    copies = np.ones(len(batch.letters), np.int64)
    copies[places] = random.choice([0, 1, 2], len(places), p=[0.4, 0.3, 0.3])
    letters, moved = np.repeat(batch.letters, copies), offsets_of(copies)
    new = moved[places[copies[places] > 0]]
    letters[new] = _LETTERS[random.integers(0, MISSING, len(new))]
    changed = SequenceBatch(batch.headers, letters, moved[batch.offsets])
    return replace(examples, batch=changed, trust=np.zeros(len(batch)))


def gc_shifted(examples: Examples, random: Generator) -> Examples:
    """Both classes as a GC-rich or an AT-rich genome would write them. Proteins stay the same."""
    pieces = _half_truncated(examples, random)
    codes = pieces.batch.codes.copy()
    towards_gc = (random.random(len(pieces)) < 0.7).astype(np.int64)
    rates = random.uniform(0.1, 0.8, len(pieces))
    draws = random.integers(0, 256, (2, len(codes)), np.uint8)
    _shift(codes, pieces.batch.offsets, pieces.cds, towards_gc, rates, draws, _synonym_tables(pieces.code))
    return replace(pieces, batch=replace(pieces.batch, letters=_LETTERS[codes]))


def _half_truncated(examples: Examples, random: Generator) -> Examples:
    starts, stops = _fragments(examples, random)
    is_cut = random.random(len(examples)) < 0.5
    return examples.cut(starts * is_cut, np.where(is_cut, stops, examples.batch.lengths))


def _log_uniform(random: Generator, low: float, high: float, count: int) -> Ints:
    return np.exp(random.uniform(np.log(low), np.log(high), count)).astype(np.int64)


def _synonyms(towards_gc: bool, code: int) -> list[list[int]]:
    """For each codon, 256 synonyms to draw from, mostly with the wanted bases."""
    residues = np.array(list(amino_acids(code)))
    liking = np.array([(6.0 if towards_gc else 1 / 6) ** sum(map(codon.count, "GC")) for codon in CODONS])
    shares = (np.cumsum(liking * (residues == residue)) for residue in residues)
    return [np.searchsorted(share / share[-1], (np.arange(256) + 0.5) / 256).tolist() for share in shares]


@cache
def _synonym_tables(code: int) -> Bytes:
    return np.array([_synonyms(False, code), _synonyms(True, code)], np.uint8)


@kernel
def _shift(
    codes: Bytes, offsets: Ints, cds: Ints, towards_gc: Ints, rates: Doubles, draws: Bytes, synonyms: Bytes
) -> None:
    for row in range(len(rates)):
        start, end = offsets[row] + cds[row, 0], offsets[row] + cds[row, 1]
        for place in range(offsets[row], offsets[row + 1]):
            if start <= place < end:
                if (place - start) % 3 == 0 and draws[0, place] < 256 * rates[row]:
                    codon = codon_of(codes[place], codes[place + 1], codes[place + 2])
                    if codon != UNKNOWN_CODON:
                        new = synonyms[towards_gc[row], codon, draws[1, place]]
                        codes[place] = new >> 4
                        codes[place + 1] = new >> 2 & 3
                        codes[place + 2] = new & 3
            elif draws[0, place] < 110 * rates[row] and codes[place] != MISSING:
                coin = draws[1, place] & 1
                codes[place] = 1 + coin if towards_gc[row] else 3 * coin
