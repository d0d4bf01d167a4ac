"""In-frame stops in a protein-coding marker, under a genetic code that the library itself shows."""

import numpy as np

from nucsift.core.arrays import Bools, Bytes, Ints, spread
from nucsift.core.genetic_codes import stop_codons
from nucsift.core.jit import kernel
from nucsift.core.sequences import MISSING, SequenceBatch

# One code for each usual set of stops, the largest sets first. Table 5 has those of 3, 4, 9, 13 and others.
_CANDIDATE_CODES = (2, 1, 5)
_SAMPLE = 1000
# A stop in the outermost codons is the gene's own, or the end of a read.
_END = 6


def count_stops(batch: SequenceBatch, rows: Ints, code: int | None) -> tuple[int | None, Ints]:
    """The genetic code, or None for a marker that is not coding, and each record's stops in its best frame.

    Args:
        batch: Records on one strand, which may be either of the gene's.
        rows: The records to learn from, and to count in.
        code: NCBI's number, if the marker is known to be coding.
    """
    typical = int(np.median(batch.lengths[rows]))
    sample = batch.take(spread(rows, _SAMPLE))
    everyone = np.arange(len(sample))
    backwards = SequenceBatch(
        sample.headers, sample.letters[::-1].copy(), sample.offsets[-1] - sample.offsets[::-1]
    )

    def open_share(records: SequenceBatch, reading: tuple[int, bool]) -> float:
        return float(np.mean(_stops(records, everyone, typical, *reading) == 0))

    readings = [
        (number, turned) for number in ([code] if code else _CANDIDATE_CODES) for turned in (False, True)
    ]
    shares = [open_share(sample, reading) for reading in readings]
    # A few pseudogenes must not tip the choice to a code with fewer stops, or to the wrong strand.
    share, reading = next(pair for pair in zip(shares, readings, strict=True) if pair[0] >= 0.9 * max(shares))
    # Short or GC-rich sequences lack stops by chance, and do so when they are read backwards too.
    if not code and (share < 0.7 or share < open_share(backwards, reading) + 0.4):
        return None, np.zeros(len(rows), np.int64)
    return reading[0], _stops(batch, rows, typical, *reading)


def _stops(batch: SequenceBatch, rows: Ints, typical: int, code: int, turned: bool) -> Ints:
    is_stop = np.isin(np.arange(64), stop_codons(code))
    is_stop = is_stop.reshape(4, 4, 4).T.ravel()[::-1].copy() if turned else is_stop
    counts, longest = np.empty((2, len(rows)), np.int64)
    _scan_frames(batch.codes, batch.offsets, rows, is_stop, counts, longest)
    # A record that runs on past the gene is sound if it holds an open frame as long as the marker.
    return np.where((batch.lengths[rows] > 1.1 * typical) & (longest >= typical), 0, counts)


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
