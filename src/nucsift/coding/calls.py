"""A model's calls on one batch of records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nucsift.coding.catalogue import biotypes
from nucsift.coding.catalogue.known import Known, Placed
from nucsift.coding.catalogue.structural import are_structural
from nucsift.coding.default.model import DefaultModel
from nucsift.coding.exceptions.frameshifts import ShiftedOrf, joined, read_through_frameshifts
from nucsift.coding.homology import Hits
from nucsift.coding.inputs import LONGEST_USUAL_TRANSCRIPT, Records, reasons_not_to_score
from nucsift.coding.model import Model, probability_of
from nucsift.coding.orfs import HAS_START, HAS_STOP, NO_ORF, ORF_TYPES, Orfs, orfs_from, translate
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
from nucsift.core.table import Column, Integers, Table, words
from nucsift.io.annotations.model import TranscriptModel
from nucsift.io.hits import Hit

LABELS = ("noncoding", "coding", "unscored")
NONCODING, CODING, UNSCORED = range(3)

SURE_LOG_ODDS = 2.0
"""What an ORF beside a record's best must reach: UTRs offer many chances."""

_SHORTEST_LEADER = 90
_SURELY_NO_RRNA = 0.99
_MOSTLY_MISSING = 0.5
_NOISY_READ = 0.025  # About quality 16.


class Settings(NamedTuple):
    """What holds for all batches of a run."""

    model: Model
    reading: Reading
    cutoff: float
    known: Known | None = None
    hits: Hits | None = None


@dataclass(frozen=True)
class Calls:
    """`batch` is the records without gaps. Each ORF has its strand in `is_reverse`, and a genetic code.

    `shifted` holds, by row, the ORFs that change frame. The last three fields come with their options.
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
    known: Known | None = None
    placed: Placed | None = None
    hits: list[Hit | None] | None = None

    @cached_property
    def label_names(self) -> list[str | None]:
        return words(LABELS, self.labels)

    @cached_property
    def has_orf(self) -> Bools:
        has_orf: Bools = self.orfs.kinds != NO_ORF
        return has_orf

    @cached_property
    def is_known_protein(self) -> Bools:
        if self.known is None or self.placed is None:
            return np.zeros(len(self.batch), np.bool_)
        return self.known.are_known_proteins(self.placed, self.orfs)

    @cached_property
    def has_protein(self) -> Bools:
        return np.asarray(self.has_orf & ((self.labels == CODING) | self.is_known_protein))

    @cached_property
    def is_nmd(self) -> Bools:
        has_stop: Bools = self.orfs.kinds & HAS_STOP > 0
        if self.records.models is None:
            return np.zeros_like(has_stop)
        models = self.records.models
        is_read = self.has_protein | (
            self.placed is not None and self.placed.positions.starts == self.orfs.starts
        )
        return (
            is_read
            & has_stop
            & biotypes.are_nmd_targets(models, self.batch.lengths, self.is_reverse, self.orfs.ends)
        )

    @cached_property
    def biotypes(self) -> Ints:
        """Later rules outrank earlier ones. `Isoforms` may still change a lncRNA's."""
        kinds = np.full(len(self.batch), biotypes.LNCRNA)
        if self.placed is not None:
            kinds[self.placed.of_coding_gene] = biotypes.NONCODING_ISOFORM
            kinds[self.is_nmd] = biotypes.NMD
        kinds[self.labels == UNSCORED] = biotypes.NO_BIOTYPE
        kinds[(self.batch.lengths > 0) & (self.batch.lengths < biotypes.SHORTEST_LNCRNA)] = biotypes.SHORT
        is_translated = (self.labels == CODING) | self.is_known_protein
        kinds[is_translated] = np.where(self.is_nmd[is_translated], biotypes.NMD, biotypes.MRNA)
        rows = np.flatnonzero((self.probability < _SURELY_NO_RRNA) & ~self.is_known_protein)
        kinds[rows[are_structural(without_tails(self.batch).select(rows))]] = biotypes.STRUCTURAL
        if self.placed is not None:
            kinds[self.placed.is_structural] = biotypes.STRUCTURAL
        return kinds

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
                "strand": words(("+", "-", None), np.where(self.labels == UNSCORED, 2, self.is_reverse)),
                "orf_start": Integers.where(self.has_orf, starts + 1),
                "orf_end": Integers.where(self.has_orf, ends),
                "orf_type": words(ORF_TYPES, self.orfs.kinds),
                "note": self.notes,
            }
        )
        if self.records.models is not None:
            table["gene_id"] = self.records.genes
        table["upstream_stop"] = _yes_or_no(self.orfs.has_upstream_stop, self.has_orf)
        return Table(table | self._catalogue_columns())

    def _catalogue_columns(self) -> dict[str, Column]:
        orfs, models = self.orfs, self.records.models
        has_utrs = self.has_orf & (self.biotypes <= biotypes.NMD)
        columns: dict[str, Column] = {
            "biotype": words(biotypes.BIOTYPES, self.biotypes),
            "nmd": _yes_or_no(self.is_nmd, self.has_orf & (models is not None)),
            "utr5_length": Integers.where(has_utrs & (orfs.kinds & HAS_START > 0), orfs.starts),
            "utr3_length": Integers.where(
                has_utrs & (orfs.kinds & HAS_STOP > 0), self.batch.lengths - orfs.ends
            ),
            "exons": Integers([len(model.exons) for model in models] if models else [None] * len(self.batch)),
        }
        if self.known is not None and self.placed is not None:
            columns |= self.known.columns(self.placed.positions)
            columns["known_protein"] = _yes_or_no(self.is_known_protein, has_utrs)
        if self.hits is not None:
            columns["hit"] = [hit and hit.subject for hit in self.hits]
            columns["hit_evalue"] = np.array([hit.evalue if hit else np.nan for hit in self.hits])
        return columns


def call_strands(batch: SequenceBatch, settings: Settings, may_turn: Bools) -> tuple[StrandCalls, Bools]:
    """Each record's call on its likelier strand, and whether that is the reverse."""
    model, code, raw = settings.model, settings.reading.code, settings.reading.reads == "raw"
    best = call_strand(batch, model, code, raw=raw)
    is_reverse = np.zeros(len(batch), np.bool_)
    if len(rows := np.flatnonzero(may_turn)):
        turned = (batch if len(rows) == len(batch) else batch.take(rows)).reverse_complement()
        is_reverse[best.replace_where_worse(rows, call_strand(turned, model, code, raw=raw))] = True
    return best, is_reverse


def make_calls(records: Records, settings: Settings) -> Calls:
    batch, (model, reading, cutoff, known, _) = records.batch.without_gaps(), settings
    may_turn = np.full(len(batch), reading.strand == "both")
    if records.models is not None:
        may_turn |= [own.strand == "." for own in records.models]
    best, is_reverse = call_strands(batch, settings, may_turn)
    hits = None if settings.hits is None else settings.hits.add_to(best, batch, is_reverse, may_turn)
    probability, orfs = probability_of(best.log_odds), best.orfs
    labels = (probability >= cutoff).astype(np.int64)
    notes = _notes(batch, best, labels, raw=reading.reads == "raw")
    placed = None
    if records.models is not None:
        _take_earlier_orfs(best, batch, records.models, (labels == CODING) & ~is_reverse, settings)
    if known is not None and records.models is not None:
        placed = known.place(records.models, batch, np.where(is_reverse, -1, 1) * (labels == CODING))
        moved = _take_known_starts(best, batch, is_reverse, labels, placed.positions.starts, reading.code)
        if hits and settings.hits:
            for row in moved.tolist():
                span = orfs.starts[row], orfs.ends[row], is_reverse[row]
                hits[row] = settings.hits.on_orf(batch.ids[row], 1, batch.lengths[row], *span)
    reasons = _too_noisy(batch, labels) | reasons_not_to_score(batch, without_tails(batch))
    for row, reason in reasons.items():
        notes[row] = (records.models and records.models[row].problem) or reason
        labels[row], probability[row], is_reverse[row] = UNSCORED, np.nan, False
        orfs.starts[row], orfs.ends[row], orfs.kinds[row] = 0, 0, NO_ORF
    calls = Calls(
        records, batch, labels, probability, is_reverse, orfs, best.codes, {}, notes, known, placed, hits
    )
    if records.models is None and isinstance(model, DefaultModel):  # A genome has no errors of reading.
        _read_through_frameshifts(calls, best.oddities, model, reading.code)
    return calls


def _take_earlier_orfs(
    best: StrandCalls,
    batch: SequenceBatch,
    models: Sequence[TranscriptModel],
    may_move: Bools,
    settings: Settings,
) -> None:
    """After a premature stop the rest of the CDS is often the longer ORF, but a ribosome reads the first."""
    rows = np.flatnonzero(may_move & (best.orfs.starts >= _SHORTEST_LEADER) & (best.oddities <= FRAMESHIFT))
    if not len(rows):
        return
    leaders = batch.cut(rows, np.zeros_like(rows), best.orfs.starts[rows])
    first = call_strand(leaders, settings.model, settings.reading.code)
    is_early = biotypes.are_nmd_targets(
        [models[row] for row in rows.tolist()], batch.lengths[rows], rows < 0, first.orfs.ends
    )
    kept = is_early & (first.log_odds > SURE_LOG_ODDS) & (first.orfs.kinds == HAS_START + HAS_STOP)
    best.orfs.put_all(rows[kept], Orfs._make(values[kept] for values in first.orfs))


def _take_known_starts(
    best: StrandCalls, batch: SequenceBatch, is_reverse: Bools, labels: Ints, starts: Ints, code: int
) -> Ints:
    """Read from the known start, where the plain code does for the ORF. Returns those rows."""
    is_plain = (best.oddities != SELENOCYSTEINE) & (best.oddities != MITOCHONDRIAL)
    rows = np.flatnonzero((starts >= 0) & is_plain)
    is_reverse[rows] &= labels[rows] == CODING
    best.orfs.put_all(
        rows, orfs_from(batch.take(rows).reverse_complement(is_reverse[rows]), code, starts[rows])
    )
    return rows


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


def _yes_or_no(answers: Bools, applies: Bools) -> list[str | None]:
    return words(("no", "yes", None), np.where(applies, answers, 2))
