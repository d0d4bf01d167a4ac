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
    """What the score weighs, mostly as logarithms."""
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
    supporters = (is_rival & is_close).sum(1)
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
    species_records = np.where(
        labels[:, -1] == UNKNOWN, counts.copies[rows], counts.all_records(labels[:, -1])
    )
    third = np.log(np.where(is_rival | is_own, _UNALIGNED, distances).min(1, initial=1) / distance)
    copies, own_distance = np.log(np.minimum(counts.copies[rows], 4)), np.fmax(from_species, distance)
    weak, strong = np.count_nonzero(cases.odds < 1), np.count_nonzero(cases.odds > 10)
    described = {
        "odds": np.arcsinh(np.minimum(np.log(cases.odds), 25) / 2),
        "sureness": -np.log(1.005 - cases.sureness),
        "sureness of the species": cases.placed.probabilities[:, -1],
        "distance": np.log(distance),
        "supporters": np.log1p(supporters),
        "distance of a third taxon": third,
        "tied with a third": third < 0.3,
        "conspecifics that fit": np.log1p(np.minimum(fitting, 8)),
        "share of the species": np.log(np.maximum(counts.copies[rows] / species_records, 0.05)),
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
        "doubt of the rival": np.log(np.clip(evidence.suspicion[nearest], 1e-4, 100)),
        # The rival has one haplotype close by, with no better claim than this one.
        "one against one": (supporters == 1)
        & (np.isnan(from_given) | (from_rival_species > evidence.divergent_distance())),
        "contested": evidence.contested[rows],
        "copies": copies,
        "copies near conspecifics": copies * (own_distance < 0.04),
        "near its species": (own_distance < _SAME) & (fitting > 0),
        "weak conflicts in the library": np.full(len(cases), np.log((weak + 1) / (strong + 1))),
        "conflicts in the library": np.full(len(cases), np.log(np.clip(len(cases), 1, 2000))),
        "synonym": has_synonym(taxonomy, cases),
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
    own = nearest_within(evidence, cases.haplotypes, cases.given(taxonomy))[1]
    is_slip &= own < 1 - _FAR
    is_unsettled: Bools = is_whole & (
        (cases.ranks == last) | ((cases.ranks == last - 1) & (records > 1) & ~is_slip)
    )
    # Young species share haplotypes, so a record that is as near its own as is usual may be rightly named.
    is_unsettled |= (cases.ranks == last) & (1 - own <= evidence.conspecific_distance(0.75))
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
