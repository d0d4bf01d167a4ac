"""Kernels that split FASTA and FASTQ text into records."""

from typing import NamedTuple

import numpy as np

from nucsift.core.arrays import Bytes, Floats, Ints
from nucsift.core.intrinsics import WIDTH, bits_above, copy_vector, trailing_zeros
from nucsift.core.jit import inline, kernel
from nucsift.core.sequences import IGNORED_BYTES

# How a scan ended.
NEEDS_MORE, FULL, NO_HEADER, BAD_QUALITY, TRUNCATED = range(5)

_LF, _CR, _AT, _PLUS, _SPACE, _GREATER, _DASH = b"\n\r@+ >-"
_SKIP, _KEEP, _LINE_END, _COMMENT, _MARK = range(5)
_KINDS = np.full(256, _KEEP, np.uint8)
_KINDS[list(IGNORED_BYTES)] = _SKIP
_KINDS[[_LF, _CR]] = _LINE_END
_KINDS[list(b";#")] = _COMMENT
# These end a sequence even in mid-line, as after `cat` on a file with no final newline.
_KINDS[[_GREATER, _PLUS, _AT]] = _MARK
# The chance of an error at each quality, by Phred's definition. Quality 0 is what stands where none is known.
_ERROR_CHANCES = np.append(np.zeros(34), 10 ** (-np.arange(1, 223) / 10)).astype(np.float32)


class Buffers(NamedTuple):
    """What a scan fills: the fields of a `SequenceBatch`, with the headers one to a line."""

    letters: Bytes
    offsets: Ints
    headers: Bytes
    error_rates: Floats


@kernel
def scan_records(text: Bytes, is_fastq: bool, is_last: bool, buffers: Buffers) -> tuple[int, int, int, int]:
    """Copy the whole records at the start of `text` to the buffers.

    Returns:
        How the scan ended, the number of records, and the bytes used of `text` and of `headers`.
    """
    letters, offsets, headers, error_rates = buffers
    count = used = header_bytes = 0
    offsets[0] = 0
    while count + 1 < len(offsets):
        start = _skip_filler(text, used)
        if start == len(text):
            return NEEDS_MORE, count, used, header_bytes
        if text[start] != (_AT if is_fastq else _GREATER):
            return NO_HEADER, count, start, header_bytes
        header_end = _line_end(text, start)
        end, filled = _copy_sequence(
            text, header_end, _PLUS if is_fastq else _GREATER, letters, offsets[count]
        )
        has_quality, unmatched = end < len(text), 0
        if is_fastq:
            end, unmatched, errors = _read_qualities(text, _line_end(text, end), filled - offsets[count])
            error_rates[count] = errors / max(filled - offsets[count], 1)
        if end == len(text) and not is_last:
            return NEEDS_MORE, count, used, header_bytes
        if is_fastq and (unmatched or not has_quality):
            return (BAD_QUALITY if unmatched < 0 else TRUNCATED), count, start, header_bytes
        header_bytes = _copy_header(text[start + 1 : header_end], headers, header_bytes)
        count += 1
        offsets[count], used = filled, end
    return FULL, count, used, header_bytes


@kernel
def count_lines(text: Bytes) -> int:
    """Count line ends, be they LF, CRLF or CR."""
    count = 0
    following = text[1:]
    for place in range(len(following)):
        count += (text[place] == _LF) | ((text[place] == _CR) & (following[place] != _LF))
    return count + (len(text) > 0 and _KINDS[text[-1]] == _LINE_END)


@inline
def _skip_filler(text: Bytes, place: int) -> int:
    """Pass over what may stand between records: blanks, comments, and the `--` that `grep -A` leaves."""
    while place < len(text):
        if _KINDS[text[place]] == _COMMENT:
            place = _line_end(text, place)
        elif _KINDS[text[place]] in (_SKIP, _LINE_END) or text[place] == _DASH:
            place += 1
        else:
            break
    return place


@inline
def _line_end(text: Bytes, place: int) -> int:
    while place + WIDTH <= len(text) and trailing_zeros(~bits_above(text, place, _CR)) == WIDTH:
        place += WIDTH
    while place < len(text) and _KINDS[text[np.uint64(place)]] != _LINE_END:
        place += 1
    return place


@inline
def _copy_header(header: Bytes, headers: Bytes, filled: int) -> int:
    start = 0
    while start < len(header) and header[start] <= _SPACE:
        start += 1
    for place in range(start, len(header)):
        headers[np.uint64(filled)] = header[np.uint64(place)]
        filled += 1
    headers[filled] = _LF
    return filled + 1


@inline
def _copy_sequence(
    text: Bytes, place: int, closing_mark: int, letters: Bytes, filled: int
) -> tuple[int, int]:
    while place < len(text):
        place, filled = _copy_plain_letters(text, place, letters, filled)
        if place == len(text) or text[place] == closing_mark:
            break
        kind = _KINDS[text[place]]
        if kind in (_KEEP, _MARK):
            letters[filled] = text[place]
            filled += 1
        place = _line_end(text, place) if kind == _COMMENT else place + 1
    return place, filled


@inline
def _copy_plain_letters(text: Bytes, place: int, letters: Bytes, filled: int) -> tuple[int, int]:
    while place + WIDTH <= len(text) and filled + WIDTH <= len(letters):
        copy_vector(text, place, letters, filled)
        plain = trailing_zeros(~bits_above(text, place, _AT))
        if plain < WIDTH:
            return place + plain, filled + plain
        place, filled = place + WIDTH, filled + WIDTH
    while place < len(text) and np.int8(text[np.uint64(place)]) > _AT:
        letters[np.uint64(filled)] = text[np.uint64(place)]
        place += 1
        filled += 1
    return place, filled


@inline
def _read_qualities(text: Bytes, place: int, unmatched: int) -> tuple[int, int, float]:
    """Qualities may be wrapped and may start with `@`, so only their number tells where they end."""
    errors = np.float32(0)
    while unmatched > 0 and place < len(text):
        end = _line_end(text, place + 1)
        line = text[place + 1 : end]
        for index in range(len(line)):
            unmatched -= line[index] > _SPACE
            errors += _ERROR_CHANCES[line[index]]
        place = end
    return place, unmatched, float(errors)
