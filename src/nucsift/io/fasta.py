"""Reading and writing FASTA and FASTQ, a batch at a time."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO, NoReturn

import numpy as np

from nucsift.core.arrays import Bytes
from nucsift.core.errors import NucsiftError
from nucsift.core.sequences import IGNORED_BYTES, SequenceBatch
from nucsift.io.fasta_scanner import (
    BAD_QUALITY,
    FULL,
    NEEDS_MORE,
    NO_HEADER,
    TRUNCATED,
    Buffers,
    count_lines,
    scan_records,
)
from nucsift.io.files import TEXT_ERRORS

MAX_RECORD_LENGTH = 999_999  # Nine times the longest mRNA.
# A batch is large enough to hide Python's overhead, and small enough to share among threads.
CHUNK_BYTES = 1 << 22
BATCH_RECORDS = 8192

_MAX_HEADER_BYTES = 1 << 20
_FIRST_HEADER = re.compile(rb"(?:\A|[\r\n])(?:\xef\xbb\xbf)?[ \t]*([>@])")
_BARE_SEQUENCE = re.compile(rb"[ACGTUN]{20}|^[ACGTUN]+\s*$", re.IGNORECASE | re.MULTILINE)
_MAX_TITLE_BYTES = 1 << 16
_FASTQ_PROBLEMS = {
    NO_HEADER: "expected a FASTQ header, which starts with '@'; check this record and the one before",
    BAD_QUALITY: "this FASTQ record's qualities and bases differ in number; repair or remove it",
    TRUNCATED: "the file ends inside this FASTQ record; copy or download it again",
}


def format_fasta(batch: SequenceBatch) -> bytes:
    """Each record with its whole header and its own letters, unwrapped."""
    letters, offsets = batch.letters.tobytes(), batch.offsets.tolist()
    return b"".join(
        b">%b\n%b\n" % (header.encode(errors=TEXT_ERRORS), letters[start:stop])
        for header, start, stop in zip(batch.headers, offsets, offsets[1:], strict=False)
    )


def write_fasta(stream: BinaryIO, batch: SequenceBatch) -> None:
    stream.write(format_fasta(batch))


def read_stream(
    stream: BinaryIO, name: str, max_length: int = MAX_RECORD_LENGTH, head: bytes = b""
) -> Iterator[SequenceBatch]:
    """Stream the records of an open file. `head` is what the caller has already read of it."""
    return checked_batches(_scan(stream, name, max_length, head), name, max_length)


def read_pieces(stream: BinaryIO, name: str) -> Iterator[tuple[str, int, Bytes]]:
    """Stream a genome as (id, position, letters), so that no chromosome is ever held whole."""
    data = stream.read(max(CHUNK_BYTES, _MAX_TITLE_BYTES))
    data = data[_find_first_header(data, name) :]
    resumed, chromosome, position = False, "", 0
    while data:
        data += stream.readline(_MAX_HEADER_BYTES)  # A header must not be cut.
        # A made-up header resumes the record that the last chunk ended in.
        for batch in _scan(io.BytesIO(), name, len(data), b">\n" * resumed + data):
            for record, record_id in enumerate(batch.ids):
                letters = batch.letters[batch.offsets[record] : batch.offsets[record + 1]]
                if not resumed:
                    chromosome, position = record_id, 0
                if len(letters):
                    yield chromosome, position, letters
                resumed, position = False, position + len(letters)
        resumed, data = True, stream.read(CHUNK_BYTES)


def _scan(stream: BinaryIO, name: str, max_length: int, head: bytes) -> Iterator[SequenceBatch]:
    data = head + stream.read(max(CHUNK_BYTES, _MAX_TITLE_BYTES))
    start = _find_first_header(data, name)
    is_fastq, is_last = data.startswith(b"@", start), False
    line = 1 + count_lines(np.frombuffer(data, np.uint8)[:start])
    while True:
        text = np.frombuffer(data, np.uint8)[start:]
        letters = np.empty(len(text), np.uint8)
        headers = np.empty(len(text), np.uint8)
        offsets = np.empty(BATCH_RECORDS + 1, np.int64)
        rates = np.empty(BATCH_RECORDS, np.float32)
        buffers = Buffers(letters, offsets, headers, rates)
        ending, count, used, header_bytes = scan_records(text, is_fastq, is_last, buffers)
        if b"\0" in data:
            _refuse_binary(name)
        line += count_lines(text[:used])
        start += used
        if ending not in (FULL, NEEDS_MORE):
            raise NucsiftError(f"{name}, line {line}: {_FASTQ_PROBLEMS[ending]}")
        if count:
            lines = str(headers[: header_bytes - 1].data, "utf-8", TEXT_ERRORS).split("\n")
            yield SequenceBatch(
                lines,
                letters[: offsets[count]],
                offsets[: count + 1],
                error_rates=rates[:count] if is_fastq else None,
            )
        if ending == FULL:
            continue
        if is_last:
            return
        unfinished = data[start:]
        if len(unfinished) > 3 * max_length + _MAX_HEADER_BYTES:
            _refuse_length(f"{name}, line {line}: this record", max_length)
        # Doubling keeps the rescans of one long record linear in its length.
        more = stream.read(max(CHUNK_BYTES, len(unfinished)))
        data, start, is_last = unfinished + more, 0, not more


def _find_first_header(data: bytes, name: str) -> int:
    """Pass over a title or comments, but never over sequence: that would lose a record."""
    top = data[:_MAX_TITLE_BYTES]
    if b"\0" in top:
        _refuse_binary(name)
    if not data.strip(IGNORED_BYTES):
        raise NucsiftError(f"{name}: the file is empty; check the step that made it")
    header = _FIRST_HEADER.search(top)
    if header is None and re.search(rb"\t\d+\t\d+\t", top):
        raise NucsiftError(f"{name}: an annotation or a table, not sequences; an annotation needs --genome")
    if header is None or _BARE_SEQUENCE.search(top, 0, header.start()):
        raise NucsiftError(
            f"{name}: not FASTA or FASTQ; a line that starts with '>' or '@' must come before each sequence"
        )
    return header.start(1)


def checked_batches(batches: Iterator[SequenceBatch], name: str, max_length: int) -> Iterator[SequenceBatch]:
    """The batches, unless they hold a chromosome or start with proteins."""
    for number, batch in enumerate(batches):
        if batch.lengths.max() > max_length:
            _refuse_length(f"{name}: record {batch.ids[batch.lengths.argmax()][:80]!r}", max_length)
        # A third of a protein's letters are not nucleotide codes.
        if number == 0 and batch.foreign_counts.sum() > 0.15 * len(batch.letters):
            example = batch.ids[batch.foreign_counts.argmax()][:80]
            raise NucsiftError(
                f"{name}: records such as {example!r} look like protein or other text; give DNA or RNA"
            )
        yield batch


def _refuse_binary(name: str) -> NoReturn:
    raise NucsiftError(f"{name}: binary data, not FASTA or FASTQ; save or convert it to plain UTF-8 text")


def _refuse_length(record: str, max_length: int) -> NoReturn:
    raise NucsiftError(
        f"{record} is over the limit of {max_length:,} nt and looks like part of a genome; "
        "give transcripts or barcodes instead"
    )
