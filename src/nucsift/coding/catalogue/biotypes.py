"""From labels, ORFs, exons and known genes to biotypes."""

from collections.abc import Sequence

import numpy as np

from nucsift.core.arrays import Bools, Ints
from nucsift.io.annotations.model import TranscriptModel

BIOTYPES = ("mRNA", "nmd", "lncRNA", "noncoding_isoform", "structural_rna", "short", None)
MRNA, NMD, LNCRNA, NONCODING_ISOFORM, STRUCTURAL, SHORT, NO_BIOTYPE = range(len(BIOTYPES))

SHORTEST_LNCRNA = 200
_NMD_DISTANCE = 50  # Nagy and Maquat (1998).


def are_nmd_targets(
    models: Sequence[TranscriptModel], lengths: Ints, is_reverse: Bools, stops: Ints
) -> Bools:
    """`stops` are the ends of the stop codons. Those over 50 nt before the last junction trigger decay."""
    last_exons = (
        model.exons[0 if (model.strand == "-" and not model.strands) != turned else -1]
        if model.exons
        else (0, 0)
        for model, turned in zip(models, is_reverse.tolist(), strict=True)
    )
    return np.asarray(lengths - [end - start for start, end in last_exons] - stops > _NMD_DISTANCE)


class Isoforms:
    """Finds the would-be lncRNAs whose gene has a coding transcript anywhere in the input."""

    def __init__(self) -> None:
        self._coding: set[str | None] = set()
        self._waiting: list[tuple[int, str]] = []
        self._count = 0

    @property
    def may_change(self) -> bool:
        return bool(self._waiting)

    def add(self, genes: Sequence[str | None], biotypes: Ints, is_settled: Bools) -> None:
        self._coding.update([genes[row] for row in np.flatnonzero(biotypes <= NMD).tolist()])
        rows = np.flatnonzero((biotypes == LNCRNA) & ~is_settled).tolist()
        self._waiting += [(self._count + row, gene) for row in rows if (gene := genes[row])]
        self._count += len(biotypes)

    def rows(self) -> Ints:
        """Counted over all that was added."""
        return np.array([row for row, gene in self._waiting if gene in self._coding], np.int64)
