"""A reference library, prepared for naming queries."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from nucsift.barcodes.identify.calibration import run_trials
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.mislabels.scoring import score_labels
from nucsift.barcodes.screening.unusable import unusable_reasons
from nucsift.barcodes.search.neighbours import Targets
from nucsift.barcodes.taxonomy.classifier import Placements, Trials, fit_weights, place, prior_limit
from nucsift.barcodes.taxonomy.counts import TaxonCounts
from nucsift.barcodes.taxonomy.features import Searches
from nucsift.barcodes.taxonomy.indexed_library import index_library
from nucsift.barcodes.taxonomy.tree import UNKNOWN
from nucsift.core.arrays import Bytes, Doubles, sigmoid
from nucsift.core.errors import NucsiftError, UsageError
from nucsift.core.parallel import one_blas_thread
from nucsift.io.library.read import Library

QUERY_BUDGET = 12_000
"""The k-mer hits that are read for one query."""

# Wrong records matter where they have close relatives, and a small budget finds those.
_MISLABEL_BUDGET = 2000
# Haplotypes with lower odds of being wrong are not judged again.
_DOUBT = 0.001
_NOISE = 0.01
_LIMIT_WIDTH = 0.005
_CALIBRATION_EDGES = (0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Reference:
    """What `identify_barcodes` needs of a library. Get one from `load_reference`.

    Attributes:
        ids: A record for each haplotype.
        taxon_counts: Its untrusted haplotypes are those found mislabelled, which name no query.
        weights: The placement model.
        limits: By rank, the distance beyond which no taxon is trusted.
        about: Counts and the calibration table, for summaries and reports.
    """

    ids: list[str]
    strands: Bytes
    targets: Targets
    taxon_counts: TaxonCounts
    weights: Doubles
    limits: Doubles
    about: dict[str, Any]

    @property
    def ranks(self) -> tuple[str, ...]:
        return self.taxon_counts.taxonomy.ranks

    def place(self, searches: Searches) -> Placements:
        """The model never saw a query from outside the reference's highest taxa; `limits` stand in."""
        placed = place(self.taxon_counts, self.weights, searches)
        neighbours = searches.neighbours
        distances = 1 - neighbours.identity(np.arange(neighbours.size)[:, None], placed.nearest_columns)
        within = sigmoid((self.limits - np.nan_to_num(distances)) / _LIMIT_WIDTH)
        placed.probabilities[:] *= np.minimum.accumulate(within, axis=1)
        return placed


def prepare_reference(library: Library, threads: int | None) -> Reference:
    """Index a library, set its mislabelled records aside, and calibrate a model on the rest."""
    library.require_lineages()
    if taken := {"id", "confidence", "nearest_id", "nearest_identity", "note"}.intersection(library.ranks):
        raise UsageError(f"a rank cannot be called {min(taken)!r}, as a column of the result is; rename it")
    markers = library.marker_groups()
    if len(markers) > 1:
        found = ", ".join(f"{name} ({len(rows):,})" for name, rows in list(markers.items())[:20])
        raise NucsiftError(f"{library.name}: the reference mixes markers: {found}; choose one with --marker")
    batch = library.batch.without_gaps()
    reasons = unusable_reasons(batch)
    usable = np.array(
        [row for row, names in enumerate(library.lineages) if any(names) and row not in reasons]
    )
    if not len(usable):
        example = next(iter(reasons.values()))
        raise NucsiftError(f"{library.name}: no named record can be used ({example}); give another reference")
    with one_blas_thread():
        indexed = index_library(batch, usable, library.ranks, library.lineages, threads)
        evidence = LeaveOneOut(
            indexed,
            np.clip(5e7 / len(indexed.targets), _MISLABEL_BUDGET, QUERY_BUDGET).astype(int).item(),
            threads,
        )
        is_wrong = score_labels(evidence, np.flatnonzero(evidence.suspicion > _DOUBT)).wrong
        del evidence
        log.info("calibrating")
        copies = indexed.haplotypes.copies
        taxon_counts = TaxonCounts.of(indexed.taxonomy, ~is_wrong, copies)
        trials = run_trials(indexed, taxon_counts, QUERY_BUDGET, threads)
        ids = [library.ids[row] for row in indexed.haplotypes.representative_records.tolist()]
        about: dict[str, Any] = {
            "marker": next(iter(markers)) or None,
            "ranks": list(library.ranks),
            "records": len(library),
            "unusable_records": len(library) - len(usable),
            "mislabelled_records": int(copies[is_wrong].sum()),
            "haplotypes": len(ids),
        }
        weights = fit_weights(taxon_counts, trials, threads, _NOISE)
        limits = _limits(taxon_counts, trials)
        reference = Reference(ids, indexed.strands, indexed.targets, taxon_counts, weights, limits, about)
        about["calibration"] = _calibration_table(reference.place(trials.searches), trials, library.ranks)
    return reference


def _limits(taxon_counts: TaxonCounts, trials: Trials) -> Doubles:
    """The distance within which 99% of the trials had a record, of those whose taxon was not hidden."""
    everyone = np.arange(len(trials.paths))
    distances = 1 - trials.searches.neighbours.identity(everyone, np.zeros_like(everyone))
    limits: list[float] = []
    for rank, taxa in zip(taxon_counts.taxonomy.ranks, trials.paths.T, strict=True):
        is_known = (
            (taxa != UNKNOWN)
            & (taxon_counts.size_without(taxa, trials.label_sources) > 0)
            & ~np.isnan(distances)
        )
        furthest = np.quantile(distances[is_known], 0.99) if is_known.any() else 0
        # Where the reference has several taxa, the model has seen new ones and needs the limit less.
        slack = 1.3 if len(np.unique(taxa[taxa != UNKNOWN])) > 1 and limits else 1
        limits.append(max(slack * furthest, prior_limit(rank)) + 2 * _LIMIT_WIDTH)
    return np.array(limits)


def _calibration_table(placed: Placements, trials: Trials, ranks: tuple[str, ...]) -> list[dict[str, Any]]:
    """How often the trials' likeliest names were right, by rank and confidence."""
    table = []
    for rank, name in enumerate(ranks):
        rows = (placed.taxa[:, rank] != UNKNOWN) & (trials.paths[:, rank] != UNKNOWN)
        confidence = placed.probabilities[rows, rank]
        is_right = (placed.taxa == trials.paths)[rows, rank]
        bins = np.digitize(confidence, _CALIBRATION_EDGES[1:-1])
        for number in np.unique(bins).tolist():
            table.append(
                {
                    "rank": name,
                    "from": _CALIBRATION_EDGES[number],
                    "to": _CALIBRATION_EDGES[number + 1],
                    "trials": int(np.count_nonzero(bins == number)),
                    "mean_confidence": round(float(confidence[bins == number].mean()), 4),
                    "right": round(float(is_right[bins == number].mean()), 4),
                }
            )
    return table
