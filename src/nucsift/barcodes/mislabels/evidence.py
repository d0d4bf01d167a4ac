"""What speaks for and against a conflict's being a wrong label."""

import numpy as np

from nucsift.barcodes.mislabels.conflicts import Conflicts, has_synonym, nearest_within
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.mislabels.spellings import are_spellings
from nucsift.barcodes.taxonomy.tree import UNKNOWN
from nucsift.core.arrays import Bools, Doubles, Ints

_UNALIGNED = 0.35  # About the distance at which alignment gives out.
_NEAREST = 20  # Every search keeps so many neighbours, however light.
_MEMBERS = 16  # Of a taxon, to measure how far apart its children lie.
# A slip has another taxon's very sequence, is this much further from its own, and has no more records.
_SAME, _CLEAR_GAP, _MOST_SLIPS = 0.01, 0.05, 3


def describe(evidence: LeaveOneOut, cases: Conflicts) -> dict[str, Doubles]:
    """What the score weighs. Nothing here tells how many errors the library has."""
    described = {
        "rank from the lowest": len(evidence.taxonomy.ranks) - 1 - cases.ranks,
        "odds": cases.odds,
        "odds at any rank": cases.total_odds,
        "sureness": cases.sureness,
        "sureness of the species": cases.placed.probabilities[:, -1],
        "chance of a new taxon": np.nan_to_num(cases.placed.new[np.arange(len(cases)), cases.ranks]),
        "synonym": has_synonym(evidence.taxonomy, cases),
        **_of_records(evidence, cases),
        **_of_distances(evidence, cases),
    }
    return {name: np.asarray(values, np.float64) for name, values in described.items()}


def is_beyond_judgement(evidence: LeaveOneOut, cases: Conflicts, is_wrong: Bools) -> Bools:
    """Conflicts that no sequence can settle, however they score.

    A whole species that falls in with another, or in another genus, may be rightly named: the marker or the
    genus is at fault. In another genus it can still be a slip, if it is one record or looks like one.
    """
    taxonomy, last = evidence.taxonomy, len(evidence.taxonomy.ranks) - 1
    species = taxonomy.paths[cases.haplotypes, last]
    records = evidence.taxon_counts.all_records(species)
    is_whole = (_records_together(evidence, cases) == records) & (species != UNKNOWN)
    identity = evidence.neighbours.identity(cases.haplotypes, cases.nearest_columns)
    is_slip = (
        (identity >= 1 - _SAME) & (identity - cases.given_identity > _CLEAR_GAP) & (records <= _MOST_SLIPS)
    )
    is_unsettled: Bools = is_whole & (
        (cases.ranks == last) | ((cases.ranks == last - 1) & (records > 1) & ~is_slip)
    )
    # Young species share haplotypes, so a record that is as near its own as is usual may be rightly named.
    is_unsettled |= (cases.ranks == last) & (1 - cases.given_identity <= evidence.conspecific_distance(0.75))
    placed = cases.placed.taxa[:, last]
    for row in np.flatnonzero(is_wrong & (species != UNKNOWN) & (placed != UNKNOWN)).tolist():
        is_unsettled[row] |= are_spellings(taxonomy.names[species[row]], taxonomy.names[placed[row]])
    return is_unsettled | (not evidence.neighbours.differences.any())


def _of_records(evidence: LeaveOneOut, cases: Conflicts) -> dict[str, Doubles | Ints]:
    """How many records stand behind the label, and behind its rival."""
    taxonomy, counts, rows = evidence.taxonomy, evidence.taxon_counts, cases.haplotypes
    species, given, sizes = taxonomy.paths[rows, -1], cases.given(taxonomy), np.diff(taxonomy.spans)[:, 0]
    records = np.where(species == UNKNOWN, counts.copies[rows], counts.all_records(species))
    conspecifics, misfits = _others(evidence, cases, species)
    congeners, contradicted = _others(evidence, cases, taxonomy.paths[rows, -2:][:, 0])
    return {
        "copies": counts.copies[rows],
        "records that agree on the rival": _records_together(evidence, cases),
        "other records of the species": records - counts.copies[rows],
        "share of the species": counts.copies[rows] / records,
        "conspecifics that fit": conspecifics - misfits,
        "disorder of the genus": (np.maximum(contradicted - misfits, 0) + 0.2) / (congeners + 2),
        "size of its taxon": sizes[given],
        "records of the rival": counts.records[cases.rivals],
        "share of the rival": sizes[cases.rivals] / sizes[taxonomy.parents[given]],
    }


def _of_distances(evidence: LeaveOneOut, cases: Conflicts) -> dict[str, Doubles]:
    """How far it lies from each side, and how far apart that side's own records lie."""
    taxonomy, neighbours = evidence.taxonomy, evidence.neighbours
    rows, rivals = cases.haplotypes, cases.rivals
    labels, given, last = taxonomy.paths[rows], cases.given(taxonomy), len(taxonomy.ranks) - 1
    genus_rank = max(last - 1, 0)
    genera, genus_ranks = labels[:, genus_rank], np.full(len(cases), genus_rank)
    nearest = neighbours.targets[rows, cases.nearest_columns].astype(np.int64)
    distances = _distances(evidence, rows)
    distance, distances = distances[np.arange(len(cases)), cases.nearest_columns], distances[:, :_NEAREST]

    def taxa_near(haplotypes: Ints, ranks: Ints = cases.ranks) -> Ints:
        targets = neighbours.targets[haplotypes, :_NEAREST]
        return np.where(targets < 0, UNKNOWN, taxonomy.paths[targets, ranks[:, None]])

    def least(haplotypes: Ints, where: Bools) -> Doubles:
        where = where & (neighbours.targets[haplotypes, :_NEAREST] != rows[:, None])
        return np.asarray(
            _distances(evidence, haplotypes)[:, :_NEAREST].min(1, initial=_UNALIGNED, where=where)
        )

    def beyond(identity: Doubles, other: Doubles) -> Doubles:
        """A distance as a multiple of another, or 0 if there is nothing to compare."""
        return np.nan_to_num(np.maximum(1 - identity, 0.002) / other)

    theirs = taxa_near(rows)
    is_rival, is_own = theirs == rivals[:, None], theirs == given[:, None]
    is_conspecific = taxa_near(rows, np.full(len(cases), last)) == labels[:, -1:]
    is_congener = (taxa_near(rows, genus_ranks) == genera[:, None]) & (genera != UNKNOWN)[:, None]
    is_rivals_own = taxa_near(nearest) == rivals[:, None]
    from_own_to_rival = least(cases.nearest_given, taxa_near(cases.nearest_given) == rivals[:, None])
    return {
        "distance": distance,
        "cover": neighbours.overlap[rows, cases.nearest_columns] / evidence.targets.packed.lengths[rows],
        "rivals among the nearest five": is_rival[:, :5].mean(1),
        "congeners close by": (
            is_congener & ~is_conspecific & (distances < 2 * distance[:, None] + 0.03)
        ).sum(1),
        "distance of the last neighbour": distances.max(1),
        "distance of a third taxon": least(rows, ~is_rival & ~is_own) / distance,
        "distance from conspecifics": beyond(nearest_within(evidence, rows, labels[:, -1])[1], distance),
        "distance from its taxon": beyond(cases.given_identity, distance),
        "distance from its taxon, for the rival's": beyond(cases.given_identity, from_own_to_rival),
        "distance from its genus, for its width": beyond(
            nearest_within(evidence, rows, genera)[1], _widths(evidence, genera, genus_ranks, labels[:, -1])
        ),
        "width of its taxon": _widths(evidence, given, cases.ranks, labels[:, -1]),
        "distance, for the rival's width": distance / _widths(evidence, rivals, cases.ranks, labels[:, -1]),
        "doubt of the rival": evidence.suspicion[nearest],
        "the rival's distance from its own": least(nearest, is_rivals_own) / distance,
        "the rival's distance from others": least(nearest, ~is_rivals_own),
    }


def _distances(evidence: LeaveOneOut, haplotypes: Ints) -> Doubles:
    """To each neighbour. An identical one has another name, so it counts as differing at one site."""
    differences, overlap = (
        evidence.neighbours.differences[haplotypes],
        evidence.neighbours.overlap[haplotypes],
    )
    return np.where(overlap > 0, (np.maximum(differences, 1) + 0.5) / np.maximum(overlap, 1), _UNALIGNED)


def _widths(evidence: LeaveOneOut, taxa: Ints, ranks: Ints, without: Ints) -> Doubles:
    """The usual distance from a taxon's haplotype to one outside its child, leaving out a species.

    A taxon of one child has none, and gets `_UNALIGNED`. At the lowest rank each haplotype is a child.
    """
    paths, spans = evidence.taxonomy.paths, evidence.taxonomy.spans[taxa]
    is_lowest, below = ranks == paths.shape[1] - 1, np.minimum(ranks + 1, paths.shape[1] - 1)
    totals, counts = np.zeros((2, len(taxa)))
    for step in range(_MEMBERS):
        members = spans[:, 0] + (spans[:, 1] - spans[:, 0]) * step // _MEMBERS
        children, targets = paths[members, below], evidence.neighbours.targets[members, :_NEAREST]
        is_outside = is_lowest[:, None] | (paths[targets, below[:, None]] != children[:, None])
        has_sister = (evidence.taxonomy.spans[children] != spans).any(1) & (paths[members, -1] != without)
        counted = np.where(is_lowest, spans[:, 1] - spans[:, 0] > 1, has_sister)
        nearest = _distances(evidence, members)[:, :_NEAREST].min(1, initial=_UNALIGNED, where=is_outside)
        totals, counts = totals + counted * np.log(nearest), counts + counted
    return np.where(counts > 0, np.exp(totals / np.maximum(counts, 1)), _UNALIGNED)


def _records_together(evidence: LeaveOneOut, cases: Conflicts) -> Doubles:
    """The records of each one's species that have its rival."""
    _, places = np.unique(evidence.targets.groups[cases.haplotypes] << 32 | cases.rivals, return_inverse=True)
    return np.bincount(places, evidence.taxon_counts.copies[cases.haplotypes])[places].astype(np.float64)


def _others(evidence: LeaveOneOut, cases: Conflicts, taxa: Ints) -> tuple[Ints, Ints]:
    """Each taxon's other haplotypes, and how many of them are in conflict at as high a rank."""
    own = cases.haplotypes[:, None] + np.arange(2)
    low, high = np.where(taxa[:, None] == UNKNOWN, own, evidence.taxonomy.spans[taxa]).T
    contradicted = np.zeros(len(taxa), np.int64)
    for rank in np.unique(cases.ranks).tolist():
        misfits = cases.haplotypes[cases.ranks <= rank]
        count = np.searchsorted(misfits, high) - np.searchsorted(misfits, low) - 1
        contradicted = np.where(cases.ranks == rank, count, contradicted)
    return high - low - 1, contradicted
