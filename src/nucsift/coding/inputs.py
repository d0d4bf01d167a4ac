"""Transcripts to judge, from sequence files or from an annotation and its genome."""

import logging
import pickle
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import tee
from pathlib import Path
from tempfile import SpooledTemporaryFile

from nucsift.coding.transcripts import Transcripts
from nucsift.core.defects import Defect, find_defects
from nucsift.core.errors import UsageError
from nucsift.core.sequences import SequenceBatch
from nucsift.io.annotations.model import TranscriptModel
from nucsift.io.annotations.read import read_annotation
from nucsift.io.files import PathLike
from nucsift.io.genome import spliced_batches
from nucsift.io.sources import Paths, RepeatedIds, Sequences, batches_of, normalise, read_batches

MIN_KNOWN_BASES = 30  # Ten codons, the shortest ORF that is a candidate.
# Titin, the longest mRNA, has 109 kb. Only a few unspliced lncRNAs are longer.
LONGEST_USUAL_TRANSCRIPT = 120_000

# A third of a protein's letters are no nucleotide codes, and a stray character is far less.
_MAX_FOREIGN_SHARE = 0.05
_REASONS = {
    Defect.EMPTY: "empty sequence",
    Defect.NOT_NUCLEOTIDES: "not nucleotides: protein or other text",
    Defect.NO_KNOWN_BASES: "no known bases",
    Defect.TOO_SHORT: f"too short: under {MIN_KNOWN_BASES} known bases besides any tail",
}
_SPOOLED_IN_MEMORY = 64 << 20
_GENE_IN_TITLE = re.compile(r"gene(?<!\wgene)(?:_id)?[=:]\"?([^\s\]\";]+)")  # gffread, Ensembl.
_GENE_IN_ID = re.compile(
    r"((?:PB|M?STRG|CUFF)\.\d+)\.\d+(?![\d.])"  # PacBio, StringTie, Cufflinks
    r"|NODE_\d+_length_\d+_cov_[\d.]+_(g\d+)_i\d+"  # rnaSPAdes
    r"|[^\s|]*+\|(ENS[A-Z]*G\d+[.\d]*)"  # GENCODE
    r"|(\S+_[cg]\d+)_(?:i|seq)\d+"  # Trinity
)
_GENE_SIGNS = ("gene", "PB.", "STRG.", "CUFF.", "|ENS", "_i", "_seq")  # Every match has one.
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Records:
    """A batch, and where its records lie in the genome if they came from an annotation."""

    batch: SequenceBatch
    models: Sequence[TranscriptModel] | None = None

    @cached_property
    def genes(self) -> list[str | None]:
        """Each record's gene, where the annotation or the header names one."""
        if self.models is not None:
            return [model.gene_id or None for model in self.models]
        if not any(map("".join(self.batch.headers).__contains__, _GENE_SIGNS)):
            return [None] * len(self.batch)
        matches = (_GENE_IN_TITLE.search(text) or _GENE_IN_ID.match(text) for text in self.batch.headers)
        return [found and found[found.lastindex or 0] for found in matches]

    @cached_property
    def distinct_genes(self) -> list[str | None]:
        """Two assemblies, or two chromosomes of one, may use the same name."""
        if self.models is None:
            return self.genes
        return [
            f"{own.source}\t{own.chromosome}\t{own.gene_id}" if own.gene_id else None for own in self.models
        ]


def read_records(
    inputs: Sequences, genome: PathLike | None, *, keep_written: bool = False
) -> Iterator[Records]:
    if genome is None:
        yield from _read_sequences(inputs)
        return
    paths = normalise(inputs)
    if not isinstance(paths, Paths):
        raise UsageError("with a genome, the inputs must be paths of annotation files")
    models = [model for path in paths for model in read_annotation(path, keep_written=keep_written)]
    repeats = RepeatedIds()
    repeats.add([model.id for model in models])
    repeats.warn()
    for batch, part in spliced_batches(models, genome):
        yield Records(batch, part)


@contextmanager
def read_twice(
    inputs: Sequences, genome: PathLike | None, *, keep_written: bool = False
) -> Iterator[tuple[Iterator[SequenceBatch], Iterator[Records]]]:
    """A first look at the sequences, which may be cut short, and then the records. Memory stays bounded.

    Files are read again. What comes from a pipe or a generator waits in a temporary file.
    """
    source = normalise(inputs)
    records = read_records(source, genome, keep_written=keep_written)
    if (
        genome is None
        and isinstance(source, Paths)
        and all(path != "-" and Path(path).is_file() for path in source)
    ):
        yield batches_of(source), records
        return
    if genome is not None:  # An annotation's transcripts are all in memory as it is.
        first, second = tee(records)
        yield (part.batch for part in first), second
        return
    with SpooledTemporaryFile(_SPOOLED_IN_MEMORY) as spool:

        def first_look() -> Iterator[SequenceBatch]:
            for part in records:
                pickle.dump(replace(part.batch), spool)  # Without what it has cached.
                yield part.batch

        def again() -> Iterator[Records]:
            size = spool.tell()
            spool.seek(0)
            while spool.tell() < size:
                yield Records(pickle.load(spool))
            yield from records

        yield first_look(), again()


def _read_sequences(inputs: Sequences) -> Iterator[Records]:
    bases = in_long_records = 0
    for batch in read_batches(inputs):
        bases += len(batch.letters)
        in_long_records += batch.lengths[batch.lengths > LONGEST_USUAL_TRANSCRIPT].sum()
        yield Records(batch)
    if 2 * in_long_records > bases:
        log.warning(
            "the input looks like a genome, not transcripts; give an annotation, with this as --genome"
        )


def reasons_not_to_score(batch: SequenceBatch, transcripts: Transcripts) -> dict[int, str]:
    """The rows that no model should judge. `transcripts` is the batch without its tails."""
    defects = find_defects(
        batch,
        min_bases=MIN_KNOWN_BASES,
        max_foreign_share=_MAX_FOREIGN_SHARE,
        trimmed_lengths=transcripts.stops - transcripts.starts,
    )
    return {row: _REASONS[defect] for row, defect in defects.items()}
