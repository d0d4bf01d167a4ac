"""What is shipped of Swiss-Prot's mitochondrial proteins and selenoproteins.

`training/known_proteins.py` makes the file.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from nucsift.coding.default.bloom_filters import Filter
from nucsift.core.arrays import Bytes
from nucsift.io import tensor_files

PATH = Path(__file__).parents[1] / "models" / "known-proteins.safetensors"


class KnownProteins(NamedTuple):
    """A Bloom filter of mitochondrial peptides, and the residues round each known selenocysteine."""

    mitochondrial_words: Filter
    selenocysteine_contexts: Bytes


@cache
def known_proteins() -> KnownProteins:
    return KnownProteins(**tensor_files.read_shipped(PATH)[0])
