"""Training the default model."""

import logging
import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nucsift.coding.default import network as orf_network
from nucsift.coding.default import starts as start_network
from nucsift.coding.default.bloom_filters import Filter
from nucsift.coding.default.candidates import BEGIN, CANDIDATES, END, FIRST_ATG, START, Scores16
from nucsift.coding.default.evidence import Tables, gather_evidence
from nucsift.coding.default.evidence_columns import (
    COLUMNS,
    MORE_TRANSCRIPT_COLUMNS,
    ORF_COLUMNS,
    PRESENT,
    TRANSCRIPT_COLUMNS,
)
from nucsift.coding.default.model import FIRST, MEMBERS, RAW, STARTS, DefaultModel, run_networks
from nucsift.coding.default.network import BELIEFS, VERDICT
from nucsift.coding.default.second_stage import gather_more_evidence
from nucsift.coding.nn.layers import Array, Backend, Shapes, Weights
from nucsift.coding.training import augmentation
from nucsift.coding.training.examples import Examples
from nucsift.coding.training.folds import FOLDS
from nucsift.coding.training.loop import (
    Loss,
    Schedule,
    initial_weights,
    optimise,
    stack_members,
    standardisation,
)
from nucsift.coding.training.tables import count, fit_tables
from nucsift.coding.transcripts import without_tails
from nucsift.core.arrays import Bools, Doubles, Floats, Ints, sigmoid
from nucsift.core.parallel import ordered_map
from nucsift.io.tensor_files import Tensors

_MIN_EPOCH_ROWS = 4096
log = logging.getLogger(__name__)


class Augmentation(NamedTuple):
    """`share` of the transcripts get such a copy, which counts for `weight` of its original."""

    make: augmentation.Augmenter
    share: float
    weight: float
    of_both_classes: bool = False


AUGMENTATIONS = (
    Augmentation(augmentation.truncated, 1.0, 0.08, of_both_classes=True),
    Augmentation(augmentation.truncated, 1.0, 0.08, of_both_classes=True),
    Augmentation(augmentation.without_5_prime_end, 0.5, 0.22, of_both_classes=True),
    Augmentation(augmentation.noisy, 0.15, 0.15, of_both_classes=True),
    Augmentation(augmentation.gc_shifted, 0.25, 0.15, of_both_classes=True),
    Augmentation(augmentation.shortened, 0.4, 0.06),
    Augmentation(augmentation.exon_skipped, 0.3, 0.06),
    Augmentation(augmentation.with_utrs, 0.5, 0.25),
    Augmentation(augmentation.bare, 0.05, 0.1),
    Augmentation(augmentation.antisense, 0.3, 0.2),
)
_RAW_READS = Augmentation(augmentation.raw_reads, 1.0, 1.0, of_both_classes=True)
# What `Rows.records` holds for a copy, and for one with the errors of a raw read.
COPY, RAW_READ = -1, -2


class FromProteins(NamedTuple):
    """What was learned from proteins alone: their network, and any words, as one filter for each fold."""

    network: Scores16
    words: Sequence[Filter] = ()


class Rows(NamedTuple):
    """What a network learns from.

    Attributes:
        evidence: Of both stages.
        right_orf: The weight of each candidate as the true CDS.
        start_evidence: On the start of that candidate.
        is_cut: Its weight if it is cut, the negative of that if it starts at its ATG, and else zero.
        records: The number of the transcript, or `COPY` or `RAW_READ`.
    """

    evidence: Floats
    is_coding: Bools
    weights: Doubles
    right_orf: Floats
    start_evidence: Floats
    is_cut: Floats
    folds: Ints
    records: Ints


class Fit(NamedTuple):
    """A model's tensors, its log-odds for the held-out records, and whether its networks are its base's."""

    tensors: Tensors
    held_out: Ints
    log_odds: Floats
    kept_base: bool = False


def fit_default_model(
    examples: Examples,
    folds: Ints,
    start: DefaultModel | FromProteins,
    epochs: int,
    seed: int,
    threads: int | None,
) -> Fit:
    """Fine-tune a model, or fit one afresh.

    Each second-stage network leaves out another fold and is judged on it; together they learn from all.
    """
    random = np.random.default_rng(seed)
    base = start if isinstance(start, DefaultModel) else None
    tables, rows = cross_fit(examples, folds, start, random, threads)
    scaling = standardise(rows.evidence, base)
    first_stage = rows._replace(evidence=rows.evidence[:, :COLUMNS])
    is_raw = rows.records == RAW_READ
    networks: dict[str, Floats] = {}
    for prefix, is_used, name in (
        (FIRST, ~is_raw, "the first stage"),
        (RAW, is_raw, "the network for raw reads"),
    ):
        fitted = fit_network(
            first_stage, is_used, base.weights(prefix) if base else None, epochs, random, name
        )
        networks |= {prefix + key: tensor for key, tensor in fitted.items()}
    fitted = fit_start_network(rows, base.weights(STARTS) if base else None, epochs, random)
    networks |= {STARTS + key: tensor for key, tensor in fitted.items()}
    members, held_out, log_odds = [], [], []
    for number, own_random in enumerate(random.spawn(MEMBERS)):
        weights = base.members[number] if base else None
        name = f"network {number + 1} of {MEMBERS}"
        members.append(fit_network(rows, ~is_raw & (rows.folds != number), weights, epochs, own_random, name))
        held_out.append(np.flatnonzero((rows.folds == number) & (rows.records >= 0)))
        log_odds.append(run_networks(members[-1:], rows.evidence[held_out[-1]])[VERDICT])
    judged, raw = np.concatenate(held_out), np.concatenate(log_odds)
    slope, intercept = calibration = calibrate(raw, rows.is_coding[judged], rows.weights[judged])
    tensors = {
        **tables._asdict(),
        **scaling,
        "calibration": calibration,
        **networks,
        **stack_members(members),
    }
    return Fit(tensors, rows.records[judged], slope * raw + intercept)


def cross_fit(
    examples: Examples,
    folds: Ints,
    start: DefaultModel | FromProteins,
    random: Generator,
    threads: int | None,
) -> tuple[Tables, Rows]:
    """The tables of all folds, and the evidence of every transcript and copy.

    Each fold is measured against tables from the others. Otherwise every mRNA would find its own
    protein among the known ones, and the networks would learn to expect that.
    """
    log.info("fitting tables")
    base = start.tables if isinstance(start, DefaultModel) else None
    proteins = FromProteins(start.tables.protein_network) if isinstance(start, DefaultModel) else start
    records = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
    counts = list(ordered_map(lambda rows: count(examples.take(rows)), records, threads))
    for own, words in zip(counts, proteins.words, strict=False):
        own.protein_words[:] |= words
    randoms = random.spawn(FOLDS)
    whole = fit_tables(reduce(operator.add, counts), base, proteins.network)

    def measure(fold: int) -> list[Rows]:
        tables = fit_tables(reduce(operator.add, counts[:fold] + counts[fold + 1 :]), base, proteins.network)
        # Starts are also asked of proteins that the model knows, whose words then show them.
        both = tables, whole if fold % 2 else tables
        originals = examples.take(records[fold])
        copies = (_measure(*copy, *both, fold) for copy in _augmented(originals, randoms[fold]))
        return [_measure(originals, records[fold], *both, fold), *copies]

    log.info("gathering evidence")
    parts = chain.from_iterable(ordered_map(measure, range(FOLDS), threads))
    rows = Rows(*map(np.concatenate, zip(*parts, strict=True)))
    return whole, rows


def standardise(evidence: Floats, base: DefaultModel | None) -> dict[str, Floats]:
    """Turn evidence into z-scores, in place, and return the tensors that do the same to new evidence."""
    mean, scale = (
        (base.tensors["feature_mean"], base.tensors["feature_scale"]) if base else _scaling(evidence)
    )
    evidence -= mean
    evidence *= scale
    return {"feature_mean": mean, "feature_scale": scale}


def calibrate(log_odds: Floats, is_coding: Bools, weights: Doubles) -> Floats:
    """Platt's slope and intercept. A weak pull towards (1, 0) keeps them sane on few or separable records."""
    design = np.column_stack([log_odds, np.ones(len(log_odds))])
    fitted = prior = np.array([1.0, 0.0])
    pull = np.diag([20.0, 4.0])
    for _ in range(200):
        probability = sigmoid(design @ fitted)
        gradient = design.T @ (weights * (probability - is_coding)) + pull @ (fitted - prior)
        curvature = (design.T * (weights * probability * (1 - probability))) @ design + pull
        fitted = fitted - np.clip(np.linalg.solve(curvature, gradient), -0.05, 0.05)
    return fitted.astype(np.float32)


def _augmented(examples: Examples, random: Generator) -> Iterator[tuple[Examples, int]]:
    for kind in (*AUGMENTATIONS, _RAW_READS):
        is_eligible = (examples.trust > 0) | (kind.of_both_classes & ~examples.is_coding)
        chosen = np.flatnonzero(is_eligible & (random.random(len(examples)) < kind.share))
        if len(chosen):
            made = kind.make(examples.take(chosen), random)
            yield replace(made, weights=kind.weight * made.weights), RAW_READ if kind is _RAW_READS else COPY


def _measure(examples: Examples, record: Ints | int, tables: Tables, start_tables: Tables, fold: int) -> Rows:
    transcripts = without_tails(examples.batch, examples.code)
    evidence, candidates = gather_evidence(transcripts, tables)
    start, end = (examples.cds - (transcripts.starts - examples.batch.offsets[:-1])[:, None]).T[:, :, None]
    starts, ends = candidates[:, :, START], candidates[:, :, END]
    is_right = ((starts - start) % 3 == 0) & (np.maximum(starts, start) < np.minimum(ends, end))
    right_orf = (is_right * examples.trust[:, None]).astype(np.float32)
    right = candidates[np.arange(len(examples)), is_right.argmax(axis=1)] * right_orf.any(axis=1)[:, None]
    rows = np.flatnonzero(start_network.may_be_cut(right))
    start_evidence = np.zeros((len(examples), start_network.COLUMNS), np.float32)
    start_evidence[rows] = start_network.gather_start_evidence(
        transcripts.select(rows), right[rows], start_tables
    )
    is_cut = (start[:, 0] <= right[:, BEGIN]) * 1.0 - (start[:, 0] == right[:, FIRST_ATG])
    is_cut *= examples.trust * start_network.may_be_cut(right)
    return Rows(
        evidence=np.hstack([evidence, gather_more_evidence(transcripts, candidates, tables)]),
        is_coding=examples.is_coding,
        weights=examples.weights,
        right_orf=right_orf,
        start_evidence=start_evidence,
        is_cut=is_cut.astype(np.float32),
        folds=np.full(len(examples), fold),
        records=np.full(len(examples), record),
    )


def _scaling(evidence: Floats) -> tuple[Floats, Floats]:
    """All candidates share one scaling, as they share one network. An empty slot's PRESENT stays negative."""
    sample = evidence[:: 1 + len(evidence) // 50_000]
    is_present = sample[:, TRANSCRIPT_COLUMNS + PRESENT : COLUMNS : ORF_COLUMNS].ravel() > 0
    parts = []
    for stage, width in (
        (sample[:, :COLUMNS], TRANSCRIPT_COLUMNS),
        (sample[:, COLUMNS:], MORE_TRANSCRIPT_COLUMNS),
    ):
        orfs = stage[:, width:].reshape(len(is_present), -1)
        parts += [standardisation(stage[:, :width]), *[standardisation(orfs[is_present])] * CANDIDATES]
    mean, scale = np.concatenate(parts, axis=1)
    mean[TRANSCRIPT_COLUMNS + PRESENT : COLUMNS : ORF_COLUMNS] = 0.5
    return mean, scale


def fit_network(
    rows: Rows, is_used: Bools, start: Weights | None, epochs: int, random: Generator, name: str
) -> dict[str, Floats]:
    """Fit one network to the class and to the right ORF, from `start` or afresh."""
    signs = np.where(rows.is_coding, -1, 1).astype(np.float32)

    def loss(backend: Backend, weights: Weights, chosen: Ints) -> Array:
        xp = backend.xp
        outputs = orf_network.forward(backend, weights, xp.asarray(rows.evidence[chosen]).T)
        class_loss = xp.logaddexp(outputs[VERDICT] * xp.asarray(signs[chosen]), xp.zeros(1))
        orf_loss = -(outputs[BELIEFS] * xp.asarray(rows.right_orf[chosen]).T).sum(0)
        return (class_loss + orf_loss).mean()

    shapes = orf_network.shapes(second_stage=rows.evidence.shape[1] > COLUMNS)
    return _fit(start, shapes, loss, rows.weights * is_used, epochs, random, name)


def fit_start_network(rows: Rows, start: Weights | None, epochs: int, random: Generator) -> dict[str, Floats]:
    chances = rows.weights * np.abs(rows.is_cut)
    if not chances.any():
        return dict(
            start or {name: np.zeros(shape, np.float32) for name, shape in start_network.shapes().items()}
        )

    def loss(backend: Backend, weights: Weights, chosen: Ints) -> Array:
        xp = backend.xp
        log_odds = start_network.forward(backend, weights, xp.asarray(rows.start_evidence[chosen]).T)
        return xp.logaddexp(-log_odds * xp.asarray(np.sign(rows.is_cut[chosen])), xp.zeros(1)).mean()

    return _fit(start, start_network.shapes(), loss, chances, 4 * epochs, random, "the network for starts")


def _fit(
    start: Weights | None,
    shapes: Shapes,
    loss: Loss,
    row_weights: Doubles,
    epochs: int,
    random: Generator,
    name: str,
) -> dict[str, Floats]:
    """Rows are drawn by weight."""
    schedule = Schedule(epochs, 512, 0.001 if start else 0.005, annealed=True, weight_decay=0.5)
    chances, size = row_weights / row_weights.sum(), max(int(row_weights.sum()), _MIN_EPOCH_ROWS)
    weights = start or initial_weights(shapes, random)
    return optimise(
        weights, loss, lambda _: random.choice(len(chances), size, p=chances), schedule, random, name
    )
