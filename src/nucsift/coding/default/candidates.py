"""One pass over a transcript that scores all three frames and keeps the most promising ORFs."""

import numpy as np
from numpy.typing import NDArray

from nucsift.coding.transcripts import ATG, UNKNOWN_CODON, is_stop
from nucsift.core.arrays import Bytes, Floats, Ints
from nucsift.core.intrinsics import WIDTH, bits_above, larger, trailing_zeros
from nucsift.core.jit import inline
from nucsift.core.sequences import C, G

Scores16 = NDArray[np.int16]
Sums = NDArray[np.int32]

# The numbers in this module were set by hand, on validation folds. Model files depend on them.
CANDIDATES = 4
# A candidate is a stop-free stretch `[BEGIN, END)`, read from START: its first ATG, or BEGIN if that
# looks like the cut end of a longer ORF. END lies past the stop, if there is one.
BEGIN, FIRST_ATG, START, END, HAS_STOP, ATGS_BEFORE, MERIT = range(7)
FIELDS = 7

# Tables hold log-odds as integers, in these units of one nat, at `previous * CODON_KINDS + codon`.
NAT = 64
CODON_KINDS = UNKNOWN_CODON + 1
STOP_SCORE = -8 * NAT
CONTEXT_PLACES = (-6, -5, -4, -3, -2, -1, 3, 4, 5)

_GC_LIMITS = (0.33, 0.41, 0.47, 0.54, 0.61)
COMPOSITION_CLASSES = 2 * (len(_GC_LIMITS) + 1)

MIN_CODONS = 10
# However it scores, an ORF of so many bases has so much merit for each, and so outranks chance ones.
_VERY_LONG, _LEAST_MERIT = 900, 1
_FRAMESHIFT_COST = np.float32(5 * NAT)
_RUN_STEP = 12
_EARLIER_ATG_COSTS = 1.5 * np.log1p(np.arange(4096))


@inline
def composition(bases: Bytes) -> tuple[int, float, float]:
    """The number of known bases, their GC content, and observed over expected CpG."""
    known = c = g = cpg = np.int32(0)
    following = bases[1:]
    for place in range(len(following)):
        known = np.int32(known + (bases[place] < 4))
        c = np.int32(c + (bases[place] == C))
        g = np.int32(g + (bases[place] == G))
        cpg = np.int32(cpg + ((bases[place] == C) & (following[place] == G)))
    return int(known), (c + g + 1) / (known + 2), (cpg + 1) / (float(c) * g / (known + 1) + 1.5)


@inline
def composition_class(gc: float, cpg_ratio: float) -> int:
    """Codon usage follows GC content and CpG depletion, so each class has a table, whatever the species."""
    band = 0
    for limit in _GC_LIMITS:
        band += gc > limit
    return 2 * band + (cpg_ratio > 0.6)


@inline
def score_frames(codons: Bytes, table: Scores16, sums: Sums) -> None:
    """Fill `sums`, so that `sums[end] - sums[start]` scores any span of whole codons."""
    ahead = sums[3:]
    for frame in range(3):
        previous = np.int64(UNKNOWN_CODON)
        sums[frame] = total = 0
        for place in range(frame, len(codons), 3):
            codon = np.int64(codons[np.uint64(place)])
            total += table[np.uint64(previous * CODON_KINDS + codon)]
            ahead[np.uint64(place)], previous = total, codon


@inline
def list_events(codons: Bytes, flags: Bytes, events: Sums) -> int:
    """List and count the places of ATGs and stops. `flags` must be 64 longer than the codons."""
    for place in range(len(codons)):
        flags[place] = is_event(codons[place])
    for place in range(64):
        flags[len(codons) + place] = 0
    # Going by bits, 64 codons at a time, spares a test of each codon.
    count = 0
    for block in range(0, len(codons), 64):
        bits = bits_above(flags, block, 0) | bits_above(flags, block + WIDTH, 0) << np.uint64(WIDTH)
        while bits:
            events[np.uint64(count)] = block + trailing_zeros(bits)
            bits, count = bits & (bits - np.uint64(1)), count + 1
    return count


@inline
def is_event(codon: int) -> bool:
    return is_stop(codon) | (codon == ATG)


@inline
def best_runs(sums: Sums) -> tuple[float, float]:
    """The score of the best stretch in one frame, and of the best that may change frame at a cost."""
    zero = best = best_shifted = best_frame = run0 = run1 = run2 = shifted0 = shifted1 = shifted2 = (
        np.float32(0)
    )
    for place in range(0, len(sums) - _RUN_STEP - 2, _RUN_STEP):
        floor = larger(best_frame - _FRAMESHIFT_COST, zero)
        run0, shifted0 = _advance(sums, place, run0, shifted0, floor)
        run1, shifted1 = _advance(sums, place + 1, run1, shifted1, floor)
        run2, shifted2 = _advance(sums, place + 2, run2, shifted2, floor)
        best_frame = larger(larger(shifted0, shifted1), shifted2)
        best = larger(best, larger(larger(run0, run1), run2))
        best_shifted = larger(best_shifted, best_frame)
    return float(best / NAT), float(best_shifted / NAT)


@inline
def _advance(
    sums: Sums, place: int, run: np.float32, shifted: np.float32, floor: np.float32
) -> tuple[np.float32, np.float32]:
    step = np.float32(np.int32(sums[np.uint64(place + _RUN_STEP)] - sums[np.uint64(place)]))
    return larger(run, np.float32(0)) + step, larger(shifted, floor) + step


@inline
def start_context(bases: Bytes, atg: int, table: Floats) -> float:
    """How much the bases round an ATG look like a true start's, in nats."""
    total = 0.0
    for index, shift in enumerate(CONTEXT_PLACES):
        if 0 <= atg + shift < len(bases):
            total += table[index, bases[np.uint64(atg + shift)]]
    return total


@inline
def choose_candidates(
    bases: Bytes, codons: Bytes, sums: Sums, events: Sums, context: Floats, open_orfs: Ints, best: Ints
) -> None:
    """Fill the zeroed rows of `best`, the most promising first. `open_orfs` has a row for each frame."""
    for frame in range(3):
        open_orfs[frame, BEGIN], open_orfs[frame, FIRST_ATG] = frame, -1
    atgs = 0
    for event in range(len(events) + 3):
        # Three last events close the ORFs that run off the end.
        place = int(events[event]) if event < len(events) else len(codons) + event - len(events)
        frame = int(np.int64(np.uint64(place) % np.uint64(3)))
        begin, atg = open_orfs[frame, BEGIN], open_orfs[frame, FIRST_ATG]
        if place < len(codons) and not is_stop(codons[place]):
            if atg < 0:
                open_orfs[frame, FIRST_ATG], open_orfs[frame, ATGS_BEFORE] = place, atgs
            atgs += 1
            continue
        open_orfs[frame, BEGIN], open_orfs[frame, FIRST_ATG] = place + 3, -1
        if (atg >= 0 and place - atg >= 3 * MIN_CODONS) or (begin < 3 and place - begin >= 3 * MIN_CODONS):
            _consider(bases, sums, context, begin, atg, place, open_orfs[frame, ATGS_BEFORE], best)


@inline
def _consider(
    bases: Bytes, sums: Sums, context: Floats, begin: int, atg: int, place: int, atgs_before: int, best: Ints
) -> None:
    start, evidence = begin, -2.0
    if atg >= 0:
        fitness = start_context(bases, atg, context)
        # An open 5' end wins only if what precedes the ATG reads as coding, and the ATG is a poor start.
        lead = (sums[atg] - sums[begin]) / NAT + 0.02 * (atg - begin)
        if begin >= 3 or (lead < 7 + 3.5 * fitness and place - atg >= 3 * MIN_CODONS):
            start = atg
            evidence = fitness - _EARLIER_ATG_COSTS[min(atgs_before, len(_EARLIER_ATG_COSTS) - 1)]
    merit = int(sums[place] - sums[start] + NAT * (evidence + 0.03 * (place - start)))
    if place - start >= _VERY_LONG:
        merit = max(merit, _LEAST_MERIT * (place - start))
    slot = CANDIDATES
    while slot > 0 and (best[slot - 1, END] == 0 or merit > best[slot - 1, MERIT]):
        slot -= 1
    if slot == CANDIDATES:
        return
    for later in range(CANDIDATES - 1, slot, -1):
        for field in range(FIELDS):
            best[later, field] = best[later - 1, field]
    has_stop = place + 3 <= len(bases)
    best[slot, BEGIN] = begin
    best[slot, FIRST_ATG] = atg
    best[slot, START] = start
    best[slot, END] = place + 3 * has_stop
    best[slot, HAS_STOP] = has_stop
    best[slot, MERIT] = merit
    best[slot, ATGS_BEFORE] = atgs_before if start == atg else 0
