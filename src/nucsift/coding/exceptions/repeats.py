"""ORFs that are only a simple repeat. Such a repeat has no stop, and so reads as one long ORF."""

import numpy as np

from nucsift.core.arrays import Bools, Bytes, Ints
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING

_LONGEST_UNIT = 8  # Microsatellites and telomeres. The units of repetitive proteins are longer.
_FEWEST_UNITS = 10
_IMPURITY = 0.1  # The share of bases that may differ from the unit before, as in a noisy read.


def are_simple_repeats(codes: Bytes, starts: Ints, ends: Ints) -> Bools:
    is_repeat = np.zeros(len(starts), np.bool_)
    _find_repeats(codes, starts, ends, is_repeat)
    return is_repeat


@kernel
def _find_repeats(codes: Bytes, starts: Ints, ends: Ints, is_repeat: Bools) -> None:
    for row in range(len(starts)):
        bases = codes[starts[row] : ends[row]]
        for unit in range(1, _LONGEST_UNIT + 1):
            later, compared, differences = bases[unit:], 0, 0
            for first in range(0, len(later), 128):  # By blocks, to give up where half differ.
                ours, theirs = bases[first:], later[first : first + 128]
                for place in range(len(theirs)):
                    are_known = (ours[place] != MISSING) & (theirs[place] != MISSING)
                    compared += are_known
                    differences += are_known & (ours[place] != theirs[place])
                if 2 * differences > compared:
                    break
            is_repeat[row] |= compared >= _FEWEST_UNITS * unit and differences <= _IMPURITY * compared
