"""Fitting the tables that evidence is measured against."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nucsift.coding.default.bloom_filters import Filter, noncoding_filter, protein_filter
from nucsift.coding.default.candidates import (
    CODON_KINDS,
    COMPOSITION_CLASSES,
    CONTEXT_PLACES,
    NAT,
    STOP_SCORE,
    Scores16,
    composition,
    composition_class,
)
from nucsift.coding.default.evidence import Tables
from nucsift.coding.training.examples import Examples
from nucsift.coding.transcripts import Transcripts, read_codons
from nucsift.core.arrays import Bytes, Doubles, Ints
from nucsift.core.genetic_codes import stop_codons
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING, A, G, T

_CDS, _LEADER, _TRAILER, _NONCODING = range(4)
# So many codons of the user's own outweigh a base model's table.
_BASE_MODEL_CODONS = 300_000


@dataclass(frozen=True)
class Counts:
    """Counts add up, so the tables that leave out one fold cost no second pass."""

    hexamers: Doubles
    contexts: Doubles
    protein_words: Filter
    noncoding_words: Filter

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.hexamers + other.hexamers,
            self.contexts + other.contexts,
            self.protein_words | other.protein_words,
            self.noncoding_words | other.noncoding_words,
        )


def count(examples: Examples) -> Counts:
    batch = examples.batch
    classes = np.empty(len(batch), np.int64)
    _classify(batch.codes, batch.offsets, classes)
    mrnas = np.flatnonzero(examples.trust > 0)
    others = np.flatnonzero(~examples.is_coding)
    start, end = examples.cds[mrnas].T
    regions = {
        _CDS: (mrnas, examples.spans(mrnas, start, end)),
        _LEADER: (mrnas, examples.spans(mrnas, 0, start)),
        _TRAILER: (mrnas, examples.spans(mrnas, end, batch.lengths[mrnas])),
        _NONCODING: (others, examples.spans(others, 0, batch.lengths[others])),
    }
    hexamers = np.zeros((len(regions), COMPOSITION_CLASSES, CODON_KINDS, CODON_KINDS))
    buffer = np.empty(batch.lengths.max(initial=0), np.uint8)
    for region, (rows, spans) in regions.items():
        _count_hexamers(spans, classes[rows], 3 if region == _CDS else 1, buffer, hexamers[region])
    words = protein_filter(regions[_CDS][1]), noncoding_filter(regions[_NONCODING][1])
    codes = batch.codes
    any_atg = np.flatnonzero((codes[:-2] == A) & (codes[1:-1] == T) & (codes[2:] == G))
    starts = np.intersect1d(any_atg, (batch.offsets[mrnas] + start)[start >= -CONTEXT_PLACES[0]])
    return Counts(
        hexamers[..., :64, :64],
        np.array([_count_contexts(codes, atgs) for atgs in (starts, any_atg)]),
        *words,
    )


def fit_tables(counts: Counts, base: Tables | None, protein_network: Scores16) -> Tables:
    """With a `base`, each table moves from it as far as the new counts warrant."""
    cds, leaders, trailers, noncoding = counts.hexamers
    dicodons = _dicodon_odds(cds, noncoding + trailers)
    others = _log_shares(noncoding.sum(axis=0).ravel() + 5)
    flanks = np.zeros((2, CODON_KINDS, CODON_KINDS))
    for table, region in zip(flanks, (leaders, trailers), strict=True):
        table[:64, :64] = (_log_shares(region.sum(axis=0).ravel() + 5) - others).reshape(64, 64)
    context = np.zeros((len(CONTEXT_PLACES), MISSING + 1))
    context[:, :MISSING] = np.subtract(*_log_shares(counts.contexts + 10))
    fitted = [NAT * dicodons.reshape(COMPOSITION_CLASSES, -1), NAT * flanks.reshape(2, -1), context]
    words = counts.protein_words, counts.noncoding_words
    if base is not None:
        codons = cds.sum(axis=(1, 2))[:, None]
        amounts = (codons, min(leaders.sum(), trailers.sum()), 300 * counts.contexts[0, 0].sum())
        shares = (amount / (amount + _BASE_MODEL_CODONS) for amount in amounts)
        olds: list[NDArray[Any]] = [base.dicodons, base.flanks, base.start_context]
        fitted = [old + share * (new - old) for old, new, share in zip(olds, fitted, shares, strict=True)]
        words = words[0] | base.protein_words, words[1] | base.noncoding_words
    fitted[0].reshape(COMPOSITION_CLASSES, CODON_KINDS, CODON_KINDS)[:, :, stop_codons()] = STOP_SCORE
    return Tables(
        fitted[0].round().astype(np.int16),
        fitted[1].round().astype(np.int16),
        fitted[2].astype(np.float32),
        *words,
        protein_network,
    )


def _dicodon_odds(cds: Doubles, background: Doubles) -> Doubles:
    """log P(codon | previous codon) in a CDS, over the same in stop-free non-coding sequence."""
    is_sense = ~np.isin(np.arange(64), stop_codons())
    odds = np.zeros((COMPOSITION_CLASSES, CODON_KINDS, CODON_KINDS))
    for sign, counts in ((1, cds), (-1, background)):
        # A class with few counts borrows from all classes together.
        pooled = counts.sum(axis=0) + 1
        smoothed = (counts + 50_000 * pooled / pooled.sum()) * np.where(is_sense, 1, 1e-9)
        odds[:, :64, :64] += sign * _log_shares(smoothed)
        odds[:, 64, :64] += sign * _log_shares(smoothed.sum(axis=1))
    odds[:, stop_codons(), :] = odds[:, 64:, :]  # After a stop, as after an N, nothing is known.
    return odds


def _log_shares(counts: Doubles) -> Doubles:
    shares: Doubles = np.log(counts / counts.sum(axis=-1, keepdims=True))
    return shares


def _count_contexts(codes: Bytes, atgs: Ints) -> list[Ints]:
    return [
        np.bincount(codes.take(atgs + shift, mode="clip"), minlength=MISSING)[:MISSING]
        for shift in CONTEXT_PLACES
    ]


@kernel
def _classify(codes: Bytes, offsets: Ints, classes: Ints) -> None:
    for row in range(len(classes)):
        _, gc, cpg = composition(codes[offsets[row] : offsets[row + 1]])
        classes[row] = composition_class(gc, cpg)


@kernel
def _count_hexamers(
    transcripts: Transcripts, classes: Ints, step: int, buffer: Bytes, counts: Doubles
) -> None:
    codes, starts, stops, recoding = transcripts
    for row in range(len(starts)):
        codons = buffer[: read_codons(codes[starts[row] : stops[row]], recoding, buffer)]
        table = counts[classes[row]]
        for place in range(3, len(codons), step):
            table[codons[place - 3], codons[place]] += 1
