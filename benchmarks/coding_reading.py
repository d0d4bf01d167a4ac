"""How often `--strand auto` and `--code auto` are right, on samples of the test sets. For reporting only."""

import logging

import numpy as np
from timing import print_table
from transcript_data import parser_for, read_split

from nucsift import classify_transcripts

SPECIES = ("arabidopsis", "fly", "human", "mouse", "other_plants", "pombe", "worm", "zebrafish")
SIZES, REPEATS = (20, 100, 1000), 5


def main():
    logging.disable()
    data, species = read_split(parser_for(__doc__).parse_args().data, "test")
    random = np.random.default_rng(0)

    def share_right(names, is_wanted, turned, code, size):
        right = []
        for name in names * (REPEATS * len(SPECIES) // len(names)):
            rows = random.permutation(np.flatnonzero((species == name) & is_wanted))[:size]
            batch = data.batch.take(rows).reverse_complement(random.random(len(rows)) < turned)
            about = classify_transcripts(batch).about
            right.append((about["strand"], about["code"]) == ("both" if turned else "forward", code))
        return f"{100 * np.mean(right):.0f}"

    inputs = {
        "Oriented, both classes": (SPECIES, True, 0, 1),
        "Oriented, lncRNAs alone": (SPECIES, ~data.is_coding, 0, 1),
        "Unoriented, both classes": (SPECIES, True, 0.5, 1),
        "Plasmodium, oriented": (("plasmodium",), True, 0, 1),
        "A ciliate, oriented": (("ciliate",), True, 0, 6),
        "A ciliate, unoriented": (("ciliate",), True, 0.5, 6),
    }
    print_table(
        ["Read rightly, %", *(f"Up to {size:,} records" for size in SIZES)],
        ([label, *(share_right(*kind, size) for size in SIZES)] for label, kind in inputs.items()),
    )


if __name__ == "__main__":
    main()
