"""What a report shows of any number of calls, gathered in bounded memory."""

from collections import Counter
from typing import Any

import numpy as np

from nucsift.coding.calls import CODING, NONCODING, UNSCORED, Calls, Settings
from nucsift.coding.catalogue.biotypes import BIOTYPES, NONCODING_ISOFORM
from nucsift.coding.default.model import DefaultModel
from nucsift.coding.model_file import load_model
from nucsift.coding.orfs import ORF_TYPES
from nucsift.coding.outputs.profiles import BINS, FACTS, profiles_of
from nucsift.core.arrays import Doubles, Ints
from nucsift.core.shortlist import FEW_ROWS, REPORTED_ROWS, Shortlist
from nucsift.core.table import Table

_UNCERTAIN_ODDS = 4  # Either way from the cutoff's.
_PROBABILITY_EDGES = np.linspace(0, 1, 41)
_CODON_EDGES = np.geomspace(10, 10_000, 46)


class Overview:
    """With `evidence` it keeps many more rows, and what a page needs to explain each."""

    def __init__(self, settings: Settings, *, evidence: bool) -> None:
        self._settings, self._evidence = settings, evidence
        self._probabilities = np.zeros((2, len(_PROBABILITY_EDGES) - 1), np.int64)
        self._orf_codons = np.zeros((2, len(_CODON_EDGES) - 1), np.int64)
        self._kinds = np.zeros(len(ORF_TYPES), np.int64)
        self._positions, self._genes = Counter[str](), dict[str | None, int]()
        cutoff, odds = settings.cutoff, _UNCERTAIN_ODDS
        self._uncertain = (
            cutoff / (cutoff + odds * (1 - cutoff)),
            odds * cutoff / (odds * cutoff + 1 - cutoff),
        )
        self._uncertain_count = 0
        self._shortlist = Shortlist(REPORTED_ROWS if evidence else FEW_ROWS)
        self.isoforms = np.empty(0, np.int64)

    def explain(self, calls: Calls) -> dict[str, Any]:
        """Hidden columns for the rows that may be kept. Safe to call from several threads."""
        if not self._evidence:
            return {}
        model = self._settings.model if isinstance(self._settings.model, DefaultModel) else load_model()
        assert isinstance(model, DefaultModel)
        rows = np.flatnonzero((self._priorities(calls) > self._shortlist.floor) & (calls.labels != UNSCORED))
        columns: dict[str, Any] = {
            "_profile": profiles_of(calls, rows, model.tables, self._settings.reading.code)
        }
        if calls.records.models is not None:
            columns["_exons"] = [
                [end - start for start, end in own.exons][
                    :: -1 if own.strand == "-" and not own.strands else 1
                ]
                for own in calls.records.models
            ]
        return columns

    def add(self, calls: Calls, explanation: dict[str, Any]) -> None:
        codons = (calls.orfs.ends - calls.orfs.starts) // 3
        for label in (NONCODING, CODING):
            rows = calls.labels == label
            self._probabilities[label] += _histogram(calls.probability[rows], _PROBABILITY_EDGES)
            self._orf_codons[label] += _histogram(codons[rows & (codons > 0)], _CODON_EDGES)
        low, high = self._uncertain
        self._uncertain_count += int(((calls.probability > low) & (calls.probability < high)).sum())
        self._kinds += np.bincount(calls.orfs.kinds[calls.labels == CODING], minlength=len(ORF_TYPES))
        self._positions.update(filter(None, calls.table.get("position", ())))
        if self._evidence:
            for gene, biotype in zip(calls.records.distinct_genes, calls.biotypes.tolist(), strict=True):
                self._genes[gene] = min(biotype, self._genes.get(gene, biotype))
        self._shortlist.add(Table(calls.table | explanation), self._priorities(calls))

    def _priorities(self, calls: Calls) -> Doubles:
        """The unscored, and then the closest to the cutoff."""
        return np.nan_to_num(-np.abs(calls.probability - self._settings.cutoff), nan=1)

    def details(self) -> dict[str, Any]:
        """Each histogram is its edges, then the counts of non-coding and of coding calls."""
        rows = self._shortlist.table()
        for row in np.flatnonzero(np.isin(rows["_row"], self.isoforms)).tolist():
            rows["biotype"][row] = BIOTYPES[NONCODING_ISOFORM]
        genes = Counter(BIOTYPES[biotype] for gene, biotype in self._genes.items() if gene)
        evidence: dict[str, Any] = {"exons": rows.get("_exons")}
        if "_profile" in rows:
            profiles = np.asarray(rows["_profile"])
            digits = (profiles[:, -3:, None] // 5 ** np.arange(BINS)[::-1] % 5 + ord("0")).astype(np.uint8)
            evidence |= dict(zip(FACTS, profiles.T.tolist(), strict=False))
            evidence |= {
                "orfs": profiles[:, len(FACTS) : -3].tolist(),
                "grades": digits.tobytes().decode(),
                "bins": BINS,
            }
        return {
            "probabilities": (_PROBABILITY_EDGES, *self._probabilities),
            "orf_codons": (_CODON_EDGES, *self._orf_codons),
            "orf_types": dict(zip(ORF_TYPES[-2::-1], self._kinds[-2::-1].tolist(), strict=True)),
            "positions": dict(self._positions.most_common()),
            "genes": {name: genes[name] for name in BIOTYPES[:-1] if genes[name]},
            "uncertain_range": self._uncertain,
            "uncertain_count": self._uncertain_count,
            "rows": rows,
            "evidence": evidence,
        }


def _histogram(values: Ints | Doubles, edges: Doubles) -> Ints:
    return np.bincount(np.searchsorted(edges[1:-1], values, "right"), minlength=len(edges) - 1)
