"""A known annotation, ready to compare transcripts with."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nucsift.coding.catalogue.loci import CHROMOSOME_BITS, NOWHERE, Loci, loci_of, place_spans, signatures
from nucsift.coding.catalogue.positions import (
    INTERGENIC,
    MATCH,
    RELATIONS,
    SENSE,
    KnownLoci,
    Positions,
    find_positions,
)
from nucsift.coding.orfs import HAS_START, Orfs
from nucsift.core.arrays import Bools, Ints
from nucsift.core.background import in_background
from nucsift.core.errors import NucsiftError, some
from nucsift.core.parallel import no_collections, thread_count
from nucsift.core.sequences import SequenceBatch
from nucsift.core.table import Column, Integers, words
from nucsift.io.annotations.model import CODING_BIOTYPES, STRUCTURAL_BIOTYPES, TranscriptModel
from nucsift.io.annotations.read import read_annotation
from nucsift.io.files import PathLike, display_name

_WORTH_A_PROCESS = 4 << 20  # Bytes, perhaps compressed.


class Placed(NamedTuple):
    """Some transcripts among the known ones. `is_described` marks those of a gene of known kind."""

    loci: Loci
    positions: Positions
    is_described: Bools
    of_coding_gene: Bools
    is_structural: Bools


class Known:
    """A gene is coding if any of its transcripts has a CDS or a coding biotype."""

    @no_collections()
    def __init__(self, path: PathLike) -> None:
        self.name = display_name(path)
        models = [model for model in read_annotation(path) if model.is_colinear]
        if not models:
            raise NucsiftError(f"{self.name}: no transcript has sound exons; give another annotation")
        names = sorted({model.chromosome for model in models})
        self._chromosomes = {name: number for number, name in enumerate(names)}
        models.sort(key=lambda model: (model.chromosome, model.exons[0][0], model.id))
        loci = loci_of(models, self._chromosomes)
        lefts, rights = loci.exons[loci.offsets[:-1], 0], loci.exons[loci.offsets[1:] - 1, 1]
        rows = np.arange(len(models))
        furthest = np.maximum.accumulate(np.where(rights == np.maximum.accumulate(rights), rows, 0))
        cds = (
            np.array([model.coding or (0, 0) for model in models])
            + (lefts >> CHROMOSOME_BITS << CHROMOSOME_BITS)[:, None]
        )
        cds_starts = np.where(
            cds[:, 1] > cds[:, 0], np.where(loci.strands < 0, cds[:, 1] - 1, cds[:, 0]), NOWHERE
        )
        place_spans(loci, cds)
        self._proteins = np.unique(signatures(loci, cds[:, 0].copy(), cds[:, 1].copy()))
        genes = [model.gene_id or model.id for model in models]
        biotypes = [model.biotype.lower() for model in models]
        coding = {
            gene
            for gene, biotype, model in zip(genes, biotypes, models, strict=True)
            if model.coding or biotype in CODING_BIOTYPES
        }
        self._loci = KnownLoci(
            loci, lefts, rights, furthest, cds_starts, np.array([gene in coding for gene in genes])
        )
        self._is_structural = np.array([biotype in STRUCTURAL_BIOTYPES for biotype in biotypes])
        self._is_described = self._loci.is_coding_gene | np.array(list(map(bool, biotypes)))
        self._columns = {
            "partner_gene": [*genes, None],
            "partner_name": [*(model.gene_name or None for model in models), None],
            "partner_transcript": [*(model.id for model in models), None],
            "partner_biotype": [*(model.biotype or None for model in models), None],
        }

    def require_fit(self, counts: Counter[str]) -> None:
        """`counts` are the transcripts on each sequence. Two ways of naming may share their scaffolds."""
        absent = [name for name in counts if name not in self._chromosomes]
        theirs = {_plain(name) for name in self._chromosomes}
        if (
            len(absent) == len(counts)
            or 2 * sum(counts[n] for n in absent if _plain(n) in theirs) > counts.total()
        ):
            raise NucsiftError(
                f"{self.name}: its sequences are named {some(list(self._chromosomes))}, "
                f"but the transcripts lie on {some(absent)}; "
                "use the annotation of this genome, or rename one side"
            )

    def place(self, models: Sequence[TranscriptModel], batch: SequenceBatch, turns: Ints) -> Placed:
        """`turns` are 1 for the records that are read as given, -1 for the reverse, and 0 if unknown."""
        loci = loci_of(models, self._chromosomes)
        strands = np.where(turns, np.where(loci.strands, loci.strands, 1) * turns, loci.strands)
        loci = loci._replace(strands=strands)
        turned = batch.reverse_complement(turns < 0) if (turns < 0).any() else batch
        found = find_positions(loci, turned.codes, batch.offsets, self._loci)
        found.relations[
            [model.is_colinear and model.chromosome not in self._chromosomes for model in models]
        ] = INTERGENIC
        is_sense, partners = found.relations >= SENSE, found.partners
        return Placed(
            loci,
            found,
            is_sense & self._is_described[partners],
            is_sense & self._loci.is_coding_gene[partners],
            (found.relations == MATCH) & self._is_structural[partners],
        )

    def are_known_proteins(self, placed: Placed, orfs: Orfs) -> Bools:
        """Whether each ORF is an annotated CDS, base for base. A GTF's CDS lacks its stop."""
        is_known = np.zeros(len(orfs.starts), np.bool_)
        for ends in (orfs.ends, orfs.ends - 3):
            hashes = signatures(placed.loci, orfs.starts, ends)
            places = np.searchsorted(self._proteins, hashes) % len(self._proteins)
            is_known |= (self._proteins[places] == hashes) & (hashes != 0)
        return is_known & (orfs.kinds & HAS_START > 0)

    def columns(self, found: Positions) -> dict[str, Column]:
        partners = found.partners.tolist()
        named: dict[str, Column] = {
            name: [values[row] for row in partners] for name, values in self._columns.items()
        }
        positions, classes = zip(*RELATIONS, strict=True)
        return {
            "position": words(positions, found.relations),
            "position_class": words(classes, found.relations),
            "partner_gene": named.pop("partner_gene"),
            "distance": Integers.where(found.partners != NOWHERE, found.distances),
            **named,
        }


def loading_known(path: PathLike, threads: int | None) -> AbstractContextManager[Callable[[], Known]]:
    """A large file is read on a second core, while the first reads the input."""
    if thread_count(threads) > 1 and Path(path).is_file() and Path(path).stat().st_size > _WORTH_A_PROCESS:
        return in_background(partial(Known, path))
    known = Known(path)
    return nullcontext(lambda: known)


def _plain(chromosome: str) -> str:
    return chromosome.lower().removeprefix("chr")
