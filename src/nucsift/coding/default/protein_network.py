"""How much a translation reads like a protein, by a network of one convolution over its residues.

`training/protein_network.py` fits it. Half of its units speak for a protein, and half against.
"""

import numpy as np

from nucsift.coding.default.candidates import Scores16
from nucsift.core.arrays import Bytes
from nucsift.core.genetic_codes import amino_acids
from nucsift.core.jit import inline

RESIDUES = "ACDEFGHIKLMNPQRSTVWY"
WINDOW, UNITS = 9, 32
SHAPE = (len(RESIDUES) + 1, WINDOW * UNITS)
"""What each residue adds to the units of the places round it. The last row, for any other codon, is zero."""
SCALE = 512  # Weights are integers, in these units of one nat.
MAX_RESIDUES = 128
BUFFER = (MAX_RESIDUES + WINDOW) * UNITS

ROW_OF_CODON = np.array([RESIDUES.find(residue) % SHAPE[0] for residue in amino_acids() + "X"], np.uint8)


@inline
def protein_score(codons: Bytes, weights: Scores16, units: Scores16) -> float:
    """The log-odds that every third of `codons` is a protein's, by the first `MAX_RESIDUES`."""
    count = min((len(codons) + 2) // 3, MAX_RESIDUES)
    for place in range((count + WINDOW) * UNITS):
        units[place] = 0
    for index in range(count):
        added, window = weights[ROW_OF_CODON[codons[np.uint64(3 * index)]]], units[index * UNITS :]
        for place in range(WINDOW * UNITS):
            window[place] += added[place]
    inside, total = units[WINDOW // 2 * UNITS :], np.int32(0)
    for place in range(count * UNITS):
        active = max(inside[place], np.int16(0))
        total = np.int32(total + (-active if place & 1 else active))
    return float(total / SCALE)
