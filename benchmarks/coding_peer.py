"""The errors of `coding` and of CPAT 3 on held-out genes. Needs `pip install cpat`, R and GNU time.

CPAT is trained on each species' own transcripts, and gets the ORF rule and cutoff that suit the test.
"""

import tempfile
from pathlib import Path

import numpy as np
from coding_speed import build_cpat_model, run_cpat, write
from timing import print_table
from transcript_data import parser_for

from nucsift import classify_transcripts
from nucsift.coding.labelled import read_labelled
from nucsift.core.metrics import balanced_error
from nucsift.io.peer_calls import read_calls


def row(data, species, folder):
    train, test = (
        read_labelled(
            *([data / f"transcripts/{split}/{species}.{name}.fa.gz"] for name in ("coding", "noncoding")),
            None,
            None,
        )
        for split in ("train", "test")
    )
    build_cpat_model(train, folder, step=1)
    errors = []
    for best_orf in "pl":  # By probability, or by length.
        run_cpat(write(folder / "test.fa", test.batch), folder, f"--best-orf={best_orf}")
        calls = read_calls(folder / "cpat.ORF_prob.best.tsv")
        scores = np.array([calls.get(f"T0.{row}", (0,))[0] for row in range(len(test.batch))])
        errors += [balanced_error(test.is_coding, scores >= cutoff) for cutoff in np.linspace(0.01, 0.99, 99)]
    ours = balanced_error(test.is_coding, np.array(classify_transcripts(test.batch)["label"]) == "coding")
    return species, f"{100 * ours:.1f}", f"{100 * min(errors):.1f}"


if __name__ == "__main__":
    data = parser_for(__doc__).parse_args().data.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        names = ("human", "mouse", "zebrafish", "fly", "worm", "arabidopsis")
        print_table(["Species", "nucsift", "CPAT"], (row(data, name, Path(scratch)) for name in names))
