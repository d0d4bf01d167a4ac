"""Labels that their sequences' neighbours contradict."""

from dataclasses import dataclass

import numpy as np

from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.mislabels.spellings import stem
from nucsift.barcodes.taxonomy.classifier import Placements
from nucsift.barcodes.taxonomy.tree import UNKNOWN, Taxonomy, as_ranges, first_disagreement
from nucsift.core.arrays import Bools, Doubles, Ints

# A label is contradicted where another taxon has this probability, and the label these odds of being wrong.
_RIVAL_PROBABILITY, _ODDS = 0.4, 0.003


@dataclass(frozen=True, eq=False)
class Conflicts:
    """One row for each conflict.

    Attributes:
        placed: Where the sequence belongs.
        ranks: The highest rank at which that differs from the label.
        odds: That the label is wrong at that rank or above, and `total_odds` at any.
        nearest_given: The nearest haplotype in the label's own taxon at that rank, or -1, and its identity.
    """

    haplotypes: Ints
    placed: Placements
    ranks: Ints
    odds: Doubles
    total_odds: Doubles
    nearest_given: Ints
    given_identity: Doubles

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
        return taxonomy.paths[self.haplotypes, self.ranks]


def find_conflicts(evidence: LeaveOneOut) -> Conflicts:
    doubted = np.flatnonzero(evidence.suspicion > _ODDS)
    odds, placed = evidence.odds(doubted), evidence.placements(doubted)
    ranks = first_disagreement(placed.taxa, evidence.taxonomy.paths[doubted])
    cells = np.arange(len(ranks)), ranks
    against = odds.cumsum(1)[cells]
    rows = np.flatnonzero(
        (ranks >= 0) & (placed.probabilities[cells] > _RIVAL_PROBABILITY) & (against > _ODDS)
    )
    nearest = nearest_within(evidence, doubted[rows], evidence.taxonomy.paths[doubted[rows], ranks[rows]])
    return Conflicts(doubted[rows], placed[rows], ranks[rows], against[rows], odds[rows].sum(1), *nearest)


def nearest_within(evidence: LeaveOneOut, haplotypes: Ints, taxa: Ints) -> tuple[Ints, Doubles]:
    """Each one's nearest other trusted haplotype in a taxon, and its identity; or -1 and NaN."""
    targets = evidence.neighbours.targets[haplotypes]
    spans = evidence.taxonomy.spans[taxa]
    is_within = (targets >= spans[:, :1]) & (targets < spans[:, 1:]) & (taxa[:, None] != UNKNOWN)
    is_within &= evidence.taxon_counts.trusted[targets] & (targets != haplotypes[:, None])
    columns = np.where(is_within.any(1), is_within.argmax(1), -1)
    nearest = np.where(columns < 0, -1, targets[np.arange(len(targets)), columns])
    identity = evidence.neighbours.identity(haplotypes, columns)
    has_others = (taxa != UNKNOWN) & (evidence.taxon_counts.size_without(taxa, as_ranges(haplotypes)) > 0)
    unseen = np.flatnonzero((columns < 0) & has_others)
    further = evidence.search(haplotypes[unseen], spans[unseen])
    nearest[unseen] = further.targets[:, 0]
    identity[unseen] = further.identity(np.arange(len(unseen)), np.zeros_like(unseen))
    return nearest, identity


def has_synonym(taxonomy: Taxonomy, cases: Conflicts) -> Bools:
    """Whether the rival holds a species with the label's epithet, as after a move to another genus."""
    last = len(taxonomy.ranks) - 1
    stems: dict[int, set[str]] = {}
    found = np.zeros(len(cases), np.bool_)
    rivals = cases.rivals.tolist()
    for row in np.flatnonzero(cases.ranks >= last - 1).tolist():
        rival = rivals[row]
        species = taxonomy.paths[cases.haplotypes[row], last]
        if rival not in stems:
            members = np.unique(taxonomy.paths[slice(*taxonomy.spans[rival]), last])
            stems[rival] = {stem(taxonomy.names[taxon]) for taxon in members if taxon != UNKNOWN} - {""}
        found[row] = species != UNKNOWN and stem(taxonomy.names[species]) in stems[rival]
    found &= cases.placed.taxa[:, last] != UNKNOWN
    return found
