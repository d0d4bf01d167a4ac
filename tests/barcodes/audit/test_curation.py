import csv
import io
import itertools
import random

import pytest
from Bio.Seq import reverse_complement
from library_tools import audit, columns, library, relabelled, rows, write_table

from nucsift import NucsiftError, audit_library, clean_library, identify_barcodes, save_library, species_table

FORWARD, REVERSE = "GGWACWGGWTGAACWGTWTAYCCYCC", "TANACYTCNGGRTGNCCRAARAAYCA"
SITES = "GGAACTGGATGAACAGTTTACCCTCC", reverse_complement("TAGACTTCTGGGTGGCCAAAGAATCA")


@pytest.fixture
def records():
    return library()


def changed(sequence, count, seed=0):
    letters = list(sequence)
    for place in random.Random(seed).sample(range(len(letters)), count):
        letters[place] = {"A": "G", "G": "A", "C": "T", "T": "C"}[letters[place]]
    return "".join(letters)


def artefacts(records):
    first, other = records[0]["sequence"], records[-1]["sequence"]
    return {
        "chimera": first[:330] + other[330:],
        "pseudogene": first[:200] + first[201:],
        "other_marker": "".join(random.Random(0).choices("ACGT", k=650)),
    }


def test_artefacts_are_flagged_and_cleaned_away(records):
    planted = [records[0] | {"id": flag, "sequence": own} for flag, own in artefacts(records).items()]
    table = audit_library(columns(records + planted))
    assert table["flags"] == [None] * len(records) + [own["id"] for own in planted]
    assert clean_library(table).ids == [record["id"] for record in records]
    assert table.about["clean"]["removed"] == {"chimera": 1, "pseudogene": 1, "other_marker": 1}


@pytest.mark.parametrize("lefts", [(0, 4, 8, 12), (0, 0, 1)], ids=["of one parent", "near-copies"])
def test_chimeras_do_not_hide_each_other(records, lefts):
    planted = [
        records[row]
        | {
            "id": f"x{number}",
            "sequence": changed(records[row]["sequence"][:200], 1, number) + records[-1]["sequence"][200:],
        }
        for number, row in enumerate(lefts)
    ]
    flags = audit_library(columns(records + planted))["flags"]
    assert [("chimera" in (own or "")) for own in flags] == [False] * len(records) + [True] * len(planted)


def test_a_parent_is_no_chimera_of_its_own_chimera(records):
    del records[1:4]
    chimera = records[0] | {
        "id": "x",
        "sequence": records[0]["sequence"][:500] + records[-1]["sequence"][500:],
    }
    assert audit_library(columns([*records, chimera]))["flags"] == [None] * len(records) + ["chimera"]


def test_a_haplotype_with_more_records_than_its_parents_is_no_chimera(records):
    common = [
        records[0] | {"id": f"x{number}", "sequence": artefacts(records)["chimera"]} for number in range(7)
    ]
    assert not any(audit_library(columns(records + common))["flags"])


def test_artefacts_among_queries_are_no_new_taxa(records):
    queries = artefacts(records) | {"sound": records[5]["sequence"]}
    calls = {row["id"]: row for row in rows(identify_barcodes(queries, columns(records)))}
    assert [row["flags"] for row in calls.values()] == [*artefacts(records), None]
    assert not any("lacks" in (row["note"] or "") for row in calls.values())
    assert calls["chimera"]["genus"] is None
    assert all(own["species"] in calls["chimera"]["note"] for own in (records[0], records[-1]))


def test_one_contaminant_under_many_names(records):
    foreign = library(seed=2)[0]["sequence"]
    foreign = "".join(
        a if place % 3 else b
        for place, (a, b) in enumerate(zip(records[0]["sequence"], foreign, strict=True))
    )
    planted = [own | {"id": f"x{number}", "sequence": foreign} for number, own in enumerate(records[::12])]
    flags = audit_library(columns(records + planted))["flags"]
    assert [bool(own) for own in flags] == [False] * len(records) + [True] * len(planted)


def test_the_dissenter_is_in_doubt_and_not_the_crowd(records):
    crowd = [records[0] | {"id": f"c{number}"} for number in range(9)]
    dissenter = records[0] | {"id": "x", "species": f"{records[0]['genus']} solitarius"}
    results = audit([*records, *crowd, dissenter])
    assert {row["id"] for row in results if row["verdict"] in ("ambiguous", "mislabelled")} == {"x"}


def test_a_dissenter_from_afar_spoils_no_crowd_of_many_species(records):
    crowd = [
        records[0] | {"id": name, "species": f"{records[0]['genus']} {name}"}
        for name in ("albus", "niger", "ruber")
    ]
    dissenter = records[0] | {
        "id": "x",
        "order": "Solitariformes",
        "family": "Solidae",
        "genus": "Solus",
        "species": "Solus unus",
    }
    results = audit([records[0], *records[4:], *crowd, dissenter])
    assert {row["id"] for row in results if row["verdict"] in ("ambiguous", "mislabelled")} == {"x"}


def test_many_copies_do_not_clear_records_that_left_their_species(records):
    for record in records[4:8]:
        record["sequence"] = changed(record["sequence"], 25)
    strays = [records[0] | {"id": f"x{number}", "sequence": records[4]["sequence"]} for number in range(12)]
    assert {row["verdict"] for row in audit(records + strays)[-12:]} <= {"ambiguous", "mislabelled"}


@pytest.mark.parametrize("seed", range(3))
def test_of_two_twins_only_the_one_out_of_place_is_blamed(seed):
    records = library((3, 3, 3, 4, 1), seed)
    for row in (0, 20, 40):
        records[-1 - row]["sequence"] = changed(records[row]["sequence"], 1)
    verdicts = [row["verdict"] for row in audit(records)]
    assert [verdicts[row] for row in (0, 20, 40)] == ["unverifiable"] * 3
    assert [verdicts[-1 - row] for row in (0, 20, 40)] == ["mislabelled"] * 3


def test_a_well_sampled_species_with_another_genus_s_sequence_is_not_mislabelled(records):
    name = f"{records[0]['genus']} hybridus"
    whole = [
        records[0] | {"id": f"x{number}", "species": name, "sequence": records[12]["sequence"]}
        for number in range(5)
    ]
    assert "mislabelled" not in {row["verdict"] for row in audit(records + whole)}


def test_spellings_are_named(records):
    for record in records[:4]:
        record["species"] = f"{record['genus']} cernuus"
    variant = records[0] | {"id": "x", "species": f"{records[0]['genus']} cernua"}
    row = audit([*records, variant])[-1]
    assert (row["verdict"], row["note"].endswith("two spellings of one name")) == ("ambiguous", True)


def test_a_whole_species_inside_another_genus_is_not_mislabelled(records):
    moved = [
        own | {"genus": records[12]["genus"], "species": f"{records[12]['genus']} vagans"}
        for own in records[:4]
    ]
    assert "mislabelled" not in {row["verdict"] for row in audit(moved + records[4:])}


def test_decisions_have_the_last_word(cli, records, tmp_path):
    records[0], records[20] = relabelled(records[0], records[-1]), relabelled(records[20], records[-1])
    ids, truth = [record["id"] for record in records], library()
    path = write_table(
        tmp_path / "in.tsv", [own | {"Lat, Lon": f'{number}" N'} for number, own in enumerate(records)]
    )
    (tmp_path / "decisions.csv").write_text(
        f"My notes\nID;Decision;Name\n{ids[0]};Rename;\n{ids[20]};keep;\n{ids[1]};drop;\n{ids[2]};;\n"
        f"{ids[3]};rename;{truth[40]['genus']} nova\n"
    )
    options = [
        "--decisions",
        tmp_path / "decisions.csv",
        "--clean",
        tmp_path / "out.tsv",
        "--clean-format=table",
    ]
    assert "without 1 dropped" in cli("audit", path, *options).stderr
    expected = list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))
    expected[0] |= truth[0]
    expected[3] = relabelled(expected[3], truth[40], species=f"{truth[40]['genus']} nova")
    del expected[1]
    assert list(csv.DictReader((tmp_path / "out.tsv").read_text().splitlines(), delimiter="\t")) == expected


@pytest.mark.parametrize(
    ("decisions", "message"), [({"nobody": "drop"}, "not in the library"), (None, "no single place")]
)
def test_decisions_that_cannot_be_followed(records, decisions, message):
    with pytest.raises(NucsiftError, match=message):
        audit_library(columns(records), decisions=decisions or {records[0]["id"]: "Nova species"})


def test_an_empty_file_of_decisions_is_refused(records, tmp_path):
    (tmp_path / "decisions.csv").touch()
    with pytest.raises(NucsiftError, match="the file is empty"):
        audit_library(columns(records), decisions=tmp_path / "decisions.csv")


def test_a_new_name_is_spaced_as_others_are(records):
    decisions = {records[0]["id"]: f"{records[0]['genus']}\N{NO-BREAK SPACE} nova"}
    cleaned = clean_library(audit_library(columns(records), decisions=decisions))
    assert cleaned.lineages[0][-1] == f"{records[0]['genus']} nova"


def test_the_species_table_against_all_pairs(records):
    twin = [
        records[0] | {"id": f"t{number}", "species": f"{records[0]['genus']} geminus"} for number in range(4)
    ]
    records += twin + [records[8] | {"id": f"d{number}"} for number in range(8)]
    table = species_table(
        audit_library(columns(records)), expected=[records[8]["species"], "Absens absens L."]
    )
    found = {row["species"]: row for row in rows(table)}

    def distance(one, other):
        return sum(map(str.__ne__, one["sequence"], other["sequence"])) / len(one["sequence"])

    for name in {record["species"] for record in records}:
        own, others = ([r for r in records if (r["species"] == name) == is_own] for is_own in (True, False))
        assert found[name]["records"] == len(own)
        assert found[name]["distance_within"] == pytest.approx(
            max(itertools.starmap(distance, itertools.product(own, own))), abs=0.002
        )
        assert found[name]["nearest_distance"] == pytest.approx(
            min(itertools.starmap(distance, itertools.product(own, others))), abs=0.005
        )
    assert found[twin[0]["species"]]["indistinguishable"] == records[0]["species"]
    assert [found[records[row]["species"]]["grade"] for row in (0, 8, 40)] == ["E", "A", "B"]
    assert (table.about["missing"], found["Absens absens"]["records"]) == (["Absens absens"], 0)


def test_primers_cut_whatever_part_a_record_has(records):
    inserts = [record["sequence"][200:500] for record in records]
    for record, insert in zip(records, inserts, strict=True):
        whole = record["sequence"]
        record["sequence"] = whole[:200] + SITES[0] + insert + SITES[1] + whole[500:]
    records[0]["sequence"] = reverse_complement(records[0]["sequence"])
    records[1]["sequence"] = records[1]["sequence"].replace(SITES[0], changed(SITES[0], 2))
    records[2]["sequence"] = records[2]["sequence"][215:-160]
    records[3]["sequence"] = reverse_complement(inserts[3][50:])
    records[4]["sequence"] = records[4]["sequence"][:150]
    table = audit_library(columns(records), primers=(FORWARD, REVERSE.lower()))
    batch = table.details["library"].batch
    assert [batch.sequence(row) for row in range(6)] == [*inserts[:3], inserts[3][50:], "", inserts[5]]
    assert (table["note"][4], table.about["clean"]["removed"]["no_amplicon"]) == ("lacks the amplicon", 1)
    with pytest.raises(NucsiftError, match="no record holds either primer"):
        audit_library(columns(library()), primers=(FORWARD, REVERSE))


def test_a_fasta_library_as_a_table():
    save_library(
        clean_library(audit_library({"a": "ACGT" * 9}, taxonomy={"a": "g__Gadus"})),
        out := io.BytesIO(),
        format="table",
    )
    assert out.getvalue().decode() == f"id\tgenus\tsequence\na\tGadus\t{'ACGT' * 9}\n"
