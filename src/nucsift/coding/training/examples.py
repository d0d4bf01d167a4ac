"""Training transcripts, with the CDS of each mRNA as far as it is known."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nucsift.coding.csn.features import longest_orfs
from nucsift.coding.transcripts import Transcripts, recoding_of, with_tails
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.core.genetic_codes import CODONS, STANDARD_CODE, stop_codons
from nucsift.core.sequences import SequenceBatch, offsets_of

# `cds=1-90` (gffread writes it in capitals), and GENCODE's `|CDS:1-90|`.
_CDS = re.compile(r"(?i)[\s|]cds[=:](\d+)-(\d+)")
_GUESS_TRUST = 0.1
# Curated sets hold fewer small and partial proteins than real assemblies do.
_SHORT_CDS, _SHORT_CDS_WEIGHT = 450, 1.5


@dataclass(frozen=True)
class Examples:
    """`cds` holds `[start, end)` in whole codons, or zeros; `trust` is its weight as the right ORF."""

    batch: SequenceBatch
    is_coding: Bools
    weights: Doubles
    cds: Ints
    trust: Doubles
    code: int

    def __len__(self) -> int:
        return len(self.batch)

    def take(self, rows: Ints) -> Self:
        return self.with_batch(self.batch.take(rows), rows)

    def with_batch(self, batch: SequenceBatch, rows: Ints) -> Self:
        """New sequences under the labels of `rows`."""
        return type(self)(
            batch, self.is_coding[rows], self.weights[rows], self.cds[rows], self.trust[rows], self.code
        )

    def cut(self, starts: Ints, stops: Ints) -> Self:
        """Keep one span of each transcript."""
        batch = self.batch.cut(np.arange(len(self)), starts, stops)
        start, end = (self.cds - starts[:, None]).T
        start = np.where(start < 0, start % 3, start)
        end = start + np.maximum(np.minimum(end, batch.lengths) - start, 0) // 3 * 3
        return replace(self, batch=batch, cds=np.column_stack([start, end]) * (end > start)[:, None])

    def without_spans(self, starts: Ints, stops: Ints) -> Self:
        """Remove one span of each transcript. `cds` then ends where the span began."""
        rows = np.repeat(np.arange(len(self)), 2)
        bounds = np.column_stack([np.zeros_like(starts), starts, stops, self.batch.lengths]).reshape(-1, 2)
        pieces = self.batch.cut(rows, bounds[:, 0], bounds[:, 1])
        batch = SequenceBatch(
            self.batch.headers, pieces.letters, offsets_of(self.batch.lengths - stops + starts)
        )
        return replace(self, batch=batch, cds=np.minimum(self.cds, starts[:, None]))

    def spans(self, rows: Ints, starts: Ints | int, stops: Ints) -> Transcripts:
        origins = self.batch.offsets[rows]
        return Transcripts(self.batch.codes, origins + starts, origins + stops, recoding_of(self.code))


def make_examples(
    batch: SequenceBatch, is_coding: Bools, species: Ints, code: int = STANDARD_CODE
) -> Examples:
    """Take each mRNA's CDS from its header, or else guess that it is the longest ORF."""
    stops = tuple(CODONS[index] for index in stop_codons(code))
    cds = longest_orfs(with_tails(batch, code))[:, :2] * is_coding[:, None]
    # A partial mRNA's longest ORF is often not its CDS, unless that ORF is long.
    trust = np.where(cds[:, 1] - cds[:, 0] >= 300, _GUESS_TRUST, 0.0)
    for row in np.flatnonzero(is_coding).tolist():
        if (found := _CDS.search(batch.headers[row])) and (
            span := _in_frame(batch.sequence(row), int(found[1]) - 1, int(found[2]), stops)
        ):
            cds[row], trust[row] = span, 1.0
    return Examples(batch, is_coding, _weigh(is_coding, cds, species), cds, trust, code)


def _weigh(is_coding: Bools, cds: Ints, species: Ints) -> Doubles:
    """Within each species the classes weigh the same, so that species cannot stand in for the label."""
    weights = np.where(is_coding & (cds[:, 1] - cds[:, 0] <= _SHORT_CDS), _SHORT_CDS_WEIGHT, 1.0)
    groups = 2 * species + is_coding
    balanced: Doubles = weights * np.bincount(species)[species] / (2 * np.bincount(groups, weights)[groups])
    return balanced


def _in_frame(sequence: str, start: int, end: int, stops: tuple[str, ...]) -> tuple[int, int] | None:
    """The one frame of an annotated span that has no inner stop. A partial CDS may begin in mid-codon."""
    if start < 0:
        return None
    text = sequence[start:end].upper().replace("U", "T")
    frames = [
        frame
        for frame in ((0,) if text.startswith("ATG") else range(3))
        if not any(text[place : place + 3] in stops for place in range(frame, len(text) - 5, 3))
    ]
    if len(frames) > 1 and text.endswith(stops):
        frames = [frame for frame in frames if frame == len(text) % 3]
    if len(frames) != 1 or len(text) < 6:
        return None
    return start + frames[0], start + frames[0] + (len(text) - frames[0]) // 3 * 3
