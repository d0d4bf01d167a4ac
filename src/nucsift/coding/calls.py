"""A model's calls on one batch of records."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nucsift.coding.inputs import LONGEST_USUAL_TRANSCRIPT, Records, reasons_not_to_score
from nucsift.coding.model import Model, Scores, probability_of
from nucsift.coding.orfs import NO_ORF, ORF_TYPES, Orfs, locate_orfs
from nucsift.coding.transcripts import Transcripts, surplus_unknowns, without_tails
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.core.sequences import SequenceBatch
from nucsift.core.table import Integers, Table

LABELS = ("noncoding", "coding", "unscored")
NONCODING, CODING, UNSCORED = range(3)

_MOSTLY_MISSING = 0.5


@dataclass(frozen=True)
class Calls:
    """`batch` is the records without gaps. `is_reverse` marks ORFs on a record's other strand."""

    records: Records
    batch: SequenceBatch
    labels: Ints
    probability: Doubles
    is_reverse: Bools
    orfs: Orfs
    notes: list[str | None]

    @cached_property
    def label_names(self) -> list[str | None]:
        return _words(LABELS, self.labels)

    @cached_property
    def has_orf(self) -> Bools:
        has_orf: Bools = self.orfs.kinds != NO_ORF
        return has_orf

    def orf_bounds(self) -> tuple[Ints, Ints]:
        """`[start, end)` along the record as given, whichever strand the ORF is on."""
        starts, ends, _ = self.orfs
        lengths = self.batch.lengths
        return np.where(self.is_reverse, lengths - ends, starts), np.where(
            self.is_reverse, lengths - starts, ends
        )

    def orf_sequences(self, rows: Ints) -> SequenceBatch:
        starts, ends = self.orf_bounds()
        return self.batch.cut(rows, starts[rows], ends[rows]).reverse_complement(self.is_reverse[rows])

    @cached_property
    def table(self) -> Table:
        starts, ends = self.orf_bounds()
        table = Table(
            {
                "id": self.batch.ids,
                "length": self.batch.lengths,
                "label": self.label_names,
                "probability": self.probability,
                "strand": _words(("+", "-", None), np.where(self.labels == UNSCORED, 2, self.is_reverse)),
                "orf_start": self._where_orf(starts + 1),
                "orf_end": self._where_orf(ends),
                "orf_type": _words(ORF_TYPES, self.orfs.kinds),
                "note": self.notes,
            }
        )
        if self.records.models is not None:
            table["gene_id"] = self.records.genes
        return table

    def _where_orf(self, positions: Ints) -> Integers:
        values = Integers(positions.tolist())
        for row in np.flatnonzero(~self.has_orf).tolist():
            values[row] = None
        return values


def make_calls(records: Records, model: Model, both_strands: bool, cutoff: float) -> Calls:
    batch = records.batch.without_gaps()
    transcripts = without_tails(batch)
    scores, orfs = _score(batch, transcripts, model)
    is_reverse = np.zeros(len(batch), np.bool_)
    if len(rows := _rows_to_turn(records, both_strands)):
        turned = (batch if both_strands else batch.take(rows)).reverse_complement()
        other_scores, other_orfs = _score(turned, without_tails(turned), model)
        is_reverse[rows] = wins = other_scores.log_odds > scores.log_odds[rows]
        columns: list[NDArray[Any]] = [*scores, *orfs]
        for ours, theirs in zip(columns, (*other_scores, *other_orfs), strict=True):
            ours[rows[wins]] = np.asarray(theirs)[wins]
    probability = probability_of(scores.log_odds)
    labels = (probability >= cutoff).astype(np.int64)
    notes: list[str | None] = [None] * len(batch)
    for is_noted, note in (
        (
            scores.frameshifted & (labels == CODING),
            "possible frameshift: the ORF may be only part of the CDS",
        ),
        (batch.missing_counts > _MOSTLY_MISSING * batch.lengths, "most bases are unknown"),
        (batch.lengths > LONGEST_USUAL_TRANSCRIPT, "very long for a transcript: is it genomic DNA?"),
    ):
        for row in np.flatnonzero(is_noted).tolist():
            notes[row] = note
    for row, reason in reasons_not_to_score(batch, transcripts).items():
        has_no_exons = records.models is not None and not records.models[row].exons
        notes[row] = "no exons in the annotation" if has_no_exons else reason
        labels[row], probability[row], is_reverse[row] = UNSCORED, np.nan, False
        orfs.starts[row], orfs.ends[row], orfs.kinds[row] = 0, 0, NO_ORF
    return Calls(records, batch, labels, probability, is_reverse, orfs, notes)


def _score(batch: SequenceBatch, transcripts: Transcripts, model: Model) -> tuple[Scores, Orfs]:
    scores = _score_across_gaps(model, transcripts, surplus_unknowns(batch))
    return scores, locate_orfs(transcripts, batch.offsets, scores)


def _score_across_gaps(model: Model, transcripts: Transcripts, dropped: Ints) -> Scores:
    """Score without the `dropped` places, and give the ORFs in the original positions."""
    if not len(dropped):
        return model.score(transcripts)
    starts, stops = (places - np.searchsorted(dropped, places) for places in transcripts[1:])
    scores = model.score(Transcripts(np.delete(transcripts.codes, dropped), starts, stops))
    seams = dropped - np.arange(len(dropped))
    orf_starts, orf_ends = (
        starts + places + np.searchsorted(seams, starts + places) - transcripts.starts
        for places in (scores.orf_starts, scores.orf_ends)
    )
    return scores._replace(orf_starts=orf_starts, orf_ends=orf_ends)


def _rows_to_turn(records: Records, both_strands: bool) -> Ints:
    if both_strands:
        return np.arange(len(records.batch))
    return np.flatnonzero([model.strand == "." for model in records.models or ()])


def _words(vocabulary: tuple[str | None, ...], indices: Ints) -> list[str | None]:
    words: list[str | None] = np.array(vocabulary, object)[indices].tolist()
    return words
