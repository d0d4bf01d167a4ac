"""Time `audit` beside `vsearch --sintax` in ten folds, and show how it grows on simulated libraries.

    python benchmarks/audit_speed.py DATA [--folds 10] [--largest 1000000]

vsearch is timed on `--folds` of the ten folds, and scaled to all ten.
"""

import argparse
import runpy
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from barcode_libraries import library_path, read_records, write_sintax
from timing import NUCSIFT, Timing, measure, print_table

EXAMPLES = Path(__file__).parents[1] / "examples"


def cells(timing: Timing) -> list[str]:
    return [f"{timing.seconds:.1f}", f"{timing.cpu_seconds:.1f}", f"{timing.peak_mb:,.0f}"]


def public(options: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    threads, fish = ("--threads", options.threads), read_records(options.data, "fish_coi_bold")
    measure(*NUCSIFT, "audit", EXAMPLES / "library.tsv")  # Compiles the kernels, once for all runs.
    ours = measure(*NUCSIFT, "audit", library_path(options.data, "fish_coi_bold"), *threads)
    yield [f"{len(fish):,} fish", "nucsift", *cells(ours), ""]
    folds = []
    for fold in range(options.folds):
        queries = write_sintax(folder / "queries.fasta", fish[fold::10])
        others = write_sintax(folder / "others.fasta", (r for row, r in enumerate(fish) if row % 10 != fold))
        folds.append(
            measure("vsearch", "--sintax", queries, "--db", others, "--tabbedout", folder / "out", *threads)
        )
    seconds, cpu = (
        10 / len(folds) * sum(getattr(t, name) for t in folds) for name in ("seconds", "cpu_seconds")
    )
    theirs = Timing(seconds, cpu, max(timing.peak_mb for timing in folds))
    tool = f"vsearch --sintax ({len(folds)} of 10 folds timed)"
    yield [f"{len(fish):,} fish", tool, *cells(theirs), f"{seconds / ours.seconds:.0f}"]
    insects = measure(*NUCSIFT, "audit", library_path(options.data, "insect_coi_bold"), *threads)
    yield ["101,663 insects", "nucsift", *cells(insects), ""]


def simulated(options: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    simulate = runpy.run_path(str(EXAMPLES / "simulate_library.py"))["simulate"]
    count = 1000
    while count <= options.largest:
        path = write_sintax(folder / "simulated.fasta", islice(simulate((50, 25, 20, 10, 4)), count))
        timing = measure(*NUCSIFT, "audit", path, "--threads", options.threads)
        yield [f"{count:,}", *cells(timing), f"{1e6 * timing.cpu_seconds / count:.0f}"]
        count *= 10


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--folds", type=int, default=2, choices=range(1, 11))
    parser.add_argument(
        "--largest", type=int, default=1_000_000, help="records in the largest simulated library"
    )
    arguments = parser.parse_args()
    columns = ["Seconds", "CPU seconds", "Peak MB"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Library", "Tool", *columns, "Times slower"], public(arguments, Path(scratch)))
        print_table(["Simulated records", *columns, "CPU µs a record"], simulated(arguments, Path(scratch)))
