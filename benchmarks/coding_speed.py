"""`nucsift coding` beside CPAT 3, as whole processes. Needs `pip install cpat`, R and GNU time."""

import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import NUCSIFT, measure, print_table
from transcript_data import parser_for, read_split

from nucsift import classify_transcripts
from nucsift.core.sequences import SequenceBatch
from nucsift.io.fasta import format_fasta


def write(path, batch, copies=1):
    """With plain ids, since R's reader stops at `#` and quotes."""
    with path.open("wb") as file:
        for copy in range(copies):
            file.write(format_fasta(replace(batch, headers=[f"T{copy}.{row}" for row in range(len(batch))])))
    return path


def build_cpat_model(data, folder, step=10):
    """CPAT's wheel holds no model. Its speed does not depend on how much data the model saw."""
    mrnas, others = (
        data.batch.take(np.flatnonzero(rows)[::step]) for rows in (data.is_coding, ~data.is_coding)
    )
    orfs = [orf for orf in classify_transcripts(mrnas, model="csn-paper", sequences=True)["cds"] if orf]
    cds = write(folder / "cds.fa", SequenceBatch.from_strings([""] * len(orfs), orfs))
    noncoding = write(folder / "noncoding.fa", others)
    with (folder / "hexamers.tsv").open("w") as table:
        subprocess.run(["make_hexamer_tab", "-c", cds, "-n", noncoding], stdout=table, check=True)
    measure(
        "make_logitModel",
        "-x",
        "hexamers.tsv",
        "-c",
        write(folder / "mrna.fa", mrnas),
        "-n",
        noncoding,
        "-o",
        "model",
        cwd=folder,
    )


def run_cpat(path, folder, *options):
    return measure(
        "cpat",
        "-x",
        "hexamers.tsv",
        "-d",
        "model.logit.RData",
        "-g",
        path,
        "-o",
        "cpat",
        *options,
        cwd=folder,
    )


def rows(data, folder, cpat_step):
    build_cpat_model(data, folder)
    part = data.batch.take(np.arange(0, len(data.batch), cpat_step))
    cpat = run_cpat(write(folder / "part.fa", part), folder)
    if len((folder / "cpat.ORF_prob.best.tsv").read_text().splitlines()) < len(part) / 2:
        raise SystemExit("CPAT did not finish")
    cpat_speed = len(part.letters) / cpat.seconds

    def row(name, bases, threads, timing):
        speed = bases / timing.seconds
        return (
            name,
            f"{bases / 1e6:,.0f}",
            threads,
            f"{timing.seconds:.2f}",
            f"{speed / 1e6:.1f}",
            f"{speed / cpat_speed:.0f}",
            f"{timing.peak_mb:.0f}",
        )

    yield row("CPAT", len(part.letters), 1, cpat)
    for copies in (1, 10):
        path = write(folder / "input.fa", data.batch, copies)
        for model, threads in (("default", 2), ("default", 1), ("csn-paper", 2), ("csn-paper", 1))[
            : 4 if copies == 1 else 3
        ]:
            timing = measure(
                *NUCSIFT,
                "coding",
                path,
                "--model",
                model,
                "--threads",
                threads,
                "-o",
                folder / "out.tsv",
                repeats=3,
            )
            yield row(f"nucsift, {model}", copies * len(data.batch.letters), threads, timing)


def main():
    parser = parser_for(__doc__)
    parser.add_argument(
        "--cpat-step", type=int, default=1, metavar="N", help="time CPAT on every Nth transcript"
    )
    options = parser.parse_args()
    if not (shutil.which("cpat") and shutil.which("Rscript")):
        parser.error("CPAT and R must be on PATH")
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["Program", "Mb", "Threads", "Seconds", "Mb/s", "Times CPAT", "Peak MB"],
            rows(read_split(options.data, "train")[0], Path(folder), options.cpat_step),
        )


if __name__ == "__main__":
    main()
