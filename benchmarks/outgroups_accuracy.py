"""Measure `nucsift outgroups` on planted sets of families and markers that its model never saw.

    PYTHONPATH=training python benchmarks/outgroups_accuracy.py DATA [--ablate FOLDER]

`--ablate` also refits the model without each kind of evidence, and keeps the planted sets in FOLDER.
"""

import argparse
import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np
import outgroups_model
from planted_sets import SOURCES, PlantedSet, Pool, planted_sets
from timing import print_table

from nucsift import Table, defaults, find_outgroups

HEADER = ["Sets", "Average precision", "F1", "Flags on clean sets"]
ABLATIONS = {
    "All evidence": (),
    "No transversions": ("transversions",),
    "No bands of clusters": ("cluster band",),
    "No bands of sequences": ("sequence band",),
    "No sizes": ("size", "share"),
    "No rank": ("set: is a",),
    "No length, GC or codon pattern": ("set: length", "set: GC", "set: periodicity"),
}

Result = tuple[np.ndarray, np.ndarray, np.ndarray]
"""For each record: whether it is foreign, its score, and whether it was flagged."""


def average_precision(is_foreign: Sequence[bool], scores: Sequence[float]) -> float:
    """In percent. Ties and records without a score count against the detector."""
    ranked = sorted(
        zip((-score if score == score else math.inf for score in scores), is_foreign, strict=True)
    )
    places = [place for place, (_, foreign) in enumerate(ranked, 1) if foreign]
    return 100 * fmean(found / place for found, place in enumerate(places, 1))


def figures(results: list[Result]) -> list[str]:
    """Means over sets."""
    planted = [result for result in results if result[0].any()]
    columns = (
        [average_precision(truth, scores) for truth, scores, _ in planted],
        [200 * (truth & flags).sum() / (truth.sum() + flags.sum()) for truth, _, flags in planted],
        [100 * flags.mean() for truth, _, flags in results if not truth.any()],
    )
    return [str(len(results)), *(f"{fmean(values):.1f}" if values else "" for values in columns)]


def result_of(planted: PlantedSet, table: Table) -> Result:
    return np.array(planted.is_foreign), table["score"], np.array(table["label"]) == "outgroup"


def from_consensus(table: Table) -> np.ndarray:
    """The plainest detector: each record's distance to the consensus of the main alignment."""
    distances = np.full(table.row_count, np.inf)
    for judged in table.details["evidence"].regions[:1]:
        sites = judged.region.alignment.sites[judged.region.uniques]
        consensus = np.argmax([(sites == base).sum(axis=0) for base in range(4)], axis=0)
        distances[judged.region.rows] = ((sites != consensus) & (sites < 4)).sum(axis=1) / (sites < 4).sum(
            axis=1
        )
    return distances


def detector_rows(sets: list[PlantedSet], tables: list[Table]) -> Iterator[list[str]]:
    yield ["Default", *figures(list(map(result_of, sets, tables)))]
    published = (find_outgroups(enumerate(planted.sequences), method="esk") for planted in sets)
    yield ["ESK", *figures(list(map(result_of, sets, published)))]
    truths, distances = [np.array(planted.is_foreign) for planted in sets], list(map(from_consensus, tables))
    rows = (
        [
            f"Distance to the consensus, over {limit}",
            *figures([(t, d, d > limit) for t, d in zip(truths, distances, strict=True)]),
        ]
        for limit in np.arange(5, 30) / 100
    )
    yield max(rows, key=lambda row: float(row[3]))


def calibration_rows(sets: list[PlantedSet], tables: list[Table]) -> Iterator[list[str]]:
    """With a reference, every fifth member and the intruders are judged against the other members."""
    clean = [table["p_value"] for planted, table in zip(sets, tables, strict=True) if planted.kind == "clean"]
    members, intruders = [], []
    for planted in (planted for planted in sets[::3] if len(planted.sequences) >= 30):
        records, is_foreign = np.array(list(enumerate(planted.sequences))), np.array(planted.is_foreign)
        is_query = is_foreign | (np.arange(len(records)) % 5 == 0)
        table = find_outgroups(
            records[is_query].tolist(), reference=records[~is_query].tolist(), rank=planted.rank
        )
        members.append(table["p_value"][~is_foreign[is_query]])
        intruders.append(table["p_value"][is_foreign[is_query]])
    for alpha in (0.002, defaults.ALPHAS["default"], 0.05, 0.2):
        shares = (
            fmean(np.mean(p <= alpha) for p in group if len(p)) for group in (clean, members, intruders)
        )
        yield [str(alpha), *(f"{100 * share:.1f}" for share in shares)]


def ablation_rows(data: Path, folder: Path) -> Iterator[list[str]]:
    training = outgroups_model.load_examples(data, outgroups_model.SETS, folder)["set"]
    held_out = outgroups_model.load_examples(data, 2400, folder, held_out=True)["set"]
    for label, parts in ABLATIONS.items():
        names = [name for name in training[0].inputs if not any(part in name for part in parts)]
        model = outgroups_model.fit(training, names, members=2)
        results = []
        for example in held_out:
            counts = np.append(example.foreign, example.records - example.foreign).astype(int)
            scores = np.repeat(np.tile(outgroups_model.predict(model, example), 2), counts)
            is_foreign = np.arange(len(scores)) < example.foreign.sum()
            results.append((is_foreign, scores, scores >= model.null.threshold(defaults.ALPHAS["default"])))
        yield [label, *figures(results)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds barcodes/")
    parser.add_argument("--sets", type=int, default=1500)
    parser.add_argument("--ablate", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    logging.disable()
    pools = {name: Pool(options.data, name, held_out=True) for name in SOURCES}
    sets = list(islice(planted_sets(pools, seed=100), options.sets))  # A seed that guided no choice.
    tables = [find_outgroups(enumerate(planted.sequences), rank=planted.rank) for planted in sets]
    for field in ("source", "rank", "kind"):
        groups = defaultdict(list)
        for planted, table in zip(sets, tables, strict=True):
            groups[getattr(planted, field)].append(result_of(planted, table))
        print_table([field, *HEADER], ([name, *figures(groups[name])] for name in sorted(groups)))
    header = ["Alpha", "Clean sets", "Members, with a reference", "Intruders, with a reference"]
    print_table(header, calibration_rows(sets, tables))
    families = [number for number, planted in enumerate(sets) if planted.rank == "family"][:150]
    print_table(
        ["Detector", *HEADER], detector_rows([sets[n] for n in families], [tables[n] for n in families])
    )
    if options.ablate:
        print_table(["Refitted with", *HEADER], ablation_rows(options.data, options.ablate))


if __name__ == "__main__":
    main()
