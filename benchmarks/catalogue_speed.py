"""`--known` on a simulated genome of 3 Gb, and proteins beside TD2. Needs GNU time, and TD2 on PATH."""

import tempfile
from pathlib import Path

import numpy as np
from coding_speed import write
from timing import NUCSIFT, measure, print_table
from transcript_data import parser_for, read_split

CHROMOSOMES, CHROMOSOME_LENGTH, GENES, ISOFORMS, EXON, INTRON = 25, 120_000_000, 2500, 4, 300, 1000


def write_genome(transcripts, folder):
    """Real transcripts in exons, in random sequence. Each annotation has 250,000 isoforms of them."""
    chance = np.random.default_rng(0)
    bases = np.frombuffer(b"ACGT", np.uint8)[chance.integers(4, size=CHROMOSOME_LENGTH, dtype=np.uint8)]
    rows = np.flatnonzero(transcripts.lengths < 9000)
    with (
        (folder / "genome.fa").open("wb") as genome,
        (folder / "new.gtf").open("w") as new,
        (folder / "known.gtf").open("w") as known,
    ):
        for chromosome in range(CHROMOSOMES):
            for gene, row in enumerate(chance.choice(rows, GENES).tolist()):
                letters = transcripts.letters[transcripts.offsets[row] : transcripts.offsets[row + 1]]
                origin, exons = gene * (CHROMOSOME_LENGTH // GENES), []
                for number, first in enumerate(range(0, len(letters), EXON)):
                    piece, start = letters[first : first + EXON], origin + number * (EXON + INTRON)
                    bases[start : start + len(piece)] = piece
                    exons.append((start + 1, start + len(piece)))
                for file in (new, known):
                    file.writelines(isoforms(f"chr{chromosome}", gene, exons, chance, coding=file is known))
            lines = np.column_stack([bases.reshape(-1, 60), np.full(len(bases) // 60, 10, np.uint8)])
            genome.write(f">chr{chromosome}\n".encode() + lines.tobytes())


def isoforms(chromosome, gene, exons, chance, *, coding):
    for isoform in range(ISOFORMS):
        skipped = chance.integers(1, len(exons) + 1)
        own = exons[:skipped] + exons[skipped + 1 :]
        features = [("transcript", own[0][0], own[-1][1]), *(("exon", *exon) for exon in own)]
        features += [("CDS", *exon) for exon in own[:-1] if coding and gene % 2]
        ids = f'gene_id "{chromosome}.{gene}"; transcript_id "{chromosome}.{gene}.{isoform}";'
        for number, (kind, start, end) in enumerate(features):
            more = f'exon_number "{number}"; cov "1.0";'
            yield f"{chromosome}\tx\t{kind}\t{start}\t{end}\t.\t+\t.\t{ids} {more}\n"


def known_rows(transcripts, folder):
    write_genome(transcripts, folder)
    command = (*NUCSIFT, "coding", "new.gtf", "--genome", "genome.fa", "-o", "out.tsv")
    for name, options in ("250,000 transcripts", ()), ("The same, with `--known`", ("--known", "known.gtf")):
        timing = measure(*command, *options, cwd=folder, repeats=2)
        yield name, f"{timing.seconds:.1f}", f"{timing.peak_mb:.0f}"


def protein_rows(transcripts, folder, part):
    contigs = transcripts.take(np.random.default_rng(0).choice(len(transcripts), 100_000, replace=False))
    contigs = contigs.reverse_complement(np.arange(len(contigs)) % 2 == 0)
    few = contigs.take(np.arange(part))
    write(folder / "few.fa", few)
    steps = [measure(program, "-t", "few.fa", cwd=folder) for program in ("TD2.LongOrfs", "TD2.Predict")]
    seconds = sum(step.seconds for step in steps)
    yield f"TD2, {part:,} contigs", f"{seconds:.1f}", f"{max(step.peak_mb for step in steps):.0f}"
    outputs = ("--proteins", "out.faa", "--cds", "out.fa", "--orfs", "out.gff3", "-o", "out.tsv")
    timing = measure(*NUCSIFT, "coding", write(folder / "all.fa", contigs), *outputs, cwd=folder, repeats=3)
    ratio = seconds / len(few.letters) * len(contigs.letters) / timing.seconds
    yield (
        f"nucsift, 100,000 contigs: {ratio:.0f} times TD2 by the base",
        f"{timing.seconds:.1f}",
        f"{timing.peak_mb:.0f}",
    )


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--td2-contigs", type=int, default=10_000, metavar="N", help="0 leaves TD2 out")
    options = parser.parse_args()
    transcripts = read_split(options.data, "train")[0].batch
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Job", "Seconds", "Peak MB"], known_rows(transcripts, Path(folder)))
        if options.td2_contigs:
            print_table(
                ["Job", "Seconds", "Peak MB"], protein_rows(transcripts, Path(folder), options.td2_contigs)
            )


if __name__ == "__main__":
    main()
