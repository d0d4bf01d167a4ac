import io
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from nucsift import NucsiftError
from nucsift.core.sequences import SequenceBatch
from nucsift.io import fasta as sequences
from nucsift.io.fasta import read_pieces, read_stream
from nucsift.io.sources import read_batches

CLEAN = [("a first", "ACGTACGT"), ("b", "GGCC")]
headers = (
    st.text("ab1 >@+#'\"|_é\t", max_size=8)
    .map(str.lstrip)
    .flatmap(lambda text: st.sampled_from([text, text * 9]))
)
records = st.lists(
    st.tuples(
        headers,
        st.text("ACGTNacgu-", max_size=50).flatmap(lambda text: st.sampled_from([text, "ACGT" * 20 + text])),
    ),
    min_size=1,
    max_size=8,
)
line_ends = st.sampled_from(["\n", "\r\n", "\r", "\n\n"])


def read_all(source):
    return SequenceBatch.concatenate(read_batches(source))


def pairs_of(batches):
    return [(header, batch.sequence(row)) for batch in batches for row, header in enumerate(batch.headers)]


def parse(data, **options):
    return pairs_of(read_stream(io.BytesIO(data), "in.fa", **options))


def small_chunks(size):
    return mock.patch.multiple(sequences, CHUNK_BYTES=size, _MAX_TITLE_BYTES=size, BATCH_RECORDS=3)


def wrap(text, width, end):
    return "".join(text[start : start + width] + end for start in range(0, len(text), width))


@given(records, line_ends, st.integers(1, 100), st.integers(1, 40))
def test_fasta_round_trips_across_chunks(expected, end, width, chunk):
    text = "".join(f">{header}{end}{wrap(sequence, width, end)}" for header, sequence in expected)
    with small_chunks(chunk):
        assert parse(text.encode()) == expected


@given(records, line_ends, st.integers(1, 100), st.integers(1, 40), st.sampled_from("@+>I#"))
def test_fastq_round_trips_across_chunks(expected, end, width, chunk, quality):
    text = "".join(
        f"@{header}{end}{wrap(sequence, width, end)}+{end}{wrap(quality * len(sequence), width, end)}"
        for header, sequence in expected
    )
    with small_chunks(chunk):
        assert parse(text.encode()) == expected


@given(
    st.lists(st.text("ACGTN", min_size=1, max_size=200), min_size=1, max_size=4),
    line_ends,
    st.integers(1, 250),
    st.integers(1, 90),
)
def test_genome_pieces_join_to_the_chromosomes(chromosomes, end, width, chunk):
    text = "".join(
        f">c{number} x{end}{wrap(sequence, width, end)}" for number, sequence in enumerate(chromosomes)
    )
    found = {}
    with small_chunks(chunk):
        for name, position, letters in read_pieces(io.BufferedReader(io.BytesIO(text.encode())), "genome"):
            assert position == len(found.setdefault(name, b""))
            found[name] += letters.tobytes()
    assert found == {f"c{number}": sequence.encode() for number, sequence in enumerate(chromosomes)}


@given(
    st.sampled_from([b">", b"@", b""]),
    st.binary(max_size=60) | st.text(">@+\n\r#AC I", max_size=60).map(str.encode),
)
def test_any_bytes_give_records_or_a_clear_error(start, data):
    try:
        result = parse(start + data)
    except NucsiftError as error:
        result = str(error)
    assert result.startswith("in.fa") if isinstance(result, str) else result


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf>a first\nACGTACGT\n>b\nGGCC",
        b"\n\nMy sequences, 2024\n\n>a first\nACGTACGT\n>b\nGGCC\n\n\n",
        b"; old-style comment\n>a first\nACGT\n;another\nACGT\n# more\n>b\nGGCC\n",
        b"  > a first\n  1 ACGT\tACGT \n >b\nGG\xc2\xa0CC\x1a",
        b">a first\nACGTACGT>b\nGGCC\n",
        b">a first\nACGTACGT\n\xef\xbb\xbf>b\nGGCC\n",
        b"@a first\nACGTACGT\n+\n--------\n--\n# more\n@b\nGGCC\n+\n####\n--\n",
    ],
    ids=[
        "byte-order mark",
        "title",
        "comments",
        "pasted",
        "joined with no newline",
        "joined with a mark",
        "picked by grep",
    ],
)
def test_files_as_people_save_them(data):
    assert parse(data) == CLEAN


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compression_is_found_by_content_and_damage_is_named(tmp_path, suffix):
    with xopen(tmp_path / f"in.{suffix}", "wb", threads=0) as file:
        file.write(b">a first\nACGTACGT\n>b\nGGCC\n")
    data, path = (tmp_path / f"in.{suffix}").read_bytes(), tmp_path / "in.fa"
    path.write_bytes(data)
    assert pairs_of([read_all(path)]) == CLEAN
    corrupt = data[:12] + bytes(byte ^ 0x5A for byte in data[12:])
    for damaged in [data[:-6]] + [corrupt] * (suffix != "zst"):  # A zstd frame need not have a checksum.
        path.write_bytes(damaged)
        with pytest.raises(NucsiftError, match=r"in\.fa: the file is truncated or damaged"):
            read_all(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n\n", "empty"),
        (b"\x7fELF\0\0", "binary"),
        (">a\nACGT\n".encode("utf-16"), "UTF-8"),
        (b"ACGTACGT\n>b\nACGT\n", "must come before each sequence"),
        (b"chr1\tx\texon\t1\t9\t.\t+\t.\t\n", "--genome"),
        (b">p\nMEEPQSDPSVEPPLSQETFSDLWKLL\n", "protein"),
        (b"@a\nAC\n+\nII\n@b\nACGT\n+\nII", "line 5: the file ends inside"),
        (b"@a\r\nAC\r\n+\r\nII\r\n@b\r\nAC\r\n+\r\nIII\r\n", "line 5: .* differ in number"),
        (b"@a\nAC\n+\nII\nb\nAC\n+\nII\n", "line 5: expected a FASTQ header"),
    ],
)
def test_bad_input_names_its_cause(data, message):
    with pytest.raises(NucsiftError, match=message):
        parse(data)


def test_length_limit():
    assert len(parse(b">a\n" + b"C" * 100, max_length=100)) == 1
    with pytest.raises(NucsiftError, match="'a' is over the limit of 100 nt"):
        parse(b">a\n" + b"C" * 101, max_length=100)


@pytest.mark.parametrize("filler", [b"A", b"\n", b" "])
def test_an_endless_record_is_refused(filler):
    endless = mock.Mock(read=lambda size: filler * size)
    with pytest.raises(NucsiftError, match="over the limit"):
        list(read_stream(endless, "in.fa", head=b">a\n"))


def test_repeated_ids_keep_their_records_and_warn_once(caplog):
    assert read_all([("a", "AC"), ("a", "GT"), ("a", "")]).ids == ["a"] * 3
    assert [record.getMessage()[:14] for record in caplog.records] == ["2 of 3 records"]


def test_sequences_in_memory_may_be_bytes_or_absent():
    assert pairs_of([read_all([(b"a", b"ACGT"), (7, None)])]) == [("a", "ACGT"), ("7", "")]
    with pytest.raises(NucsiftError, match="pairs, not int"):
        read_all([1, 2])


def test_ids_given_in_memory_keep_their_spaces():
    assert read_all({"my gene": "AC"}).ids == ["my gene"]
