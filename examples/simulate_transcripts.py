"""Write the simulated transcripts, genome and annotation in this folder. No sequence is real."""

import random
from itertools import pairwise
from pathlib import Path

from nucsift.core.genetic_codes import CODONS, STOP, amino_acids

# Rough percentages of residues in proteins.
RESIDUES = dict(
    zip("ACDEFGHIKLMNPQRSTVWY", (7, 2, 5, 8, 4, 6, 2, 5, 7, 10, 2, 4, 5, 5, 5, 7, 5, 6, 1, 3), strict=True)
)
SYNONYMS = {
    residue: [codon for codon, own in zip(CODONS, amino_acids(), strict=True) if own == residue]
    for residue in [*RESIDUES, STOP]
}


def noncoding(chance: random.Random, length: int) -> str:
    """Random bases with few CpGs, as in vertebrates."""
    text = "".join(chance.choices("ACGT", (28, 22, 22, 28), k=length))
    first, *others = text.split("CG")
    return first + "".join(chance.choice(("CG", "TG", "CA", "TG", "CA")) + other for other in others)


def cds(chance: random.Random, codons: int) -> str:
    """A start, random residues in codons that favour a final G or C, and a stop."""
    residues = chance.choices(list(RESIDUES), list(RESIDUES.values()), k=codons - 2)
    body = (chance.choices(SYNONYMS[r], [_liking(codon) for codon in SYNONYMS[r]])[0] for r in residues)
    return "ATG" + "".join(body) + chance.choice(SYNONYMS[STOP])


def mrna(chance: random.Random, codons: int) -> tuple[str, int, int]:
    """A transcript, and its CDS counted from 1."""
    leader = (
        "".join(chance.choices("ACGT", (18, 33, 33, 16), k=chance.randint(30, 120))).replace("ATG", "AGG")
        + "GCCACC"
    )
    sequence = leader + cds(chance, codons) + noncoding(chance, chance.randint(100, 600))
    return sequence, len(leader) + 1, len(leader) + 3 * codons


def reverse_complement(sequence: str) -> str:
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def _liking(codon: str) -> float:
    return (2.0 if codon[2] in "GC" else 1.0) * (0.25 if codon.endswith("CG") else 1.0)


def main() -> None:
    chance, folder = random.Random(1), Path(__file__).parent
    fasta, gtf, genome = [], [], noncoding(chance, 200)
    for number in range(1, 11):
        is_coding = number % 2 == 1
        name = f"{'mrna' if is_coding else 'lnc'}{(number + 1) // 2}"
        sequence = (
            mrna(chance, chance.randint(120, 400))[0]
            if is_coding
            else noncoding(chance, chance.randint(400, 1200))
        )
        fasta.append(f">{name} gene=gene{number} simulated\n{sequence}\n")
        strand = "+" if number % 3 else "-"
        forward = sequence if strand == "+" else reverse_complement(sequence)
        cuts = [0, *sorted(chance.sample(range(40, len(forward) - 40, 40), 2)), len(forward)]
        biotype = "protein_coding" if is_coding else "lncRNA"
        attributes = f'gene_id "gene{number}"; transcript_id "{name}"; transcript_biotype "{biotype}";'
        for start, end in pairwise(cuts):
            span = f"{len(genome) + 1}\t{len(genome) + end - start}"
            gtf.append(f"chr1\tsimulated\texon\t{span}\t.\t{strand}\t.\t{attributes}\n")
            genome += forward[start:end] + noncoding(chance, chance.randint(80, 200))
    (folder / "transcripts.fasta").write_text("".join(fasta))
    (folder / "annotation.gtf").write_text("# Simulated\n" + "".join(gtf))
    lines = (genome[start : start + 80] + "\n" for start in range(0, len(genome), 80))
    (folder / "genome.fasta").write_text(">chr1 simulated\n" + "".join(lines))


if __name__ == "__main__":
    main()
