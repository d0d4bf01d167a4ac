"""The columns of the default model's evidence. Model files depend on their order and meaning."""

from nucsift.coding.default.candidates import CANDIDATES


class _Columns:
    def __init__(self) -> None:
        self.count = 0

    def add(self, width: int = 1) -> int:
        self.count += width
        return self.count - width


_transcript = _Columns()
LENGTH = _transcript.add()
GC = _transcript.add()
CPG = _transcript.add()  # Observed over expected.
BEST_RUN = _transcript.add()  # The best-scoring stretch in one frame,
BEST_SHIFTED_RUN = _transcript.add()  # the best that may change frame,
SHIFT_GAIN = _transcript.add()  # and the share of its score that the changes bring.
HEAD = _transcript.add(2)  # GC and CpG at the 5' end,
TAIL = _transcript.add(2)  # and at the 3' end.
LEADER = _transcript.add(2)  # How like a 5' UTR the bases before the first candidate are: mean and sum.
TRAILER = _transcript.add(2)  # The same for the 3' UTR.
NONCODING_WORDS = _transcript.add(2)  # Words of known lncRNAs: number and share.
TRANSCRIPT_COLUMNS = _transcript.count

# These follow once for each candidate.
_orf = _Columns()
PRESENT = _orf.add()
CODONS = _orf.add()
COVERAGE = _orf.add()
HAS_ATG = _orf.add()
STARTS_AT_ATG = _orf.add()
OPEN_5 = _orf.add()  # No stop lies upstream.
OPEN_3 = _orf.add()
BEFORE = _orf.add()  # The bases on each side.
AFTER = _orf.add()
EARLIER_ATGS = _orf.add()
IS_FIRST = _orf.add()
CONTEXT = _orf.add()  # Of the first ATG.
SCORE = _orf.add()
MERIT_SCORE = _orf.add()
LEAD_LENGTH = _orf.add()  # From the stop upstream, or the 5' end, to the first ATG.
LEAD_SCORE = _orf.add()
FIRST_CODONS = _orf.add()  # Mean scores: of each end,
LAST_CODONS = _orf.add()
FRAME_MEANS = _orf.add(3)  # of all three frames within the ORF,
UPSTREAM_FRAMES = _orf.add(3)  # and on each side of it.
DOWNSTREAM_FRAMES = _orf.add(3)
NONCODING_ORF_WORDS = _orf.add(2)
PEPTIDES = _orf.add(3)  # Words of known proteins: number, share, and number in a row.
HYDROPHOBIC = _orf.add()  # The strongest stretch, as of a signal peptide or a membrane helix.
REPETITION = _orf.add()  # How often two of its codons are the same.
CHANCE = _orf.add()  # How unlikely so long a stop-free stretch is at this GC content.
PERIODICITY = _orf.add()
RESIDUE_USAGE = _orf.add(20)
BASE_USAGE = _orf.add(12)  # At each codon position.
ORF_COLUMNS = _orf.count

COLUMNS = TRANSCRIPT_COLUMNS + CANDIDATES * ORF_COLUMNS

# The second stage's columns follow all of those, in the same arrangement.
_more_transcript = _Columns()
KNOWN_RUNS = _more_transcript.add(2)  # The best two stretches of known peptides, in any frame,
KNOWN_SHARE = _more_transcript.add()  # and the share of all peptides that are known.
MORE_TRANSCRIPT_COLUMNS = _more_transcript.count

_more_orf = _Columns()
KNOWN_RUN = _more_orf.add()
PROTEIN_SCORE = _more_orf.add(2)  # How like a protein it reads: sum and mean.
MORE_ORF_COLUMNS = _more_orf.count

MORE_COLUMNS = MORE_TRANSCRIPT_COLUMNS + CANDIDATES * MORE_ORF_COLUMNS
