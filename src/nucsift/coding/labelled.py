"""Transcripts whose class is known, for training and evaluation."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from nucsift.coding.inputs import Records, read_records
from nucsift.coding.transcripts import without_tails
from nucsift.core.arrays import Bools, Ints
from nucsift.core.errors import NucsiftError, UsageError
from nucsift.core.sequences import SequenceBatch
from nucsift.io.annotations.model import CODING_BIOTYPES
from nucsift.io.files import PathLike
from nucsift.io.sources import Paths, Sequences, normalise

NONCODING_BIOTYPES = frozenset(
    {
        "3prime_overlapping_ncrna",
        "antisense",
        "antisense_rna",
        "bidirectional_promoter_lncrna",
        "lincrna",
        "lnc_rna",
        "lncrna",
        "macro_lncrna",
        "ncrna",
        "non_coding",
        "sense_intronic",
        "sense_overlapping",
    }
)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    """`sources` numbers each record's file, and `source_names` names the files."""

    batch: SequenceBatch
    is_coding: Bools
    sources: Ints
    source_names: list[str]
    genes: list[str | None]

    def take(self, rows: Ints) -> Self:
        genes = [self.genes[row] for row in rows]
        return type(self)(
            self.batch.take(rows), self.is_coding[rows], self.sources[rows], self.source_names, genes
        )

    def mrnas(self) -> SequenceBatch:
        return self.batch.take(np.flatnonzero(self.is_coding))

    def contradictions(self) -> list[tuple[int, int]]:
        """The rows of sequences that are in both classes, each with a row of the other class."""
        codes, starts, stops, _ = without_tails(self.batch)
        keys = [
            hash(codes[start:stop].tobytes())
            for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
        ]
        labels = self.is_coding.tolist()
        seen = {(key, label): row for row, (key, label) in enumerate(zip(keys, labels, strict=True))}
        others = (seen.get((key, not label)) for key, label in zip(keys, labels, strict=True))
        return [
            (row, other) for row, other in enumerate(others) if other is not None and stops[row] > starts[row]
        ]

    def describe(self, contradiction: tuple[int, int]) -> str:
        first, second = (
            f"{self.batch.ids[row]!r} in {self.source_names[self.sources[row]]}" for row in contradiction
        )
        return f"{first} has the same sequence as {second}, which is of the other class"

    def without_contradictions(self) -> Self:
        if not (found := self.contradictions()):
            return self
        log.warning("%s; %d such records are left out", self.describe(found[0]), len(found))
        return self.take(np.delete(np.arange(len(self.batch)), [row for row, _ in found]))


def read_labelled(
    coding: Sequences | None,
    noncoding: Sequences | None,
    annotation: Sequences | None,
    genome: PathLike | None,
) -> Labelled:
    """Read the two classes from their own inputs, or from the biotypes of an annotation."""
    if annotation is not None:
        if genome is None or coding is not None or noncoding is not None:
            raise UsageError("--annotation needs --genome, and takes the place of --coding and --noncoding")
        return _from_annotation(annotation, genome)
    if coding is None:
        raise UsageError("give mRNAs with --coding, or an --annotation with its --genome")
    parts = [
        (label, name, _read_class(source, genome, label))
        for label, given in ((True, coding), (False, noncoding))
        if given is not None
        for name, source in _each_file(given, "the coding input" if label else "the non-coding input")
    ]
    labels, names, classes = zip(*parts, strict=True)
    batch, genes = _joined([records for part in classes for records in part])
    sources = np.repeat(
        np.arange(len(parts)), [sum(len(records.batch) for records in part) for part in classes]
    )
    return Labelled(batch, np.array(labels)[sources], sources, list(names), genes)


def _read_class(source: Sequences, genome: PathLike | None, is_coding: bool) -> list[Records]:
    try:
        return list(read_records(source, genome))
    except NucsiftError as error:
        raise type(error)(f"{'coding' if is_coding else 'non-coding'} class: {error}") from None


def _joined(parts: list[Records]) -> tuple[SequenceBatch, list[str | None]]:
    batch = SequenceBatch.concatenate(part.batch for part in parts).without_gaps()
    return batch, [gene for part in parts for gene in part.genes]


def _each_file(given: Sequences, name_in_memory: str) -> list[tuple[str, Sequences]]:
    source = normalise(given)
    if isinstance(source, Paths):
        return [(Path(path).name, path) for path in source]
    return [(name_in_memory, source)]


def _from_annotation(annotation: Sequences, genome: PathLike) -> Labelled:
    parts = list(read_records(annotation, genome))
    models = [model for part in parts for model in part.models or ()]
    biotypes = [model.biotype.lower() for model in models]
    is_coding = np.array([biotype in CODING_BIOTYPES for biotype in biotypes])
    is_used = is_coding | np.array([biotype in NONCODING_BIOTYPES for biotype in biotypes])
    name = Path(models[0].source).name
    if not is_coding.any():
        found = ", ".join(sorted(set(biotypes) - {""})[:5]) or "none"
        raise NucsiftError(
            f"{name}: the coding class is empty, as no biotype is protein_coding or mRNA (found: {found})"
        )
    if not is_used.all():
        log.warning("%s: %d transcripts of other biotypes, or of none, are left out", name, (~is_used).sum())
    batch, genes = _joined(parts)
    everything = Labelled(batch, is_coding, (~is_coding).astype(np.int64), [name, name], genes)
    return everything.take(np.flatnonzero(is_used)).without_contradictions()
