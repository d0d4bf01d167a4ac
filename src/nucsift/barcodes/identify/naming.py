"""Naming one block of queries down to the deepest rank that can be trusted."""

from typing import Any

import numpy as np

from nucsift.barcodes.identify.reference import QUERY_BUDGET, Reference
from nucsift.barcodes.screening.unusable import unusable_reasons
from nucsift.barcodes.search.neighbours import Neighbours
from nucsift.barcodes.search.packed import Packed
from nucsift.barcodes.strand import find_reversed
from nucsift.barcodes.taxonomy.classifier import Placements
from nucsift.barcodes.taxonomy.features import Searches
from nucsift.barcodes.taxonomy.tree import UNKNOWN, list_names
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.core.sequences import SequenceBatch
from nucsift.core.table import Table

# A rival's sequence ties only if it covers this much of what the winner's does.
_TIE_COVER = 0.9
# A single record does not tie with a haplotype that has this many.
_OUTVOTING_COPIES = 3


def name_queries(batch: SequenceBatch, reference: Reference, cutoff: float) -> Table:
    """Their rows. The `details` hold each query's `likeliest` names, and whether it was `reversed`."""
    batch, everyone = batch.without_gaps(), np.arange(len(batch))
    reasons = unusable_reasons(batch)
    neighbours, is_reversed = _search(batch, np.setdiff1d(everyone, list(reasons)), reference)
    placed = reference.place(Searches.of_queries(neighbours))
    ties = _ties(reference, neighbours, placed)
    confidence = np.minimum.accumulate(
        np.where(ties.any(2), np.minimum(placed.probabilities, 0.5), placed.probabilities), 1
    ).round(4)
    is_trusted = np.logical_and.accumulate(
        (confidence >= cutoff) & (placed.taxa != UNKNOWN) & ~ties.any(2), 1
    )
    taxonomy = reference.taxon_counts.taxonomy
    is_given = is_trusted & taxonomy.is_named[placed.taxa]
    depths = (is_given * np.arange(1, len(reference.ranks) + 1)).max(1)
    notes = _notes(reference, neighbours, placed, confidence, is_trusted.sum(1), ties)
    for row, reason in reasons.items():
        notes[row] = reason
    for row in np.flatnonzero(is_reversed).tolist():
        notes[row] = "; ".join(filter(None, [notes[row], "reversed"]))
    names = np.where(is_given, placed.taxa, UNKNOWN).T.tolist()
    confidence[~taxonomy.is_named[placed.taxa]] = np.nan
    columns: dict[str, Any] = {
        "id": batch.ids,
        **{
            rank: [None if taxon < 0 else taxonomy.names[taxon] for taxon in names[place]]
            for place, rank in enumerate(reference.ranks)
        },
        "confidence": np.where(depths > 0, confidence[everyone, depths - 1], np.nan),
        "nearest_id": [
            None if target < 0 else reference.ids[target] for target in neighbours.targets[:, 0].tolist()
        ],
        "nearest_identity": neighbours.identity(everyone, np.zeros_like(everyone)).round(4),
        "note": notes,
        **{f"{rank}_confidence": confidence[:, place] for place, rank in enumerate(reference.ranks)},
    }
    likeliest = [
        [taxonomy.names[taxon] if taxon >= 0 else "" for taxon in path] for path in placed.taxa.tolist()
    ]
    return Table(columns, details={"likeliest": likeliest, "reversed": is_reversed})


def _search(batch: SequenceBatch, rows: Ints, reference: Reference) -> tuple[Neighbours, Bools]:
    """A query that finds nothing on its likelier strand is tried on the other."""
    neighbours = Neighbours.empty(len(batch))
    is_reversed = find_reversed(batch, reference.strands)
    for _ in range(2):
        queries = Packed.of(batch.reverse_complement(is_reversed) if is_reversed.any() else batch, rows)
        nothing = np.zeros((len(rows), 2), np.int64)
        found = reference.targets.search(queries, nothing, reference.taxon_counts.trusted, QUERY_BUDGET)
        neighbours.put(rows, found)
        rows = rows[neighbours.targets[rows, 0] < 0]
        if not len(rows):
            break
        is_reversed[rows] ^= True
    return neighbours, is_reversed & (neighbours.targets[:, 0] >= 0)


def _ties(reference: Reference, neighbours: Neighbours, placed: Placements) -> Bools:
    """By query, rank and neighbour: whether it has the likeliest taxon's sequence under another name.

    It then differs from the query as that taxon's nearest record does, and gets the same weight.
    """
    rows = np.arange(neighbours.size)[:, None]
    nearest_columns = placed.nearest_columns
    taxon_counts, targets = reference.taxon_counts, neighbours.targets
    taxa = taxon_counts.taxonomy.paths[targets].transpose(0, 2, 1)
    is_tie: Bools = (
        (targets >= 0)[:, None] & (nearest_columns >= 0)[..., None] & (taxa != placed.taxa[..., None])
    )
    is_tie &= taxon_counts.taxonomy.is_named[taxa]
    for counts in (neighbours.differences, neighbours.radical):
        is_tie &= counts[:, None] == counts[rows, nearest_columns][..., None]
    is_tie &= neighbours.overlap[:, None] >= _TIE_COVER * neighbours.overlap[rows, nearest_columns][..., None]
    weights = neighbours.weights[:, None]
    nearest_weights = neighbours.weights[rows, nearest_columns][..., None]
    is_tie &= (neighbours.differences[:, None] == 0) | (
        np.abs(weights - nearest_weights) <= 0.02 * np.abs(nearest_weights)
    )
    is_tie &= (neighbours.differences <= 0.03 * neighbours.overlap)[:, None]
    is_tie &= (taxon_counts.copies[targets] > 1)[:, None] | (
        taxon_counts.copies[targets[rows, nearest_columns]] < _OUTVOTING_COPIES
    )[..., None]
    return is_tie


def _notes(
    reference: Reference,
    neighbours: Neighbours,
    placed: Placements,
    confidence: Doubles,
    depths: Ints,
    ties: Bools,
) -> list[str | None]:
    """Why a name stops where it does."""
    taxonomy = reference.taxon_counts.taxonomy
    notes = list[str | None]([None] * len(depths))
    for row in np.flatnonzero(depths < len(reference.ranks)).tolist():
        depth = depths[row]
        rank, taxon = reference.ranks[depth], placed.taxa[row, depth]
        if neighbours.targets[row, 0] < 0:
            notes[row] = "resembles nothing in the reference"
        elif ties[row, depth].any():
            tied = taxonomy.paths[neighbours.targets[row, ties[row, depth]], depth]
            names = sorted({taxonomy.names[other] for other in [taxon, *tied.tolist()]} - {""})
            notes[row] = f"tie between {list_names(names)}"
        elif not taxonomy.is_named[taxon]:
            notes[row] = f"its nearest records name no {rank}"
        else:
            outlook = (
                f"probably a {rank} that the reference lacks"
                if confidence[row, depth] < 0.2
                else f"{rank} uncertain"
            )
            notes[row] = f"{outlook}; closest {taxonomy.names[taxon]} ({confidence[row, depth]:.2f})"
    return notes
