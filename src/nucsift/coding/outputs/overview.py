"""What a report shows of any number of calls, gathered in bounded memory."""

from typing import Any

import numpy as np

from nucsift.coding.calls import CODING, NONCODING, UNSCORED, Calls
from nucsift.core.arrays import Ints
from nucsift.core.table import Table

UNCERTAIN = (0.2, 0.8)
MAX_LISTED = 2000

_PROBABILITY_EDGES = np.linspace(0, 1, 41)
_CODON_EDGES = np.geomspace(10, 10_000, 46)
_WAITING_BATCHES = 16


class Overview:
    """Batches are counted a few at a time, so that a small run without a report pays nothing."""

    def __init__(self, cutoff: float) -> None:
        self._cutoff = cutoff
        self._probabilities = np.zeros((2, len(_PROBABILITY_EDGES) - 1), np.int64)
        self._orf_codons = np.zeros((2, len(_CODON_EDGES) - 1), np.int64)
        self._uncertain_count = 0
        self._listed: list[Table] = []
        self._waiting: list[tuple[Table, Ints, Ints]] = []

    def add(self, calls: Calls) -> None:
        self._waiting.append((calls.table, calls.labels, (calls.orfs.ends - calls.orfs.starts) // 3))
        if len(self._waiting) == _WAITING_BATCHES:
            self._count_waiting()

    def _count_waiting(self) -> None:
        for table, labels, codons in self._waiting:
            probability = np.asarray(table["probability"])
            for label in (NONCODING, CODING):
                rows = labels == label
                lengths = np.clip(codons[rows & (codons > 0)], _CODON_EDGES[0], _CODON_EDGES[-1])
                self._probabilities[label] += np.histogram(probability[rows], _PROBABILITY_EDGES)[0]
                self._orf_codons[label] += np.histogram(lengths, _CODON_EDGES)[0]
            is_uncertain = (probability > UNCERTAIN[0]) & (probability < UNCERTAIN[1])
            self._uncertain_count += int(is_uncertain.sum())
            self._listed.append(table.take(np.flatnonzero(is_uncertain | (labels == UNSCORED))))
        self._waiting = []
        self._listed = [self._closest_to_cutoff()]

    def details(self) -> dict[str, Any]:
        """Each histogram is its edges, then the counts of non-coding and of coding calls."""
        self._count_waiting()
        return {
            "probabilities": (_PROBABILITY_EDGES, *self._probabilities),
            "orf_codons": (_CODON_EDGES, *self._orf_codons),
            "uncertain_range": UNCERTAIN,
            "uncertain_count": self._uncertain_count,
            "uncertain": self._listed[0],
        }

    def _closest_to_cutoff(self) -> Table:
        table = Table.concatenate(self._listed)
        distance = np.abs(np.asarray(table["probability"]) - self._cutoff)
        return table.take(np.argsort(distance, kind="stable")[:MAX_LISTED])
