"""Train the shipped default coding model, and write it into the package.

    python training/coding_model.py DATA

It is `nucsift train --afresh` with three things more: the ciliate's genes, rewritten in the standard code;
the peptides of Swiss-Prot; and a new protein network.
"""

import argparse
import gzip
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from Bio.SeqIO.FastaIO import SimpleFastaParser
from protein_network import fit_protein_network

from nucsift import __version__, save_model
from nucsift.coding import model_file
from nucsift.coding.default.bloom_filters import Filter, count_known_peptides, protein_filter
from nucsift.coding.default.model import DefaultModel
from nucsift.coding.labelled import Labelled, read_labelled
from nucsift.coding.reading import CILIATE_CODE
from nucsift.coding.training.default import FromProteins, fit_default_model
from nucsift.coding.training.examples import Examples, make_examples
from nucsift.coding.training.folds import FOLDS, assign_folds
from nucsift.coding.training.train import describe_files, held_out_figures, usable
from nucsift.coding.transcripts import Transcripts, read_codons, recoding_of, with_tails, without_tails
from nucsift.core.genetic_codes import CODONS, amino_acids
from nucsift.core.jit import kernel
from nucsift.core.parallel import one_blas_thread
from nucsift.core.sequences import SequenceBatch

EPOCHS, SEED = 30, 0
N_TERMINAL_RESIDUES = 120
"""The filter has room for only so much of a protein that is not marked as a eukaryote's."""
SAME_PROTEIN = 0.85  # The share of peptides in common.
CODON_OF = str.maketrans(dict.fromkeys("BJOUXZ", "NNN") | dict(zip(amino_acids(), CODONS, strict=True)))


def read_transcripts(data: Path) -> tuple[Labelled, np.ndarray]:
    """The training transcripts, all in the standard code, and the name of each one's set."""
    folder = data / "transcripts" / "train"
    labelled = usable(
        read_labelled(
            sorted(folder.glob("*.coding.fa.gz")), sorted(folder.glob("*.noncoding.fa.gz")), None, None
        )
    )
    sets = np.array([name.split(".")[0] for name in labelled.source_names])[labelled.sources]
    batch, letters = labelled.batch, labelled.batch.letters.copy()
    standard = np.array([list(CODONS[codon].encode()) for codon in recoding_of(CILIATE_CODE)[:-1]])
    for row in np.flatnonzero(sets == "ciliate"):  # They are bare CDSs.
        span = slice(*batch.offsets[row : row + 2])
        letters[span] = standard[(batch.codes[span] & 3).reshape(-1, 3) @ [16, 4, 1]].ravel()
    return replace(labelled, batch=replace(batch, letters=letters)), sets


def read_proteins(data: Path) -> SequenceBatch:
    """Swiss-Prot, back-translated."""
    with gzip.open(data / "transcripts" / "proteins.faa.gz", "rt") as file:
        names, proteins = zip(*SimpleFastaParser(file), strict=True)
    return SequenceBatch.from_strings(names, (protein.translate(CODON_OF) for protein in proteins))


def protein_words(proteins: SequenceBatch, examples: Examples, folds: np.ndarray) -> list[Filter]:
    """A filter for each fold. A transcript's own protein goes into its fold, and the others anywhere."""
    is_whole = np.array(["eukaryote" in header for header in proteins.headers])
    lengths = np.where(is_whole, proteins.lengths, proteins.lengths.clip(max=3 * N_TERMINAL_RESIDUES))
    kept = with_tails(proteins)._replace(stops=proteins.offsets[:-1] + lengths)
    starts = kept._replace(stops=np.minimum(kept.stops, kept.starts + 3 * N_TERMINAL_RESIDUES))
    shares = np.zeros((FOLDS, len(proteins)))
    for fold in range(FOLDS):
        rows = np.flatnonzero(examples.is_coding & (folds == fold))
        _known_shares(starts, protein_filter(examples.spans(rows, *examples.cds[rows].T)), shares[fold])
    homes = np.where(
        shares.max(axis=0) >= SAME_PROTEIN, shares.argmax(axis=0), np.arange(len(proteins)) % FOLDS
    )
    return [protein_filter(kept.select(np.flatnonzero(homes == fold))) for fold in range(FOLDS)]


@kernel
def _known_shares(proteins: Transcripts, words: Filter, shares: np.ndarray) -> None:
    codes, starts, stops, recoding = proteins
    size = (stops - starts).max()
    codons, hashes = np.empty(size, np.uint8), np.empty(size, np.uint64)
    for row in range(len(shares)):
        length = read_codons(codes[starts[row] : stops[row]], recoding, codons)
        sampled, known = count_known_peptides(codons, 0, length, words, hashes)
        shares[row] = known / (sampled + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds transcripts/")
    data = parser.parse_args().data
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    (labelled, sets), proteins = read_transcripts(data), read_proteins(data)
    species = np.unique(sets, return_inverse=True)[1]
    examples = make_examples(labelled.batch, labelled.is_coding, species)
    folds = assign_folds(without_tails(labelled.batch), labelled.genes, SEED)
    with one_blas_thread():
        start = FromProteins(
            fit_protein_network(examples, proteins, SEED), protein_words(proteins, examples, folds)
        )
        fit = fit_default_model(examples, folds, start, EPOCHS, SEED, None)
    provenance = {
        "nucsift_version": __version__,
        "base": None,
        "epochs": EPOCHS,
        "seed": SEED,
        "files": describe_files(labelled),
        "proteins": len(proteins),
        "held_out": list(held_out_figures(labelled, species, fit.held_out, {"new": fit.log_odds})),
    }
    save_model(DefaultModel(fit.tensors, provenance), model_file.SHIPPED / "default.safetensors")


if __name__ == "__main__":
    main()
