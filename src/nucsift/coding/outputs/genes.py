"""One call for each gene, from the calls on its transcripts."""

from dataclasses import dataclass

import numpy as np

from nucsift.coding.calls import CODING, LABELS, UNSCORED, Calls
from nucsift.core.table import Table


@dataclass(slots=True)
class _Gene:
    transcripts: int = 0
    coding: int = 0
    label: int = UNSCORED
    probability: float = np.nan
    best: str | None = None


class GeneCalls:
    """A gene is coding if any of its transcripts is. A transcript that names no gene stands alone."""

    def __init__(self) -> None:
        self._genes: dict[str, _Gene] = {}

    def add(self, calls: Calls) -> None:
        rows = zip(
            calls.batch.ids,
            calls.records.genes,
            calls.labels.tolist(),
            calls.probability.tolist(),
            strict=True,
        )
        for name, gene_id, label, probability in rows:
            gene = self._genes.setdefault(gene_id or name, _Gene())
            gene.transcripts += 1
            gene.coding += label == CODING
            if label != UNSCORED and (gene.best is None or probability > gene.probability):
                gene.label, gene.probability, gene.best = label, probability, name

    def table(self) -> Table:
        genes = self._genes.values()
        return Table(
            {
                "gene_id": list(self._genes),
                "label": [LABELS[gene.label] for gene in genes],
                "probability": np.array([gene.probability for gene in genes]),
                "transcripts": [gene.transcripts for gene in genes],
                "coding_transcripts": [gene.coding for gene in genes],
                "best_transcript": [gene.best for gene in genes],
            }
        )
