"""Fit the weights that score chimeras, and their thresholds, and write them into the package.

    python training/chimera_model.py DATA

Chimeras of two congeners or of two genera are made in samples of the libraries of `mislabel_model.py`. Sound
sequences are the samples' own, searched for without themselves and without their species. Each library is
scored by a fit to the others, which gives the percentages that are printed: for queries, and in brackets for
a library's own records.
"""

import argparse
import json
import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from mislabel_model import RANKS, SOURCES, draw_sample, indexed_sample, records_of
from sklearn.linear_model import LogisticRegression

from nucsift.barcodes.identify.reference import QUERY_BUDGET
from nucsift.barcodes.screening.chimeras import WEIGHTS_PATH, describe_parents
from nucsift.barcodes.search.packed import Packed
from nucsift.barcodes.taxonomy.tree import as_ranges
from nucsift.core.sequences import SequenceBatch

KINDS = ("Chimeras of congeners", "Of two genera", "Sound, known species", "Sound, new species")
LIBRARIES = [name for name in SOURCES if name != "GenBank's fish COI"]  # Little of it is outside the tasks.
SAMPLES, SIZE, CHIMERAS = 4, 6000, 400
FALSE_FLAGS = {"query": 0.002, "library": 0.0007}
"""The share of sound sequences that may be flagged, as a mean over the libraries. Some are real chimeras.
They are rarer in a library than among a sample's reads, and a flag there takes a record out."""
WORD, CONTEXT = 8, 30


def join(first, second, draw):
    """At a word that they share, anywhere but in the outer tenths. Most of the sites before it agree too."""
    for site in draw.sample(range(len(first) // 10, 9 * len(first) // 10), len(first) // 2):
        other = second.find(first[site : site + WORD])
        before = first[:site][-CONTEXT:], second[: max(other, 0)][-CONTEXT:]
        if sum(map(str.__eq__, *(own[::-1] for own in before))) > 0.7 * CONTEXT:
            return first[:site] + second[other:]
    return first


def make_chimeras(indexed, rank, draw):
    """Of two children of a taxon at `rank`; and for each the haplotypes to hide, which are often a parent."""
    taxonomy, count = indexed.taxonomy, len(indexed.targets)
    sequences, made, hidden = indexed.targets.packed.unpack([""] * count, turned=False), [], []
    for first in draw.choices(range(count), k=CHIMERAS):
        second = draw.randrange(*taxonomy.spans[taxonomy.paths[first, rank]])
        parents = sequences.sequence(first), sequences.sequence(second)
        joined = join(*draw.sample(parents, 2), draw)
        if taxonomy.paths[first, rank + 1] != taxonomy.paths[second, rank + 1] and joined not in parents:
            made.append(joined)
            hidden.append((first, first + (draw.random() < 0.7)))
    return Packed.of(SequenceBatch.from_strings(made, made)), np.array(hidden, np.int64).reshape(-1, 2)


def run_sample(data, job):
    """For each of `KINDS`, the number of queries, and the evidence on those that have parents."""
    draw = random.Random(str(job))
    indexed = indexed_sample(draw_sample(records_of(data, job[0]), SIZE, draw))
    targets, taxonomy = indexed.targets, indexed.taxonomy
    searches = (
        *(make_chimeras(indexed, RANKS.index(rank), draw) for rank in ("genus", "family")),
        (targets.packed, as_ranges(np.arange(len(targets)))),
        (targets.packed, taxonomy.spans[taxonomy.paths[:, -1]]),
    )
    found = (targets.search(*own, np.ones(len(targets), np.bool_), QUERY_BUDGET) for own in searches)
    return [(own.size, describe_parents(own, targets.groups)[1]) for own in found]


def pooled(samples):
    return [
        (sum(count for count, _ in kind), np.vstack([np.column_stack([*own.values()]) for _, own in kind]))
        for kind in zip(*samples, strict=True)
    ]


def flagged(kinds, weights, threshold):
    return [np.count_nonzero(inputs @ weights > threshold) / count for count, inputs in kinds]


def fit(libraries):
    parts = [
        (inputs, np.full(len(inputs), kind < 2)) for own in libraries for kind, (_, inputs) in enumerate(own)
    ]
    weights = LogisticRegression().fit(*map(np.concatenate, zip(*parts, strict=True))).coef_[0].round(3)
    grid = np.arange(0, 20, 0.02).round(2).tolist()
    rates = np.array([np.mean([flagged(own[2:], weights, one) for own in libraries]) for one in grid])
    return weights, {name: grid[np.argmax(rates <= rate)] for name, rate in FALSE_FLAGS.items()}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds barcodes/")
    run = partial(run_sample, parser.parse_args().data)
    with ProcessPoolExecutor() as pool:
        samples = {name: list(pool.map(run, [(name, own) for own in range(SAMPLES)])) for name in LIBRARIES}
    libraries = {name: pooled(own) for name, own in samples.items()}
    print("| Held-out library |", " | ".join(KINDS), "|\n|---|---|---|---|---|")
    for name, own in libraries.items():
        weights, thresholds = fit([others for key, others in libraries.items() if key != name])
        shares = zip(*(flagged(own, weights, threshold) for threshold in thresholds.values()), strict=True)
        print("|", name, "|", " | ".join(f"{100 * a:.1f} ({100 * b:.1f})" for a, b in shares), "|")
    weights, thresholds = fit(libraries.values())
    names = samples[LIBRARIES[0]][0][0][1]
    model = {"weights": dict(zip(names, weights.tolist(), strict=True)), "thresholds": thresholds}
    WEIGHTS_PATH.write_text(json.dumps(model, indent=2) + "\n")


if __name__ == "__main__":
    main()
