"""The simulator of examples/make_family.py, for the outgroup tests."""

import runpy
from pathlib import Path

from nucsift.core.sequences import SequenceBatch

_simulator = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "make_family.py"))
Marker, text, reverse_complement = (_simulator[name] for name in ("Marker", "text", "reverse_complement"))


def texts(genes):
    return {name: text(gene) for name, gene in genes.items()}


def batch_of(sequences):
    sequences = list(sequences)
    return SequenceBatch.from_strings(map(str, range(len(sequences))), sequences)


def random_dna(chance, length):
    return "".join(chance.choices("ACGT", k=length))
