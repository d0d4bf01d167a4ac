"""Barcodes that cannot be compared with any other."""

from nucsift.barcodes.search.kmer_index import MAX_LENGTH
from nucsift.barcodes.search.neighbours import MIN_BASES
from nucsift.core.defects import Defect, find_defects
from nucsift.core.sequences import SequenceBatch

# A third of a protein's letters are no nucleotide codes, and a stray character is far less.
MAX_FOREIGN_SHARE = 0.1

_REASONS = {
    Defect.EMPTY: "no sequence",
    Defect.TOO_LONG: f"too long: over {MAX_LENGTH:,} nt; cut the marker out of it",
    Defect.NOT_NUCLEOTIDES: "not a nucleotide sequence",
    Defect.NO_KNOWN_BASES: f"too short: under {MIN_BASES} definite bases",
    Defect.TOO_SHORT: f"too short: under {MIN_BASES} definite bases",
}


def unusable_reasons(batch: SequenceBatch) -> dict[int, str]:
    """The rows of a batch without gaps that a search cannot use, with the reason."""
    defects = find_defects(
        batch, min_bases=MIN_BASES, max_foreign_share=MAX_FOREIGN_SHARE, max_length=MAX_LENGTH
    )
    return {row: _REASONS[defect] for row, defect in defects.items()}
