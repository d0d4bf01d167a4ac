"""Fit the network that scores conflicts of labels, and its thresholds, and write them into the package.

    python training/mislabel_model.py DATA

Errors are planted in samples of the libraries below. Each library is then scored by a network that was fitted
to the others, which gives the figures that are printed, and the thresholds. No sequence of the development
tasks is used.
"""

import argparse
import pickle
import random
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from planted_sets import read_table
from sklearn.neural_network import MLPClassifier

from nucsift.barcodes.mislabels.conflicts import find_conflicts
from nucsift.barcodes.mislabels.evidence import describe, is_beyond_judgement
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.mislabels.scoring import MODEL_PATH, Scorer
from nucsift.barcodes.mislabels.unsound import find_unsound
from nucsift.barcodes.taxonomy.indexed_library import index_library
from nucsift.core.parallel import one_blas_thread
from nucsift.io.library.read import read_library
from nucsift.io.tensor_files import pack_shipped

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
MOST_PLANTED = 0.015  # At each rank.
MEMBERS, HIDDEN, PENALTY = 5, 24, 1.0
RIGHT_SUGGESTIONS = 0.98
DOUBTS_SHOWN = 0.7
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


def draw_sample(records, draw):
    """Whole families, their species thinned alike."""
    size, most, families, counts = (
        draw.choice(SIZES),
        draw.choice([1, 3, 8, 100, 100]),
        defaultdict(list),
        Counter(),
    )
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

    A record takes another's label, which one time in four then loses that record. Some come in near-copies.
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
            if draw.random() < 0.25:
                labelled[donor] = None
            for _ in range(draw.choice([0, 0, 0, 0, 0, 1, 2, 3])):
                site = draw.randrange(len(sequence))
                changed = sequence[:site] + draw.choice("ACGT") + sequence[site + 1 :]
                labelled.append((records[donor][0], draw.choice([sequence, changed])))
                truth.append(names)
    return zip(*(pair for pair in zip(labelled, truth, strict=True) if pair[0]), strict=True)


def run_sample(data, job):
    """A sample's conflicts: their evidence, and what is true of them."""
    draw = random.Random(str(job))
    records, truth = plant(draw_sample(records_of(data, job[0]), draw), draw)
    lineages, sequences = zip(*records, strict=True)
    batch = read_library({str(row): sequence for row, sequence in enumerate(sequences)}).batch
    with one_blas_thread():
        indexed = index_library(batch, np.arange(len(batch)), RANKS, lineages, 1)
        evidence = LeaveOneOut(indexed, 20_000, 1)
        find_unsound(evidence, 1)
        evidence.fit()
        everyone = np.arange(len(indexed.targets))
        cases = find_conflicts(evidence, everyone, evidence.odds(everyone))
    rows = indexed.haplotypes.representative_records
    is_planted = np.array([truth[row] != lineages[row] for row in rows])
    suggested = [indexed.taxonomy.names[rival] for rival in cases.rivals]
    true_names = [truth[row][rank] for row, rank in zip(rows[cases.haplotypes], cases.ranks, strict=True)]
    facts = {
        "planted": is_planted[cases.haplotypes],
        "right": np.array(suggested, str) == np.array(true_names, str),
        "open": ~is_beyond_judgement(evidence, cases, np.ones(len(cases), np.bool_)),
        "sure": cases.sureness,
        "copies": indexed.haplotypes.copies[cases.haplotypes],
    }
    return job[0], describe(evidence, cases), facts, indexed.haplotypes.copies[is_planted].sum()


def joined(parts):
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def fit(evidence, is_planted):
    inputs = np.column_stack(list(evidence.values()))
    least, most = np.quantile(inputs, [0.0005, 0.9995], axis=0)
    weights = {"least": least, "most": most, "mean": inputs.mean(0), "scale": inputs.std(0) + 1e-6}
    scaled = (np.clip(inputs, least, most) - weights["mean"]) / weights["scale"]
    options = {"activation": "tanh", "alpha": PENALTY, "solver": "lbfgs", "max_iter": 60}
    with warnings.catch_warnings(action="ignore"):  # Stopping early is meant.
        members = [
            MLPClassifier([HIDDEN], random_state=seed, **options).fit(scaled, is_planted)
            for seed in range(MEMBERS)
        ]
    for layer, name in enumerate(("first", "second")):
        weights[name] = np.array([member.coefs_[layer] for member in members])
        weights[f"{name}_bias"] = np.array([member.intercepts_[layer][None] for member in members])
    return Scorer(weights, {"inputs": list(evidence)})


def measure(log_odds, facts, planted, wrong_from, sure_from):
    """F1, and the share of right suggestions."""
    is_called = (log_odds >= wrong_from) & (facts["sure"] > sure_from) & facts["open"]
    is_found = is_called & facts["planted"]
    return 2 * facts["copies"][is_found].sum() / (facts["copies"][is_called].sum() + planted), facts["right"][
        is_found
    ].mean()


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
    held_out = {}
    for name in SOURCES:
        others, own = ([one for one in samples if (one[0] == name) == is_own] for is_own in (False, True))
        scorer = fit(joined([one[1] for one in others]), joined([one[2] for one in others])["planted"])
        log_odds = scorer.log_odds(joined([one[1] for one in own]))
        held_out[name] = log_odds, joined([one[2] for one in own]), sum(one[3] for one in own)
    grid = product(np.arange(-1.5, 1.5, 0.1).round(1).tolist(), np.arange(0.4, 0.95, 0.05).round(2).tolist())
    means = {pair: np.mean([measure(*own, *pair) for own in held_out.values()], axis=0) for pair in grid}
    best = max(means, key=lambda pair: (min(means[pair][1], RIGHT_SUGGESTIONS), means[pair][0]))
    missed = np.concatenate(
        [odds[facts["planted"] & (odds < best[0])] for odds, facts, _ in held_out.values()]
    )
    thresholds = {
        "wrong_from": best[0],
        "sure_from": best[1],
        "doubtful_from": np.quantile(missed, 1 - DOUBTS_SHOWN),
    }
    for name, own in held_out.items():
        print("{}: F1 {:.1%}, right suggestions {:.1%}".format(name, *measure(*own, *best)))
    print(
        thresholds,
        f"mean F1 {means[best][0]:.1%}, from {sum(len(own[0]) for own in held_out.values()):,} conflicts",
    )
    scorer = fit(joined([one[1] for one in samples]), joined([one[2] for one in samples])["planted"])
    MODEL_PATH.write_bytes(pack_shipped(scorer.weights, scorer.about | thresholds))


if __name__ == "__main__":
    main()
