"""The shipped models on the test and published sets: errors, calibration and ORFs. For reporting only."""

import re

import numpy as np
from timing import print_table
from transcript_data import parser_for, read_split

from nucsift import Table, classify_transcripts
from nucsift.core.metrics import calibration_error

MODELS = ("default", "csn-paper")
CLADES = {
    **dict.fromkeys(("human", "mouse", "nanopore", "csn_test2", "deepcpp_small_orf"), "Mammals"),
    "zebrafish": "Fish",
    **dict.fromkeys(("fly", "worm"), "Invertebrates"),
    **dict.fromkeys(("arabidopsis", "other_plants"), "Plants"),
    **dict.fromkeys(("pombe", "pombe_contigs"), "Fungi"),
    **dict.fromkeys(("plasmodium", "perkinsela", "ciliate"), "Protists"),
    "housekeeping": "Several",
}
LONG_ORF = re.compile(r"ATG(?:(?!TAA|TAG|TGA)...){100}")


def annotated_cds(data):
    """Each record's `cds=` (zeros without one), and whether it has both a start and a stop."""
    spans, is_complete = np.zeros((len(data.batch), 2), int), np.zeros(len(data.batch), bool)
    for row, header in enumerate(data.batch.headers):
        if found := re.search(r"cds=(\d+)-(\d+)", header):
            spans[row] = start, end = int(found[1]), int(found[2])
            text = data.batch.sequence(row)[start - 1 : end]
            is_complete[row] = text.startswith("ATG") and text.endswith(("TAA", "TAG", "TGA"))
    return spans, is_complete


def set_by_set(batch, subsets, model):
    """One run for each set, since strand, code and reads are learned from a whole input."""
    rows = [np.flatnonzero(is_member) for is_member in subsets.values()]
    tables = [classify_transcripts(batch.take(own), model=model) for own in rows]
    return Table.concatenate(tables).take(np.argsort(np.concatenate(rows)))


def error_rows(truth, tables, subsets):
    for name, rows in subsets.items():
        classes = [rows & truth, rows & ~truth]
        wrong = {model: (np.array(tables[model]["label"]) == "coding") != truth for model in MODELS}
        rates = {
            model: [100 * wrong[model][each].mean() for each in classes if each.any()] for model in MODELS
        }
        calibration = (
            f"{calibration_error(truth[rows], tables['default']['probability'][rows]):.3f}"
            if all(each.any() for each in classes)
            else ""
        )
        yield (
            CLADES.get(name, "Mammals"),
            name,
            " + ".join(f"{each.sum():,}" for each in classes),
            f"{np.mean(rates['default']):.2f}",
            " / ".join(f"{rate:.1f}" for rate in rates["default"]),
            calibration,
            f"{np.mean(rates['csn-paper']):.2f}",
        )


def orf_rows(tables, spans, subsets):
    for name, rows in subsets.items():
        missed = (
            np.array(tables[model][column])[rows] != spans[rows, end]
            for end, column in ((1, "orf_end"), (0, "orf_start"))
            for model in MODELS
        )
        yield name, rows.sum(), *(f"{100 * each.mean():.1f}" for each in missed)


def main():
    folder = parser_for(__doc__).parse_args().data
    for split in ("test", "published"):
        data, species = read_split(folder, split)
        subsets = {name: species == name for name in sorted(set(species), key=list(CLADES).index)}
        tables = {model: set_by_set(data.batch, subsets, model) for model in MODELS}
        if split == "test":
            spans, is_complete = annotated_cds(data)
            is_mammal = subsets["human"] | subsets["mouse"]
            has_long_orf = np.array(
                [bool(LONG_ORF.search(data.batch.sequence(row))) for row in range(len(species))]
            )
            subsets["mammals, no ORF over 100 codons"] = is_mammal & ~has_long_orf
            subsets["mammals, partial CDS"] = is_mammal & (
                ~data.is_coding | ((spans[:, 1] > 0) & ~is_complete)
            )
            print_table(
                [
                    "Complete CDSs",
                    "Records",
                    "Stop missed, %",
                    "by the longest ORF",
                    "Start missed, %",
                    "by the longest ORF",
                ],
                orf_rows(tables, spans, {name: subsets[name] & is_complete for name in ("human", "mouse")}),
            )
        print_table(
            [
                "Clade",
                split.title(),
                "mRNAs + lncRNAs",
                "Error, %",
                "mRNAs / lncRNAs",
                "Calibration error",
                "`csn-paper` error, %",
            ],
            error_rows(data.is_coding, tables, subsets),
        )


if __name__ == "__main__":
    main()
