"""A transcript's place in the genome."""

from dataclasses import dataclass, field
from operator import gt

from nucsift.io.fasta import MAX_RECORD_LENGTH

# In lower case.
CODING_BIOTYPES = ("protein_coding", "mrna")
STRUCTURAL_BIOTYPES = (
    *("rrna", "trna", "mt_rrna", "mt_trna", "snrna", "snorna", "scarna", "scrna", "ribozyme", "srp_rna"),
    *("vault_rna", "vaultrna", "y_rna", "rnase_p_rna", "rnase_mrp_rna", "telomerase_rna"),
)

Span = tuple[int, int]
"""`[start, end)`, from 0."""

Piece = tuple[int, int, str, int]
"""An exon as it was written: its span, its strand, and its stated number or 0. A negative number is
one that holds even where the genome's order looks sound."""


@dataclass(slots=True)
class TranscriptModel:
    """One transcript.

    Attributes:
        strand: `+`, `-`, or `.` for unknown.
        exons: In genome order; or from 5' to 3' where `strands` is set.
        strands: Each exon's own, only if they are not in a row, as in trans-splicing or across an origin.
        coding: The span of its annotated CDS, if any.
        problem: Why it has no sequence.
        written: If asked for, the source, score and attributes of its lines, by exon; by None for its own.
    """

    id: str
    chromosome: str
    strand: str
    source: str
    line: int
    gene_id: str = ""
    gene_name: str = ""
    biotype: str = ""
    exons: list[Span] = field(default_factory=list)
    strands: str = ""
    coding: Span | None = None
    problem: str = ""
    written: dict[Span | None, tuple[str, str, str]] | None = None

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}: transcript {self.id!r}"

    @property
    def is_colinear(self) -> bool:
        return not (self.strands or self.problem)

    def set_exons(self, pieces: list[Piece], circle: int = 0) -> None:
        """`circle` is the length of the chromosome, if that is circular."""
        if not pieces:
            self.problem = "no exons in the annotation"
            return
        pieces = sorted(set(pieces))
        starts, ends, written, numbers = zip(*pieces, strict=True)
        strands, in_order = set(written) - {"."}, tuple(sorted(set(numbers)))
        self.exons, self.strand = list(zip(starts, ends, strict=True)), min(strands, default=self.strand)
        overlaps = any(map(gt, ends, starts[1:]))
        # Assemblers number exons along the genome, and databases along the transcript.
        is_odd = len(strands) > 1 or overlaps or in_order[0] < 0 or in_order not in (numbers, numbers[::-1])
        if is_odd and all(numbers) and len(in_order) == len(numbers):
            self._join(sorted(pieces, key=lambda piece: abs(piece[3])), circle)
        elif len(strands) > 1:
            self.problem = "exons on both strands, in no stated order"
        elif overlaps:
            self.problem = "exons that overlap: is the id used twice?"
        elif 0 < circle < ends[-1]:
            self._join(pieces[::-1] if self.strand == "-" else pieces, circle)
        if sum(ends) - sum(starts) > MAX_RECORD_LENGTH:
            self.problem = f"over the limit of {MAX_RECORD_LENGTH:,} nt"

    def _join(self, pieces: list[Piece], circle: int) -> None:
        self.exons = []
        for start, end, strand, _ in pieces:
            spans = [(start, end)]
            if end > circle > 0:
                spans = [(start, circle)] * (start < circle) + [(max(start - circle, 0), end - circle)]
            self.exons += spans[::-1] if strand == "-" else spans
            self.strands += strand.replace(".", "+") * len(spans)
        self.strand = self.strands[0]
