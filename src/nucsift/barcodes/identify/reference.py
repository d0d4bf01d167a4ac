"""A reference library, prepared for naming queries."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nucsift.barcodes.identify import new_share
from nucsift.barcodes.identify.calibration import run_trials, short_below
from nucsift.barcodes.identify.records import as_evidence
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.mislabels.scoring import score_labels
from nucsift.barcodes.mislabels.unsound import find_unsound
from nucsift.barcodes.screening.flags import OTHER_MARKER
from nucsift.barcodes.screening.off_marker import is_conserved
from nucsift.barcodes.screening.pseudogenes import Reading, infer_reading
from nucsift.barcodes.search.neighbours import Neighbours, Targets
from nucsift.barcodes.taxonomy.classifier import Placements, Trials, fit_weights, place, prior_limit
from nucsift.barcodes.taxonomy.counts import TaxonCounts
from nucsift.barcodes.taxonomy.features import Searches
from nucsift.barcodes.taxonomy.indexed_library import index_library
from nucsift.barcodes.taxonomy.tree import UNKNOWN
from nucsift.core.arrays import Bytes, Doubles, Ints, sigmoid, spread
from nucsift.core.errors import NucsiftError, UsageError
from nucsift.core.parallel import no_collections, one_blas_thread
from nucsift.io.library.read import Library
from nucsift.io.library.species_lists import SpeciesSource, name_key, read_species

QUERY_BUDGET = 12_000
"""The k-mer hits that are read for one query."""

# Wrong records matter where they have close relatives, and a small budget finds those.
_MISLABEL_BUDGET, _MISLABEL_CANDIDATES = 2000, 25
_NOISE = 0.01
_UNEXPECTED = 0.005  # The prior of a species that a list lacks, against one on it.
_LIMIT_WIDTH = 0.005
_CALIBRATION_EDGES = (0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Reference:
    """What `identify_barcodes` needs of a library. Get one from `load_reference`.

    Attributes:
        ids: A record for each haplotype.
        clusters: That record's BIN or UNITE SH, if the library has any. `about` says which.
        taxon_counts: Its untrusted haplotypes are those found mislabelled, which name no query.
        weights: The placement model, and the one for overlaps that are `short_below` so many sites.
        limits: By rank, the distance beyond which no taxon is trusted.
        new_shares: By rank, the share of new taxa that the model expects.
        is_turned: Whether its sequences are kept on the other strand from the one that most were written on.
        reading: How a coding marker is read, on the strand of the targets.
        is_conserved: Whether its distant taxa align, so that a query that does not is another marker.
        verify: Checks the parts of its file that are mapped and not read, if that is still to do.
        priors: For each taxon, 1 if it is expected and less if not; None without a list of species.
        about: Counts and the calibration table, for summaries and reports.
    """

    ids: list[str]
    clusters: list[str]
    strands: Bytes
    targets: Targets
    taxon_counts: TaxonCounts
    weights: Doubles
    short_below: int
    limits: Doubles
    new_shares: Doubles
    is_turned: bool
    reading: Reading | None
    is_conserved: bool
    about: dict[str, Any]
    priors: Doubles | None = None
    verify: Callable[[], None] = lambda: None

    def expecting(self, species: SpeciesSource) -> "Reference":
        taxonomy = self.taxon_counts.taxonomy
        lowest = np.unique(taxonomy.paths[:, -1])
        names = {taxon: taxonomy.names[taxon] for taxon in lowest[lowest != UNKNOWN].tolist()}
        listed = read_species(species, names.values())
        is_listed = np.isin(
            taxonomy.paths[:, -1], [taxon for taxon, name in names.items() if name_key(name) in listed]
        )
        priors = np.full(len(taxonomy.names), _UNEXPECTED)
        priors[taxonomy.paths[is_listed]] = 1
        counts = {"listed": len(listed), "in_reference": len(listed.keys() & map(name_key, names.values()))}
        return replace(self, priors=priors, about=self.about | {"expected": counts})

    @cached_property
    def copies_of(self) -> Callable[[int], list[int]]:
        """Gives the trusted haplotypes that have the very sequence of one."""
        planes, starts, lengths = self.targets.packed

        def bits(row: int) -> int:
            return hash(planes[starts[row] : starts[row] + (lengths[row] + 63) // 64].tobytes())

        rows: dict[int, list[int]] = {}
        for row in np.flatnonzero(self.taxon_counts.trusted).tolist():
            rows.setdefault(bits(row), []).append(row)
        return lambda row: rows[bits(row)]

    @property
    def ranks(self) -> tuple[str, ...]:
        return self.taxon_counts.taxonomy.ranks

    def place(self, neighbours: Neighbours) -> Placements:
        """With the trials' shares of new taxa."""
        return _place(
            self.taxon_counts, self.weights, self.short_below, Searches.of_queries(neighbours), self.priors
        )

    def confidences(self, placed: Placements, neighbours: Neighbours, shares: Doubles) -> Doubles:
        """The probabilities with these shares of new taxa, less what the trials cannot vouch for."""
        placed = new_share.shifted(placed, self.new_shares, shares)
        distances = 1 - neighbours.identity(np.arange(neighbours.size)[:, None], placed.nearest_columns)
        within = sigmoid((self.limits - np.nan_to_num(distances)) / _LIMIT_WIDTH)
        confidences = placed.probabilities * np.minimum.accumulate(within, axis=1)
        # A rank with few taxa hardly shows how far others lie. A known taxon below it is then the evidence.
        is_known = np.ones(neighbours.size)
        for rank in range(len(self.ranks) - 2, -1, -1):
            is_known *= 1 - np.nan_to_num(placed.new[:, rank + 1], nan=1)
            is_known += (1 - is_known) * (1 - 1 / self._taxa_by_rank[rank] ** 2)
            confidences[:, rank] = np.maximum(confidences[:, rank] * is_known, confidences[:, rank + 1])
        return np.asarray(confidences)

    @cached_property
    def _taxa_by_rank(self) -> list[int]:
        return [
            max(int(np.count_nonzero(np.diff(taxa[taxa != UNKNOWN]))) + 1, 1)
            for taxa in self.taxon_counts.taxonomy.paths.T
        ]


@no_collections()
def prepare_reference(library: Library, threads: int | None) -> Reference:
    """Index a library, set its mislabelled records aside, and calibrate a model on the rest."""
    library.require_lineages()
    if taken := {
        "id",
        "flags",
        "candidates",
        "confidence",
        "nearest_id",
        "nearest_identity",
        "note",
    }.intersection(library.ranks):
        raise UsageError(f"a rank cannot be called {min(taken)!r}, as a column of the result is; rename it")
    markers = library.marker_groups()
    if len(markers) > 1:
        found = ", ".join(f"{name} ({len(rows):,})" for name, rows in list(markers.items())[:20])
        raise NucsiftError(f"{library.name}: the reference mixes markers: {found}; choose one with --marker")
    records = as_evidence(library)
    with one_blas_thread():
        indexed = index_library(records.batch, records.usable, library.ranks, records.lineages, threads)
        evidence = LeaveOneOut(indexed, _MISLABEL_BUDGET, threads, _MISLABEL_CANDIDATES)
        flags = find_unsound(evidence).flags
        is_wrong = score_labels(evidence).wrong
        del evidence
        log.info("calibrating")
        copies = indexed.haplotypes.copies
        taxon_counts = TaxonCounts.of(indexed.taxonomy, ~is_wrong & ((flags == 0) | flags.all()), copies)
        trials = run_trials(indexed, taxon_counts, QUERY_BUDGET, threads)
        short = short_below(indexed.targets)
        parts = _by_overlap(trials.searches, short)
        weights = np.array([fit_weights(taxon_counts, trials.take(rows), threads, _NOISE) for rows in parts])
        placed = _place(taxon_counts, weights, short, trials.searches)
    about: dict[str, Any] = {
        "marker": next(iter(markers)) or None,
        "ranks": list(library.ranks),
        "records": len(library),
        "left_out": library.left_out,
        "cluster_rank": library.cluster_rank,
        "unusable_records": records.unusable,
        "mislabelled_records": int(copies[is_wrong].sum()),
        "off_marker_records": int(copies[flags & OTHER_MARKER > 0].sum()),
        "flagged_records": int(copies[flags > 0].sum()),
        "haplotypes": len(copies),
    }
    rows = records.sources[indexed.haplotypes.representative_records].tolist()
    sample = indexed.on_usual_strand(spread(indexed.haplotypes.representative_records, 1000))
    reference = Reference(
        ids=[library.ids[row] for row in rows],
        clusters=[library.clusters[row] for row in rows] if library.cluster_rank else [],
        strands=indexed.orientation.strands,
        targets=indexed.targets,
        taxon_counts=taxon_counts,
        weights=weights,
        short_below=short,
        limits=_limits(taxon_counts, trials),
        new_shares=new_share.expected_shares(placed, new_share.usual_shares(len(library.ranks))),
        is_turned=indexed.orientation.is_turned,
        reading=infer_reading(
            sample.reverse_complement(np.full(len(sample), indexed.orientation.is_turned)),
            np.arange(len(sample)),
        ),
        is_conserved=is_conserved(indexed.targets.packed, taxon_counts.trusted),
        about=about,
    )
    confidences = reference.confidences(placed, trials.searches.neighbours, reference.new_shares)
    about["calibration"] = _calibration_table(
        replace(placed, probabilities=confidences), trials, library.ranks
    )
    return reference


def _by_overlap(searches: Searches, short: int) -> list[Ints]:
    is_short = searches.neighbours.overlap[:, 0] < short
    return [np.flatnonzero(~is_short), np.flatnonzero(is_short)]


def _place(
    taxon_counts: TaxonCounts, weights: Doubles, short: int, searches: Searches, priors: Doubles | None = None
) -> Placements:
    parts = _by_overlap(searches, short)
    placed = (
        place(taxon_counts, own, searches.take(rows), priors)
        for own, rows in zip(weights, parts, strict=True)
    )
    return Placements.concatenate(placed)[np.argsort(np.concatenate(parts))]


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
