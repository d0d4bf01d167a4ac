"""Measure `nucsift outgroups` on planted sets of families that its model never saw, beside other detectors.

    python benchmarks/outgroups_ablation.py DATA [--refit 2500]

All detectors get nucsift's alignment. With --refit, the default is also fitted again on so many sets, once
without each of its parts; that needs PyTorch and takes about ten minutes.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
from outgroups_tasks import SOURCES, PlantedSet, average_precision, planted_sets
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from pyod.models.ocsvm import OCSVM
from timing import print_table

from nucsift import AutoencoderSettings, Table, find_outgroups
from nucsift.barcodes.alignment.sites import base_counts
from nucsift.barcodes.outgroups import find as outgroups
from nucsift.barcodes.outgroups.default import scores as outgroup_scores
from nucsift.barcodes.outgroups.default.model import OutgroupModel
from nucsift.barcodes.outgroups.default.thresholds import candidate_cuts
from nucsift.barcodes.outgroups.esk.scores import one_hot
from nucsift.core.parallel import one_blas_thread

ALPHAS = (0.002, 0.015, 0.05, 0.2)
PEER_SHARE = 0.05
UNUSED_INPUTS = {
    "All parts": "",
    "No weighting by lineage": "lineage|kin|neighbours|singletons|distance",
    "No weighting by record": r"records \d|(near|far) records|records within|rank in records",
    "One distance, not four": r"^(transversions|slow|gaps)|neighbours at \S+ 5|distance",
    "No comparison with the set": "excess| z$|rank|top|^set",
    "One round": "",
    "No choice of cut": "",
}

Calls = tuple[np.ndarray, np.ndarray]
"""Each record's score, and whether it is flagged."""


def calls_of(table: Table) -> Calls:
    return np.asarray(table["score"]), np.array(table["label"]) == "outgroup"


def run(sets: list[PlantedSet], **options: object) -> list[Table]:
    return [find_outgroups(planted.sequences, threads=1, **options) for planted in sets]


def peer_calls(table: Table, detector: Callable[[int], object]) -> Calls:
    scores = np.full(table.row_count, np.nan)
    for judged in table.details["evidence"].regions[:1]:
        sites = judged.region.alignment.sites[judged.region.uniques]
        counts = base_counts(sites)
        cells, _ = one_hot(sites, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
        scores[judged.region.rows] = detector(len(cells)).fit(cells).decision_scores_
    return scores, scores > np.nanquantile(scores, 1 - PEER_SHARE)


def figures(sets: list[PlantedSet], calls: list[Calls]) -> list[str]:
    """Mean average precision and F1 of the planted sets, and the mean share flagged of the clean ones."""
    precisions, f1s, false_flags = [], [], []
    for planted, (scores, flags) in zip(sets, calls, strict=True):
        if any(planted.foreign):
            precisions.append(average_precision(planted.foreign, scores))
            f1s.append(200 * flags[planted.foreign].sum() / (flags.sum() + sum(planted.foreign)))
        else:
            false_flags.append(100 * flags.mean())
    return [f"{np.mean(values):.1f}" if values else "" for values in (precisions, f1s, false_flags)]


def detector_rows(sets: list[PlantedSet], tables: list[Table]) -> Iterator[list[str]]:
    default = list(map(calls_of, tables))
    yield ["Default", *figures(sets, default)]
    esk = list(map(calls_of, run(sets, method="esk")))
    yield ["ESK", *figures(sets, esk)]
    plain = run(sets, method="esk", autoencoder=AutoencoderSettings(lambda1=0, lambda2=0))
    yield ["ESK without the elastic net", *figures(sets, list(map(calls_of, plain)))]
    sums = [
        sum((s - np.nanmean(s)) / (np.nanstd(s) + 1e-12) for s, _ in pair)
        for pair in zip(default, esk, strict=True)
    ]
    yield [
        "Default plus ESK's score, both standardised",
        figures(sets, [(s, s > 0) for s in sums])[0],
        "",
        "",
    ]
    peers = {
        "k-NN (k = a twentieth of the set)": lambda count: KNN(n_neighbors=max(count // 20, 3)),
        "One-class SVM": lambda count: OCSVM(),
        "Isolation Forest": lambda count: IForest(random_state=0),
    }
    for name, detector in peers.items():
        yield [name, *figures(sets, [peer_calls(table, detector) for table in tables])]


def reference_tables(sets: list[PlantedSet]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The p-values of each set's intruders, and of a fifth of its members, against the other members."""
    for planted in sets:
        is_new = np.array(planted.foreign) | (np.arange(len(planted.foreign)) % 5 == 0)
        new, trusted = ([planted.sequences[i] for i in np.flatnonzero(rows)] for rows in (is_new, ~is_new))
        p_values = np.asarray(find_outgroups(new, reference=trusted, threads=1)["p_value"])
        is_foreign = np.array(planted.foreign)[is_new]
        yield p_values[is_foreign], p_values[~is_foreign]


def calibration_rows(sets: list[PlantedSet], tables: list[Table]) -> Iterator[list[str]]:
    clean = [
        table["p_value"] for planted, table in zip(sets, tables, strict=True) if not any(planted.foreign)
    ]
    intruders, members = zip(*reference_tables(sets), strict=True)
    for alpha in ALPHAS:
        shares = (
            np.mean([np.mean(p <= alpha) for p in group if len(p)]) for group in (clean, members, intruders)
        )
        yield [str(alpha), *(f"{100 * share:.1f}" for share in shares)]


def refitted_rows(sets: list[PlantedSet], examples: list) -> Iterator[list[str]]:
    import outgroups_fit

    def cut_at_zero(*arguments: object) -> tuple[np.ndarray, object]:
        cuts, evidence = candidate_cuts(*arguments)
        return 0 * cuts, evidence

    changes = {"One round": ("ROUNDS", ("first",)), "No choice of cut": ("candidate_cuts", cut_at_zero)}
    for name, unused in UNUSED_INPUTS.items():
        with ExitStack() as stack:
            for module in (outgroups_fit, outgroup_scores) if name in changes else ():
                stack.enter_context(patch.object(module, *changes[name]))
            model = OutgroupModel(outgroups_fit.fit_within_set(examples, unused))
            stack.enter_context(patch.object(outgroups, "shipped_model", return_value=model))
            yield [name, *figures(sets, list(map(calls_of, run(sets))))]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds barcodes/")
    parser.add_argument("--sets", type=int, default=4, help="families for each marker and kind of planting")
    parser.add_argument("--refit", type=int, default=0, metavar="SETS", help="training sets for the ablation")
    options = parser.parse_args()
    sets = list(planted_sets(options.data, options.sets, seed=2))
    measures = ["Average precision", "F1", "Flags on clean sets"]
    with one_blas_thread():
        tables = run(sets)
        groups = {name: [i for i, planted in enumerate(sets) if planted.source == name] for name in SOURCES}
        parts = {
            name: ([sets[i] for i in rows], [calls_of(tables[i]) for i in rows])
            for name, rows in groups.items()
        }
        print_table(
            ["Marker", "Sets", *measures], ([name, len(p[0]), *figures(*p)] for name, p in parts.items())
        )
        header = ["Alpha", "Clean sets", "Members, with a reference", "Intruders, with a reference"]
        print_table(header, calibration_rows(sets, tables))
        print_table(["Detector", *measures], detector_rows(sets, tables))
        if options.refit:
            from outgroups_fit import training_examples

            print_table(
                ["Default, refitted", *measures],
                refitted_rows(sets, training_examples(options.data, options.refit)),
            )


if __name__ == "__main__":
    main()
