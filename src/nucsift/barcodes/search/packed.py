"""Sequences as three planes of bits, so that one instruction compares 64 sites."""

from typing import NamedTuple, Self

import numpy as np

from nucsift.core.arrays import Bools, Bytes, Ints, Words
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import MISSING, SequenceBatch, offsets_of

# A base's two bits, and whether there is a base. Two bases differ in LOW just if they are a transversion.
LOW, HIGH, KNOWN = range(3)
ONE = np.uint64(1)
_LETTERS = np.frombuffer(b"ACGTN", np.uint8)


class Packed(NamedTuple):
    """Record `i` starts at `planes[starts[i]]`, and has an empty word on either side."""

    planes: Words
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, batch: SequenceBatch, rows: Ints | None = None, is_turned: Bools | None = None) -> Self:
        """Pack every record of a batch, or the given ones, with some turned to the other strand."""
        rows = np.arange(len(batch)) if rows is None else rows
        return cls.of_codes(batch.codes, batch.offsets[rows], batch.lengths[rows], is_turned)

    @classmethod
    def of_codes(cls, codes: Bytes, offsets: Ints, lengths: Ints, is_turned: Bools | None = None) -> Self:
        starts = word_starts(lengths)
        packed = cls(np.zeros((starts[-1], 3), np.uint64), starts[:-1], lengths)
        _pack(codes, offsets, np.zeros(len(lengths), np.bool_) if is_turned is None else is_turned, packed)
        return packed

    @property
    def size(self) -> int:
        return len(self.lengths)

    def take(self, rows: Ints | slice) -> "Packed":
        """The given records, sharing these planes."""
        return Packed(self.planes, self.starts[rows], self.lengths[rows])

    def unpack(self, headers: list[str], *, turned: bool) -> SequenceBatch:
        offsets = offsets_of(self.lengths)
        _unpack(self, offsets, letters := np.empty(offsets[-1], np.uint8))
        return SequenceBatch(headers, letters, offsets).reverse_complement(np.full(self.size, turned))


def word_starts(lengths: Ints) -> Ints:
    """Where each record's words start, and last the number of words in all."""
    return offsets_of((lengths + 63) // 64 + 1) + 1


@inline
def window(planes: Words, plane: int, site: int) -> np.uint64:
    """The 64 bits of one plane from any site on, counted from the start of `planes`."""
    word, shift = np.uint64(site >> 6), np.uint64(site & 63)
    above = planes[word + ONE, plane] << ONE << (np.uint64(63) - shift)
    return np.uint64(planes[word, plane] >> shift | above)


@inline
def base_at(planes: Words, site: int) -> int:
    """The code of the base at a site, or MISSING."""
    word, shift = np.uint64(site >> 6), np.uint64(site & 63)
    code = (planes[word, LOW] >> shift & ONE) | (planes[word, HIGH] >> shift & ONE) << ONE
    return int(np.int64(code)) if planes[word, KNOWN] >> shift & ONE else MISSING


@inline
def sites_within(word: int, start: int, stop: int) -> np.uint64:
    """The bits of a word that stand for sites `[start, stop)`, of which it must hold some."""
    every = ~np.uint64(0)
    return every << np.uint64(max(start - 64 * word, 0)) & every >> np.uint64(max(64 * word + 64 - stop, 0))


@kernel
def _unpack(packed: Packed, offsets: Ints, letters: Bytes) -> None:
    for record in range(len(packed.lengths)):
        for site in range(packed.lengths[record]):
            letters[offsets[record] + site] = _LETTERS[
                base_at(packed.planes, 64 * packed.starts[record] + site)
            ]


@kernel
def _pack(codes: Bytes, offsets: Ints, is_turned: Bools, packed: Packed) -> None:
    planes, starts, lengths = packed
    for record in range(len(lengths)):
        length, turned = lengths[record], is_turned[record]
        for first in range(0, length, 64):
            size = min(64, length - first)
            block = codes[offsets[record] + (length - first - size if turned else first) :][:size]
            low = high = missing = np.uint64(0)
            for place in range(size):
                code, shift = np.uint64(block[place]), np.uint64(size - 1 - place if turned else place)
                low |= (code & ONE) << shift
                high |= (code >> ONE & ONE) << shift
                missing |= code >> np.uint64(2) << shift
            word, known = starts[record] + first // 64, ~missing & ~np.uint64(0) >> np.uint64(64 - size)
            complement = known if turned else np.uint64(0)
            planes[word, LOW], planes[word, HIGH] = low ^ complement, high ^ complement
            planes[word, KNOWN] = known
