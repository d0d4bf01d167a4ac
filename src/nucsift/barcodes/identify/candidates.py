"""The names that are still likely at the first rank that a query leaves empty."""

import numpy as np

from nucsift.barcodes.identify.reference import Reference
from nucsift.barcodes.search.neighbours import Neighbours
from nucsift.barcodes.taxonomy.classifier import Placements, favoured, probabilities
from nucsift.barcodes.taxonomy.features import Searches, describe_candidates
from nucsift.barcodes.taxonomy.tree import ROOT, UNKNOWN
from nucsift.core.arrays import Doubles, Ints

_LIKELY = 0.05


def list_candidates(
    reference: Reference,
    neighbours: Neighbours,
    placed: Placements,
    confidence: Doubles,
    depths: Ints,
    tied: dict[int, list[int]],
) -> list[str | None]:
    """`tied` has the taxa of each tie, which are all listed, and share their probability."""
    cells = list[str | None]([None] * len(depths))
    names, searches = reference.taxon_counts.taxonomy.names, Searches.of_queries(neighbours)
    is_short = neighbours.overlap[:, 0] < reference.short_below
    for rank in np.unique(depths[depths < len(reference.ranks)]).tolist():
        for model, weights in enumerate(reference.weights):
            rows = np.flatnonzero((depths == rank) & (is_short == model) & (placed.taxa[:, rank] != UNKNOWN))
            if not len(rows):
                continue
            parents = placed.taxa[rows, rank - 1] if rank else np.full(len(rows), ROOT)
            found = describe_candidates(reference.taxon_counts, searches, rows, parents, rank)
            values = favoured(found, probabilities(found, weights[rank]), reference.priors) * (
                found.taxa > ROOT
            )
            best = np.maximum.reduceat(values, found.starts[:-1])
            values *= (confidence[rows, rank] / best)[found.decisions]
            kept = np.flatnonzero((values >= _LIKELY) | np.isin(rows, list(tied))[found.decisions])
            likely: dict[int, dict[int, float]] = {}
            for row, taxon, value in zip(
                rows[found.decisions[kept]].tolist(),
                found.taxa[kept].tolist(),
                values[kept].tolist(),
                strict=True,
            ):
                likely.setdefault(row, {})[taxon] = value
            for row, own in likely.items():
                tie = tied.get(row, [])
                share = sum(own.get(taxon, 0) for taxon in tie) / max(len(tie), 1)
                own = {taxon: value for taxon, value in own.items() if value >= _LIKELY} | dict.fromkeys(
                    tie, share
                )
                ranked = sorted(
                    (-round(value, 2), names[taxon]) for taxon, value in own.items() if names[taxon]
                )
                cells[row] = ", ".join(f"{name} ({abs(value):.2f})" for value, name in ranked) or None
    return cells
