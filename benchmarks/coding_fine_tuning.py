"""Whether `nucsift train` leaves a model worse than its base, on a clade that the base has not seen.

The base is trained here, on the other sets. Half of the clade's genes are drawn from, and half are judged.
"""

import numpy as np
from timing import print_table
from transcript_data import parser_for, read_split

from nucsift import classify_transcripts, train_model
from nucsift.coding.training.folds import assign_folds
from nucsift.coding.transcripts import without_tails
from nucsift.core.metrics import balanced_error

BASE_SETS = ("human", "fly", "arabidopsis")
NEW_SETS = ("mouse", "fungi", "other_plants")


def rows(data, sets):
    is_judged = assign_folds(without_tails(data.batch), data.genes, 0) % 2 == 0
    random = np.random.default_rng(0)

    def draw(chosen, most):
        return data.batch.take(random.permutation(np.flatnonzero(chosen))[:most])

    def error(model, chosen):
        calls = classify_transcripts(data.batch.take(np.flatnonzero(chosen)), model=model)
        return f"{100 * balanced_error(data.is_coding[chosen], calls['probability'] >= 0.5):.2f}"

    in_base = np.isin(sets, BASE_SETS)
    base = train_model(
        draw(in_base & data.is_coding, 15_000), draw(in_base & ~data.is_coding, 15_000), base=None
    )
    for name in NEW_SETS:
        mrnas, lncrnas = ((sets == name) & ~is_judged & (data.is_coding == truth) for truth in (True, False))
        given = [
            (draw(mrnas, 3000), None),
            *((draw(mrnas, most), draw(lncrnas, most)) for most in (150, 3000)),
        ]
        models = [base, *(train_model(*classes, base=base, compare=False) for classes in given)]
        yield name, *(error(model, (sets == name) & is_judged) for model in models)


def main():
    data, sets = read_split(parser_for(__doc__).parse_args().data, "train")
    print_table(
        ["Error, %", "Base", "3,000 mRNAs alone", "150 of each", "Up to 3,000 of each"], rows(data, sets)
    )


if __name__ == "__main__":
    main()
