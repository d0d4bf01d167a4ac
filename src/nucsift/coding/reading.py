"""How an input is read: on one strand or both, in which nuclear code, and as raw reads or not."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from nucsift import defaults
from nucsift.coding.csn.features import longest_orfs
from nucsift.coding.model_file import load_model
from nucsift.coding.orfs import HAS_START, HAS_STOP
from nucsift.coding.strand_calls import StrandCalls, call_strand
from nucsift.coding.transcripts import with_tails, without_tails
from nucsift.core.arrays import Bools, Ints, Words
from nucsift.core.errors import UsageError, require_choice
from nucsift.core.genetic_codes import STANDARD_CODE, amino_acids
from nucsift.core.sequences import SequenceBatch

CILIATE_CODE = 6

# A sample of this size puts a share within three points. Genomic scaffolds are left out of it.
_SAMPLE, _LONGEST_SAMPLED = 1000, 30_000
_SAMPLED_BASES = 100_000_000  # Most transcriptomes whole, and enough of a larger one.
_HASHED_BASES = 24
_MIXERS = np.random.default_rng(0).integers(1 << 63, size=_HASHED_BASES, dtype=np.uint64)

# Of the complete, surely coding ORFs, an unoriented input has half on the other strand. An oriented one has
# its antisense lncRNAs there: up to about a quarter. The data must favour the first by these log-odds.
_SURE_LOG_ODDS, _ANTISENSE_SHARE, _UNORIENTED_LOG_ODDS = 2.0, 0.25, 3.0
# A set of lncRNAs has few such ORFs, and most of them on the other strand. A set of reversed mRNAs has many.
_FEWEST_GENES, _MOSTLY_REVERSED, _FEWEST_REVERSED_GENES = 0.04, 0.7, 0.35

# A ciliate gene has an ORF of so many bases if TAA and TAG are no stops, and under half as long if they are.
_LONG_ORF, _FEWEST_CILIATE_GENES, _FEWEST_CILIATE_SHARE = 750, 5, 0.1

# Reads with this share of errors are judged better by the network for raw reads. Without qualities to say so,
# they show as records that this network is fairly sure of, though they have no coding ORF on either strand.
_RAW_ERROR_RATE = 0.03
_RAW_LOG_ODDS, _FEWEST_HIDDEN_GENES, _FEWEST_HIDDEN_SHARE = 1.5, 10, 0.12


class Reading(NamedTuple):
    """`strand` is `forward` or `both`, `code` is NCBI's number, and `reads` is `accurate` or `raw`.

    `learned` names those that were not given.
    """

    strand: str
    code: int
    reads: str
    learned: tuple[str, ...] = ()

    @property
    def about(self) -> dict[str, Any]:
        return {"strand": self.strand, "code": self.code, "reads": self.reads, "learned": list(self.learned)}


def check_reading(strand: str, code: int | str, reads: str) -> None:
    require_choice("reads", reads, defaults.READS)
    require_choice("strand", strand, defaults.STRANDS)
    if code != defaults.AUTO:
        if not isinstance(code, int):
            raise UsageError(f"the genetic code is {defaults.AUTO!r} or NCBI's number for one, not {code!r}")
        amino_acids(code)


def learn_reading(batches: Iterable[SequenceBatch], strand: str, code: int | str, reads: str) -> Reading:
    """Settle what is `auto` from a sample, whatever the order. With nothing to learn, read none."""
    given = {"strand": strand, "code": code, "reads": reads}
    learned = tuple(name for name, value in given.items() if value == defaults.AUTO)
    if learned:
        sample = _sample(batches)
        strands = [sample, sample.reverse_complement()]
        if "code" in learned:
            code = CILIATE_CODE if _is_ciliate(strands) else STANDARD_CODE
        calls = [call_strand(batch, load_model(), int(code)) for batch in strands if len(sample)]
        if "strand" in learned:
            strand = "both" if calls and _is_unoriented(calls) else "forward"
        if "reads" in learned:
            reads = "raw" if calls and _are_raw(sample, calls, int(code)) else "accurate"
    return Reading(strand, int(code), reads, learned)


def _sample(batches: Iterable[SequenceBatch]) -> SequenceBatch:
    """The distinct records with the least hashes of their letters."""
    parts: list[tuple[SequenceBatch, Words]] = []
    least, bases = np.empty(0, np.uint64), 0
    for batch in batches:
        rows = np.flatnonzero((batch.lengths >= 2 * _HASHED_BASES) & (batch.lengths <= _LONGEST_SAMPLED))
        hashes = _hashes(batch, rows)
        least = np.union1d(least, hashes if len(least) < _SAMPLE else hashes[hashes < least[-1]])[:_SAMPLE]
        is_kept = np.isin(hashes, least)
        if is_kept.any():
            parts.append((batch.take(rows[is_kept]), hashes[is_kept]))
        if len(parts) > 16:
            parts = [_least(parts, least)]
        if (bases := bases + len(batch.letters)) > _SAMPLED_BASES:
            break
    return _least(parts, least)[0].without_gaps()


def _least(parts: list[tuple[SequenceBatch, Words]], least: Words) -> tuple[SequenceBatch, Words]:
    """One record for each of the least hashes: of several, the first in the alphabet."""
    batch = SequenceBatch.concatenate(part for part, _ in parts)
    hashes = np.concatenate([least[:0], *(own for _, own in parts)])
    rows = sorted(
        np.flatnonzero(np.isin(hashes, least)).tolist(), key=lambda row: batch.sequence(row).upper()
    )
    chosen = np.array(rows, np.int64)[np.unique(hashes[rows], return_index=True)[1]]
    return batch.take(chosen), hashes[chosen]


def _hashes(batch: SequenceBatch, rows: Ints) -> Words:
    """Of bases near a record's start, where no tail, letter case or U can change it."""
    places = batch.offsets[rows, None] + np.arange(_HASHED_BASES, 2 * _HASHED_BASES)
    hashes: Words = (batch.letters[places] >> 1 & 3).astype(np.uint64) @ _MIXERS
    return hashes


def _is_ciliate(strands: list[SequenceBatch]) -> bool:
    """Whether most long ORFs run through TAA and TAG, and end only at TGA."""

    def longest(code: int) -> Ints:
        forward, reverse = (longest_orfs(with_tails(batch, code)) for batch in strands)
        return np.asarray(np.maximum(forward[:, 1] - forward[:, 0], reverse[:, 1] - reverse[:, 0]))

    standard, ciliate = longest(STANDARD_CODE), longest(CILIATE_CODE)
    is_broken = 2 * standard < ciliate
    # Somewhere in a long record, a long stretch lacks TGA by chance. A gene's ORF fills much of its record.
    is_gene = ciliate >= np.maximum(_LONG_ORF, strands[0].lengths / 2)
    broken, whole = (int(np.sum(is_gene & rows)) for rows in (is_broken, ~is_broken))
    return bool(broken >= max(_FEWEST_CILIATE_GENES, _FEWEST_CILIATE_SHARE * len(standard), 2 * whole))


def _is_unoriented(calls: list[StrandCalls]) -> bool:
    """Whether genes lie on the other strand about as often as on their own, or more."""

    def is_gene(strand: int) -> Bools:
        ours, theirs = calls[strand], calls[1 - strand]
        is_complete = ours.orfs.kinds == HAS_START + HAS_STOP
        return np.asarray(is_complete & (ours.log_odds > np.maximum(theirs.log_odds, _SURE_LOG_ODDS)))

    forward, reverse = (np.count_nonzero(is_gene(strand)) for strand in (0, 1))
    log_odds = reverse * np.log(0.5 / _ANTISENSE_SHARE) + forward * np.log(0.5 / (1 - _ANTISENSE_SHARE))
    fewest = _FEWEST_REVERSED_GENES if reverse > _MOSTLY_REVERSED * (forward + reverse) else _FEWEST_GENES
    return bool(log_odds > _UNORIENTED_LOG_ODDS and reverse >= fewest * len(calls[0].log_odds))


def _are_raw(sample: SequenceBatch, calls: list[StrandCalls], code: int) -> bool:
    """Whether the qualities say so, or else errors seem to hide a third of the genes or more."""
    if sample.error_rates is not None:
        return bool(np.median(sample.error_rates) >= _RAW_ERROR_RATE)
    is_coding = np.maximum(calls[0].log_odds, calls[1].log_odds) > 0
    as_raw = load_model().score(without_tails(sample, code), raw=True).log_odds
    hidden = np.count_nonzero((as_raw > _RAW_LOG_ODDS) & ~is_coding)
    return bool(hidden >= max(_FEWEST_HIDDEN_GENES, _FEWEST_HIDDEN_SHARE * len(sample), is_coding.sum() / 2))
