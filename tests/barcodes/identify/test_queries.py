import io
import itertools
import json

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from library_tools import columns, library, relabelled, rows
from simulate_library import RANKS, mutate, random_sequence, reverse_complement

from nucsift import identify_barcodes, load_reference, save_reference
from nucsift.barcodes.identify import reference_file
from nucsift.core.errors import NucsiftError, UsageError
from nucsift.io.tensor_files import checksum

RECORDS = library()
TEXT = RECORDS[0]["sequence"]


def identify(sequences, reference, **options):
    reference = columns(reference) if isinstance(reference, list) else reference
    return rows(identify_barcodes(list(enumerate(sequences)), reference, threads=1, **options))


def named(row):
    return [row[rank] for rank in RANKS if row[rank]]


def lineage(record, depth=4):
    return [record[rank] for rank in RANKS[:depth]]


@pytest.fixture(scope="module")
def reference():
    return load_reference(columns(RECORDS[1:]))


@pytest.fixture(scope="module")
def saved(reference):
    stream = io.BytesIO()
    save_reference(reference, stream)
    return stream.getvalue()


@pytest.mark.parametrize(("hidden", "depth"), [(1, 4), (4, 3), (12, 2), (36, 1)])
def test_a_name_stops_above_the_taxon_that_the_reference_lacks(hidden, depth):
    (row,) = identify([TEXT], RECORDS[hidden:])
    assert named(row) == lineage(RECORDS[0], depth)
    assert row["confidence"] == row[f"{RANKS[depth - 1]}_confidence"] > 0.55
    assert (row["note"] is None) == (depth == 4)


def test_any_strand_length_and_spelling(reference):
    flanked = random_sequence(900, 1) + TEXT + random_sequence(5000, 2)
    forms = [
        reverse_complement(TEXT),
        TEXT[200:450],
        flanked,
        "--" + TEXT.lower().replace("t", "u"),
        "N" * 99 + TEXT[99:],
    ]
    results = identify(forms, reference)
    assert [named(row) for row in results] == [lineage(RECORDS[0])] * len(forms)
    assert [row["note"] for row in results] == ["reversed", None, None, None, None]


def test_what_cannot_be_named_keeps_its_row(reference):
    results = identify([random_sequence(650), "A" * 400, "", "ACGT", TEXT * 60], reference)
    assert not any(named(row) or row["nearest_id"] for row in results)
    assert [row["note"].split(":")[0] for row in results] == [
        *["resembles nothing in the reference"] * 2,
        *("no sequence", "too short", "too long"),
    ]


def test_a_reference_of_another_marker_names_nothing(caplog):
    assert not any(map(named, identify([record["sequence"] for record in RECORDS], library(seed=2))))
    assert "same marker" in caplog.text


def test_a_distant_relative_is_not_given_the_only_genus_of_a_reference():
    (row,) = identify([RECORDS[72]["sequence"]], RECORDS[:12])
    assert row["genus"] is None
    assert row["nearest_id"]


@pytest.mark.parametrize("cutoff", [0, 0.65])
def test_a_tie_goes_to_the_common_rank(cutoff):
    sister = [relabelled(RECORDS[0], RECORDS[4], sequence=mutate(TEXT, 0.002, seed)) for seed in range(3)]
    reference = [*RECORDS[:4], relabelled(RECORDS[0], RECORDS[4]), *sister, *RECORDS[8:]]
    (row,) = identify([TEXT], reference, confidence=cutoff)
    assert named(row) == lineage(RECORDS[0], 3)
    assert row["note"] == "tie between " + ", ".join(sorted([RECORDS[0]["species"], RECORDS[4]["species"]]))


@pytest.mark.parametrize("donor", [4, 12, 72])
def test_one_mislabelled_record_does_not_decide(donor):
    (row,) = identify([TEXT], [relabelled(RECORDS[0], RECORDS[donor]), *RECORDS[1:]])
    assert named(row) == lineage(RECORDS[0])


def test_a_record_without_a_species_does_not_hide_one():
    (row,) = identify([TEXT], [RECORDS[0] | {"species": "NA"}, *RECORDS[1:]])
    assert named(row) == lineage(RECORDS[0])


@pytest.mark.parametrize("reference", [RECORDS[::4], RECORDS[::30], RECORDS[:1]], ids=len)
def test_references_with_one_record_a_species(reference):
    near, far = identify([mutate(TEXT, 0.002), mutate(TEXT, 0.06)], reference)
    assert named(near) == lineage(RECORDS[0])
    assert far["species"] is None


def test_confidence_is_calibrated_on_queries_that_it_never_saw():
    """Reads of 90 nt often cannot tell species apart. Half of these queries are of a new one."""
    records = library((2, 3, 5, 8, 4))
    known, new = (
        [r for n, r in enumerate(records) if n // 4 % 2],
        [r for n, r in enumerate(records) if not n // 4 % 2],
    )
    queries = known[::4] + new[::4]
    reads = [record["sequence"][start : start + 90] for record in queries for start in range(0, 550, 110)]
    results = identify(reads, [record for number, record in enumerate(known) if number % 4], confidence=0)
    calls = [(row, queries[number // 5]) for number, row in enumerate(results) if row["species"]]
    confidence = np.array([row["confidence"] for row, _ in calls])
    is_right = np.array([row["species"] == query["species"] for row, query in calls])
    for chosen in (confidence < 0.5, confidence >= 0.5):
        assert confidence[chosen].mean() == pytest.approx(is_right[chosen].mean(), abs=0.1)


def test_a_higher_cutoff_only_shortens_names(reference):
    reads = [mutate(record["sequence"], 0.02)[:150] for record in RECORDS]
    loose, strict = (
        [named(row) for row in identify(reads, reference, confidence=c, new_share=0.5)] for c in (0.2, 0.99)
    )
    assert all(short == long[: len(short)] for short, long in zip(strict, loose, strict=True))
    assert strict != loose
    with pytest.raises(UsageError, match="between 0 and 1"):
        identify(reads, reference, confidence=80)


def test_queries_stream_to_an_output(reference):
    class ClosedPipe(io.BytesIO):
        def write(self, data):
            super().write(data)
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        identify_barcodes(
            itertools.repeat(("a", TEXT)),
            reference,
            new_share=0.5,
            output=(output := ClosedPipe()),
            threads=2,
        )
    assert RECORDS[0]["species"].encode() in output.getvalue().splitlines()[1]


def test_a_reference_that_mixes_markers_lists_them():
    mixed = [record | {"marker": "ND1" if number % 9 else "ND2"} for number, record in enumerate(RECORDS)]
    with pytest.raises(
        NucsiftError, match=r"mixes markers: ND1 \(128\), ND2 \(16\); choose one with --marker"
    ):
        identify([TEXT], mixed)
    assert named(identify([TEXT], mixed, marker="nd1")[0]) == lineage(RECORDS[0])


def test_a_saved_reference_gives_the_same_calls(reference, tmp_path):
    save_reference(reference, path := tmp_path / "reference.gz")
    reads = [mutate(record["sequence"], 0.02) for record in RECORDS]
    assert repr(identify(reads, path)) == repr(identify(reads, reference))
    with pytest.raises(UsageError, match="has its marker and lineages"):
        identify(reads, path, ranks="genus")


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_damaged_reference_is_refused(saved, share, is_cut):
    place = 1200 + int(share * (len(saved) - 1200))
    damaged = saved[:place] + (b"" if is_cut else bytes([saved[place] ^ 4]) + saved[place + 1 :])
    with pytest.raises(NucsiftError, match="--save-reference"):
        reference_file.read_reference(damaged, "x")


@pytest.mark.parametrize("name", ["starts", "lengths", "kmer_starts", "paths", "weights"])
@pytest.mark.parametrize("value", [-1_000_000, 1_000_000_000])
def test_indices_are_checked_even_under_a_right_checksum(saved, name, value):
    arrays = {key: array.copy() for key, array in safetensors.numpy.load(saved).items()}
    arrays[name][1] = value
    arrays["nucsift_reference"] = reference_file.stamp(arrays)
    with pytest.raises(NucsiftError, match="damaged"):
        reference_file.read_reference(safetensors.numpy.save(arrays), "x")


def test_a_large_reference_is_mapped_and_checked_by_a_large_run(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(reference_file, "_ALWAYS_CHECKED", 0)
    arrays = {key: array.copy() for key, array in safetensors.numpy.load(saved).items()}
    arrays["kmer_records"][::7], arrays["kmer_records"][::11] = -1_000_000, 1_000_000_000
    safetensors.numpy.save_file(arrays, path := tmp_path / "damaged")
    assert identify_barcodes({"a": TEXT}, path)["genus"] == [RECORDS[0]["genus"]]
    with pytest.raises(NucsiftError, match="damaged"):
        identify_barcodes(dict.fromkeys(range(101), TEXT), path)


def test_another_format_version_is_named(saved):
    arrays = safetensors.numpy.load(saved) | {"nucsift_reference": np.array([99, 0])}
    with pytest.raises(NucsiftError, match="format 99 is from a newer release"):
        reference_file.read_reference(safetensors.numpy.save(arrays), "x")


def test_the_summary_counts_the_calls(reference):
    about = identify_barcodes({"a": TEXT, "b": random_sequence(300)}, reference).about
    assert json.loads(json.dumps(about, allow_nan=False))["deepest_rank"] == {
        **dict.fromkeys(RANKS, 0),
        "species": 1,
        "none": 1,
    }


def test_a_format_1_reference_opens_with_its_one_model(reference, saved):
    arrays = safetensors.numpy.load(saved)
    description = json.loads(arrays["description"].tobytes())
    kept = {key: description[key] for key in ("k", "ranks", "names", "ids", "about")}
    arrays |= {
        "description": np.frombuffer(json.dumps(kept).encode(), np.uint8),
        "weights": arrays["weights"][0],
    }
    arrays["nucsift_reference"] = np.array([1, checksum(arrays, reference_file._TYPES)])
    old = reference_file.read_reference(safetensors.numpy.save(arrays), "x")
    assert (old.ids, old.about) == (reference.ids, reference.about)
    assert [named(row) for row in identify([TEXT, TEXT[:200]], old)] == [lineage(RECORDS[0])] * 2
