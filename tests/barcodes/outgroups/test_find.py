import csv
import gzip
import random

import numpy as np
import pytest
from family_tools import Marker, random_dna, reverse_complement, text, texts
from hypothesis import given
from hypothesis import strategies as st

from nucsift.barcodes.outgroups import judge, regions
from nucsift.barcodes.outgroups.esk.autoencoder import AutoencoderSettings
from nucsift.barcodes.outgroups.find import find_outgroups
from nucsift.core.errors import NucsiftError, UsageError

METHODS = [{}, {"method": "esk", "autoencoder": AutoencoderSettings(layers=(4,), epochs=1)}]


def labelled(table, label):
    return {name for name, given in zip(table["id"], table["label"], strict=True) if given == label}


def row(table, name):
    return {column: values[table["id"].index(name)] for column, values in table.items()}


@pytest.fixture
def marker():
    return Marker(1)


@pytest.fixture
def family(marker):
    return texts(marker.family())


def strangers(marker, count):
    return {f"stranger{i}": text(marker.stranger()) for i in range(count)}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("indels", [0, 0.15])
def test_a_clean_family_raises_no_flag(seed, indels):
    table = find_outgroups(texts(Marker(seed, indels=indels).family(specimens=1 + seed)))
    assert set(table["label"]) == {"ingroup"}


@pytest.mark.parametrize("count", [1, 6, 32])
@pytest.mark.parametrize(("length", "indels"), [(651, 0), (550, 0.1), (220, 0.3)])
def test_exactly_the_intruders_are_flagged(count, length, indels):
    marker = Marker(7, length, indels)
    family, intruders = texts(marker.family()), strangers(marker, count)
    assert labelled(find_outgroups(family | intruders), "outgroup") == set(intruders)


def test_copies_of_a_contaminant_do_not_vouch_for_each_other(marker, family):
    source = marker.stranger()
    copies = {f"copy{i}": text(marker.evolve(source, 0.001)) for i in range(15)}
    table = find_outgroups(family | copies)
    assert labelled(table, "outgroup") == set(copies)
    first = row(table, "copy0")
    assert first["nearest_id"] in copies
    assert first["note"].startswith("one of a group of 15; nearest ingroup record genus")


def test_a_genus_with_one_record_is_not_foreign_for_being_rare(marker):
    family = texts(marker.family(specimens=10))
    kept = {name: s for name, s in family.items() if name == "genus1_species1_1" or "genus1" not in name}
    assert set(find_outgroups(kept)["label"]) == {"ingroup"}


def test_damage_neither_raises_a_flag_nor_hides_an_intruder(marker, family):
    chance, one, foreign = random.Random(1), family["genus1_species1_1"], text(marker.stranger())
    damaged = {
        "fragment": one[300:400],
        "turned": reverse_complement(one),
        "whole gene": random_dna(chance, 50) + one + random_dna(chance, 850),
        "masked": one[:100] + "N" * 250 + one[350:],
        "padded": "---" + one.lower().replace("t", "u") + "....",
        "foreign": reverse_complement(foreign[100:400]),
    }
    table = find_outgroups(family | damaged)
    assert labelled(table, "ingroup") == set(family | damaged) - {"foreign"}
    notes = ["short overlap (100 sites)", "reversed", None, None, None, "reversed; short overlap (300 sites)"]
    assert table["note"][-6:] == notes
    assert table["nearest_identity"][-6:-1].tolist() == [1] * 5
    assert row(table, "padded")["length"] == 651


def test_the_nearest_record_and_its_identity(marker, family):
    records = family | strangers(marker, 2)
    table = find_outgroups(records)
    for name, nearest, identity in zip(
        table["id"], table["nearest_id"], table["nearest_identity"], strict=True
    ):
        shares = {
            n: np.mean(list(map(str.__eq__, s, records[name]))) for n, s in records.items() if n != name
        }
        assert shares[nearest] == max(shares.values()) == pytest.approx(identity, abs=1e-4)


@pytest.mark.parametrize("alpha", [0.001, 0.01, 0.3])
def test_a_record_is_flagged_when_its_p_value_is_at_most_alpha(marker, family, alpha):
    table = find_outgroups(family | strangers(marker, 3), alpha=alpha)
    flagged = [label == "outgroup" for label in table["label"]]
    assert flagged == (table["p_value"] <= alpha).tolist()
    assert flagged == (table["score"] >= table.about["regions"][0]["threshold"]).tolist()


def test_a_set_larger_than_the_sample_gives_one_result_in_any_order_on_any_threads(marker):
    records = list((texts(marker.family(specimens=50)) | strangers(marker, 30)).items())
    table, backwards = find_outgroups(records, threads=1), find_outgroups(records[::-1], threads=2)
    assert labelled(table, "outgroup") == {name for name, _ in records[-30:]}
    assert table["score"].tolist() == backwards["score"][::-1].tolist()


class TestReference:
    def test_one_record_is_judged(self, family):
        name = "genus2_species2_1"
        table = find_outgroups({name: reverse_complement(family.pop(name))}, reference=family)
        assert (table["label"], table["note"]) == (["ingroup"], ["reversed"])
        assert table["nearest_id"][0].startswith("genus2_species2")

    def test_an_input_that_is_all_another_family_is_all_flagged(self, marker, family):
        table = find_outgroups(texts(marker.family()), reference=family)
        assert set(table["label"]) == {"outgroup"}

    def test_a_record_that_the_reference_holds_belongs_however_far_it_lies(self, marker, family):
        odd = text(marker.stranger())
        table = find_outgroups({"a": odd, "b": odd}, reference=family | {"trusted": odd})
        assert (table["label"], table["nearest_id"]) == (["ingroup"] * 2, ["trusted"] * 2)

    def test_another_marker_is_unscored(self, family):
        table = find_outgroups(texts(Marker(9).family(genera=1)), reference=family)
        assert set(table["label"]) == {"unscored"}
        assert "no region with the reference" in table["note"][0]

    def test_too_few_records_are_refused(self, family):
        with pytest.raises(NucsiftError, match="at least 5 records"):
            find_outgroups(family, reference=list(family.items())[:4])


@pytest.mark.parametrize("options", METHODS)
class TestHardInput:
    def test_records_without_enough_sequence_keep_their_rows(self, family, options):
        odd = {
            "a": "",
            "b": "N" * 600,
            "c": "ACGT" * 5,
            "d": "MLEFPQILEF" * 9,
        }
        table = find_outgroups(odd | family, **options)
        assert table["id"] == [*odd, *family]
        assert labelled(table, "unscored") == set(odd)
        reasons = "empty", "fewer than 50", "fewer than 50", "not a nucleotide"
        assert all(map(str.startswith, table["note"], reasons))
        assert np.isnan(table["score"][:4]).all()

    def test_too_few_records(self, family, options):
        table = find_outgroups(list(family.items())[:4], **options)
        assert table["label"] == ["unscored"] * 4
        assert "too few records" in table["note"][0]

    @pytest.mark.parametrize("count", [5, 1000])
    def test_identical_records(self, family, options, count):
        table = find_outgroups({f"r{i}": family["genus1_species1_1"] for i in range(count)}, **options)
        assert set(table["label"]) == {"ingroup"}
        assert table["nearest_id"] == ["r1"] + ["r0"] * (count - 1)

    @pytest.mark.parametrize("length", [150, 600])
    def test_records_that_share_no_region(self, options, length):
        chance = random.Random(2)
        table = find_outgroups({f"r{i}": random_dna(chance, length) for i in range(30)}, **options)
        assert set(table["label"]) == {"unscored"}


def test_one_stranger_among_identical_records(marker, family):
    records = {f"r{i}": family["genus1_species1_1"] for i in range(40)} | strangers(marker, 1)
    assert labelled(find_outgroups(records), "outgroup") == {"stranger0"}


@pytest.mark.parametrize("length", [200, 500])
def test_mixed_markers_are_judged_apart(marker, family, length, caplog):
    second = Marker(5, length, indels=0.1)
    others = {
        f"second {name}": s for name, s in (texts(second.family(specimens=2)) | strangers(second, 2)).items()
    }
    table = find_outgroups(family | strangers(marker, 1) | others)
    assert labelled(table, "outgroup") == {"stranger0", "second stranger0", "second stranger1"}
    assert [region["records"] for region in table.about["regions"]] == [97, 50]
    assert "judged apart, among the 50 records of region 2" in row(table, "second genus1_species1_1")["note"]
    assert "2 markers or regions" in caplog.text


def test_in_a_spacer_a_record_that_does_not_align_is_foreign(family):
    spacer = texts(Marker(3, 200, indels=0.3).family())
    table = find_outgroups(
        spacer | {"x": random_dna(random.Random(1), 190), "gene": family["genus1_species1_1"]}
    )
    assert (labelled(table, "outgroup"), labelled(table, "unscored")) == ({"x", "gene"}, set())
    assert row(table, "x")["note"].startswith("aligns with none of the ingroup")


@given(
    st.lists(
        st.tuples(st.integers(0, 299), st.integers(0, 300), st.text("ACGTN-", max_size=60)),
        min_size=1,
        max_size=12,
    ),
    st.booleans(),
)
def test_any_pieces_get_a_score_or_a_reason(pieces, as_reference):
    source = random_dna(random.Random(0), 300)
    records = [(f"r{i}", source[start : start + size] + tail) for i, (start, size, tail) in enumerate(pieces)]
    table = find_outgroups(records, reference=dict.fromkeys("abcde", source) if as_reference else None)
    assert table["id"] == [name for name, _ in records]
    for label, score, note in zip(table["label"], table["score"], table["note"], strict=True):
        assert note if label == "unscored" else np.isfinite(score)
    evidence = table.details["evidence"]
    assert all(np.isfinite(evidence.map(number).x).all() for number in range(len(evidence.regions)))


def test_the_evidence_for_a_report(marker, family):
    records = strangers(marker, 3) | family
    evidence = find_outgroups(records).details["evidence"]
    rows, x, y = evidence.map(limit=30)
    assert rows[:3].tolist() == [0, 1, 2]
    assert len(set(rows)) == 30
    from_centre = np.hypot(x - np.median(x), y - np.median(y))
    assert from_centre[:3].mean() > 2 * from_centre[3:].mean()


@pytest.mark.parametrize(
    "options",
    [{"method": "knn"}, {"alpha": 0}, {"alpha": float("nan")}, {"autoencoder": AutoencoderSettings()}],
)
def test_senseless_options_are_refused(family, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        find_outgroups(family, **options)


@pytest.mark.parametrize(("module", "unit"), [(judge, "records"), (regions, "cells")])
def test_the_limits_on_size(family, monkeypatch, module, unit):
    monkeypatch.setattr(module, f"MAX_{unit.upper()}", 50)
    with pytest.raises(NucsiftError, match=f"over the limit of 50 {unit}"):
        find_outgroups(family)


def test_real_fish_with_fragments_and_reversed_records(shared_data):
    with gzip.open(shared_data / "barcodes" / "tasks" / "outgroups.messy.tsv.gz", "rt") as file:
        rows = [record for record in csv.DictReader(file, delimiter="\t") if record["set"] == "Rajidae"]
    table = find_outgroups([(record["id"], record["sequence"]) for record in rows])
    assert labelled(table, "outgroup") == {record["id"] for record in rows if record["truth"] == "1"}
