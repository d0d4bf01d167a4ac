"""Naming one block of queries down to the deepest rank that can be trusted."""

from typing import Any

import numpy as np

from nucsift.barcodes.identify.candidates import list_candidates
from nucsift.barcodes.identify.placing import PlacedBlock
from nucsift.barcodes.identify.reference import Reference
from nucsift.barcodes.screening.flags import CHIMERA, flag_cells
from nucsift.barcodes.search.neighbours import Neighbours
from nucsift.barcodes.taxonomy.classifier import Placements
from nucsift.barcodes.taxonomy.tree import UNKNOWN, list_names
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.core.table import Table

# A rival's sequence ties only if it covers this much of what the winner's does.
_TIE_COVER = 0.9
# A single record does not tie with a haplotype that has this many. Above the lowest rank, no records tie
# with this many times their number.
_OUTVOTING_COPIES = 3
_CLUSTER_IDENTITY = {"bin": 0.978, "sh": 0.985}  # BOLD's seed threshold, and UNITE's default.


def name_queries(block: PlacedBlock, reference: Reference, shares: Doubles, cutoff: float) -> Table:
    """Their rows. The `details` hold each query's `likeliest` names, and whether it was `reversed`."""
    ids, reasons, is_reversed, identities, neighbours, placed, screened, sequences = block
    everyone, ties = np.arange(len(ids)), _ties(reference, neighbours, placed)
    untied = reference.confidences(placed, neighbours, shares)
    is_shared = np.arange(len(reference.ranks)) < screened.depths[:, None]
    confidence = np.minimum.accumulate(
        np.where(ties.any(2) | ~is_shared, np.minimum(untied, 0.5), untied), 1
    ).round(4)
    is_trusted = np.logical_and.accumulate(
        (confidence >= cutoff) & (placed.taxa != UNKNOWN) & ~ties.any(2) & is_shared, 1
    )
    taxonomy = reference.taxon_counts.taxonomy
    is_given = is_trusted & taxonomy.is_named[placed.taxa]
    depths = (is_given * np.arange(1, len(reference.ranks) + 1)).max(1)
    open_ranks = is_trusted.sum(1)
    tied = _tied_taxa(reference, neighbours, placed, open_ranks, ties)
    notes = _notes(reference, neighbours, placed, confidence, open_ranks, tied)
    is_unexpected = is_given[:, -1] & (
        reference.priors is not None and reference.priors[placed.taxa[:, -1]] < 1
    )
    for row in np.flatnonzero(is_unexpected).tolist():
        notes[row] = "not among the expected species"
    for row, reason in (screened.reasons | reasons).items():
        notes[row] = reason
    open_ranks[screened.flags & CHIMERA > 0] = len(reference.ranks)
    for row in np.flatnonzero(is_reversed).tolist():
        notes[row] = "; ".join(filter(None, [notes[row], "reversed"]))
    names = np.where(is_given, placed.taxa, UNKNOWN).T.tolist()
    confidence[~taxonomy.is_named[placed.taxa]] = np.nan
    columns: dict[str, Any] = {
        "id": ids,
        **{
            rank: [None if taxon < 0 else taxonomy.names[taxon] for taxon in names[place]]
            for place, rank in enumerate(reference.ranks)
        },
        "confidence": np.where(depths > 0, confidence[everyone, depths - 1], np.nan),
        "nearest_id": [
            None if target < 0 else reference.ids[target] for target in neighbours.targets[:, 0].tolist()
        ],
        "nearest_identity": identities.round(4),
        "note": notes,
        **{f"{rank}_confidence": confidence[:, place] for place, rank in enumerate(reference.ranks)},
        "flags": flag_cells(screened.flags),
        "candidates": list_candidates(
            reference, neighbours, placed, np.minimum.accumulate(untied, 1), open_ranks, tied
        ),
    }
    if reference.clusters:
        columns[reference.about["cluster_rank"]] = _clusters(reference, neighbours, identities)
    likeliest = [
        [taxonomy.names[taxon] if taxon >= 0 else "" for taxon in path] for path in placed.taxa.tolist()
    ]
    return Table(
        columns,
        details={
            "likeliest": likeliest,
            "reversed": is_reversed,
            "flags": screened.flags,
            "unexpected": is_unexpected,
            "depths": depths,
            "sequences": sequences,
            "neighbours": neighbours.targets,
        },
    )


def _clusters(reference: Reference, neighbours: Neighbours, identities: Doubles) -> list[str | None]:
    """The BIN or SH of the nearest records, if they agree and are near enough to be in one with the query."""
    is_near = identities >= _CLUSTER_IDENTITY[reference.about["cluster_rank"]]
    is_nearest = (neighbours.targets >= 0) & (neighbours.differences <= neighbours.differences[:, :1])
    is_nearest &= neighbours.overlap >= _TIE_COVER * neighbours.overlap[:, :1]
    found = (
        {reference.clusters[target] for target in targets[is_wanted].tolist()} - {""}
        for targets, is_wanted in zip(neighbours.targets, is_nearest & is_near[:, None], strict=True)
    )
    return [own.pop() if len(own) == 1 else None for own in found]


def _ties(reference: Reference, neighbours: Neighbours, placed: Placements) -> Bools:
    """By query, rank and neighbour: whether it has the likeliest taxon's sequence under another name.

    It then differs from the query as that taxon's nearest record does, and gets the same weight.
    """
    rows = np.arange(neighbours.size)[:, None]
    nearest_columns = placed.nearest_columns
    taxon_counts, targets = reference.taxon_counts, neighbours.targets
    taxa = taxon_counts.taxonomy.paths[targets].transpose(0, 2, 1)
    is_alike: Bools = (targets >= 0)[:, None] & (nearest_columns >= 0)[..., None]
    for counts in (neighbours.differences, neighbours.radical):
        is_alike &= counts[:, None] == counts[rows, nearest_columns][..., None]
    is_alike &= (
        neighbours.overlap[:, None] >= _TIE_COVER * neighbours.overlap[rows, nearest_columns][..., None]
    )
    weights = neighbours.weights[:, None]
    nearest_weights = neighbours.weights[rows, nearest_columns][..., None]
    is_alike &= (neighbours.differences[:, None] == 0) | (
        np.abs(weights - nearest_weights) <= 0.02 * np.abs(nearest_weights)
    )
    is_alike &= (neighbours.differences <= 0.03 * neighbours.overlap)[:, None]
    is_tie = is_alike & (taxa != placed.taxa[..., None]) & taxon_counts.taxonomy.is_named[taxa]
    if reference.priors is not None:
        is_tie &= reference.priors[taxa] >= reference.priors[placed.taxa][..., None]
    copies = np.broadcast_to(taxon_counts.copies[targets][:, None], is_tie.shape)
    ours = (copies * (is_alike & (taxa == placed.taxa[..., None]))).sum(2, keepdims=True)
    is_outvoted = ours >= _OUTVOTING_COPIES * (copies * is_tie).sum(2, keepdims=True)
    is_outvoted[:, -1] = False
    is_alone = (copies == 1) & (taxon_counts.copies[targets[rows, nearest_columns]] >= _OUTVOTING_COPIES)[
        ..., None
    ]
    return np.asarray(is_tie & ~is_outvoted & ~is_alone)


def _tied_taxa(
    reference: Reference, neighbours: Neighbours, placed: Placements, depths: Ints, ties: Bools
) -> dict[int, list[int]]:
    """By row, the taxa of a tie at its first open rank. A large one goes on past the neighbours."""
    taxonomy, tied = reference.taxon_counts.taxonomy, {}
    rows = np.flatnonzero(depths < len(reference.ranks))
    for row in rows[ties[rows, depths[rows]].any(1)].tolist():
        depth, own = depths[row], placed.taxa[row, depths[row]]
        targets = neighbours.targets[row, ties[row, depth]].tolist()
        if (
            neighbours.targets[row, -1] >= 0
            and neighbours.differences[row, -1] <= neighbours.differences[row, 0]
        ):
            targets = [copy for target in targets for copy in reference.copies_of(target)]
        taxa = np.unique(np.append(taxonomy.paths[targets, depth], own))
        is_kept = taxonomy.is_named[taxa] & (
            reference.priors is None or reference.priors[taxa] >= reference.priors[own]
        )
        tied[row] = taxa[is_kept].tolist()
    return tied


def _notes(
    reference: Reference,
    neighbours: Neighbours,
    placed: Placements,
    confidence: Doubles,
    depths: Ints,
    tied: dict[int, list[int]],
) -> list[str | None]:
    """Why a name stops where it does."""
    taxonomy = reference.taxon_counts.taxonomy
    notes = list[str | None]([None] * len(depths))
    for row in np.flatnonzero(depths < len(reference.ranks)).tolist():
        depth = depths[row]
        rank, taxon = reference.ranks[depth], placed.taxa[row, depth]
        if neighbours.targets[row, 0] < 0:
            notes[row] = "resembles nothing in the reference"
        elif row in tied:
            names = sorted({taxonomy.names[other] for other in tied[row]})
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
