import json

import pytest
from Bio import AlignIO, SeqIO

PLANTED = {"intruder_1", "intruder_2", *(f"contaminant_{i}" for i in range(1, 6))}


@pytest.fixture
def family(examples):
    return examples / "family.fasta"


def flagged(rows):
    return {row["id"] for row in rows if row["label"] == "outgroup"}


def fasta(path):
    return {record.description: str(record.seq) for record in SeqIO.parse(path, "fasta")}


def test_the_example(cli, family, tmp_path):
    outcome = cli("outgroups", family, "--summary", tmp_path / "summary.json")
    header = "id length label score p_value nearest_id nearest_identity note name marker flags"
    assert " ".join(outcome.rows[0]) == header
    assert [row["id"] for row in outcome.rows] == [name.split()[0] for name in fasta(family)]
    assert flagged(outcome.rows) == PLANTED
    assert outcome.stderr.endswith(
        "104 records, judged as one family (see --rank): 96 ingroup, 7 outgroup, 1 unscored\n"
    )
    result = json.loads((tmp_path / "summary.json").read_text())["result"]
    assert (result["alpha"], result["regions"][0]["sites"]) == (0.02, 651)


@pytest.mark.parametrize("options", [[], ["--method", "esk", "--layers", "8,2", "--epochs", "2"]])
def test_threads_change_no_byte(cli, family, options):
    one, two = (cli("outgroups", family, "--threads", threads, *options) for threads in (1, 2))
    assert len(one.rows) == 104
    assert one.stdout == two.stdout


def test_records_are_sorted_into_files_as_they_came(cli, family, tmp_path):
    records = {name: f"--{sequence.lower()}" for name, sequence in fasta(family).items()}
    given, inside, outside = (tmp_path / name for name in ("given.fa", "in.fa", "out.fa"))
    given.write_text("".join(f">{name}\r\n{sequence}\r\n" for name, sequence in records.items()))
    assert cli("outgroups", given, "--ingroup", inside, "--outgroup", outside).status == 0
    del records["failed_read simulated"]
    assert fasta(outside) == {name: s for name, s in records.items() if name.split()[0] in PLANTED}
    assert fasta(inside) == {name: s for name, s in records.items() if name.split()[0] not in PLANTED}


def test_the_written_alignment_can_be_given_back(cli, family, tmp_path):
    path = tmp_path / "aligned.fa"
    first = {row["id"]: row for row in cli("outgroups", family, "--alignment", path).rows}
    alignment = {record.id: record.seq for record in AlignIO.read(path, "fasta")}
    original = SeqIO.to_dict(SeqIO.parse(family, "fasta"))
    assert alignment["genus3_species1_2"] == "-" * 200 + original["genus3_species1_2"].seq + "-" * 231
    assert alignment["genus1_species2_1"] == original["genus1_species2_1"].seq.reverse_complement()
    again = cli("outgroups", path, "--aligned").rows
    assert len(again) == 103
    for row in again:
        assert float(row["score"]) == pytest.approx(float(first[row["id"]]["score"]), abs=0.3)


def test_a_reference_judges_one_record(cli, family, tmp_path):
    records = list(SeqIO.parse(family, "fasta"))
    SeqIO.write(records[:96], tmp_path / "trusted.fa", "fasta")
    SeqIO.write(records[-1], tmp_path / "new.fa", "fasta")
    assert flagged(cli("outgroups", tmp_path / "new.fa", "--reference", tmp_path / "trusted.fa").rows) == {
        records[-1].id
    }


def test_a_table_with_two_markers(cli, family, tmp_path):
    lines = [
        f"{r.id},{'COI-5P' if i % 8 else '12S'},{r.seq}\n" for i, r in enumerate(SeqIO.parse(family, "fasta"))
    ]
    path = tmp_path / "table.csv"
    path.write_text("id,marker,sequence\n" + "".join(lines))
    both = cli("outgroups", path)
    assert "COI-5P (91), 12S (12)" in both.stderr
    assert cli("outgroups", path, "--marker", "coi").rows == [row for i, row in enumerate(both.rows) if i % 8]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (
            ["--aligned"],
            1,
            "not an alignment: 'genus1_species1_1' has 651 columns and 'genus3_species1_2' has 220",
        ),
        (["--aligned", "--alignment", "/dev/null"], 2, "leave out one of them"),
        (["--epochs", "3"], 2, "add --method esk"),
        (["--method", "esk", "--layers", "big"], 2, "--layers"),
        (["--alpha", "5"], 2, "alpha must be"),
    ],
)
def test_failures_are_one_line(cli, family, options, status, message):
    outcome = cli("outgroups", family, *options)
    assert outcome.status == status
    assert message in outcome.error


@pytest.mark.parametrize(
    "name",
    [
        "bold_v4_combined_chelon.tsv",
        "genbank_fish_12s.gb",
        "aligned_bold_coregonus.fas",
        "ncbi_candida_its.fasta",
    ],
)
def test_real_downloads_are_mostly_ingroup(cli, shared_data, name):
    labels = [row["label"] for row in cli("outgroups", shared_data / "samples" / "barcodes" / name).rows]
    assert labels.count("ingroup") > 0.7 * len(labels)
