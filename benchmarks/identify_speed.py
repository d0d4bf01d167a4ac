"""Time `identify` beside `vsearch --sintax`: 10,000 insect barcodes against the library's other records.

    python benchmarks/identify_speed.py DATA [--peer-queries 10000]

vsearch is timed on `--peer-queries` of them. Its time for the queries is scaled up, and its start-up is not.
The outside benchmarks follow, run whole.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from barcode_libraries import read_records, read_rows, write_sintax
from timing import NUCSIFT, Timing, measure, print_table

QUERIES = 10_000
EXAMPLES = Path(__file__).parents[1] / "examples"


def row(name: str, queries: int, timing: Timing, ratio: str = "") -> list[str]:
    return [
        name,
        f"{queries:,}",
        f"{timing.seconds:.1f}",
        f"{timing.cpu_seconds:.1f}",
        f"{timing.peak_mb:,.0f}",
        ratio,
    ]


def rows(options: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    records, threads = read_records(options.data, "insect_coi_bold"), ("--threads", options.threads)
    random.Random(0).shuffle(records)
    reference, saved = write_sintax(folder / "reference.fasta", records[QUERIES:]), folder / "saved"

    def queries(count: int) -> Path:
        path, numbers = folder / "queries.fasta", range(count)
        path.write_text(
            "".join(f">q{number}\n{records[number % QUERIES]['sequence']}\n" for number in numbers)
        )
        return path

    def identify(count: int, *arguments: object) -> Timing:
        return measure(*NUCSIFT, "identify", queries(count), "--reference", *arguments, *threads)

    def sintax(count: int) -> Timing:
        return measure(
            "vsearch", "--sintax", queries(count), "--db", reference, "--tabbedout", folder / "out", *threads
        )

    identify(1, EXAMPLES / "library.tsv")  # Compiles the kernels, once for all runs.
    ours = identify(QUERIES, reference)
    yield row("nucsift, preparing the reference", QUERIES, ours)
    start, part, scale = sintax(1), sintax(options.peer_queries), QUERIES / options.peer_queries
    theirs = Timing(
        start.seconds + scale * (part.seconds - start.seconds),
        start.cpu_seconds + scale * (part.cpu_seconds - start.cpu_seconds),
        part.peak_mb,
    )
    name = f"vsearch --sintax ({options.peer_queries:,} queries timed)"
    yield row(name, QUERIES, theirs, f"{theirs.seconds / ours.seconds:.0f}")
    identify(1, reference, "--save-reference", saved)
    for count in (1, QUERIES, 20 * QUERIES):
        yield row("nucsift, saved reference", count, identify(count, saved))


def field_rows(options: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    queries, threads = folder / "queries.fasta", ("--threads", options.threads)
    for path in sorted((options.data / "barcodes" / "field").glob("*.queries.tsv.gz")):
        name, asked = path.name.split(".")[0], read_rows(path)
        records = read_rows(path.with_name(f"{name}.reference.tsv.gz"))
        reference = write_sintax(folder / "reference.fasta", records)
        queries.write_text("".join(f">q{n}\n{query['sequence']}\n" for n, query in enumerate(asked)))
        ours = measure(*NUCSIFT, "identify", queries, "--reference", reference, *threads)
        theirs = measure(
            "vsearch", "--sintax", queries, "--db", reference, "--tabbedout", folder / "out", *threads
        )
        yield [name, f"{len(records):,}", f"{len(asked):,}", f"{ours.seconds:.1f}", f"{theirs.seconds:.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--peer-queries", type=int, default=3000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Tool", "Queries", "Seconds", "CPU seconds", "Peak MB", "Times slower"]
        print_table(header, rows(arguments, Path(scratch)))
        header = ["Benchmark", "Reference", "Queries", "nucsift, seconds", "vsearch --sintax, seconds"]
        print_table(header, field_rows(arguments, Path(scratch)))
