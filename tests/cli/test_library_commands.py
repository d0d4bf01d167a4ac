import json
import subprocess

import pytest
import simulate_library
from library_tools import library, relabelled, write_table
from simulate_library import RANKS, mutate

from nucsift.io.library.read import read_library

MISLABELLED = {"SIM0018": "species", "SIM0051": "genus", "SIM0078": "order"}


@pytest.fixture
def example(examples):
    return examples / "library.tsv"


@pytest.fixture
def queries(examples):
    return examples / "queries.fasta"


def test_the_examples_are_what_their_script_makes(examples, tmp_path, monkeypatch):
    monkeypatch.setattr(simulate_library, "__file__", str(tmp_path / "script.py"))
    simulate_library.main()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        name: (examples / name).read_text() for name in ("library.tsv", "queries.fasta")
    }


def test_audit_of_the_example(cli, example, tmp_path):
    rows = cli("audit", example, "--summary", tmp_path / "summary.json").rows
    assert " ".join(rows[0]).startswith(
        "id verdict rank given suggested score nearest_id nearest_identity note"
    )
    assert [row["id"] for row in rows] == read_library(example).ids
    assert {row["id"]: row["rank"] for row in rows if row["verdict"] == "mislabelled"} == MISLABELLED
    verdicts = json.loads((tmp_path / "summary.json").read_text())["result"]["verdicts"]
    assert verdicts == {"ok": 122, "mislabelled": 3, "ambiguous": 2, "unverifiable": 1}


@pytest.mark.parametrize("form", ["sintax", "dada2", "qiime2"])
def test_the_clean_library_reads_back_without_the_mislabelled(cli, example, tmp_path, form):
    assert cli("audit", example, "--clean", tmp_path / "clean.fasta", "--clean-format", form).status == 0
    taxonomy = tmp_path / "clean.taxonomy.tsv" if form == "qiime2" else None
    clean, original = read_library(tmp_path / "clean.fasta", taxonomy=taxonomy), read_library(example)
    kept = [row for row, name in enumerate(original.ids) if name not in (*MISLABELLED, "SIM0086", "SIM0116")]
    assert (clean.ranks, clean.lineages) == (RANKS, [original.lineages[row] for row in kept])
    assert form == "dada2" or clean.ids == [original.ids[row] for row in kept]
    changed = [
        row for place, row in enumerate(kept) if clean.batch.sequence(place) != original.batch.sequence(row)
    ]
    assert [original.ids[row] for row in changed] == ["SIM0031"]  # The reversed record.


def test_awkward_names_do_not_break_the_clean_forms(cli, tmp_path):
    records = [record | {"id": "a; b", "family": "", "genus": "Gadus (L., 1758)"} for record in library()[:2]]
    path, clean = write_table(tmp_path / "library.tsv", [*records, library()[40]]), tmp_path / "clean.fa"
    order, species = records[0]["order"], records[0]["species"].replace(" ", "_")
    expected = {
        "sintax": f">a_b;tax=o:{order},g:Gadus_L._1758_,s:{species};",
        "dada2": f">{order};Incertae_sedis;Gadus_L._1758_;{species};",
        "qiime2": ">a_b_2",
    }
    for form, header in expected.items():
        assert cli("audit", path, "--clean", clean, "--clean-format", form).status == 0
        assert clean.read_text().splitlines()[2] == header


def test_vsearch_reads_the_clean_library_and_writes_as_we_do(cli, example, queries, tmp_path, program):
    vsearch, clean, calls = program("vsearch"), tmp_path / "clean.fasta", tmp_path / "calls.tsv"
    cli("audit", example, "--clean", clean)
    options = ["--db", clean, "--tabbedout", calls, "--sintax_cutoff", "0.8", "--threads", "1", "--quiet"]
    subprocess.run([vsearch, "--sintax", queries, *options], check=True)
    theirs = calls.read_text().splitlines()[0].split("\t")
    ours = (
        cli("identify", queries, "--reference", clean, "--format", "sintax")
        .stdout.splitlines()[0]
        .split("\t")
    )
    assert ours[2:] == theirs[2:]
    assert [name[:-6] for name in ours[1].split(",")] == [name[:-6] for name in theirs[1].split(",")]


def test_identify_of_the_example(cli, example, queries):
    rows = cli("identify", queries, "--reference", example).rows
    assert list(rows[0])[:9] == ["id", *RANKS, "confidence", "nearest_id", "nearest_identity", "note"]
    assert {row["id"]: sum(bool(row[rank]) for rank in RANKS) for row in rows} == {
        "known_species": 4,
        "reversed_fragment": 4,
        "new_species": 3,
        "new_genus": 2,
        "shared_haplotype": 3,
        "unrelated": 0,
    }


def test_qiime2_calls(cli, example, queries):
    plain = cli("identify", queries, "--reference", example).rows
    rows = cli("identify", queries, "--reference", example, "--format", "qiime2").rows
    taxon = f"o__{plain[3]['order']}; f__{plain[3]['family']}"
    assert rows[3] == {"Feature ID": "new_genus", "Taxon": taxon, "Confidence": plain[3]["confidence"]}
    assert rows[5]["Taxon"] == "Unassigned"


def test_a_saved_reference(cli, example, queries, tmp_path):
    saved = tmp_path / "saved.reference"
    assert cli("identify", "--reference", example, "--save-reference", saved).status == 0
    assert (
        cli("identify", queries, "--reference", saved).rows
        == cli("identify", queries, "--reference", example).rows
    )
    saved.write_bytes(saved.read_bytes()[:-100])
    assert "truncated or damaged" in cli("identify", queries, "--reference", saved).error


def test_threads_change_no_byte(cli, tmp_path):
    records = library((3, 4, 6, 8, 4))
    records[::50] = [relabelled(record, records[number * 7]) for number, record in enumerate(records[::50])]
    path, reads = write_table(tmp_path / "library.tsv", records), tmp_path / "reads.fasta"
    reads.write_text("".join(f">{r['id']}\n{mutate(r['sequence'], 0.02)}\n" for r in records))
    for arguments in (["audit", path], ["identify", reads, "--reference", path]):
        one, two = (cli(*arguments, "--threads", threads) for threads in (1, 2))
        assert len(one.rows) == len(records)
        assert one.stdout == two.stdout


def test_faults(cli, example, queries, tmp_path):
    (empty := tmp_path / "empty.fasta").touch()
    assert "the file is empty" in cli("identify", empty, "--reference", example).error
    assert "no lineages" in cli("identify", queries, "--reference", queries).error
    assert "no lineages" in cli("audit", queries, "--clean", tmp_path / "clean.fasta").error
    assert list(tmp_path.iterdir()) == [empty]
    for arguments in (
        ["audit", example, "--code", "7"],
        ["audit", example, "--clean-taxonomy", tmp_path / "x"],
        ["audit", example, "--clean", example],
        ["identify", "--reference", example],
        ["identify", queries, "--reference", example, "--confidence", "80"],
    ):
        assert cli(*arguments).status == 2
