"""Time every feature through the command line and the Python API, small, usual and ten times that.

Transcripts come from the test split, which no speed work looked at; genomes are simulated.
"""

import gzip
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from timing import NUCSIFT, measure, print_table
from transcript_data import parser_for, read_split

import nucsift
from nucsift.core.sequences import SequenceBatch, offsets_of
from nucsift.io.fasta import format_fasta
from nucsift.io.files import open_input

SIZES = {"small": 0.01, "usual": 1, "tenfold": 10}
TRANSCRIPTS = 50_000
LERAY = ("GGWACWGGWTGAACWGTWTAYCCYCC", "TANACYTCNGGRTGNCCRAARAAYCA")
FUNCTIONS = {
    "coding": "classify_transcripts",
    "evaluate": "evaluate_models",
    "train": "train_model",
    "outgroups": "find_outgroups",
    "audit": "audit_library",
    "identify": "identify_barcodes",
}


@dataclass
class Job:
    """`options` serve both the command line and the function. With `flags`, only the command is timed."""

    name: str
    records: int
    command: str
    input: Path | None
    options: dict = field(default_factory=dict)
    flags: tuple = ()

    def row(self, folder):
        inputs = [self.input] if self.input else []
        arguments = [*inputs, *(f"--{name}={value}" for name, value in self.options.items()), *self.flags]
        timing = measure(
            *NUCSIFT,
            self.command,
            *arguments,
            "-o",
            folder / "out",
            cwd=folder,
            repeats=2 if self.records < 2000 else 1,
        )
        function = getattr(nucsift, FUNCTIONS[self.command])
        api = "" if self.flags else f"{seconds(partial(function, *inputs, **self.options)):.2f}"
        floor = seconds(
            partial(read_through, [*inputs, *(v for v in self.options.values() if isinstance(v, Path))])
        )
        return (
            self.name,
            f"{self.records:,}",
            f"{timing.seconds:.2f}",
            f"{timing.peak_mb:.0f}",
            api,
            f"{floor:.2f}",
        )


def seconds(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def read_through(paths):
    for path in paths:
        with open_input(path) as stream:
            while stream.read(1 << 21):
                pass


def write_fasta(path, batch):
    path.write_bytes(format_fasta(replace(batch, headers=[f"{path.stem}{row}" for row in range(len(batch))])))
    return path


def transcript_jobs(data, scale, folder, random) -> Iterator[Job]:
    count = int(TRANSCRIPTS * scale)
    batch = data.batch.take(random.integers(0, len(data.batch), count))
    fasta = write_fasta(folder / "in.fa", batch)
    coding = partial(Job, records=count, command="coding")
    yield coding("FASTA", input=fasta)
    yield coding("Both strands", input=fasta, options={"strand": "both"})
    yield coding("`csn-paper`", input=fasta, options={"model": "csn-paper"})
    for flags in (
        ("--format=cpat",),
        ("--format=cpc2",),
        ("--proteins=p", "--cds=c"),
        ("--coding-fasta=c", "--noncoding-fasta=n"),
        ("--orfs=o",),
        ("--genes=g",),
        ("--report=r",),
    ):
        yield coding(
            ", ".join(f"`{flag.split('=')[0] if len(flag.split('=')[1]) == 1 else flag}`" for flag in flags),
            input=fasta,
            flags=flags,
        )
    (folder / "in.fa.gz").write_bytes(gzip.compress(fasta.read_bytes(), 1))
    yield coding("gzip", input=folder / "in.fa.gz")
    rows = random.integers(0, count, 10 * count)
    starts = random.integers(0, batch.lengths[rows] - 149)
    reads = format_fasta(
        replace(batch.cut(rows, starts, starts + 150), headers=[f"r{row}" for row in range(len(rows))])
    )
    (folder / "in.fq").write_bytes(
        b"".join(b"@%b+\n%b\n" % (record, b"I" * 150) for record in reads.split(b">")[1:])
    )
    yield Job("FASTQ reads of 150 nt", len(rows), "coding", folder / "in.fq")
    giants = max(len(batch.letters) // 300_000, 1)
    joined = SequenceBatch([""] * giants, batch.letters[: 300_000 * giants], offsets_of([300_000] * giants))
    yield Job("Transcripts of 300 kb", giants, "coding", write_fasta(fasta, joined))


def annotation_jobs(data, scale, folder, random) -> Iterator[Job]:
    """At ten times the usual size, this is human-sized: 3 Gb, and 250,000 transcripts of eight exons."""
    count, size = int(25_000 * scale), int(12_500_000 * scale)
    lines = np.resize(data.batch.letters, (size // 60, 61))
    lines[:, 60] = ord("\n")
    with (folder / "genome.fa").open("wb") as genome, (folder / "in.gtf").open("w") as gtf:
        for chromosome in range(24):
            genome.writelines([b">chr%d\n" % chromosome, lines.data])
        for number in range(count):
            ends = random.integers(size - 40_000) + random.integers(400, 4000, 8).cumsum()
            place = f"chr{number * 24 // count}\tsimulated\t{{}}\t{{}}\t{{}}\t.\t{'+-'[number % 2]}\t.\t"
            ids = f'gene_id "G{number // 4}"; transcript_id "T{number}"; gene_name "N{number // 4}";'
            line = f'{place}{ids} gene_type "lncRNA"; level 2;\n'
            gtf.write(line.format("transcript", ends[0] - 200, ends[-1]))
            gtf.writelines(line.format("exon", end - 200, end) for end in ends.tolist())
    options = {"genome": folder / "genome.fa"}
    yield Job(f"GTF on {24 * size / 1e6:,.0f} Mb", count, "coding", folder / "in.gtf", options)
    yield Job(
        "The same, with `--known`", count, "coding", folder / "in.gtf", options | {"known": folder / "in.gtf"}
    )
    yield Job("The same, with `--gtf`", count, "coding", folder / "in.gtf", options, ("--gtf=out.gtf",))


def labelled_jobs(data, scale, folder, random) -> Iterator[Job]:
    each = max(int(5000 * scale), 200)
    options = {
        name: write_fasta(
            folder / f"{name}.fa", data.batch.take(np.resize(random.permutation(np.flatnonzero(rows)), each))
        )
        for name, rows in (("coding", data.is_coding), ("noncoding", ~data.is_coding))
    }
    yield Job("`evaluate`", 2 * each, "evaluate", None, options)
    yield Job("`train`", 2 * each, "train", None, options)


def barcode_jobs(libraries, scale, folder, random) -> Iterator[Job]:
    """The usual sizes are 1,000 records of one order for `outgroups`, and 4,000 of any for the others."""
    for marker, name in (
        ("COI", "insect_coi_bold"),
        ("12S", "fish_12s"),
        ("ITS2", "fungi_its2"),
        ("16S", "bacteria_16s"),
    ):
        header, *lines = (
            gzip.decompress((libraries / f"{name}.tsv.gz").read_bytes()).decode().splitlines(True)
        )
        orders = np.array([line.split("\t")[header.split("\t").index("order")] for line in lines])
        names, counts = np.unique(orders, return_counts=True)

        def sample(path, usual, rows, header=header, lines=lines):
            chosen = random.permutation(rows)[: max(int(usual * scale), 100)]
            path.write_text(header + "".join(lines[row] for row in chosen))
            return path, len(chosen)

        path, count = sample(folder / "taxon.tsv", 1000, np.flatnonzero(orders == names[counts.argmax()]))
        yield Job(f"`outgroups`, {marker}", count, "outgroups", path)
        if marker == "COI":
            yield Job("The same, by `esk`", count, "outgroups", path, {"method": "esk"})
        library, count = sample(folder / "library.tsv", 4000, np.arange(0, len(lines), 2))
        yield Job(f"`audit`, {marker}", count, "audit", library)
        if marker == "COI":
            yield Job("The same, with `--report`", count, "audit", library, flags=("--report=r",))
            flags = ("--primers", *LERAY, "--species-table=s", "--clean=c")
            yield Job("With `--primers`, `--species-table`, `--clean`", count, "audit", library, flags=flags)
        queries, count = sample(folder / "queries.tsv", 4000, np.arange(1, len(lines), 2))
        yield Job(f"`identify`, {marker}", count, "identify", queries, {"reference": library})


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", default="", help="transcript, annotation, labelled or barcode")
    options = parser.parse_args()
    data = read_split(options.data, "test")[0]
    sources = {
        transcript_jobs: data,
        annotation_jobs: data,
        labelled_jobs: data,
        barcode_jobs: options.data / "barcodes/libraries",
    }
    nucsift.classify_transcripts(data.batch.take([0]))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size in options.sizes:
            jobs = (
                job
                for make, source in sources.items()
                if options.only in make.__name__
                for job in make(source, SIZES[size], folder, np.random.default_rng(0))
            )
            print_table(
                [size.title(), "Records", "Command, s", "Peak MB", "Python, s", "Reading alone, s"],
                (job.row(folder) for job in jobs),
            )
        texts = [data.batch.sequence(row) for row in range(0, len(data.batch), 7)]
        loop = seconds(lambda: [nucsift.classify_transcripts({"one": text}) for text in texts])
        example = Path(__file__).parents[1] / "examples/transcripts.fasta"
        starts = {
            "`nucsift --help`": measure(*NUCSIFT, "--help", repeats=5),
            "Ten transcripts": measure(*NUCSIFT, "coding", example, repeats=5),
            "The same, on the first run": measure(
                "env", f"NUCSIFT_CACHE={folder / 'cold'}", *NUCSIFT, "coding", example
            ),
        }
        rows = [(label, f"{timing.seconds:.2f}") for label, timing in starts.items()]
        print_table(
            ["Start-up", "Seconds"],
            [*rows, ("One Python call for one transcript", f"{loop / len(texts):.5f}")],
        )


if __name__ == "__main__":
    main()
