"""Stops and frameshifts in a protein-coding marker, under a genetic code that the records themselves show."""

from typing import NamedTuple

import numpy as np

from nucsift.barcodes.screening.flags import CONTAMINANT, PSEUDOGENE
from nucsift.barcodes.search.neighbours import Neighbours
from nucsift.core.arrays import Bools, Bytes, Int16s, Ints, spread
from nucsift.core.genetic_codes import stop_codons
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING, SequenceBatch

# One code for each usual set of stops, the largest sets first. Table 5 has those of 3, 4, 9, 13 and others.
_CANDIDATE_CODES = (2, 1, 5)
FEWEST_STOPS_CODE = _CANDIDATE_CODES[-1]
_SAMPLE = 1000
# A stop in the outermost codons is the gene's own, or the end of a read.
_END = 6
_SAME_CODE = 0.85  # The identity above which two sequences are surely read alike.


class Reading(NamedTuple):
    """How a coding marker is read: NCBI's number for its code, whether from the other strand, and how far."""

    code: int
    is_reversed: bool
    length: int


def infer_reading(batch: SequenceBatch, rows: Ints, code: int | None = None) -> Reading | None:
    """How most of some records are open, or None for a marker that is not coding.

    Args:
        batch: Records on one strand, which may be either of the gene's.
        rows: The records to learn from.
        code: NCBI's number, if the marker is known to be coding.
    """
    typical = int(np.median(batch.lengths[rows]))
    sample = batch.take(spread(rows, _SAMPLE))
    everyone = np.arange(len(sample))
    backwards = SequenceBatch(
        sample.headers, sample.letters[::-1].copy(), sample.offsets[-1] - sample.offsets[::-1]
    )

    def open_share(records: SequenceBatch, reading: Reading) -> float:
        return float(np.mean(count_stops(records, everyone, reading) == 0))

    codes = [code] if code else _CANDIDATE_CODES
    readings = [Reading(number, is_reversed, typical) for number in codes for is_reversed in (False, True)]
    shares = [open_share(sample, reading) for reading in readings]
    # A few pseudogenes must not tip the choice to a code with fewer stops, or to the wrong strand.
    share, reading = next(pair for pair in zip(shares, readings, strict=True) if pair[0] >= 0.9 * max(shares))
    # Short or GC-rich sequences lack stops by chance, and do so when they are read backwards too.
    return reading if code or share >= max(0.7, open_share(backwards, reading) + 0.4) else None


def flag_broken(
    batch: SequenceBatch, reading: Reading, neighbours: Neighbours, *, are_reads: bool = False
) -> dict[int, tuple[int, str]]:
    """The flag and the reason of each record that is not open. Reads need be so only where they align."""
    everyone = np.arange(len(batch))
    identities, aligned = neighbours.identity(everyone, np.zeros_like(everyone)), neighbours.overlap[:, 0]
    rows = np.flatnonzero(aligned)
    aligned = aligned if are_reads else batch.lengths.astype(np.int16)
    found = find_pseudogenes(batch, rows, reading, neighbours.frameshifted[rows], aligned[rows])
    flagged = {int(rows[place]): (PSEUDOGENE, reason) for place, reason in found.items()}
    rows = np.array([row for row in flagged if identities[row] < _SAME_CODE], np.int64)
    if reading.code != FEWEST_STOPS_CODE and len(rows):
        is_open = count_stops(batch, rows, reading._replace(code=FEWEST_STOPS_CODE), aligned[rows]) == 0
        other_code = (CONTAMINANT, "distant, and open only in another genetic code: likely contaminant")
        flagged |= dict.fromkeys(rows[is_open & ~neighbours.frameshifted[rows]].tolist(), other_code)
    return flagged


def find_pseudogenes(
    batch: SequenceBatch, rows: Ints, reading: Reading, is_frameshifted: Bools, aligned: Int16s | None = None
) -> dict[int, str]:
    """The places among `rows` that have stops, or that are out of frame with their neighbours, and why."""
    stops = count_stops(batch, rows, reading, aligned)
    reasons = {}
    for place in np.flatnonzero(is_frameshifted | (stops > 0)).tolist():
        faults = ["a frameshift"] if is_frameshifted[place] else []
        if count := int(stops[place]):
            faults.append(f"{count} in-frame stop{'s' * (count > 1)}")
        reasons[place] = f"{' and '.join(faults)}: likely pseudogene or sequencing error"
    return reasons


def stops_by_chance(batch: SequenceBatch, reading: Reading) -> float:
    """The stops in one frame of a random sequence with the marker's length and these records' bases."""
    counts = np.bincount(batch.codes, minlength=MISSING)[:MISSING]
    bases = counts / counts.sum()
    codons = np.einsum("i,j,k", bases, bases, bases).ravel()
    return float(codons[_is_stop(reading)].sum()) * reading.length / 3


def count_stops(batch: SequenceBatch, rows: Ints, reading: Reading, aligned: Int16s | None = None) -> Ints:
    """Each record's stops in its best frame; none if one is open for as many bases as are `aligned`."""
    counts, longest = np.empty((2, len(rows)), np.int64)
    _scan_frames(batch.codes, batch.offsets, rows, _is_stop(reading), counts, longest)
    if aligned is not None:  # Adapters hold stops.
        counts[(longest >= aligned - _END) & (batch.lengths[rows] > aligned + 2 * _END)] = 0
    # A record that runs on past the gene is sound if it holds an open frame as long as the marker.
    return np.where((batch.lengths[rows] > 1.1 * reading.length) & (longest >= reading.length), 0, counts)


def third_positions(gene: Bytes, reading: Reading) -> Bools:
    """Which bases of a sound gene, with none missing, are the third of their codon."""
    is_stop = _is_stop(reading)[16 * gene[:-2] + 4 * gene[1:-1] + gene[2:]]
    frame = np.argmin([is_stop[start::3].sum() for start in range(3)])
    return np.asarray((np.arange(len(gene)) - frame) % 3 == (0 if reading.is_reversed else 2))


def _is_stop(reading: Reading) -> Bools:
    is_stop = np.isin(np.arange(64), stop_codons(reading.code))
    return is_stop.reshape(4, 4, 4).T.ravel()[::-1].copy() if reading.is_reversed else is_stop


@kernel
def _scan_frames(
    codes: Bytes, offsets: Ints, rows: Ints, is_stop: Bools, counts: Ints, longest: Ints
) -> None:
    """The fewest stops in any frame, and the longest stretch without one."""
    for index in range(len(rows)):
        record = codes[offsets[rows[index]] : offsets[rows[index] + 1]]
        counts[index], longest[index] = len(record), 0
        for frame in range(3):
            stops = opened = 0
            for site in range(_END + frame, len(record) - _END - 2, 3):
                first, second, third = record[site], record[site + 1], record[site + 2]
                if (first | second | third) < MISSING and is_stop[16 * first + 4 * second + third]:
                    longest[index] = max(longest[index], site - opened)
                    stops, opened = stops + 1, site + 3
            counts[index] = min(counts[index], stops)
            longest[index] = max(longest[index], len(record) - opened)
