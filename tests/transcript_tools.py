"""What the tests of transcripts share. Every sequence is simulated."""

import random

from hypothesis import strategies as st
from simulate_transcripts import mrna, noncoding

from nucsift.coding.transcripts import with_tails
from nucsift.core.sequences import SequenceBatch

_PIECES = [
    *"ACGTN",
    "N" * 17,
    "ATG",
    "TAA",
    "TAG",
    "TGA",
    "GCC",
    "AAG",
    "CTGGAGCTGAAC",
    "GCCAAGGACCTGCAGGAGTTCGGCCCC",
]
dna = st.lists(st.sampled_from(_PIECES), max_size=40).map("".join)


def batch_of(texts):
    return SequenceBatch.from_strings(map(str, range(len(texts))), texts)


def whole(texts):
    batch = batch_of(texts)
    return with_tails(batch)


def simulate(count, seed=0):
    """So many mRNAs, and so many lncRNAs, by id."""
    chance = random.Random(seed)
    return (
        {f"m{number}": mrna(chance, chance.randint(120, 300))[0] for number in range(count)},
        {f"n{number}": noncoding(chance, chance.randint(400, 1200)) for number in range(count)},
    )


def write_fasta(path, records):
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in records.items()))
    return path
