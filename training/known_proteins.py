"""Gather mitochondrial peptides and the contexts of selenocysteines, and write them into the package.

    python training/known_proteins.py DATA

Swiss-Prot's entries come without names here. Its mitochondrial proteins are found by the peptides that they
share with the translated genes of the barcode libraries, and then with each other.
"""

import argparse
import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from Bio.Seq import translate
from Bio.SeqIO.FastaIO import SimpleFastaParser
from planted_sets import read_table

from nucsift.coding.default.bloom_filters import PEPTIDE_LENGTH, RESIDUE_GROUPS, protein_filter
from nucsift.coding.exceptions import known_proteins
from nucsift.coding.exceptions.selenocysteine import FLANK
from nucsift.coding.transcripts import with_tails
from nucsift.core.genetic_codes import CODONS, amino_acids
from nucsift.core.sequences import SequenceBatch
from nucsift.io.tensor_files import pack_shipped

GENES = (
    "COI-5P",
    "COI-3P",
    "COII",
    "COXIII",
    "CYTB",
    "ND1",
    "ND2",
    "ND3",
    "ND4",
    "ND4L",
    "ND5-0",
    "ND6",
    "atp6",
)
SEEDS = {"fish_other_markers": (2, 1), "fish_coi_full_gene": (2, 10), "insect_coi_bold": (5, 200)}
"""Libraries, each with its genetic code and the step between the records that are used."""
ROUNDS, SHARED_WORDS, CELLS = 2, 0.08, 1 << 17
FEWEST_GROUPS = 5
"""A word of fewer kinds of residue, such as FFFFLLFFF, is met in any T-rich sequence."""

CODON_OF = dict(zip(amino_acids(), CODONS, strict=True))
GROUP_OF = dict(zip(amino_acids(), RESIDUE_GROUPS.tolist(), strict=False))


def words(protein: str) -> Iterator[tuple[bytes, str]]:
    groups = bytes(GROUP_OF.get(residue, 0) for residue in protein)
    for start in range(len(protein) - PEPTIDE_LENGTH + 1):
        word = groups[start : start + PEPTIDE_LENGTH]
        if 0 not in word and len(set(word)) >= FEWEST_GROUPS:
            yield word, protein[start : start + PEPTIDE_LENGTH]


def seed_proteins(data: Path) -> Iterator[str]:
    for name, (code, step) in SEEDS.items():
        for record in read_table(data / "barcodes" / "libraries" / f"{name}.tsv.gz")[::step]:
            gene = record["sequence"].replace("-", "")
            if record["marker"].startswith((*GENES, "COI")):
                frames = (
                    translate(gene[start : start + (len(gene) - start) // 3 * 3], code) for start in range(3)
                )
                yield from (protein for protein in frames if "*" not in protein[:-1] and len(protein) >= 90)


def mitochondrial_peptides(data: Path, proteins: list[str]) -> list[str]:
    known = dict(pair for protein in seed_proteins(data) for pair in words(protein))
    waiting = [dict(words(protein)) for protein in proteins if len(protein) < 700]
    for _ in range(ROUNDS):
        is_relative = [len(own.keys() & known.keys()) > max(SHARED_WORDS * len(own), 5) for own in waiting]
        for own in (own for own, relative in zip(waiting, is_relative, strict=True) if relative):
            known |= own
        waiting = [own for own, relative in zip(waiting, is_relative, strict=True) if not relative]
        print(f"{sum(is_relative)} more proteins, {len(known)} words")
    return list(known.values())


def selenocysteine_contexts(proteins: list[str]) -> np.ndarray:
    """In a transcript a neighbouring selenocysteine reads as a stop, as the protein's end does."""
    contexts = set()
    for protein in (" " * FLANK + protein + "*" + " " * FLANK for protein in proteins if "U" in protein):
        for place in (place for place, residue in enumerate(protein) if residue == "U"):
            flanks = protein[place - FLANK : place] + protein[place + 1 : place + 1 + FLANK]
            contexts.add(tuple(GROUP_OF.get(residue, 0) for residue in flanks.replace("U", "*")))
    return np.array(sorted(contexts), np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds transcripts/ and barcodes/")
    data = parser.parse_args().data
    with gzip.open(data / "transcripts" / "proteins.faa.gz", "rt") as file:
        entries = list(SimpleFastaParser(file))
    proteins = [protein for title, protein in entries if "eukaryote" in title]
    genes = [
        "".join(map(CODON_OF.__getitem__, peptide)) for peptide in mitochondrial_peptides(data, proteins)
    ]
    batch = SequenceBatch.from_strings([""] * len(genes), genes)
    known = known_proteins.KnownProteins(
        protein_filter(with_tails(batch), CELLS), selenocysteine_contexts([protein for _, protein in entries])
    )
    known_proteins.PATH.write_bytes(pack_shipped(known._asdict(), {}))


if __name__ == "__main__":
    main()
