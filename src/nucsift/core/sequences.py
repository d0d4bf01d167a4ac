"""Sequences in batches: one flat array of letters, and offsets into it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from nucsift.core.arrays import Bools, Bytes, Floats, Ints
from nucsift.core.jit import kernel

A, C, G, T, MISSING = range(5)

GAP_LETTERS = b"-.~"
NUCLEOTIDE_LETTERS = b"ACGTUNRYKMSWBDHVXacgtunrykmswbdhvx?" + GAP_LETTERS
# Layout, not sequence: blanks, GenBank's position numbers, byte-order marks and no-break spaces.
IGNORED_BYTES = b" \t\r\n\v\f\x1a0123456789\xef\xbb\xbf\xc2\xa0"

_BLOCK = 1 << 18  # Letters that stay in the cache.
_COMPLEMENT = np.frombuffer(
    bytes.maketrans(b"ACGTURYKMBDHVacgturykmbdhv", b"TGCAAYRMKVHDBtgcaayrmkvhdb"), np.uint8
)
_IS_GAP = np.isin(np.arange(256), list(GAP_LETTERS))
_IS_FOREIGN = ~np.isin(np.arange(256), list(NUCLEOTIDE_LETTERS))


@dataclass(frozen=True, eq=False)
class SequenceBatch:
    """Records as they were written. Record `i` is `letters[offsets[i]:offsets[i + 1]]`.

    `error_rates` are the reads' shares of wrong bases, as their FASTQ qualities state them.
    """

    headers: list[str]
    letters: Bytes
    offsets: Ints
    headers_are_ids: bool = False
    error_rates: Floats | None = None

    @classmethod
    def from_strings(
        cls, headers: Iterable[str], sequences: Iterable[str], *, whole_ids: bool = False
    ) -> Self:
        """With `whole_ids`, an id is its whole header, spaces included."""
        cleaned = [text.encode(errors="replace").translate(None, IGNORED_BYTES) for text in sequences]
        letters = np.frombuffer(bytearray().join(cleaned), np.uint8)
        return cls(list(headers), letters, offsets_of([len(sequence) for sequence in cleaned]), whole_ids)

    @classmethod
    def concatenate(cls, batches: Iterable["SequenceBatch"]) -> Self:
        parts = list(batches) or [cls.from_strings([], [])]
        has_rates = any(part.error_rates is not None for part in parts)
        return cls(
            [header for part in parts for header in part.headers],
            np.concatenate([part.letters for part in parts]),
            offsets_of(np.concatenate([part.lengths for part in parts])),
            all(part.headers_are_ids for part in parts),
            np.concatenate([part._rates() for part in parts]) if has_rates else None,
        )

    def forget_codes(self) -> None:
        """Free them: they are as large as the letters."""
        vars(self).pop("codes", None)

    def __len__(self) -> int:
        return len(self.headers)

    @cached_property
    def ids(self) -> list[str]:
        """Each header up to its first space or tab."""
        if self.headers_are_ids:
            return self.headers
        ids = [header.partition(" ")[0] for header in self.headers]
        return [name.partition("\t")[0] for name in ids] if "\t" in "".join(ids) else ids

    @cached_property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def codes(self) -> Bytes:
        """`letters` as A, C, G, T (or U) in either case, and MISSING for everything else."""
        codes = np.empty_like(self.letters)
        _encode(self.letters, codes)
        return codes

    @cached_property
    def missing_counts(self) -> Ints:
        """Per record, the letters that are not a definite base."""
        return self._count_per_record(self.missing_places)

    @cached_property
    def foreign_counts(self) -> Ints:
        """Per record, the letters that no nucleotide sequence holds, such as a protein's E, F and L."""
        return self._count_per_record(self._places_of(_IS_FOREIGN))

    def sequence(self, index: int) -> str:
        return self.letters[self.offsets[index] : self.offsets[index + 1]].tobytes().decode("latin-1")

    def take(self, indices: Sequence[int] | Ints) -> Self:
        """The given records, in the given order."""
        chosen = np.asarray(indices, np.int64)
        return self.cut(chosen, np.zeros_like(chosen), self.lengths[chosen])

    def cut(self, indices: Ints, starts: Ints, stops: Ints) -> Self:
        """One record for each `record[start:stop]`, with 0 <= start <= stop <= its length."""
        offsets = offsets_of(stops - starts)
        letters = np.empty(offsets[-1], np.uint8)
        copy_spans(self.letters, self.offsets[indices] + starts, stops - starts, letters, offsets)
        headers = [self.headers[index] for index in indices.tolist()]
        return replace(
            self, headers=headers, letters=letters, offsets=offsets, error_rates=self._rates_of(indices)
        )

    def split(self, letter_count: int) -> Iterator[Self]:
        """Consecutive parts of about so many letters. They share this batch's memory."""
        firsts = np.flatnonzero(np.diff(self.offsets[:-1] // letter_count, prepend=-1)).tolist()
        for first, stop in pairwise([*firsts, len(self)]):
            bounds = self.offsets[first : stop + 1]
            letters = self.letters[bounds[0] : bounds[-1]]
            yield replace(
                self,
                headers=self.headers[first:stop],
                letters=letters,
                offsets=bounds - bounds[0],
                error_rates=self._rates_of(slice(first, stop)),
            )

    def without_gaps(self) -> Self:
        gaps = self._places_of(_IS_GAP)
        if not len(gaps):
            return self
        offsets = self.offsets - np.searchsorted(gaps, self.offsets)
        starts = np.append(0, gaps + 1)
        lengths, letters = np.append(gaps, len(self.letters)) - starts, np.empty(offsets[-1], np.uint8)
        copy_spans(self.letters, starts, lengths, letters, offsets_of(lengths))
        return replace(self, letters=letters, offsets=offsets)

    def reverse_complement(self, where: Bools | None = None) -> Self:
        """Turn every record round, or those that `where` marks."""
        letters = self.letters.copy()
        chosen = np.arange(len(self)) if where is None else np.flatnonzero(where)
        _reverse_complement(self.letters, self.offsets, chosen, letters)
        return replace(self, letters=letters)

    @cached_property
    def missing_places(self) -> Ints:
        """Where in `codes` the MISSING ones are."""
        if self.codes.max(initial=0) < MISSING:  # The usual case, and several times quicker to tell.
            return np.empty(0, np.int64)
        starts = range(0, len(self.codes), _BLOCK)
        return np.concatenate([np.flatnonzero(self.codes[at : at + _BLOCK] == MISSING) + at for at in starts])

    def _rates(self) -> Floats:
        return np.zeros(len(self), np.float32) if self.error_rates is None else self.error_rates

    def _rates_of(self, rows: Ints | slice) -> Floats | None:
        return None if self.error_rates is None else self.error_rates[rows]

    def _places_of(self, is_wanted: Bools) -> Ints:
        return self.missing_places[is_wanted[self.letters[self.missing_places]]]

    def _count_per_record(self, places: Ints) -> Ints:
        before = np.searchsorted(places, self.offsets)
        return before[1:] - before[:-1]


def complement(letters: Bytes) -> Bytes:
    return _COMPLEMENT[letters]


def offsets_of(lengths: Sequence[int] | Ints) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return offsets.cumsum()


@kernel
def _encode(letters: Bytes, codes: Bytes) -> None:
    # Comparisons, unlike a look-up table, compile to vector instructions.
    for place in range(len(letters)):
        lower = np.uint8(letters[place] | 32)
        code = np.uint8(MISSING)
        code = np.uint8(A) if lower == np.uint8(97) else code
        code = np.uint8(C) if lower == np.uint8(99) else code
        code = np.uint8(G) if lower == np.uint8(103) else code
        codes[place] = np.uint8(T) if np.uint8(lower | 1) == np.uint8(117) else code


@kernel
def copy_spans(source: Bytes, starts: Ints, lengths: Ints, target: Bytes, destinations: Ints) -> None:
    for span in range(len(starts)):
        old, new = source[starts[span] :], target[destinations[span] :]
        for place in range(lengths[span]):
            new[place] = old[place]


@kernel
def _reverse_complement(source: Bytes, offsets: Ints, records: Ints, target: Bytes) -> None:
    for record in records:
        old = source[offsets[record] : offsets[record + 1]]
        new = target[offsets[record] :]
        for place in range(len(old)):
            new[place] = _COMPLEMENT[old[np.uint64(len(old) - 1 - place)]]
