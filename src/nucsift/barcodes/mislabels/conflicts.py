"""Labels that their sequences' neighbours contradict, and the evidence on each."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.taxonomy.classifier import Placements
from nucsift.barcodes.taxonomy.tree import UNKNOWN, Taxonomy, as_ranges, first_disagreement
from nucsift.core.arrays import Bools, Doubles, Ints

# A label is contradicted where another taxon has this probability, and the label these odds of being wrong.
_RIVAL_PROBABILITY, _ODDS = 0.4, 0.003
# Species this close may share haplotypes, through recent descent or hybrids.
_SHARING_DISTANCE = 0.04
# Further down the neighbours than this, as few differences come only from a shorter overlap.
_TIE_REACH, _TIE_MARGIN = 4, 1
_USUAL = 0.75  # The quantile of conspecific distances that counts as usual.


@dataclass(frozen=True, eq=False)
class Conflicts:
    """One row for each conflict.

    Attributes:
        label_sources: The haplotype whose label it is: for a decoy, not the one that is judged.
        placed: Where the sequence belongs.
        ranks: The highest rank at which that differs from the label.
        odds: That the label is wrong at that rank or above.
    """

    haplotypes: Ints
    label_sources: Ints
    placed: Placements
    ranks: Ints
    odds: Doubles

    def __len__(self) -> int:
        return len(self.ranks)

    @property
    def rivals(self) -> Ints:
        return self.placed.taxa[np.arange(len(self)), self.ranks]

    @property
    def sureness(self) -> Doubles:
        """The probability of the rival."""
        return self.placed.probabilities[np.arange(len(self)), self.ranks]

    @property
    def nearest_columns(self) -> Ints:
        """The column of the rival's nearest haplotype among the neighbours."""
        return self.placed.nearest_columns[np.arange(len(self)), self.ranks]

    def given(self, taxonomy: Taxonomy) -> Ints:
        return taxonomy.paths[self.label_sources, self.ranks]


def find_conflicts(evidence: LeaveOneOut, haplotypes: Ints, label_sources: Ints, odds: Doubles) -> Conflicts:
    """The conflicts among haplotypes that have their sources' labels, and these `LeaveOneOut.odds`."""
    doubted = np.flatnonzero(odds.sum(1) > _ODDS)
    placed = evidence.placements(haplotypes[doubted])
    ranks = first_disagreement(placed.taxa, evidence.taxonomy.paths[label_sources[doubted]])
    cells = np.arange(len(ranks)), ranks
    against = odds[doubted].cumsum(1)[cells]
    rows = np.flatnonzero(
        (ranks >= 0) & (placed.probabilities[cells] > _RIVAL_PROBABILITY) & (against > _ODDS)
    )
    return Conflicts(
        haplotypes[doubted[rows]], label_sources[doubted[rows]], placed[rows], ranks[rows], against[rows]
    )


def is_clear_cut(evidence: LeaveOneOut, cases: Conflicts) -> Bools:
    """False for a conflict that rests on one doubtful haplotype, or that the marker cannot settle.

    At the lowest rank it cannot if a third taxon is as near as the rival, or if the label's own has a
    haplotype as near as conspecifics usually are, or has only haplotypes that do not overlap this one.
    """
    rows = np.flatnonzero(cases.ranks == len(evidence.taxonomy.ranks) - 1)
    haplotypes = cases.haplotypes[rows]
    given = cases.given(evidence.taxonomy)[rows]
    nearest_columns = cases.nearest_columns[rows]
    targets = evidence.neighbours.targets[haplotypes]
    differences = evidence.neighbours.differences[haplotypes]
    taxa = evidence.taxonomy.paths[targets, -1]
    is_third = (taxa != cases.rivals[rows, None]) & (taxa != given[:, None]) & (taxa != UNKNOWN)
    is_third &= np.append(evidence.taxon_counts.trusted, False)[targets]
    is_third &= np.arange(targets.shape[1]) <= nearest_columns[:, None] + _TIE_REACH
    is_tied = (
        is_third & (differences <= differences[np.arange(len(rows)), nearest_columns, None] + _TIE_MARGIN)
    ).any(1)
    _, identities = nearest_within(evidence, haplotypes, cases.label_sources[rows], given)
    is_alone = evidence.taxon_counts.size_without(given, as_ranges(cases.label_sources[rows])) == 0
    is_clear = np.full(len(cases), evidence.neighbours.differences.any())
    is_clear[rows] &= ~is_tied & (is_alone | (1 - identities > evidence.conspecific_distance(_USUAL)))
    return is_clear & ~_is_one_against_one(evidence, cases)


def _is_one_against_one(evidence: LeaveOneOut, cases: Conflicts) -> Bools:
    """Whether the rival has just one haplotype close by, and that has no better claim than this one.

    It has none if it lies far from the rest of its own species, or if this is its taxon's only haplotype,
    which may well be its sister.
    """
    rivals = evidence.neighbours.targets[cases.haplotypes, cases.nearest_columns].astype(np.int64)
    is_single: Bools = _support(evidence, cases)[1] == 1
    rows = np.flatnonzero(is_single)
    species = evidence.taxonomy.paths[rivals[rows], -1]
    is_even = (
        evidence.taxon_counts.size_without(cases.given(evidence.taxonomy), as_ranges(cases.label_sources))
        == 0
    )
    is_even[rows] |= (
        1 - nearest_within(evidence, rivals[rows], rivals[rows], species)[1] > evidence.divergent_distance()
    )
    is_single &= is_even
    return is_single


def _support(evidence: LeaveOneOut, cases: Conflicts) -> tuple[Doubles, Ints]:
    """The distance to the rival, and how many of its haplotypes are nearly as close."""
    neighbours, rows = evidence.neighbours, cases.haplotypes
    distances = (np.maximum(neighbours.differences[rows], 1) + 0.5) / np.maximum(neighbours.overlap[rows], 1)
    distance = distances[np.arange(len(cases)), cases.nearest_columns]
    is_rival = (
        evidence.taxonomy.paths[neighbours.targets[rows], cases.ranks[:, None]] == cases.rivals[:, None]
    )
    return distance, (is_rival & (distances < 2 * distance[:, None] + 0.01)).sum(1)


def nearest_within(
    evidence: LeaveOneOut, haplotypes: Ints, label_sources: Ints, taxa: Ints
) -> tuple[Ints, Doubles]:
    """The nearest trusted haplotype of a taxon but the label's source, and its identity; or -1 and NaN."""
    targets = evidence.neighbours.targets[haplotypes]
    spans = evidence.taxonomy.spans[taxa]
    is_within = (targets >= spans[:, :1]) & (targets < spans[:, 1:]) & (taxa[:, None] != UNKNOWN)
    is_within &= evidence.taxon_counts.trusted[targets] & (targets != label_sources[:, None])
    columns = np.where(is_within.any(1), is_within.argmax(1), -1)
    nearest = np.where(columns < 0, -1, targets[np.arange(len(targets)), columns])
    identity = evidence.neighbours.identity(haplotypes, columns)
    has_others = (taxa != UNKNOWN) & (evidence.taxon_counts.size_without(taxa, as_ranges(label_sources)) > 0)
    unseen = np.flatnonzero((columns < 0) & has_others)
    further = evidence.search(haplotypes[unseen], spans[unseen], label_sources[unseen])
    nearest[unseen] = further.targets[:, 0]
    identity[unseen] = further.identity(np.arange(len(unseen)), np.zeros_like(unseen))
    return nearest, identity


def describe(evidence: LeaveOneOut, cases: Conflicts, real: Conflicts) -> dict[str, Doubles]:
    """The evidence on some conflicts, in the light of the library's `real` ones, on logarithmic scales."""
    taxonomy, rows = evidence.taxonomy, cases.haplotypes
    given, rivals = taxonomy.paths[cases.label_sources], cases.rivals
    distance, supporters = _support(evidence, cases)
    conspecifics, misfits = _others(taxonomy, cases, real, given[:, -1])
    congeners, contradicted = _others(taxonomy, cases, real, given[:, max(len(taxonomy.ranks) - 2, 0)])
    fitting = conspecifics - misfits
    species = np.where(fitting > 0, given[:, -1], UNKNOWN)
    own_distance = np.fmax(1 - nearest_within(evidence, rows, cases.label_sources, species)[1], distance)
    sureness = np.minimum(cases.sureness, 0.99)
    # Where all of a species is contradicted, the classification is the likelier culprit.
    is_whole = np.equal(*_others(taxonomy, real, real, taxonomy.paths[real.label_sources, -1]))
    is_whole |= real.ranks == len(taxonomy.ranks) - 1
    pairs = _pairs(cases.given(taxonomy), rivals)
    known = np.sort(_pairs(real.given(taxonomy), real.rivals)[is_whole])
    repeats = np.searchsorted(known, pairs, "right") - np.searchsorted(known, pairs)
    copies = evidence.taxon_counts.copies[rows] if cases is real else np.ones(len(cases))
    return {
        "odds": np.arcsinh(np.minimum(np.log(cases.odds), 25) / 2),
        "sureness": np.log(sureness / (1 - sureness)) - 2,
        "nearness": -np.log(distance / 0.02),
        "supporters": np.log1p(supporters) - 1,
        "conspecifics that fit": np.log1p(np.minimum(fitting, 4)),
        "distance from conspecifics": np.log(own_distance / distance),
        "disorder of the genus": np.log((contradicted - misfits * (fitting > 0) + 0.2) / (congeners + 2)) + 3,
        "repeats": np.log1p(repeats - (is_whole if cases is real else 0)),
        "records of the rival": np.log(np.minimum(evidence.taxon_counts.records[rivals], 4)),
        "copies": np.log(copies),
        "synonym": has_synonym(taxonomy, cases).astype(float),
        "copies near conspecifics": np.log(copies) * (own_distance < _SHARING_DISTANCE),
    }


def has_synonym(taxonomy: Taxonomy, cases: Conflicts) -> Bools:
    """Whether the rival holds a species with the label's epithet, as after a move to another genus."""
    last = len(taxonomy.ranks) - 1
    stems: dict[int, set[str]] = {}
    found = np.zeros(len(cases), np.bool_)
    rivals = cases.rivals.tolist()
    for row in np.flatnonzero(cases.ranks >= last - 1).tolist():
        rival = rivals[row]
        species = taxonomy.paths[cases.label_sources[row], last]
        if rival not in stems:
            members = np.unique(taxonomy.paths[slice(*taxonomy.spans[rival]), last])
            stems[rival] = {_stem(taxonomy.names[taxon]) for taxon in members if taxon != UNKNOWN} - {""}
        found[row] = species != UNKNOWN and _stem(taxonomy.names[species]) in stems[rival]
    found &= cases.placed.taxa[:, last] != UNKNOWN
    return found


@lru_cache(maxsize=1 << 16)
def _stem(binomial: str) -> str:
    """An epithet without the ending that follows the gender of the genus."""
    epithet = binomial.partition(" ")[2]
    ending = next(
        (ending for ending in ("us", "um", "is", "ii", "a", "e", "i") if epithet.endswith(ending)), ""
    )
    return epithet.removesuffix(ending) if epithet.isalpha() and len(epithet) > 4 else ""


def _others(taxonomy: Taxonomy, cases: Conflicts, real: Conflicts, taxa: Ints) -> tuple[Ints, Ints]:
    """Each taxon's haplotypes besides the label's source, and how many are in conflict at as high a rank."""
    low, high = np.where(taxa[:, None] == UNKNOWN, as_ranges(cases.label_sources), taxonomy.spans[taxa]).T
    contradicted = np.zeros(len(taxa), np.int64)
    has_source = (low <= cases.label_sources) & (cases.label_sources < high)
    for rank in np.unique(cases.ranks).tolist():
        misfits = real.haplotypes[real.ranks <= rank]
        count = (
            np.searchsorted(misfits, high)
            - np.searchsorted(misfits, low)
            - (np.isin(cases.label_sources, misfits) & has_source)
        )
        contradicted = np.where(cases.ranks == rank, count, contradicted)
    return high - low - has_source, contradicted


def _pairs(first: Ints, second: Ints) -> Ints:
    pairs: Ints = np.minimum(first, second) << 32 | np.maximum(first, second)
    return pairs
