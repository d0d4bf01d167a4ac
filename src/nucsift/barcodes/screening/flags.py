"""The `flags` column."""

import numpy as np

from nucsift.core.arrays import Ints
from nucsift.core.table import words

FLAGS = ("pseudogene", "chimera", "contaminant", "other_marker")
PSEUDOGENE, CHIMERA, CONTAMINANT, OTHER_MARKER = (1 << bit for bit in range(len(FLAGS)))

_CELLS = [
    ",".join(name for bit, name in enumerate(FLAGS) if flags >> bit & 1) or None
    for flags in range(1 << len(FLAGS))
]


def flag_cells(flags: Ints) -> list[str | None]:
    return words(_CELLS, flags)


def flag_counts(flags: Ints) -> dict[str, int]:
    return {name: int(np.count_nonzero(flags >> bit & 1)) for bit, name in enumerate(FLAGS)}
