"""When to refit a base model, and what to do instead. A refit on few or one-sided data is often worse."""

import numpy as np

from nucsift.coding.default.model import MEMBERS, DefaultModel
from nucsift.coding.training.default import Fit
from nucsift.coding.training.examples import Examples
from nucsift.coding.training.tables import count
from nucsift.coding.transcripts import without_tails
from nucsift.core.arrays import Bools, Ints
from nucsift.core.metrics import class_weights
from nucsift.io.tensor_files import Tensors

# A model fitted to decoys calls up to about this share of real lncRNAs coding. Only a base that misses more
# of the mRNAs is surely worse.
_MANY_MISSED = 0.2
_ONE_SIDED_95 = 1.645


def with_new_words(base: DefaultModel, examples: Examples, folds: Ints) -> Fit:
    """The base, knowing these proteins and lncRNAs. It is measured on the genes that a refit holds out."""

    def knowing(tensors: Tensors, rows: Ints) -> Tensors:
        counts = count(examples.take(rows))
        words = {"protein_words": counts.protein_words, "noncoding_words": counts.noncoding_words}
        return {**tensors, **{name: tensors[name] | new for name, new in words.items()}}

    held_out = np.concatenate([np.flatnonzero(folds == fold) for fold in range(MEMBERS)])
    tensors = knowing(base.tensors, np.flatnonzero(folds >= MEMBERS))
    scores = DefaultModel(tensors, {}).score(without_tails(examples.batch, examples.code).select(held_out))
    return Fit(knowing(tensors, held_out), held_out, scores.log_odds, kept_base=True)


def misses_many(fit: Fit) -> bool:
    """For a fit to mRNAs alone."""
    return bool(np.mean(fit.log_odds < 0) > _MANY_MISSED)


def is_better(fit: Fit, rival: Fit, is_coding: Bools) -> bool:
    """Whether it errs no more often on the same held-out records, and its log-loss is lower beyond chance."""
    truth = is_coding[fit.held_out]
    weights, signs = class_weights(truth), np.where(truth, -1, 1)
    ours, theirs = (signs * each.log_odds for each in (fit, rival))
    gains = weights * (np.logaddexp(0, theirs) - np.logaddexp(0, ours))
    is_clear = gains.sum() > _ONE_SIDED_95 * gains.std() * np.sqrt(len(gains))
    return bool(is_clear and weights @ (ours > 0) <= weights @ (theirs > 0))
