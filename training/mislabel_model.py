"""Fit the weights that score conflicts of labels, and their thresholds, and write them into the package.

    python training/mislabel_model.py DATA

Errors are planted in samples of the libraries below. Each library is then scored by a fit to the others,
which gives the figures that are printed. No sequence of the development
tasks is used.
"""

import argparse
import json
import pickle
import random
import re
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from planted_sets import read_table
from sklearn.linear_model import LogisticRegression

from nucsift.barcodes.mislabels.conflicts import find_conflicts
from nucsift.barcodes.mislabels.evidence import describe, is_beyond_judgement
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.mislabels.scoring import LEVELS, WEIGHTS_PATH, levels_of
from nucsift.barcodes.mislabels.unsound import find_unsound
from nucsift.barcodes.taxonomy.indexed_library import index_library
from nucsift.core.parallel import one_blas_thread
from nucsift.io.library.read import read_library

SOURCES = {
    "insect COI": ("insect_coi_bold", "COI", 50),
    "BOLD's fish COI": ("fish_coi_bold", None, 40),
    "fungal ITS2": ("fungi_its2", None, 24),
    "GenBank's fish COI": ("fish_coi_one_per_species", None, 12),
    "fish 12S": ("fish_12s", None, 24),
    "fish 16S": ("fish_16s", None, 16),
    "plant matK": ("plant_rbcl_matk", "matK", 12),
    "plant ITS2": ("plant_its2", None, 24),
    "fungal ITS": ("fungi_its", None, 24),
}
"""Each library's file, its marker, and the samples that are drawn from it."""
RANKS = ("order", "family", "genus", "species")
SIZES = (100, 400, 2000, 6000, 6000)
MOST_PLANTED = 0.025  # At each rank.
IN_COPIES = 0.12
PENALTY = 10
THRESHOLDS = ("wrong", "sure", "doubtful")
RIGHT_SUGGESTIONS = 0.95
DOUBTS_SHOWN = 0.5
"""The share of the planted conflicts below the threshold that are still called ambiguous."""


def library(data, file, marker=None):
    found = read_library(data / "barcodes" / "libraries" / f"{file}.tsv.gz", marker=marker, ranks=RANKS)
    batch = found.batch.without_gaps()
    return [(names, batch.sequence(row)) for row, names in enumerate(found.lineages)]


@cache
def records_of(data, source):
    tasks = (data / "barcodes" / "tasks").glob("audit.*")
    reported = {record["sequence"].replace("-", "") for path in tasks for record in read_table(path)}
    records = library(data, *SOURCES[source][:2])
    return [own for own in records if all(own[0]) and 100 <= len(own[1]) <= 1700 and own[1] not in reported]


def draw_sample(records, size, draw):
    """Whole families, their species thinned alike."""
    most, families, counts = draw.choice([1, 3, 8, 100, 100]), defaultdict(list), Counter()
    for record in draw.sample(records, len(records)):
        counts[record[0]] += 1
        if counts[record[0]] <= most:
            families[record[0][:2]].append(record)
    chosen, by_order = [], draw.random() < 0.5
    keys = sorted(draw.sample(sorted(families), len(families)), key=lambda key: key[0] * by_order)
    start = draw.randrange(len(keys))
    for key in keys[start:] + keys[:start]:
        chosen += sorted(families[key])[: min(size - len(chosen), size // 3)]
    return chosen


def plant(records, draw):
    """The records as they are labelled, and each one's true lineage.

    A record takes another's label, which half of the time then loses that record. Some come in near-copies.
    """
    labelled, truth, used = list(records), [names for names, _ in records], set()
    for depth in range(len(RANKS)):
        sisters = defaultdict(list)
        for row, (names, _) in enumerate(records):
            sisters[names[:depth]].append(row)
        for row in draw.sample(range(len(records)), round(draw.uniform(0, MOST_PLANTED) * len(records))):
            names, sequence = records[row]
            donors = draw.choices(sisters[names[:depth]], k=20)
            donor = next((own for own in donors if records[own][0][depth] != names[depth]), row)
            if donor == row or {row, donor} & used:
                continue
            used |= {row, donor}
            labelled[row] = (records[donor][0], sequence)
            if draw.random() < 0.5:
                labelled[donor] = None
            for _ in range(draw.randint(1, 3) * (draw.random() < IN_COPIES)):
                site = draw.randrange(len(sequence))
                changed = sequence[:site] + draw.choice("ACGT") + sequence[site + 1 :]
                labelled.append((records[donor][0], draw.choice([sequence, changed])))
                truth.append(names)
    return zip(*(pair for pair in zip(labelled, truth, strict=True) if pair[0]), strict=True)


def indexed_sample(records):
    lineages, sequences = zip(*records, strict=True)
    batch = read_library({str(row): sequence for row, sequence in enumerate(sequences)}).batch
    return index_library(batch, np.arange(len(batch)), RANKS, lineages, 1)


def run_sample(data, job):
    """A sample's conflicts: their evidence, and what is true of them."""
    draw = random.Random(str(job))
    records, truth = plant(draw_sample(records_of(data, job[0]), draw.choice(SIZES), draw), draw)
    with one_blas_thread():
        indexed = indexed_sample(records)
        evidence = LeaveOneOut(indexed, 20_000, 1)
        find_unsound(evidence)
        evidence.fit()
        everyone = np.arange(len(indexed.targets))
        cases = find_conflicts(evidence, everyone, evidence.odds(everyone))
    rows = indexed.haplotypes.representative_records
    is_planted = np.array([truth[row] != records[row][0] for row in rows])
    suggested = [indexed.taxonomy.names[rival] for rival in cases.rivals]
    true_names = [truth[row][rank] for row, rank in zip(rows[cases.haplotypes], cases.ranks, strict=True)]
    facts = {
        "planted": is_planted[cases.haplotypes],
        "right": np.array(suggested, str) == np.array(true_names, str),
        "open": ~is_beyond_judgement(evidence, cases, np.ones(len(cases), np.bool_)),
        "source": np.full(len(cases), job[0], object),
        "level": levels_of(evidence, cases),
        "sure": cases.sureness,
        "copies": indexed.haplotypes.copies[cases.haplotypes],
    }
    return describe(evidence, cases), facts


def joined(parts):
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def fit(evidence, facts):
    """Logistic regression, twice: the second time without the clearest of the libraries' own errors."""
    inputs, is_planted = np.column_stack(list(evidence.values())), facts["planted"]
    weights = np.zeros((LEVELS, inputs.shape[1]))
    for level in range(LEVELS):
        rows = np.flatnonzero(facts["level"] == level)
        mean, scale = inputs[rows].mean(0), inputs[rows].std(0) + 1e-6
        for _ in range(2):
            model = LogisticRegression(C=1 / PENALTY, max_iter=300)
            model.fit((inputs[rows] - mean) / scale, is_planted[rows], np.minimum(facts["copies"][rows], 4))
            rows = rows[is_planted[rows] | (model.decision_function((inputs[rows] - mean) / scale) < 0)]
        weights[level] = model.coef_[0] / scale
    return weights


def score(weights, evidence, facts):
    return (np.column_stack(list(evidence.values())) * weights[facts["level"]]).sum(1)


def measure(margins, facts, sure_from):
    """F1 over the records in conflict, and the share of right suggestions."""
    is_called = (margins >= 0) & (facts["sure"] > sure_from) & facts["open"]
    is_found, copies = is_called & facts["planted"], facts["copies"]
    f1 = 2 * copies[is_found].sum() / max(copies[is_called].sum() + copies[facts["planted"]].sum(), 1)
    return f1, facts["right"][is_found].sum() / max(is_found.sum(), 1)


def thresholds(scores, facts):
    """In the order of `THRESHOLDS`: the best F1 with enough right suggestions."""
    grid = product(np.quantile(scores, np.linspace(0.1, 0.99, 200)), (0.6, 0.7, 0.8))
    figures = {(wrong, sure): measure(scores - wrong, facts, sure) for wrong, sure in grid}
    wrong, sure = max(figures, key=lambda key: (min(figures[key][1], RIGHT_SUGGESTIONS), figures[key][0]))
    return wrong, sure, np.quantile(scores[facts["planted"] & (scores < wrong)] - wrong, 1 - DOUBTS_SHOWN)


def part(columns, rows):
    return {name: values[rows] for name, values in columns.items()}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds barcodes/")
    parser.add_argument("--cache", type=Path, help="keep the samples' evidence in this file, or reuse it")
    options = parser.parse_args()
    if options.cache and options.cache.exists():
        samples = pickle.loads(options.cache.read_bytes())
    else:
        jobs = [(name, number) for name, source in SOURCES.items() for number in range(source[2])]
        with ProcessPoolExecutor() as pool:
            samples = list(pool.map(partial(run_sample, options.data), jobs))
        if options.cache:
            options.cache.write_bytes(pickle.dumps(samples))
    evidence, facts = (joined([sample[place] for sample in samples]) for place in range(2))

    def fitted(rows):
        own, truth = part(evidence, rows), part(facts, rows)
        weights = fit(own, truth)
        scores, levels = score(weights, own, truth), truth["level"]
        return weights, np.array(
            [thresholds(scores[levels == one], part(truth, levels == one)) for one in range(LEVELS)]
        )

    print("| Held-out library | Species | Genus | Above | Right suggestion |\n|---|---|---|---|---|")
    for name in SOURCES:
        is_own = facts["source"] == name
        weights, limits = fitted(~is_own)
        (wrong, sure, _), cells = limits[facts["level"]].T, []
        margins = score(weights, evidence, facts) - wrong
        for rows in (is_own & (facts["level"] == level) for level in range(LEVELS)):
            f1, _ = measure(margins[rows], part(facts, rows), sure[rows])
            cells.append(f"{100 * f1:.0f}" if facts["planted"][rows].sum() >= 20 else "")
        _, right = measure(margins[is_own], part(facts, is_own), sure[is_own])
        print("|", name, "|", " | ".join(cells), f"| {100 * right:.1f} |")
    weights, limits = fitted(slice(None))
    tables = {
        "weights": zip(evidence, weights.T, strict=True),
        "thresholds": zip(THRESHOLDS, limits.T, strict=True),
    }
    text = json.dumps(
        {key: {name: row.round(3).tolist() for name, row in rows} for key, rows in tables.items()}, indent=2
    )
    WEIGHTS_PATH.write_text(re.sub(r"\[[^]]*]", lambda row: json.dumps(json.loads(row[0])), text) + "\n")


if __name__ == "__main__":
    main()
