"""From the judgement on each haplotype to its verdict, with the reason in words."""

from dataclasses import dataclass, field

import numpy as np

from nucsift.barcodes.audit.sharing import CROWD, DISSENTER, UNRESOLVED, shared_haplotypes
from nucsift.barcodes.mislabels.conflicts import has_synonym, nearest_within
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.mislabels.scoring import LabelScores
from nucsift.barcodes.mislabels.spellings import are_spellings
from nucsift.barcodes.taxonomy.tree import UNKNOWN, as_ranges, list_names
from nucsift.core.arrays import Bools, sigmoid
from nucsift.io.library.lineages import Lineage

VERDICTS = OK, MISLABELLED, AMBIGUOUS, UNVERIFIABLE = ("ok", "mislabelled", "ambiguous", "unverifiable")

# A label without a rival is ambiguous from these odds on.
_DIVERGENT_ODDS = 10.0


@dataclass(slots=True)
class Verdict:
    """What is said of one haplotype, or of a record that has none.

    Attributes:
        rank: The highest rank in decision, or -1.
        suggested: Where the sequence belongs, down to the last rank that is likelier than not.
        supported: How many ranks of the label its neighbours bear out.
        nearest: The haplotype that is the evidence, or -1, and likewise `nearest_given` in its own taxon.
    """

    verdict: str
    note: str = ""
    score: float = np.nan
    rank: int = -1
    suggested: Lineage = field(default=())
    supported: int = 0
    nearest: int = -1
    identity: float = np.nan
    nearest_given: int = -1
    given_identity: float = np.nan


def give_verdicts(evidence: LeaveOneOut, scored: LabelScores, is_off_marker: Bools) -> list[Verdict]:
    """One for each haplotype."""
    is_wrong = scored.wrong
    verdicts = _without_conflict(evidence, scored, is_wrong)
    _mark_divergent(evidence, scored, verdicts)
    _mark_conflicts(evidence, scored, verdicts)
    _mark_shared(evidence, is_wrong, verdicts)
    for haplotype in np.flatnonzero(is_off_marker | (evidence.neighbours.targets[:, 0] < 0)).tolist():
        nearest = verdicts[haplotype].nearest
        identity = verdicts[haplotype].identity
        note = "resembles no other record" if nearest < 0 else "resembles only a few records"
        note += (
            ": probably not this marker"
            if is_off_marker[haplotype]
            else ": a distant lineage, or not this marker"
        )
        verdicts[haplotype] = Verdict(UNVERIFIABLE, note, nearest=nearest, identity=identity)
    return verdicts


def _without_conflict(evidence: LeaveOneOut, scored: LabelScores, is_wrong: Bools) -> list[Verdict]:
    taxonomy, targets = evidence.taxonomy, evidence.neighbours.targets
    everyone = np.arange(len(targets))
    depths = (taxonomy.paths != UNKNOWN).sum(1)
    is_evidence = ~np.append(is_wrong, True)[targets]
    supported = np.zeros(len(targets), np.int64)
    for taxa in taxonomy.paths.T:
        supported += (is_evidence & (taxa[targets] == taxa[:, None])).any(1) & (taxa != UNKNOWN)
    columns = np.where(is_evidence.any(1), is_evidence.argmax(1), -1)
    nearest = np.where(columns < 0, -1, targets[everyone, columns])
    lowest = taxonomy.paths[everyone, depths - 1]
    right_before = np.append(0, (~is_wrong).cumsum())
    others = np.diff(right_before[taxonomy.spans[lowest]])[:, 0] - 1
    trusted_others = evidence.taxon_counts.size_without(lowest, as_ranges(everyone))
    scores = scored.odds / (1 + scored.odds) / 2
    identities = evidence.neighbours.identity(everyone, columns)
    verdicts = [
        Verdict(OK, "", score, -1, (), depth, target, identity)
        for score, depth, target, identity in zip(
            scores.tolist(), supported.tolist(), nearest.tolist(), identities.tolist(), strict=True
        )
    ]
    for haplotype in np.flatnonzero((supported < depths) | (depths == 0)).tolist():
        verdict, name = verdicts[haplotype], taxonomy.names[lowest[haplotype]]
        verdict.verdict = UNVERIFIABLE
        if not depths[haplotype]:
            verdict.note, verdict.score = "no lineage", np.nan
        elif trusted_others[haplotype] == 0 < others[haplotype]:
            verdict.note = f"the other records of {name} are near-copies of it, or in doubt too"
        elif others[haplotype] > 0:
            verdict.note = f"no other record of {name} is near it or overlaps it"
        elif evidence.taxon_counts.copies[haplotype] > 1:
            verdict.note = (
                f"the only sequence of {name}, in {evidence.taxon_counts.copies[haplotype]} records"
            )
        else:
            verdict.note = f"the only record of {name}"
    return verdicts


def _mark_divergent(evidence: LeaveOneOut, scored: LabelScores, verdicts: list[Verdict]) -> None:
    """Haplotypes much further from their species than is usual, or than the model allows."""
    taxonomy, lowest = evidence.taxonomy, len(evidence.taxonomy.ranks) - 1
    species = taxonomy.paths[:, lowest]
    others = evidence.taxon_counts.size_without(species, as_ranges(np.arange(len(species))))
    rows = np.flatnonzero((species != UNKNOWN) & (others > 0))
    nearest, identities = nearest_within(evidence, rows, species[rows])
    is_far = (1 - identities > evidence.divergent_distance()) & (others[rows] > 1)
    for place in np.flatnonzero((nearest >= 0) & (is_far | (scored.odds[rows] > _DIVERGENT_ODDS))).tolist():
        verdict = verdicts[rows[place]]
        name = taxonomy.names[species[rows[place]]]
        verdict.verdict = AMBIGUOUS
        verdict.rank = lowest
        verdict.supported = min(verdict.supported, lowest)
        verdict.nearest_given = int(nearest[place])
        verdict.given_identity = identities[place]
        verdict.note = f"only {identities[place]:.1%} to the other records of {name}, but in no other taxon"


def _mark_conflicts(evidence: LeaveOneOut, scored: LabelScores, verdicts: list[Verdict]) -> None:
    conflicts, taxonomy = scored.conflicts, evidence.taxonomy
    rows, nearest_columns = conflicts.haplotypes, conflicts.nearest_columns
    nearest = evidence.neighbours.targets[rows, nearest_columns]
    identities = evidence.neighbours.identity(rows, nearest_columns)
    own, own_identities = conflicts.nearest_given, conflicts.given_identity
    is_synonym = has_synonym(taxonomy, conflicts)
    scores = sigmoid(scored.margins)
    is_likely = conflicts.placed.probabilities > 0.5
    for row in np.flatnonzero(scored.is_wrong | scored.is_doubtful).tolist():
        verdict, label = verdicts[rows[row]], taxonomy.lineage(rows[row])
        placed = conflicts.placed.taxa[row, : max(is_likely[row].sum(), conflicts.ranks[row] + 1)]
        suggested = tuple(taxonomy.names[taxon] for taxon in placed.tolist())
        rank = first_conflict(label, suggested)
        if rank < 0:
            continue
        verdict.rank = rank
        verdict.suggested = suggested
        verdict.supported = min(verdict.supported, rank)
        verdict.nearest, verdict.identity = int(nearest[row]), identities[row]
        verdict.nearest_given = int(own[row])
        verdict.given_identity = own_identities[row]
        comparison = f"{identities[row]:.1%} to {suggested[rank]}, " + (
            f"{own_identities[row]:.1%} to {label[rank]}"
            if own[row] >= 0
            else f"no record of {label[rank]} to compare"
        )
        if scored.is_wrong[row]:
            verdict.verdict = MISLABELLED
            verdict.score = scores[row]
            verdict.note = comparison
            continue
        doubt = (
            "the names may be synonyms"
            if is_synonym[row]
            else "not enough to tell which name is wrong, if any"
        )
        if are_spellings(label[-1], taxonomy.lineage(nearest[row])[-1]):
            doubt = "two spellings of one name"
        verdict.verdict, verdict.note = AMBIGUOUS, f"{comparison}: {doubt}"
        verdict.score = min(max(verdict.score, scores[row]), 0.499)


def first_conflict(label: Lineage, suggested: Lineage) -> int:
    """The highest rank at which both have a name and these differ, or -1. Unknown is never a conflict."""
    pairs = enumerate(zip(label, suggested, strict=False))
    return next((rank for rank, (ours, theirs) in pairs if ours and theirs and ours != theirs), -1)


def _mark_shared(evidence: LeaveOneOut, is_wrong: Bools, verdicts: list[Verdict]) -> None:
    taxonomy, least_identity = evidence.taxonomy, 1 - evidence.divergent_distance()
    for haplotype, by_numbers, rank, twins in shared_haplotypes(evidence, is_wrong):
        verdict, own = verdicts[haplotype], taxonomy.lowest_name(haplotype)
        # However many they are, records that lie far from the rest of their species are in doubt.
        is_stray = verdict.rank == len(taxonomy.ranks) - 1 and verdict.given_identity < least_identity
        standing = DISSENTER if is_stray else by_numbers
        names = sorted(set(map(taxonomy.lowest_name, twins)))
        verdict.note = f"shares its haplotype with {list_names(names)}"
        if len(names) == 1 and are_spellings(own, names[0]):
            verdict.note += ": two spellings of one name"
        elif standing == CROWD:
            verdict.note += ", in far fewer records"
        elif standing == UNRESOLVED:
            verdict.note += ": the marker does not tell them apart"
        if standing == CROWD:
            if verdict.verdict == AMBIGUOUS and verdict.suggested:
                verdict.verdict, verdict.rank, verdict.suggested = UNVERIFIABLE, -1, ()
            continue
        verdict.supported = min(verdict.supported, rank)
        if verdict.verdict == AMBIGUOUS and verdict.suggested:
            continue
        verdict.nearest, verdict.identity = twins[0], 1.0
        if standing == UNRESOLVED:
            verdict.verdict, verdict.rank = UNVERIFIABLE, -1
        else:
            verdict.verdict, verdict.rank, verdict.suggested = AMBIGUOUS, rank, taxonomy.lineage(twins[0])
