"""Training the default model."""

import logging
import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nucsift.coding.default import network as orf_network
from nucsift.coding.default.candidates import CANDIDATES, END, START
from nucsift.coding.default.evidence import Tables, gather_evidence
from nucsift.coding.default.evidence_columns import ORF_COLUMNS, PRESENT, TRANSCRIPT_COLUMNS
from nucsift.coding.default.model import MEMBERS, DefaultModel, run_network
from nucsift.coding.nn.layers import Array, Backend, Weights
from nucsift.coding.training import augmentation
from nucsift.coding.training.examples import Examples
from nucsift.coding.training.folds import FOLDS
from nucsift.coding.training.loop import Schedule, initial_weights, optimise, stack_members, standardisation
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
    Augmentation(augmentation.truncated, 1.0, 0.15, of_both_classes=True),
    Augmentation(augmentation.truncated, 1.0, 0.15, of_both_classes=True),
    Augmentation(augmentation.noisy, 0.15, 0.2, of_both_classes=True),
    Augmentation(augmentation.gc_shifted, 0.25, 0.3, of_both_classes=True),
    Augmentation(augmentation.shortened, 0.3, 0.05),
    Augmentation(augmentation.exon_skipped, 0.25, 0.05),
    Augmentation(augmentation.bare, 0.05, 0.2),
    Augmentation(augmentation.antisense, 0.2, 0.3),
)


class Rows(NamedTuple):
    """What a network learns from.

    `right_orf` weighs each candidate as the true CDS. `records` numbers the transcript, or is -1 for a copy.
    """

    evidence: Floats
    is_coding: Bools
    weights: Doubles
    right_orf: Floats
    folds: Ints
    records: Ints


def fit_default_model(
    examples: Examples, folds: Ints, base: DefaultModel | None, epochs: int, seed: int, threads: int | None
) -> tuple[Tensors, Ints, Floats]:
    """The tensors of a `DefaultModel`, then the held-out records and their log-odds.

    Each network leaves out another fold and is judged on it, so that the ensemble learns from all.
    """
    random = np.random.default_rng(seed)
    tables, rows = cross_fit(examples, folds, base.tables if base else None, random, threads)
    scaling = standardise(rows.evidence, base)
    members, held_out, log_odds = [], [], []
    for number, own_random in enumerate(random.spawn(MEMBERS)):
        start = base.members[number] if base else None
        name = f"network {number + 1} of {MEMBERS}"
        members.append(fit_network(rows, rows.folds != number, start, epochs, own_random, name))
        held_out.append(np.flatnonzero((rows.folds == number) & (rows.records >= 0)))
        log_odds.append(run_network(members[-1], rows.evidence[held_out[-1]])[0])
    judged, raw = np.concatenate(held_out), np.concatenate(log_odds)
    slope, intercept = calibration = calibrate(raw, rows.is_coding[judged], rows.weights[judged])
    tensors = {**tables._asdict(), **scaling, "calibration": calibration, **stack_members(members)}
    return tensors, rows.records[judged], slope * raw + intercept


def cross_fit(
    examples: Examples, folds: Ints, base: Tables | None, random: Generator, threads: int | None
) -> tuple[Tables, Rows]:
    """The tables of all folds, and the evidence of every transcript and copy.

    Each fold is measured against tables from the others. Otherwise every mRNA would find its own
    protein among the known ones, and the networks would learn to expect that.
    """
    log.info("fitting tables")
    records = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
    counts = list(ordered_map(lambda rows: count(examples.take(rows)), records, threads))
    randoms = random.spawn(FOLDS)

    def measure(fold: int) -> list[Rows]:
        tables = fit_tables(reduce(operator.add, counts[:fold] + counts[fold + 1 :]), base)
        originals = examples.take(records[fold])
        parts = [
            _measure(part, tables, fold) for part in chain([originals], _augmented(originals, randoms[fold]))
        ]
        parts[0].records[:] = records[fold]
        return parts

    log.info("gathering evidence")
    parts = chain.from_iterable(ordered_map(measure, range(FOLDS), threads))
    return fit_tables(reduce(operator.add, counts), base), Rows(
        *map(np.concatenate, zip(*parts, strict=True))
    )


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


def _augmented(examples: Examples, random: Generator) -> Iterator[Examples]:
    for kind in AUGMENTATIONS:
        is_eligible = (examples.trust > 0) | (kind.of_both_classes & ~examples.is_coding)
        chosen = np.flatnonzero(is_eligible & (random.random(len(examples)) < kind.share))
        if len(chosen):
            made = kind.make(examples.take(chosen), random)
            yield replace(made, weights=kind.weight * made.weights)


def _measure(examples: Examples, tables: Tables, fold: int) -> Rows:
    transcripts = without_tails(examples.batch, examples.code)
    evidence, candidates = gather_evidence(transcripts, tables)
    start, end = (examples.cds - (transcripts.starts - examples.batch.offsets[:-1])[:, None]).T[:, :, None]
    starts, ends = candidates[:, :, START], candidates[:, :, END]
    is_right = ((starts - start) % 3 == 0) & (np.maximum(starts, start) < np.minimum(ends, end))
    right_orf = (is_right * examples.trust[:, None]).astype(np.float32)
    folds = np.full(len(examples), fold)
    records = np.full(len(examples), -1)
    return Rows(evidence, examples.is_coding, examples.weights, right_orf, folds, records)


def _scaling(evidence: Floats) -> tuple[Floats, Floats]:
    """All candidates share one scaling, as they share one network. An empty slot's PRESENT stays negative."""
    sample = evidence[:: 1 + len(evidence) // 50_000]
    orfs = sample[:, TRANSCRIPT_COLUMNS:].reshape(-1, ORF_COLUMNS)
    orf_mean, orf_scale = standardisation(orfs[orfs[:, PRESENT] > 0])
    orf_mean[PRESENT] = 0.5
    mean, scale = standardisation(sample[:, :TRANSCRIPT_COLUMNS])
    return np.concatenate([mean, *[orf_mean] * CANDIDATES]), np.concatenate(
        [scale, *[orf_scale] * CANDIDATES]
    )


def fit_network(
    rows: Rows, is_used: Bools, start: Weights | None, epochs: int, random: Generator, name: str
) -> dict[str, Floats]:
    """Fit one network to the class and to the right ORF, from `start` or afresh. Rows are drawn by weight."""
    total = rows.weights[is_used].sum()
    chances = rows.weights * is_used / total
    epoch_size = max(int(total), _MIN_EPOCH_ROWS)
    signs = np.where(rows.is_coding, -1, 1).astype(np.float32)
    schedule = Schedule(epochs, 512, 0.001 if start else 0.005, annealed=True, weight_decay=0.5)
    start = start or initial_weights(orf_network.shapes(), random)

    def loss(backend: Backend, weights: Weights, chosen: Ints) -> Array:
        xp = backend.xp
        outputs = orf_network.forward(backend, weights, xp.asarray(rows.evidence[chosen]).T)
        class_loss = xp.logaddexp(outputs[0] * xp.asarray(signs[chosen]), xp.zeros(1))
        orf_loss = -(outputs[1:] * xp.asarray(rows.right_orf[chosen]).T).sum(0)
        return (class_loss + orf_loss).mean()

    return optimise(
        start, loss, lambda _: random.choice(len(chances), epoch_size, p=chances), schedule, random, name
    )
