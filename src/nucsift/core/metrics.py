"""How well calls and scores match the truth."""

import math
from typing import NamedTuple

import numpy as np

from nucsift.core.arrays import Bools, Doubles, Ints

_Z_95 = 1.959963984540054
_REPLICATES = 1000


class Estimate(NamedTuple):
    """A figure with its 95% interval. NaN where it is undefined."""

    value: float
    low: float
    high: float


class McNemar(NamedTuple):
    only_first_right: int
    only_second_right: int
    chi_squared: float
    p_value: float


def balanced_error(truth: Bools, called: Bools) -> float:
    """The mean of the two classes' error rates."""
    return float(np.mean(~called[truth]) + np.mean(called[~truth])) / 2


def class_weights(truth: Bools) -> Doubles:
    """Weights that give each class a total of one half."""
    return np.where(truth, 0.5 / max(truth.sum(), 1), 0.5 / max((~truth).sum(), 1))


def calibration_curve(truth: Bools, probability: Doubles, bins: int = 10) -> tuple[Doubles, Doubles, Doubles]:
    """For each occupied bin, with classes weighted equally: mean probability, share of positives, weight."""
    places = np.minimum((probability * bins).astype(np.int64), bins - 1)
    weights = class_weights(truth)
    total, stated, observed = (np.bincount(places, weights * value) for value in (1, probability, truth))
    used = total > 0
    return stated[used] / total[used], observed[used] / total[used], total[used].astype(np.float64)


def calibration_error(truth: Bools, probability: Doubles) -> float:
    stated, observed, weights = calibration_curve(truth, probability)
    return float(weights @ np.abs(stated - observed))


def call_metrics(truth: Bools, called: Bools) -> dict[str, Estimate]:
    """Proportions get Wilson's interval; F1 and MCC a bootstrap within each class."""
    positives, negatives = int(truth.sum()), int((~truth).sum())
    hits, false_hits = int(called[truth].sum()), int(called[~truth].sum())
    random = np.random.default_rng(0)
    tp = np.append(hits, random.binomial(positives, hits / positives, _REPLICATES)).astype(float)
    fp = np.append(false_hits, random.binomial(negatives, false_hits / negatives, _REPLICATES)).astype(float)
    tn, fn = negatives - fp, positives - tp
    margins = np.sqrt((tp + fp) * (tn + fn) * positives * negatives)
    return {
        "accuracy": _wilson(hits + negatives - false_hits, len(truth)),
        "sensitivity": _wilson(hits, positives),
        "specificity": _wilson(negatives - false_hits, negatives),
        "precision": _wilson(hits, hits + false_hits),
        "f1": _bootstrapped(2 * tp / (2 * tp + fp + fn)),
        "mcc": _bootstrapped((tp * tn - fp * fn) / np.maximum(margins, 1)),
    }


def ranking_metrics(truth: Bools, scores: Doubles) -> dict[str, Estimate]:
    """The areas under the ROC and precision-recall curves, with a bootstrap within each class."""
    counts = _counts_by_rank(truth, scores)
    random = np.random.default_rng(0)
    areas = [_areas(*counts)]
    for _ in range(_REPLICATES):
        areas.append(_areas(*(random.multinomial(count.sum(), count / count.sum()) for count in counts)))
    roc, precision_recall = np.array(areas).T
    return {"roc_auc": _bootstrapped(roc), "pr_auc": _bootstrapped(precision_recall)}


def ranking_curves(truth: Bools, scores: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """False-positive rate, recall and precision at each corner of the curves, from the strictest cutoff."""
    tp, fp = (count.cumsum() for count in _counts_by_rank(truth, scores))
    return fp / fp[-1], tp / tp[-1], tp / (tp + fp)


def mcnemar(first_right: Bools, second_right: Bools) -> McNemar:
    """McNemar's test, with continuity correction, that two classifiers err equally often."""
    first = int((first_right & ~second_right).sum())
    second = int((second_right & ~first_right).sum())
    chi_squared = (abs(first - second) - 1) ** 2 / (first + second) if first + second else 0.0
    return McNemar(first, second, chi_squared, math.erfc(math.sqrt(chi_squared / 2)))


def _counts_by_rank(truth: Bools, scores: Doubles) -> tuple[Ints, Ints]:
    """Positives and negatives at each score, from the highest. A run of negatives counts as one score."""
    values, ranks = np.unique(-scores, return_inverse=True)
    has_positive = np.bincount(ranks[truth], minlength=len(values)) > 0
    steps = np.cumsum(has_positive | np.append(True, has_positive[:-1])) - 1
    positives, negatives = (
        np.bincount(steps[ranks[rows]], minlength=steps[-1] + 1) for rows in (truth, ~truth)
    )
    return positives, negatives


def _areas(positives: Ints, negatives: Ints) -> tuple[float, float]:
    tp, fp = positives.cumsum(), negatives.cumsum()
    roc = negatives @ (tp - positives / 2) / (tp[-1] * fp[-1])
    return float(roc), float(positives @ (tp / np.maximum(tp + fp, 1)) / tp[-1])


def _wilson(count: int, total: int) -> Estimate:
    if not total:
        return Estimate(math.nan, math.nan, math.nan)
    centre = (count + _Z_95**2 / 2) / (total + _Z_95**2)
    half = _Z_95 * math.sqrt(count * (total - count) / total + _Z_95**2 / 4) / (total + _Z_95**2)
    return Estimate(count / total, max(centre - half, 0.0), min(centre + half, 1.0))


def _bootstrapped(value_then_replicates: Doubles) -> Estimate:
    low, high = np.percentile(value_then_replicates[1:], [2.5, 97.5])
    return Estimate(float(value_then_replicates[0]), float(low), float(high))
