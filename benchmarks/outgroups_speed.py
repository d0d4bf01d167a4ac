"""Time `nucsift outgroups` beside MAFFT and PyOD's k-NN, as whole processes, on real COI records.

PYTHONPATH=training python benchmarks/outgroups_speed.py DATA
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from planted_sets import SOURCES, read_source
from timing import NUCSIFT, measure, print_table

ALIGN = 'mafft --auto --quiet --thread "$0" "$1" > "$1.aligned"'
DETECT = """
import sys, numpy, pyod.models.knn
records = ["".join(text.split("\\n")[1:]) for text in open(sys.argv[1]).read().split(">")[1:]]
letters = numpy.frombuffer("".join(records).encode(), numpy.uint8).reshape(len(records), -1)
cells = (letters[:, :, None] == list(b"acgt")).reshape(len(records), -1).astype(numpy.float32)
pyod.models.knn.KNN(n_jobs=int(sys.argv[2])).fit(cells)
"""
IN_PYTHON = "import sys, nucsift; nucsift.find_outgroups(sys.argv[1], threads=int(sys.argv[2]))"


def rows(data: Path, folder: Path, threads: int, peer_limit: int) -> Iterator[list[str]]:
    fish, insects = (read_source(data, SOURCES[name]) for name in ("fish COI", "insect COI"))

    def fasta(records: list[dict[str, str]], count: int) -> Path:
        path = folder / f"{count}.fasta"
        path.write_text(
            "".join(f">{r['id']}\n{r['sequence']}\n" for r in random.Random(0).sample(records, count))
        )
        return path

    def row(job: str, *command: object, repeats: int = 2, peer_input: Path | None = None) -> list[str]:
        ours = measure(*command, repeats=repeats)
        cells = [job, f"{ours.seconds:.2f}", f"{ours.cpu_seconds:.2f}", f"{ours.peak_mb:.0f}"]
        if peer_input is None:
            return [*cells, "", ""]
        mafft = measure("sh", "-c", ALIGN, threads, peer_input).seconds
        both = mafft + measure(sys.executable, "-c", DETECT, f"{peer_input}.aligned", threads).seconds
        return [*cells, *(f"{seconds:.1f} ({seconds / ours.seconds:.0f}x)" for seconds in (mafft, both))]

    command = (*NUCSIFT, "outgroups", "--threads", threads)
    paths = {count: fasta(fish, count) for count in (500, 2000, 10_000)}
    for count, path in paths.items():
        yield row(f"{count:,} fish", *command, path, peer_input=path if count <= peer_limit else None)
    yield row("50,000 insects", *command, fasta(insects, 50_000), repeats=1)
    yield row("500 fish, `--method esk`", *command, paths[500], "--method", "esk")
    yield row("10,000 fish against a reference of 500", *command, paths[10_000], "--reference", paths[500])
    yield row(
        "2,000 fish, with `--alignment`", *command, paths[2000], "--alignment", folder / "alignment.fasta"
    )
    yield row("2,000 fish, `find_outgroups`", sys.executable, "-c", IN_PYTHON, paths[2000], threads)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds barcodes/")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--peer-limit", type=int, default=10_000, help="the most records to time the peers on"
    )
    options = parser.parse_args()
    header = ["Job", "Seconds", "CPU seconds", "Peak MB", "`mafft --auto`", "MAFFT and k-NN"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, rows(options.data, Path(folder), options.threads, options.peer_limit))


if __name__ == "__main__":
    main()
