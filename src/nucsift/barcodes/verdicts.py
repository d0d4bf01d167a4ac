"""From the judgement on each haplotype to its verdict, with the reason in words."""

from dataclasses import dataclass, field

import numpy as np

from nucsift.barcodes.blame import Blame
from nucsift.barcodes.disputes import has_synonym, nearest_within
from nucsift.barcodes.neighbours import NEIGHBOURS, pair_identities
from nucsift.barcodes.survey import Survey, alone, components, first_disagreement
from nucsift.barcodes.taxonomy import UNKNOWN, depth_of
from nucsift.core.arrays import Bools, spread
from nucsift.io.lineages import Lineage

VERDICTS = OK, MISLABELLED, AMBIGUOUS, UNVERIFIABLE = ("ok", "mislabelled", "ambiguous", "unverifiable")

# A label that is not blamed is ambiguous from these odds on: with a rival, and without one.
_DOUBTFUL_ODDS, _ESTRANGED_ODDS = 2.0, 10.0
# So many species on one haplotype show that the marker does not resolve them, not that one is suspect.
_UNRESOLVED = 3
_NAMES_SHOWN = 4
# A marker is conserved if this share of pairs from far apart in the taxonomy can be aligned.
_SAMPLED_PAIRS, _CONSERVED_SHARE = 200, 0.25
NOT_THE_MARKER = ": probably not this marker"


@dataclass(slots=True)
class Verdict:
    """What is said of one haplotype, or of a record that has none.

    Attributes:
        rank: The highest rank in question, or -1.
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


def give_verdicts(survey: Survey, blame: Blame) -> list[Verdict]:
    """One for each haplotype."""
    is_wrong = blame.wrong
    verdicts = _undisputed(survey, blame, is_wrong)
    _mark_estranged(survey, blame, verdicts)
    _mark_disputes(survey, blame, verdicts)
    _mark_shared(survey, is_wrong, verdicts)
    is_foreign = _find_foreign(survey)
    for haplotype in np.flatnonzero(is_foreign | (survey.neighbours.targets[:, 0] < 0)).tolist():
        nearest, identity = verdicts[haplotype].nearest, verdicts[haplotype].identity
        note = "resembles no other record" if nearest < 0 else "resembles only a few records"
        note += NOT_THE_MARKER if is_foreign[haplotype] else ": a distant lineage, or not this marker"
        verdicts[haplotype] = Verdict(UNVERIFIABLE, note, nearest=nearest, identity=identity)
    return verdicts


def listing(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _undisputed(survey: Survey, blame: Blame, is_wrong: Bools) -> list[Verdict]:
    taxonomy, targets = survey.taxonomy, survey.neighbours.targets
    everyone, depths = np.arange(len(targets)), (taxonomy.paths != UNKNOWN).sum(1)
    is_evidence = ~np.append(is_wrong, True)[targets]
    supported = np.zeros(len(targets), np.int64)
    for taxa in taxonomy.paths.T:
        supported += (is_evidence & (taxa[targets] == taxa[:, None])).any(1) & (taxa != UNKNOWN)
    columns = np.where(is_evidence.any(1), is_evidence.argmax(1), -1)
    nearest = np.where(columns < 0, -1, targets[everyone, columns])
    lowest = taxonomy.paths[everyone, depths - 1]
    right_before = np.append(0, (~is_wrong).cumsum())
    others = np.diff(right_before[taxonomy.spans[lowest]])[:, 0] - 1
    trusted_others = survey.census.size_without(lowest, alone(everyone))
    scores = blame.odds / (1 + blame.odds) / 2
    identities = survey.neighbours.identity(everyone, columns)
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
        elif survey.census.copies[haplotype] > 1:
            verdict.note = f"the only sequence of {name}, in {survey.census.copies[haplotype]} records"
        else:
            verdict.note = f"the only record of {name}"
    return verdicts


def _mark_estranged(survey: Survey, blame: Blame, verdicts: list[Verdict]) -> None:
    """Haplotypes much further from their species than is usual, or than the model allows."""
    taxonomy, lowest = survey.taxonomy, len(survey.taxonomy.ranks) - 1
    species = taxonomy.paths[:, lowest]
    others = survey.census.size_without(species, alone(np.arange(len(species))))
    rows = np.flatnonzero((species != UNKNOWN) & (others > 0))
    nearest, identities = nearest_within(survey, rows, rows, species[rows])
    is_far = (1 - identities > survey.estranged_distance()) & (others[rows] > 1)
    for place in np.flatnonzero((nearest >= 0) & (is_far | (blame.odds[rows] > _ESTRANGED_ODDS))).tolist():
        verdict, name = verdicts[rows[place]], taxonomy.names[species[rows[place]]]
        verdict.verdict, verdict.rank, verdict.supported = AMBIGUOUS, lowest, min(verdict.supported, lowest)
        verdict.nearest_given, verdict.given_identity = int(nearest[place]), identities[place]
        verdict.note = f"only {identities[place]:.1%} to the other records of {name}, but in no other taxon"


def _mark_disputes(survey: Survey, blame: Blame, verdicts: list[Verdict]) -> None:
    disputes, taxonomy = blame.disputes, survey.taxonomy
    rows, leaders = disputes.haplotypes, disputes.leaders
    nearest, identities = survey.neighbours.targets[rows, leaders], survey.neighbours.identity(rows, leaders)
    own, own_identities = nearest_within(survey, rows, rows, disputes.given(taxonomy))
    is_synonym, scores = has_synonym(taxonomy, disputes), (1 + np.tanh(blame.margins / 2)) / 2
    is_likely = disputes.placed.probabilities > 0.5
    for row in np.flatnonzero(blame.is_wrong | (disputes.odds > _DOUBTFUL_ODDS)).tolist():
        verdict, label = verdicts[rows[row]], taxonomy.lineage(rows[row])
        placed = disputes.placed.taxa[row, : max(is_likely[row].sum(), disputes.ranks[row] + 1)]
        suggested = tuple(taxonomy.names[taxon] for taxon in placed.tolist())
        rank = first_conflict(label, suggested)
        if rank < 0:
            continue
        verdict.rank, verdict.suggested, verdict.supported = rank, suggested, min(verdict.supported, rank)
        verdict.nearest, verdict.identity = int(nearest[row]), identities[row]
        verdict.nearest_given, verdict.given_identity = int(own[row]), own_identities[row]
        evidence = f"{identities[row]:.1%} to {suggested[rank]}, " + (
            f"{own_identities[row]:.1%} to {label[rank]}"
            if own[row] >= 0
            else f"no record of {label[rank]} to compare"
        )
        if blame.is_wrong[row]:
            verdict.verdict, verdict.score, verdict.note = MISLABELLED, scores[row], evidence
            continue
        doubt = (
            "the names may be synonyms"
            if is_synonym[row]
            else "not enough to tell which name is wrong, if any"
        )
        verdict.verdict, verdict.note = AMBIGUOUS, f"{evidence}: {doubt}"
        verdict.score = min(max(verdict.score, scores[row]), 0.499)


def first_conflict(label: Lineage, suggested: Lineage) -> int:
    """The highest rank at which both have a name and these differ, or -1. Unknown is never a conflict."""
    pairs = enumerate(zip(label, suggested, strict=False))
    return next((rank for rank, (ours, theirs) in pairs if ours and theirs and ours != theirs), -1)


def _mark_shared(survey: Survey, is_wrong: Bools, verdicts: list[Verdict]) -> None:
    taxonomy = survey.taxonomy
    first, second = survey.identical
    kept = (
        ~is_wrong[first]
        & ~is_wrong[second]
        & (first_disagreement(taxonomy.paths[first], taxonomy.paths[second]) >= 0)
    )
    twins: dict[int, list[int]] = {}
    for haplotype, twin in zip(first[kept].tolist(), second[kept].tolist(), strict=True):
        twins.setdefault(haplotype, []).append(twin)
    for haplotype, others in twins.items():
        verdict, label = verdicts[haplotype], taxonomy.lineage(haplotype)
        lineages = {twin: taxonomy.lineage(twin) for twin in others}
        conflicts = sorted(
            (rank, twin) for twin in others if (rank := first_conflict(label, lineages[twin])) >= 0
        )
        if not conflicts:
            continue
        names = sorted({lineages[twin][depth_of(lineages[twin]) - 1] for _, twin in conflicts})
        rank, twin = conflicts[0]
        verdict.note, verdict.supported = (
            f"shares its haplotype with {listing(names)}",
            min(verdict.supported, rank),
        )
        if verdict.verdict == AMBIGUOUS and verdict.suggested:
            continue
        verdict.nearest, verdict.identity = twin, 1.0
        if verdict.verdict == UNVERIFIABLE and len(names) + 1 >= _UNRESOLVED:
            verdict.note += ": the marker does not tell them apart"
        else:
            verdict.verdict, verdict.rank, verdict.suggested = AMBIGUOUS, rank, lineages[twin]


def _find_foreign(survey: Survey) -> Bools:
    """Haplotypes in a small group that is homologous to nothing outside it, though the rest mostly are.

    Where distant taxa's sequences cannot be aligned anyway, as with ITS, none is found.
    """
    targets, packed = survey.neighbours.targets, survey.targets.packed
    is_full = targets[:, NEIGHBOURS // 2] >= 0
    rows, columns = np.nonzero((targets >= 0) & ~is_full[:, None])
    group = components(rows, targets[rows, columns].astype(np.int64), len(targets))
    sizes = np.bincount(group)[group]
    is_foreign: Bools = (np.bincount(group, is_full)[group] == 0) & (
        (10 * sizes <= len(targets)) | (sizes == 1)
    )
    sample = spread(np.flatnonzero(~is_foreign), _SAMPLED_PAIRS)
    if not len(sample) or not is_foreign.any():
        return np.zeros_like(is_foreign)
    identities = pair_identities(packed.take(sample), packed, np.roll(sample, len(sample) // 2))
    return is_foreign & (np.mean(~np.isnan(identities)) >= _CONSERVED_SHARE)
