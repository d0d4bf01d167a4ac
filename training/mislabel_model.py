"""Fit the trees that score conflicts of labels, and their thresholds, and write them into the package.

    python training/mislabel_model.py DATA

Errors are planted in samples of the libraries below. Each library is then scored by a fit to the others.
Those scores set the thresholds, and give the figures that are printed. No sequence of the development tasks
is used.
"""

import argparse
import pickle
import random
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
from planted_sets import read_table
from sklearn.ensemble import HistGradientBoostingClassifier

from nucsift.barcodes.mislabels.conflicts import find_conflicts
from nucsift.barcodes.mislabels.evidence import describe, is_beyond_judgement
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.mislabels.scoring import LEVELS, MODEL_PATH, levels_of
from nucsift.barcodes.mislabels.trees import Trees
from nucsift.barcodes.mislabels.unsound import find_unsound
from nucsift.barcodes.taxonomy.indexed_library import index_library
from nucsift.core.parallel import one_blas_thread
from nucsift.io.library.read import read_library
from nucsift.io.tensor_files import pack_shipped

SOURCES = {
    "insect COI": ("insect_coi_bold", "COI", 150),
    "BOLD's fish COI": ("fish_coi_bold", None, 150),
    "fungal ITS2": ("fungi_its2", None, 90),
    "GenBank's fish COI": ("fish_coi_one_per_species", None, 36),
    "fish 12S": ("fish_12s", None, 72),
    "fish 16S": ("fish_16s", None, 48),
    "plant matK": ("plant_rbcl_matk", "matK", 36),
    "plant ITS2": ("plant_its2", None, 72),
    "fungal ITS": ("fungi_its", None, 72),
}
"""Each library's file, its marker, and the samples that are drawn from it."""
RANKS = ("order", "family", "genus", "species")
SIZES = (100, 200, 400, 400, 800, 2000, 6000, 6000)
MOST_PLANTED = 0.025  # At each rank.
IN_COPIES, IN_BATCHES, ALONE = 0.08, 0.05, 0.2
"""The shares of errors that come with near-copies, with some of their species, and with none of it left."""
TREES, DEPTH = 400, 5
RAISING = (
    "odds",
    "odds at any rank",
    "sureness",
    "conspecifics that fit",
    "distance from conspecifics",
    "distance from its taxon",
)
LOWERING = ("synonym", "doubt of the rival")
"""These can move a score only one way, so that the trees cannot learn to excuse the libraries' own errors."""
THRESHOLDS = ("wrong", "sure", "doubtful")
RIGHT_SUGGESTIONS = (0.9, 0.95, 0.95)
"""By level. For a fifth of the errors, the library has no right species to suggest."""
LEAST_CHANCE = 1 / 3
"""That a called record was planted. With the libraries' own errors, it is then likelier wrong than right."""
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
    """A few large families or many small ones, their species thinned alike."""
    most, families, counts = draw.choice([1, 3, 8, 100, 100]), defaultdict(list), Counter()
    for record in draw.sample(records, len(records)):
        counts[record[0]] += 1
        if counts[record[0]] <= most:
            families[record[0][:2]].append(record)
    chosen, by_order = [], draw.random() < 0.5
    keys = sorted(draw.sample(sorted(families), len(families)), key=lambda key: key[0] * by_order)
    start, per_family = draw.randrange(len(keys)), max(size // draw.choice([3, 3, 12, 40]), 4)
    for key in keys[start:] + keys[:start]:
        chosen += sorted(families[key])[: min(size - len(chosen), per_family)]
    return chosen


def plant(records, draw):
    """The records as they are labelled, and each one's true lineage.

    A record takes another's label, which half of the time then loses that record.
    """
    labelled, truth, used = list(records), [names for names, _ in records], set()
    conspecifics = defaultdict(list)
    for row, (names, _) in enumerate(records):
        conspecifics[names].append(row)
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
            others, kind = [own for own in conspecifics[names] if own not in used], draw.random()
            if kind < IN_BATCHES:
                for own in others[: min(draw.randint(1, 8), len(others) // 2)]:
                    labelled[own] = (records[donor][0], records[own][1])
                    used.add(own)
            elif kind < IN_BATCHES + ALONE and len(others) <= 20:
                for own in others:
                    labelled[own] = None
                    used.add(own)
            for _ in range(draw.randint(1, 3) * (kind > 1 - IN_COPIES)):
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
        evidence.refit()
        cases = find_conflicts(evidence)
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


def fit(inputs, facts, names):
    model = HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=TREES,
        max_depth=DEPTH,
        max_leaf_nodes=20,
        min_samples_leaf=60,
        max_features=0.3,
        monotonic_cst=[(name in RAISING) - (name in LOWERING) for name in names],
        early_stopping=False,
        random_state=0,
    ).fit(inputs, facts["planted"], np.minimum(facts["copies"], 4))
    trees = as_trees(model)
    np.testing.assert_allclose(trees.score(inputs[::50]), model.decision_function(inputs[::50]), atol=1e-5)
    return trees


def as_trees(model):
    """A leaf above the last level stands for all leaves below it."""
    inner = 2**DEPTH - 1
    trees = Trees(
        np.zeros((TREES, inner), np.uint8), np.zeros((TREES, inner)), np.zeros((TREES, inner + 1), np.float32)
    )
    for row, (predictor,) in enumerate(model._predictors):
        nodes = [predictor.nodes[0]]
        for place in range(inner):
            node = nodes[place]
            trees.columns[row, place], trees.limits[row, place] = node["feature_idx"], node["num_threshold"]
            nodes += [node if node["is_leaf"] else predictor.nodes[node[side]] for side in ("left", "right")]
        trees.leaves[row] = [node["value"] for node in nodes[inner:]]
    trees.leaves[0] += model._baseline_prediction.item()
    return trees


def measure(margins, facts, sure_from):
    """F1 over the records in conflict that the marker can settle, and the share of right suggestions."""
    is_called = (margins >= 0) & (facts["sure"] > sure_from) & facts["open"]
    is_found, copies = is_called & facts["planted"], facts["copies"]
    due = copies[facts["planted"] & facts["open"]].sum()
    f1 = 2 * copies[is_found].sum() / max(copies[is_called].sum() + due, 1)
    return f1, facts["right"][is_found].sum() / max(is_found.sum(), 1)


def thresholds(scores, facts, right_suggestions):
    """In the order of `THRESHOLDS`. Each library with enough errors counts alike.

    The least sureness is taken that gives enough right suggestions at the best F1.
    """
    libraries = [facts["source"] == name for name in SOURCES]
    libraries = [(scores[rows], part(facts, rows)) for rows in libraries if has_errors(facts, rows)]
    for sure in (0.5, 0.6, 0.7, 0.8, 0.9):
        figures = {
            wrong: np.mean([measure(own - wrong, truth, sure) for own, truth in libraries], axis=0)
            for wrong in np.arange(np.log(LEAST_CHANCE / (1 - LEAST_CHANCE)), 3, 0.1).round(1)
        }
        # F1 is flat near its best, so the middle of that stretch is taken.
        best = max(f1 for f1, _ in figures.values())
        flat = [wrong for wrong, (f1, _) in figures.items() if f1 > best - 0.002]
        if figures[wrong := flat[len(flat) // 2]][1] >= right_suggestions:
            break
    return wrong, sure, np.quantile(scores[facts["planted"] & (scores < wrong)] - wrong, 1 - DOUBTS_SHOWN)


def has_errors(facts, rows):
    return np.count_nonzero((facts["planted"] & facts["open"])[rows]) >= 100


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
    inputs, scores, levels = (
        np.column_stack(list(evidence.values())),
        np.zeros(len(facts["level"])),
        facts["level"],
    )
    for is_own in (facts["source"] == name for name in SOURCES):
        scores[is_own] = fit(inputs[~is_own], part(facts, ~is_own), evidence).score(inputs[is_own])
    limits = np.array(
        [
            thresholds(scores[levels == one], part(facts, levels == one), RIGHT_SUGGESTIONS[one])
            for one in range(LEVELS)
        ]
    )
    margins, sure = scores - limits[levels, 0], limits[levels, 1]
    print("| Held-out library | Species | Genus | Above | Right suggestion |\n|---|---|---|---|---|")
    for name in SOURCES:
        is_own, cells = facts["source"] == name, []
        for rows in (is_own & (levels == level) for level in range(LEVELS)):
            f1, _ = measure(margins[rows], part(facts, rows), sure[rows])
            cells.append(f"{100 * f1:.0f}" if has_errors(facts, rows) else "")
        _, right = measure(margins[is_own], part(facts, is_own), sure[is_own])
        print("|", name, "|", " | ".join(cells), f"| {100 * right:.1f} |")
    header = {
        "inputs": list(evidence),
        "thresholds": dict(zip(THRESHOLDS, limits.T.round(2).tolist(), strict=True)),
    }
    print(header["thresholds"])
    MODEL_PATH.write_bytes(pack_shipped(fit(inputs, facts, evidence)._asdict(), header))


if __name__ == "__main__":
    main()
