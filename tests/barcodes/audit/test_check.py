import csv
import random

import pytest
from library_tools import audit, columns, library, not_ok, relabelled, rows
from simulate_library import RANKS, mutate, random_sequence, reverse_complement

from nucsift.barcodes.audit.check import audit_library
from nucsift.barcodes.taxonomy.tree import fill_holes
from nucsift.core.errors import NucsiftError

# Records 0 to 3 are one species, 0 to 11 one genus, 0 to 35 one family and 0 to 71 one order.
DONORS = {"species": 4, "genus": 12, "family": 36, "order": 72}


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_library_is_ok(seed):
    assert not_ok(audit(library(seed=seed))) == {}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rank", RANKS)
def test_one_wrong_label_is_found_at_its_highest_rank_and_condemns_no_other(rank, seed):
    records = library(seed=seed)
    truth, donor = records[0], records[DONORS[rank]]
    results = audit([relabelled(truth, donor), *records[1:]])
    assert not_ok(results) == {0: "mislabelled"}
    row = results[0]
    assert (row["rank"], row["given"], row["suggested"]) == (rank, donor[rank], truth[rank])
    assert row["suggested_lineage"] == ";".join(truth[name] for name in RANKS)
    assert row["nearest_id"] in [record["id"] for record in records[1:4]]
    assert row["nearest_identity"] > 0.98 > row["nearest_given_identity"]
    assert row["score"] >= 0.5 > max(other["score"] for other in results[1:])


@pytest.mark.parametrize("rank", ["species", "genus", "order"])
@pytest.mark.parametrize(
    "copy", [lambda text, n: text, lambda text, n: text[9 * n : 600 + n], lambda text, n: mutate(text, 0, n)]
)
def test_copies_do_not_vouch_for_each_other(rank, copy):
    records = library()
    wrong = [
        relabelled(records[0], records[DONORS[rank]], sequence=copy(records[0]["sequence"], n))
        for n in range(3)
    ]
    verdicts = not_ok(audit(wrong + records[1:]))
    assert list(verdicts) == [0, 1, 2]
    # Several haplotypes of one species inside its sister may be hybrids, or a young species.
    may_be_shared = rank == "species" and wrong[0]["sequence"] not in records[0]["sequence"]
    assert set(verdicts.values()) <= ({"mislabelled", "ambiguous"} if may_be_shared else {"mislabelled"})


def test_an_only_record_is_not_condemned_by_a_wrong_copy_of_itself():
    records = library()
    results = audit([records[0], relabelled(records[0], records[12]), *records[4:]])
    assert not_ok(results) == {0: "unverifiable", 1: "mislabelled"}


def test_a_haplotype_that_two_species_share_is_ambiguous():
    records = library()
    shared = records[0]["sequence"]
    for number in (1, 2, 3, 5, 6, 7):
        records[number]["sequence"] = mutate(shared, 0.003, number)
    records[4]["sequence"] = shared
    results = audit(records)
    assert not_ok(results) == {0: "ambiguous", 4: "ambiguous"}
    assert results[0]["note"] == f"shares its haplotype with {records[4]['species']}"


def test_an_only_record_is_unverifiable_unless_it_sits_inside_another_taxon():
    records = library()
    lone = audit([records[0], *records[4:]])
    assert not_ok(lone) == {0: "unverifiable"}
    assert (lone[0]["note"], lone[0]["supported_rank"]) == (
        f"the only record of {records[0]['species']}",
        "genus",
    )
    inside = audit(
        [records[0] | {"family": "Novidae", "genus": "Novus", "species": "Novus novus"}, *records[1:]]
    )
    assert not_ok(inside) == {0: "mislabelled"}
    assert inside[0]["suggested"] == records[0]["family"]


def test_two_only_records_that_are_each_others_nearest_are_not_condemned():
    records = library()[::4]
    twin = {
        "id": "x",
        "genus": "Novus",
        "species": "Novus novus",
        "sequence": mutate(records[0]["sequence"], 0.01),
    }
    assert "mislabelled" not in not_ok(audit([records[0], records[0] | twin, *records[3:]])).values()


def test_a_record_far_from_its_species_is_not_ok():
    records = library()
    records[0]["sequence"] = mutate(records[0]["sequence"], 0.12)
    results = audit(records)
    assert not_ok(results) == {0: "ambiguous"}
    assert "in no other taxon" in results[0]["note"]


def test_ranks_lie_as_far_apart_as_the_library_says():
    """With a quarter of the variation, species are 1.5% apart, where a fixed 97% would merge them."""
    records = library()
    for record in records:
        record["sequence"] = records[0]["sequence"][:480] + record["sequence"][480:]
    assert not_ok(audit([relabelled(records[0], records[12]), *records[1:]]))[0] == "mislabelled"
    assert "mislabelled" not in not_ok(audit(records)).values()


def test_unknown_is_never_a_conflict():
    draw = random.Random(0)
    records = [
        r | {rank: draw.choice(["NA", ""]) for rank in RANKS if draw.random() < 0.25} for r in library()
    ]
    assert set(not_ok(audit(records)).values()) <= {"unverifiable"}


def test_a_wrong_rank_is_one_that_the_record_names():
    records = library()
    row = audit([relabelled(records[0], records[72], order="", family="NA"), *records[1:]])[0]
    assert (row["verdict"], row["rank"], row["suggested"]) == ("mislabelled", "genus", records[0]["genus"])


def test_holes_are_filled_only_where_the_library_agrees():
    lineages = [("Plantae", "Moraceae", "Morus"), ("Animalia", "Sulidae", "Morus")]
    filled = fill_holes([*lineages, ("Animalia", "", "Morus"), ("", "", "Morus")])
    assert list(filled.values())[2:] == [lineages[1], ("", "", "Morus")]


def test_one_genus_name_in_two_orders_is_two_genera():
    records = library()
    for record in records[72:84]:
        record["genus"] = records[0]["genus"]
    assert not_ok(audit(records)) == {}


def test_notes_on_sequences():
    records = library()
    text = [record["sequence"] for record in records]
    changes = {
        0: (reverse_complement(text[0]), "reversed"),
        10: (text[10][:300] + "TAA" + text[10][303:], "1 in-frame stop: likely pseudogene"),
        20: (text[20][:300] + text[20][301:], "a frameshift"),
        30: (random_sequence(600), "not this marker"),
        40: ("", "no sequence"),
        50: ("N" * 300, "too short"),
        60: ("MFLEPQILEF" * 20, "not a nucleotide"),
        70: (text[70] * 50, "too long"),
        80: ("--" + text[80][100:400].lower().replace("t", "u") + "...", None),
        90: (text[90][:300] + text[90][303:], None),
        100: ("TAATAAGTAAGTAAG" * 9 + text[100] + "TAATAAGTAAGTAAG" * 9, None),
    }
    for number, (sequence, _) in changes.items():
        records[number]["sequence"] = sequence
    table = audit_library(columns(records))
    assert not_ok(rows(table)) == dict.fromkeys([30, 40, 50, 60, 70], "unverifiable")
    for number, note in enumerate(table["note"]):
        expected = changes.get(number, (None, None))[1]
        assert expected in note if expected else note is None, number
    assert table.about["markers"][""]["genetic_code"] == 2


def test_the_code_can_be_given_and_is_found_on_either_strand():
    records = library()
    records[0]["sequence"] = records[0]["sequence"][:300] + "AGA" + records[0]["sequence"][303:]
    turned = [record | {"sequence": reverse_complement(record["sequence"])} for record in records]
    assert [number for number, row in enumerate(audit(turned)) if row["note"]] == [0]
    assert audit(records, code=5)[0]["note"] is None


def test_a_marker_that_is_not_coding_has_no_pseudogenes():
    records = [r | {"sequence": r["sequence"][::-1].replace("GGC", "G")} for r in library()]
    table = audit_library(columns(records))
    assert table.about["markers"][""]["genetic_code"] is None
    assert not any("pseudogene" in (note or "") for note in table["note"])


def test_markers_are_judged_apart():
    first, second = (
        [r | {"marker": name} for r in library(seed=seed)] for seed, name in enumerate(["COI", "CYTB"])
    )
    second[0] = relabelled(second[0], second[12])
    mixed = [record for pair in zip(first, second, strict=True) for record in pair]
    assert not_ok(audit(mixed)) == {1: "mislabelled"}
    assert not_ok(audit(mixed, marker="cytb")) == {0: "mislabelled"}


def test_the_order_of_the_records_changes_nothing():
    records = library()
    records[0] = relabelled(records[0], records[12])
    shuffled = random.Random(0).sample(records, len(records))
    verdicts = (
        {row["id"]: (row["verdict"], row["score"]) for row in audit(part)} for part in (records, shuffled)
    )
    assert next(verdicts) == next(verdicts)


@pytest.mark.parametrize(
    "records",
    [
        library()[:1],
        library()[::30],
        [record | {"sequence": library()[0]["sequence"]} for record in library()[:40]],
        [record | {"sequence": random_sequence(300, n)} for n, record in enumerate(library()[:20])],
        [record | {"sequence": "N" * 99} for record in library()[:5]],
    ],
    ids=["one", "five", "identical", "unrelated", "all missing"],
)
def test_degenerate_libraries_give_reasons(records):
    results = audit(records)
    assert [row["id"] for row in results] == [record["id"] for record in records]
    assert all(row["verdict"] in ("unverifiable", "ambiguous") and row["note"] for row in results)


def test_a_library_without_lineages_is_refused():
    with pytest.raises(NucsiftError, match=r"no lineages.*--taxonomy"):
        audit_library({"a": "ACGT" * 30, "b": "ACGT" * 30})


def test_known_bad_fish(shared_data):
    table = audit_library(shared_data / "barcodes" / "libraries" / "fish_coi_bold.tsv.gz")
    with (shared_data / "barcodes" / "known_bad_fish_coi.tsv").open() as file:
        known = {row["id"] for row in csv.DictReader(file, delimiter="\t")}
    assert sum(r["verdict"] in ("mislabelled", "ambiguous") for r in rows(table) if r["id"] in known) >= 18
    assert table.about["verdicts"]["mislabelled"] <= 0.03 * table.row_count
    assert table.about["verdicts"]["ambiguous"] <= 0.15 * table.row_count
