"""A model's calls on one batch of records."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nucsift.coding.default.model import DefaultModel
from nucsift.coding.exceptions.frameshifts import ShiftedOrf, joined, read_through_frameshifts
from nucsift.coding.inputs import LONGEST_USUAL_TRANSCRIPT, Records, reasons_not_to_score
from nucsift.coding.model import Model, probability_of
from nucsift.coding.orfs import NO_ORF, ORF_TYPES, Orfs, translate
from nucsift.coding.reading import Reading
from nucsift.coding.strand_calls import (
    FRAMESHIFT,
    MITOCHONDRIAL,
    SELENOCYSTEINE,
    SIMPLE_REPEAT,
    StrandCalls,
    call_strand,
)
from nucsift.coding.transcripts import without_tails
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.core.genetic_codes import CODE_NAMES
from nucsift.core.sequences import SequenceBatch, offsets_of
from nucsift.core.table import Integers, Table

LABELS = ("noncoding", "coding", "unscored")
NONCODING, CODING, UNSCORED = range(3)

_MOSTLY_MISSING = 0.5
_NOISY_READ = 0.025  # About quality 16.


@dataclass(frozen=True)
class Calls:
    """`batch` is the records without gaps. Each ORF has its strand in `is_reverse`, and a genetic code.

    `shifted` holds, by row, the ORFs that change frame.
    """

    records: Records
    batch: SequenceBatch
    labels: Ints
    probability: Doubles
    is_reverse: Bools
    orfs: Orfs
    codes: Ints
    shifted: dict[int, ShiftedOrf]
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
        starts, ends = self.orfs.starts, self.orfs.ends
        lengths = self.batch.lengths
        return np.where(self.is_reverse, lengths - ends, starts), np.where(
            self.is_reverse, lengths - starts, ends
        )

    def orf_sequences(self, rows: Ints) -> SequenceBatch:
        starts, ends = self.orf_bounds()
        spans = self.batch.cut(rows, starts[rows], ends[rows]).reverse_complement(self.is_reverse[rows])
        if not self.shifted:
            return spans
        parts = np.split(spans.letters, spans.offsets[1:-1])
        for index in np.flatnonzero(np.isin(rows, list(self.shifted))).tolist():
            parts[index] = joined(parts[index], self.shifted[rows[index]])
        return replace(
            spans, letters=np.concatenate(parts), offsets=offsets_of(list(map(len, parts[: len(rows)])))
        )

    def proteins(self, rows: Ints) -> SequenceBatch:
        return translate(self.orf_sequences(rows), self.codes[rows])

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
        table["upstream_stop"] = _words(
            ("no", "yes", None), np.where(self.has_orf, self.orfs.has_upstream_stop, 2)
        )
        return table

    def _where_orf(self, positions: Ints) -> Integers:
        values = Integers(positions.tolist())
        for row in np.flatnonzero(~self.has_orf).tolist():
            values[row] = None
        return values


def make_calls(records: Records, model: Model, reading: Reading, cutoff: float) -> Calls:
    batch = records.batch.without_gaps()
    raw = reading.reads == "raw"
    best = call_strand(batch, model, reading.code, raw=raw)
    is_reverse = np.zeros(len(batch), np.bool_)
    if len(rows := _rows_to_turn(records, reading.strand == "both")):
        turned = (batch if len(rows) == len(batch) else batch.take(rows)).reverse_complement()
        is_reverse[best.replace_where_worse(rows, call_strand(turned, model, reading.code, raw=raw))] = True
    probability, orfs = probability_of(best.log_odds), best.orfs
    labels = (probability >= cutoff).astype(np.int64)
    notes = _notes(batch, best, labels, raw=raw)
    reasons = _too_noisy(batch, labels) | reasons_not_to_score(batch, without_tails(batch))
    for row, reason in reasons.items():
        notes[row] = (records.models and records.models[row].problem) or reason
        labels[row], probability[row], is_reverse[row] = UNSCORED, np.nan, False
        orfs.starts[row], orfs.ends[row], orfs.kinds[row] = 0, 0, NO_ORF
    calls = Calls(records, batch, labels, probability, is_reverse, orfs, best.codes, {}, notes)
    if records.models is None and isinstance(model, DefaultModel):  # A genome has no errors of reading.
        _read_through_frameshifts(calls, best.oddities, model, reading.code)
    return calls


def _read_through_frameshifts(calls: Calls, oddities: Ints, model: DefaultModel, code: int) -> None:
    rates = calls.batch.error_rates
    is_suspect = oddities == FRAMESHIFT if rates is None else oddities <= FRAMESHIFT
    rows = np.flatnonzero(is_suspect & (calls.labels == CODING) & calls.has_orf)
    batch = calls.batch.take(rows).reverse_complement(calls.is_reverse[rows])
    for index, orf, located in read_through_frameshifts(
        batch, code, np.column_stack(calls.orfs[:2])[rows], model.tables.dicodons
    ):
        row = int(rows[index])
        calls.orfs.put(row, located)
        calls.shifted[row] = orf
        ends = [end for _, end in orf.pieces[:-1]]
        places = sorted(batch.lengths[index] - end + 1 for end in ends) if calls.is_reverse[row] else ends
        cause = (
            "slippery site: read through a frameshift at"
            if orf.is_exact
            else "read through a frameshift near"
        )
        calls.notes[row] = f"{cause} {', '.join(map(str, places))}"


def _notes(batch: SequenceBatch, best: StrandCalls, labels: Ints, *, raw: bool) -> list[str | None]:
    """Each record's last caution of these."""
    notes: list[str | None] = [None] * len(batch)
    cautions = {
        "raw read: errors may hide or break its ORF": np.full(len(batch), raw),
        "possible frameshift: the ORF may be only part of the CDS": (best.oddities == FRAMESHIFT)
        & (labels == CODING),
        "selenoprotein: read through TGA": best.oddities == SELENOCYSTEINE,
        "the ORF is a simple repeat": best.oddities == SIMPLE_REPEAT,
        "most bases are unknown": batch.missing_counts > _MOSTLY_MISSING * batch.lengths,
        "very long for a transcript: is it genomic DNA?": batch.lengths > LONGEST_USUAL_TRANSCRIPT,
    }
    for note, is_noted in cautions.items():
        for row in np.flatnonzero(is_noted).tolist():
            notes[row] = note
    for row in np.flatnonzero(best.oddities == MITOCHONDRIAL).tolist():
        notes[row] = f"mitochondrial: genetic code {best.codes[row]} ({CODE_NAMES[best.codes[row]]})"
    return notes


def _too_noisy(batch: SequenceBatch, labels: Ints) -> dict[int, str]:
    """Reads that show no ORF, and that have too many errors for that to mean anything."""
    if (rates := batch.error_rates) is None:
        return {}
    rows = np.flatnonzero((labels == NONCODING) & (rates >= _NOISY_READ)).tolist()
    return {
        row: f"too noisy to show an ORF: about {rates[row]:.0%} errors; correct or map the read"
        for row in rows
    }


def _rows_to_turn(records: Records, both_strands: bool) -> Ints:
    if both_strands:
        return np.arange(len(records.batch))
    return np.flatnonzero([model.strand == "." for model in records.models or ()])


def _words(vocabulary: tuple[str | None, ...], indices: Ints) -> list[str | None]:
    words: list[str | None] = np.array(vocabulary, object)[indices].tolist()
    return words
