"""What each part of the default model is worth, and how it transfers to a clade that it has not seen.

It uses training data alone. Run it with `PYTHONPATH=training`.
"""

import numpy as np
from coding_model import protein_words, read_proteins, read_transcripts
from timing import print_table
from transcript_data import parser_for

from nucsift import defaults, load_model
from nucsift.coding.default import evidence_columns as columns
from nucsift.coding.default.model import run_networks
from nucsift.coding.default.network import VERDICT
from nucsift.coding.training import default
from nucsift.coding.training.examples import make_examples
from nucsift.coding.training.folds import FOLDS, assign_folds
from nucsift.coding.transcripts import without_tails
from nucsift.core.metrics import balanced_error
from nucsift.core.parallel import one_blas_thread

VALIDATION_FOLDS = 4
CLADES = {
    "Vertebrates": ("human", "mouse", "zebrafish", "other_animals", "small_proteins"),
    "Fly and worm": ("fly", "worm"),
    "Plants and algae": ("arabidopsis", "other_plants"),
    "Fungi": ("fungi",),
    "Protists": ("protists", "ciliate"),
}


def measured(examples, folds, proteins):
    start = default.FromProteins(
        load_model().tables.protein_network, protein_words(proteins, examples, folds)
    )
    _, rows = default.cross_fit(examples, folds, start, np.random.default_rng(0), None)
    default.standardise(rows.evidence, None)
    return rows


def log_odds(rows, is_training, is_calibrating):
    """Of every row, by one network."""
    is_used = is_training & (rows.records != default.RAW_READ)
    weights = default.fit_network(
        rows, is_used, None, defaults.EPOCHS["default"], np.random.default_rng(0), ""
    )
    raw, judged = run_networks([weights], rows.evidence)[VERDICT], is_calibrating & (rows.records >= 0)
    slope, intercept = default.calibrate(raw[judged], rows.is_coding[judged], rows.weights[judged])
    return slope * raw + intercept


def ablation(rows, sets):
    """One network for each variant, on six folds; calibrated and measured on the other four."""
    is_training, is_real = rows.folds >= VALIDATION_FOLDS, rows.records >= 0
    groups = [is_real & np.isin(sets[rows.records], names) for names in list(CLADES.values())[:-1]]
    groups.append(rows.records == default.COPY)
    first_orf, more_orf = columns.TRANSCRIPT_COLUMNS, columns.COLUMNS + columns.MORE_TRANSCRIPT_COLUMNS

    def without(transcript=(), orf=(), more=()):
        evidence = rows.evidence.copy()
        evidence[:, list(transcript)] = 0
        for offset in orf:
            evidence[:, first_orf + offset : columns.COLUMNS : columns.ORF_COLUMNS] = 0
        for offset in more:
            evidence[:, more_orf + offset :: columns.MORE_ORF_COLUMNS] = 0
        return rows._replace(evidence=evidence)

    variants = {
        "As shipped": lambda: rows,
        "No second stage": lambda: rows._replace(evidence=rows.evidence[:, : columns.COLUMNS]),
        "No protein network": lambda: without(more=(columns.PROTEIN_SCORE, columns.PROTEIN_SCORE + 1)),
        "No known peptides": lambda: without(
            range(columns.COLUMNS, more_orf),
            range(columns.PEPTIDES, columns.PEPTIDES + 3),
            (columns.KNOWN_RUN,),
        ),
        "No lncRNA words": lambda: without(
            (columns.NONCODING_WORDS, columns.NONCODING_WORDS + 1),
            (columns.NONCODING_ORF_WORDS, columns.NONCODING_ORF_WORDS + 1),
        ),
        "No altered copies": lambda: rows._replace(weights=rows.weights * is_real),
    }
    for name, variant in variants.items():
        is_called = log_odds(variant(), is_training, ~is_training) > 0
        judged = (group & ~is_training for group in groups)
        yield name, *(f"{100 * balanced_error(rows.is_coding[each], is_called[each]):.2f}" for each in judged)


def transfer(examples, folds, sets, proteins):
    """A clade is one fold, so that neither the tables nor the network that judge it have seen it."""
    for clade, names in CLADES.items():
        rows = measured(examples, np.where(np.isin(sets, names), 0, 1 + folds % (FOLDS - 1)), proteins)
        is_called = log_odds(rows, rows.folds > 1, rows.folds == 1) > 0
        classes = (
            (rows.folds == 0) & (rows.records >= 0) & (rows.is_coding == truth) for truth in (True, False)
        )
        wrong = ((is_called != rows.is_coding)[each] for each in classes)
        yield clade, *(f"{100 * each.mean():.1f}" if len(each) else "" for each in wrong)


def main():
    folder = parser_for(__doc__).parse_args().data
    (data, sets), proteins = read_transcripts(folder), read_proteins(folder)
    examples = make_examples(data.batch, data.is_coding, np.unique(sets, return_inverse=True)[1])
    folds = assign_folds(without_tails(data.batch), data.genes, 0)
    with one_blas_thread():
        print_table(
            ["Error, %", *list(CLADES)[:-1], "Altered copies"],
            ablation(measured(examples, folds, proteins), sets),
        )
        print_table(
            ["Clade left out", "mRNAs missed, %", "lncRNAs called coding, %"],
            transfer(examples, folds, sets, proteins),
        )


if __name__ == "__main__":
    main()
