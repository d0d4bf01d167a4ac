"""Records that align with nothing, second markers and pseudogenes."""

import random

import pytest
from family_tools import Marker, random_dna, reverse_complement, text, texts

from nucsift import AutoencoderSettings, find_outgroups

SENSE = [a + b + c for a in "ACGT" for b in "ACGT" for c in "ACGT" if a + b + c not in ("TAA", "TAG", "TGA")]
FOURFOLD = ("CT", "GT", "TC", "CC", "AC", "GC", "CG", "GG")


@pytest.fixture
def family():
    return texts(Marker(1).family())


def rows(table, prefix):
    columns = zip(table["id"], table["label"], table["note"], strict=True)
    return {(label, note) for name, label, note in columns if name.startswith(prefix)}


def synonymous(gene, share, chance):
    codons = (gene[place : place + 3] for place in range(0, len(gene), 3))
    return "".join(
        c[:2] + chance.choice("ACGT") if c[:2] in FOURFOLD and chance.random() < share else c for c in codons
    )


@pytest.fixture
def coding_family():
    chance = random.Random(0)
    root = "".join(chance.choices(SENSE, k=217))
    species = [synonymous(root, 0.5, chance) for _ in range(20)]
    return {f"member{i}": synonymous(species[i % 20], 0.02, chance) for i in range(80)}


@pytest.mark.parametrize("copies", [1, 6, 60])
@pytest.mark.parametrize("length", [200, 651])
def test_junk_is_foreign_in_any_number_of_copies(copies, length):
    marker, junk = Marker(1, length, indels=0.3 * (length < 300)), Marker(99, length)
    records = texts(marker.family()) | {
        f"x{i}": text(junk.evolve(junk.ancestor, 0.003)) for i in range(copies)
    }
    table = find_outgroups(records)
    ((label, note),) = {(label, note.partition(";")[0]) for label, note in rows(table, "x")}
    assert (label, note) == ("outgroup", "aligns with none of the ingroup: a contaminant or another gene")
    assert table.about["outgroup"] == copies
    assert (table["p_value"][-copies:] <= table.about["alpha"]).all()


def test_junk_cannot_outvote_one_much_copied_sequence(family):
    chance = random.Random(0)
    records = {f"r{i}": family["genus1_species1_1"] for i in range(60)}
    table = find_outgroups(records | {f"x{i}": random_dna(chance, 651) for i in range(3)})
    assert table["label"] == ["ingroup"] * 60 + ["outgroup"] * 3


def test_esk_leaves_junk_unscored(family):
    junk = dict.fromkeys((f"x{i}" for i in range(6)), random_dna(random.Random(0), 651))
    table = find_outgroups(family | junk, method="esk", autoencoder=AutoencoderSettings((4,), epochs=1))
    assert table["label"][-6:] == ["unscored"] * 6


@pytest.mark.parametrize(
    ("count", "named", "unnamed"), [(2, "unscored", "outgroup"), (8, "ingroup", "outgroup")]
)
def test_a_title_that_names_another_marker_excuses_its_record(family, tmp_path, count, named, unnamed):
    others = list(texts(Marker(5, 500, indels=0.1).family(specimens=1)).values())[:count]
    for title, label in (("16S ribosomal RNA gene", named), ("cytochrome oxidase subunit I", unnamed)):
        records = {f"{name} COI gene": sequence for name, sequence in family.items()}
        records |= {f"x{i} {title}": sequence for i, sequence in enumerate(others)}
        (tmp_path / "in.fa").write_text(
            "".join(f">{name}\n{sequence}\n" for name, sequence in records.items())
        )
        assert find_outgroups(tmp_path / "in.fa")["label"][-count:] == [label] * count


def test_a_record_that_meets_only_a_whole_gene_is_not_foreign(family):
    rest = random_dna(random.Random(0), 900)
    records = family | {"whole": family["genus1_species1_1"] + rest, "x": reverse_complement(rest[200:800])}
    assert rows(find_outgroups(records), "x") == {("unscored", "shares a region with too few other records")}


def test_ingroup_files_that_mix_markers_are_announced(family, tmp_path, caplog):
    second = {f"x{name}": sequence for name, sequence in texts(Marker(5, 500).family()).items()}
    table = find_outgroups(family | second, ingroup=tmp_path / "kept.fa")
    assert "--ingroup holds 2 markers" in caplog.text
    assert {table["marker"][0], table["marker"][-1]} == {"region 1", "region 2"}


@pytest.mark.parametrize("turn", [str, reverse_complement])
def test_nuclear_copies_are_foreign_with_that_reason(coding_family, turn):
    gene, chance = coding_family["member0"], random.Random(1)
    decayed = "".join("G" if place % 45 == 0 else base for place, base in enumerate(gene))
    records = {f"shifted{i}": synonymous(decayed[:300], 0.02, chance) + decayed[301:] for i in range(6)}
    records |= {
        "stop": decayed[:300] + "TAA" + decayed[303:],
        "codon": gene[:300] + gene[303:],
        "misread": gene[:300] + gene[301:],
    }
    table = find_outgroups({name: turn(sequence) for name, sequence in (coding_family | records).items()})
    assert rows(table, "member") | rows(table, "codon") == {("ingroup", None)}
    expected = {
        "shifted": ("outgroup", "a frameshift"),
        "stop": ("outgroup", "1 in-frame s"),
        "misread": ("ingroup", "a frameshift"),
    }
    for name, verdict in expected.items():
        assert {(label, note[:12]) for label, note in rows(table, name)} == {verdict}


def test_a_short_marker_that_is_open_by_chance_has_no_pseudogenes():
    chance = random.Random(0)
    rrna = "".join(chance.choices(SENSE, k=57))
    records = {f"r{i}": rrna for i in range(30)} | {"x": rrna[:80] + rrna[81:]}
    assert set(find_outgroups(records)["label"]) == {"ingroup"}
