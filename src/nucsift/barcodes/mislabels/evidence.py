"""What speaks for and against a conflict's being a wrong label."""

import numpy as np

from nucsift.barcodes.mislabels.conflicts import Conflicts, has_synonym, nearest_within
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.mislabels.spellings import are_spellings
from nucsift.barcodes.taxonomy.tree import UNKNOWN, Taxonomy
from nucsift.core.arrays import Bools, Doubles, Ints

_SAME, _FAR = 0.01, 0.08
_UNALIGNED = 0.35  # About the distance at which alignment gives out.


def describe(evidence: LeaveOneOut, cases: Conflicts) -> dict[str, Doubles]:
    """The network's inputs, mostly as logarithms. None counts the library's clear errors."""
    taxonomy, rows, counts, neighbours = (
        evidence.taxonomy,
        cases.haplotypes,
        evidence.taxon_counts,
        evidence.neighbours,
    )
    last, everyone = len(taxonomy.ranks) - 1, np.arange(len(cases))
    labels, given, rivals = taxonomy.paths[rows], cases.given(taxonomy), cases.rivals
    targets = neighbours.targets[rows]
    distances = (np.maximum(neighbours.differences[rows], 1) + 0.5) / np.maximum(neighbours.overlap[rows], 1)
    distances[~np.append(counts.trusted, False)[targets]] = _UNALIGNED
    distance, nearest = distances[everyone, cases.nearest_columns], targets[everyone, cases.nearest_columns]
    theirs = taxonomy.paths[targets, cases.ranks[:, None]]
    is_close = distances < 2 * distance[:, None] + 0.01
    is_rival, is_own = theirs == rivals[:, None], theirs == given[:, None]
    conspecifics, misfits = _others(taxonomy, cases, labels[:, -1])
    congeners, contradicted = _others(taxonomy, cases, labels[:, max(last - 1, 0)])
    fitting = conspecifics - misfits

    def distance_within(haplotypes: Ints, taxa: Ints) -> Doubles:
        return np.maximum(1 - nearest_within(evidence, haplotypes, taxa)[1], 0.002)

    from_species, from_given = (
        distance_within(rows, np.where(fitting > 0, labels[:, -1], UNKNOWN)),
        distance_within(rows, given),
    )
    from_rival_species = distance_within(nearest.astype(np.int64), taxonomy.paths[nearest, -1])
    # Where all of a species is contradicted, the classification is the likelier culprit.
    pairs = np.minimum(given, rivals) << 32 | np.maximum(given, rivals)
    is_whole = (fitting == 0) | (cases.ranks == last)
    known = np.sort(pairs[is_whole])
    repeats = np.searchsorted(known, pairs, "right") - np.searchsorted(known, pairs) - is_whole
    weak = np.bincount(cases.ranks, cases.odds < 1, last + 1)[cases.ranks]
    species_records = np.where(
        labels[:, -1] == UNKNOWN, counts.copies[rows], counts.all_records(labels[:, -1])
    )
    described = {
        "species rank": cases.ranks == last,
        "genus rank": cases.ranks == last - 1,
        "odds": np.arcsinh(np.minimum(np.log(cases.odds), 25) / 2),
        "sureness": -np.log(1.005 - cases.sureness),
        "sureness of the species": cases.placed.probabilities[:, -1],
        "distance": np.log(distance),
        "sites": np.log(neighbours.overlap[rows, cases.nearest_columns] + 1.0),
        "identical": neighbours.differences[rows, cases.nearest_columns] == 0,
        "supporters": np.log1p((is_rival & is_close).sum(1)),
        "own supporters": np.log1p((is_own & is_close).sum(1)),
        "distance of a third taxon": np.log(
            np.where(is_rival | is_own, _UNALIGNED, distances).min(1, initial=1) / distance
        ),
        "conspecifics that fit": np.log1p(np.minimum(fitting, 8)),
        "conspecifics that do not": np.log1p(misfits),
        "share of the species": np.log(counts.copies[rows] / species_records),
        "distance from conspecifics": np.nan_to_num(np.log(from_species / distance)),
        "no conspecific to compare": np.isnan(from_species),
        "distance from its taxon": np.nan_to_num(np.log(from_given / distance)),
        "none of its taxon to compare": np.isnan(from_given),
        "congeners": np.log1p(np.minimum(congeners, 30)),
        "disorder of the genus": np.log(
            (np.maximum(contradicted - misfits * (fitting > 0), 0) + 0.2) / (congeners + 2)
        ),
        "repeats": np.log1p(repeats),
        "records of the rival": np.log1p(np.minimum(counts.records[rivals], 10)),
        "copies of the rival": np.log(np.minimum(counts.copies[nearest], 10)),
        "the rival's distance from its species": np.nan_to_num(np.log(from_rival_species / 0.01)),
        "doubt of the rival": np.log(np.clip(evidence.suspicion[nearest], 1e-4, 100)),
        "contested": evidence.contested[rows],
        "copies": np.log(counts.copies[rows]),
        "synonym": has_synonym(taxonomy, cases),
        "discord of the library": np.log((weak + 0.5) / (neighbours.size + 100)),
        "usual distance in a species": np.full(len(cases), np.log(evidence.conspecific_distance(0.75))),
    }
    return {name: np.asarray(values, np.float64) for name, values in described.items()}


def is_beyond_judgement(evidence: LeaveOneOut, cases: Conflicts, is_wrong: Bools) -> Bools:
    """Conflicts that no sequence can settle, however they score.

    A whole species that falls in with another, or in another genus, may be rightly named: the marker or the
    genus is at fault. In another genus it can still be a slip if it is one record, or if it has that genus's
    very sequence while its own lies far off.
    """
    taxonomy, counts, last = evidence.taxonomy, evidence.taxon_counts, len(evidence.taxonomy.ranks) - 1
    species = taxonomy.paths[cases.haplotypes, last]
    records = counts.all_records(species)
    _, places = np.unique(species << 32 | cases.rivals, return_inverse=True)
    is_whole = (np.bincount(places, counts.copies[cases.haplotypes])[places] == records) & (
        species != UNKNOWN
    )
    is_slip = evidence.neighbours.identity(cases.haplotypes, cases.nearest_columns) >= 1 - _SAME
    is_slip &= nearest_within(evidence, cases.haplotypes, cases.given(taxonomy))[1] < 1 - _FAR
    is_unsettled: Bools = is_whole & (
        (cases.ranks == last) | ((cases.ranks == last - 1) & (records > 1) & ~is_slip)
    )
    placed = cases.placed.taxa[:, last]
    for row in np.flatnonzero(is_wrong & (species != UNKNOWN) & (placed != UNKNOWN)).tolist():
        is_unsettled[row] |= are_spellings(taxonomy.names[species[row]], taxonomy.names[placed[row]])
    return is_unsettled | (not evidence.neighbours.differences.any())


def _others(taxonomy: Taxonomy, cases: Conflicts, taxa: Ints) -> tuple[Ints, Ints]:
    """Each taxon's other haplotypes, and how many of them are in conflict at as high a rank."""
    own = cases.haplotypes[:, None] + np.arange(2)
    low, high = np.where(taxa[:, None] == UNKNOWN, own, taxonomy.spans[taxa]).T
    contradicted = np.zeros(len(taxa), np.int64)
    for rank in np.unique(cases.ranks).tolist():
        misfits = cases.haplotypes[cases.ranks <= rank]
        count = np.searchsorted(misfits, high) - np.searchsorted(misfits, low) - 1
        contradicted = np.where(cases.ranks == rank, count, contradicted)
    return high - low - 1, contradicted
