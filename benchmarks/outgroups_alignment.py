"""Check the alignment of `nucsift outgroups` against `mafft --auto`.

    PYTHONPATH=training python benchmarks/outgroups_alignment.py DATA

On simulated markers the true alignment is known. On real ones, the two are compared with each other, and
by how well the default method ranks planted intruders when it is given each.
"""

import argparse
import runpy
import subprocess
import tempfile
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from outgroups_accuracy import average_precision
from planted_sets import PlantedSet, Pool, planted_sets
from timing import print_table

from nucsift import find_outgroups

SIMULATOR = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "make_family.py"))
SIMULATED = {
    "Coding, 650 nt": (651, 0, 1),
    "rRNA-like, 550 nt": (550, 0.1, 1),
    "Spacer-like, 220 nt": (220, 0.3, 2),
}

Records = list[tuple[str, str]]


def by_nucsift(records: Records) -> dict[str, str]:
    evidence = find_outgroups(records, threads=1).details["evidence"]
    return {record.headers[0]: record.sequence(0) for record in evidence.aligned_records()}


def by_mafft(records: Records) -> dict[str, str]:
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f">{name}\n{sequence}\n" for name, sequence in records)
        file.flush()
        done = subprocess.run(
            ["mafft", "--auto", "--quiet", file.name], capture_output=True, text=True, check=True
        )
    return {name: "".join(lines) for name, *lines in map(str.splitlines, done.stdout.split(">")[1:])}


def columns(alignment: dict[str, str], names: list[str]) -> list[Hashable]:
    return [column for name in names for column, letter in enumerate(alignment[name]) if letter != "-"]


def agreement(first: list[Hashable], second: list[Hashable]) -> float:
    """The F1 of the pairs of bases that two alignments put in one column, in percent."""
    both = list(zip(first, second, strict=True))
    shared, ours, theirs = (
        sum(n * (n - 1) for n in Counter(places).values()) for places in (both, first, second)
    )
    return 200 * shared / (ours + theirs)


def simulated_rows() -> Iterator[list[str]]:
    for label, (length, indels, age) in SIMULATED.items():
        figures = []
        for seed in range(3):
            genes = SIMULATOR["Marker"](seed, length, indels).family(genera=15, specimens=1, age=age)
            records = [(name, SIMULATOR["text"](gene)) for name, gene in genes.items()]
            truth = [site.origin for gene in genes.values() for site in gene]
            figures.append(
                [agreement(truth, columns(by(records), list(genes))) for by in (by_nucsift, by_mafft)]
            )
        yield [label, *(f"{figure:.1f}" for figure in np.mean(figures, axis=0))]


def small_families(data: Path, count: int) -> Iterator[PlantedSet]:
    for name in ("fish COI", "fish 12S", "fish 16S", "fungal ITS2", "plant ITS2"):
        sets = planted_sets({name: Pool(data, name, held_out=True)}, seed=100)
        usable = (
            s for s in sets if (s.rank, s.kind) == ("family", "single") and 40 <= len(s.sequences) <= 150
        )
        yield from islice(usable, count)


def real_rows(data: Path, sets: int) -> Iterator[list[str]]:
    figures: dict[str, list[list[float]]] = {}
    for planted in small_families(data, sets):
        ours = by_nucsift([(str(number), sequence) for number, sequence in enumerate(planted.sequences)])
        # MAFFT gets the records on one strand, as nucsift turned them.
        records = [(name, row.replace("-", "")) for name, row in ours.items()]
        theirs, is_foreign = (
            by_mafft(records),
            {str(number): foreign for number, foreign in enumerate(planted.is_foreign)},
        )
        truth = [is_foreign[name] for name in ours]
        members = [name for name in ours if not is_foreign[name]]
        tables = find_outgroups(records, threads=1), find_outgroups(theirs, aligned=True, threads=1)
        precisions = [average_precision(truth, table["score"]) for table in tables]
        figures.setdefault(planted.source, []).append(
            [agreement(columns(ours, members), columns(theirs, members)), *precisions]
        )
    for source, values in figures.items():
        yield [source, str(len(values)), *(f"{figure:.1f}" for figure in np.mean(values, axis=0))]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds barcodes/")
    parser.add_argument(
        "--sets", type=int, default=1, help="families for each real marker; each takes MAFFT a while"
    )
    options = parser.parse_args()
    print_table(["Simulated marker", "nucsift", "MAFFT"], simulated_rows())
    header = ["Real marker", "Sets", "Agreement", "AP on nucsift's", "AP on MAFFT's"]
    print_table(header, real_rows(options.data, options.sets))


if __name__ == "__main__":
    main()
