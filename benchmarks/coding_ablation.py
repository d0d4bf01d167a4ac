"""What each part of the default model is worth, and how it transfers. Uses training data alone."""

import numpy as np
from timing import print_table
from transcript_data import parser_for, read_split

from nucsift import defaults
from nucsift.coding.csn import network as csn
from nucsift.coding.default import evidence_columns as columns
from nucsift.coding.default.model import DefaultModel, run_network
from nucsift.coding.nn.layers import PREDICTION
from nucsift.coding.training import default, paper
from nucsift.coding.training.examples import make_examples
from nucsift.coding.training.folds import assign_folds
from nucsift.coding.transcripts import without_tails
from nucsift.core.metrics import balanced_error
from nucsift.core.parallel import one_blas_thread

VALIDATION_FOLDS = 4


def errors(log_odds, is_coding, groups):
    return [f"{100 * balanced_error(is_coding[rows], log_odds[rows] > 0):.2f}" for rows in groups]


def ablation(examples, folds, species):
    """One network for each variant, on six folds; calibrated and measured on the other four."""
    _, rows = default.cross_fit(examples, folds, None, np.random.default_rng(0), None)
    default.standardise(rows.evidence, None)
    is_training, is_real = rows.folds >= VALIDATION_FOLDS, rows.records >= 0
    judged, copies = np.flatnonzero(~is_training & is_real), np.flatnonzero(~is_training & ~is_real)
    truth, groups = (
        rows.is_coding[judged],
        [species[rows.records[judged]] == name for name in np.unique(species)],
    )
    first_orf, width = columns.TRANSCRIPT_COLUMNS, columns.ORF_COLUMNS

    def in_each_orf(*offsets):
        return [column for offset in offsets for column in range(first_orf + offset, columns.COLUMNS, width)]

    def orf_network(blanked=(), is_used=is_training):
        evidence = rows.evidence.copy()
        evidence[:, blanked] = -0.5
        random = np.random.default_rng(0)
        weights = default.fit_network(
            rows._replace(evidence=evidence), is_used, None, defaults.EPOCHS["default"], random, ""
        )
        return lambda chosen: run_network(weights, evidence[chosen])[0]

    def class_similarity_network():
        random, chances = np.random.default_rng(0), rows.weights * is_training
        drawn = random.choice(len(chances), int(chances.sum()), p=chances / chances.sum())
        features = rows.evidence[:, : first_orf + 2 * width]
        weights = paper.fit_network(
            features[drawn], rows.is_coding[drawn], defaults.EPOCHS["default"], None, random
        )
        means = csn.convolve_references(
            PREDICTION, weights, paper.class_means(features[drawn], rows.is_coding[drawn])
        )
        return lambda chosen: np.subtract(
            *np.log(csn.similarities(PREDICTION, weights, features[chosen].T, means) + 1e-6)
        )

    dna_words = [columns.NONCODING_WORDS, columns.NONCODING_WORDS + 1]
    variants = {
        "As shipped": orf_network,
        "The paper's network on the same evidence": class_similarity_network,
        "One candidate ORF": lambda: orf_network(range(first_orf + width, columns.COLUMNS)),
        "No known peptides": lambda: orf_network(in_each_orf(*range(columns.PEPTIDES, columns.PEPTIDES + 3))),
        "No lncRNA words": lambda: orf_network(
            dna_words + in_each_orf(columns.NONCODING_ORF_WORDS, columns.NONCODING_ORF_WORDS + 1)
        ),
        "No altered copies": lambda: orf_network(is_used=is_training & is_real),
    }
    for name, fit in variants.items():
        score = fit()
        slope, intercept = default.calibrate(score(judged), truth, rows.weights[judged])
        on_copies = errors(slope * score(copies) + intercept, rows.is_coding[copies], [slice(None)])
        yield name, *errors(slope * score(judged) + intercept, truth, groups), *on_copies


def transfer(examples, folds, species):
    """The whole model, tables included, without one species."""
    for name in np.unique(species):
        others, own = np.flatnonzero(species != name), np.flatnonzero(species == name)
        tensors, _, _ = default.fit_default_model(
            examples.take(others), folds[others], None, defaults.EPOCHS["default"], 0, None
        )
        log_odds = DefaultModel(tensors, {}).score(without_tails(examples.batch).select(own)).log_odds
        truth = examples.is_coding[own]
        missed, false = np.mean(log_odds[truth] <= 0), np.mean(log_odds[~truth] > 0)
        yield name, *errors(log_odds, truth, [slice(None)]), f"{100 * missed:.1f}", f"{100 * false:.1f}"


def main():
    data, species = read_split(parser_for(__doc__).parse_args().data, "train")
    examples = make_examples(data.batch, data.is_coding, np.unique(species, return_inverse=True)[1])
    folds = assign_folds(without_tails(data.batch), data.genes, 0)
    with one_blas_thread():
        print_table(["Error, %", *np.unique(species), "altered copies"], ablation(examples, folds, species))
        print_table(
            ["Species left out", "Error, %", "mRNAs missed", "lncRNAs called coding"],
            transfer(examples, folds, species),
        )


if __name__ == "__main__":
    main()
