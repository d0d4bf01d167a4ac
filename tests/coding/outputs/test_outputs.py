import subprocess

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Seq import translate
from Bio.SeqUtils.IsoelectricPoint import IsoelectricPoint
from hypothesis import given
from hypothesis import strategies as st
from transcript_tools import batch_of, dna

from nucsift.coding.inputs import Records
from nucsift.coding.outputs.protein import fickett_scores, isoelectric_points
from nucsift.core.sequences import SequenceBatch


def read_fasta(path):
    return {record.id: str(record.seq) for record in SeqIO.parse(path, "fasta")}


@given(texts=st.lists(dna, min_size=1, max_size=4))
def test_fickett_matches_cpat(texts):
    fickett = pytest.importorskip("cpmodule.fickett")
    assert fickett_scores(batch_of(texts)) == pytest.approx([fickett.fickett_value(text) for text in texts])


@given(st.lists(st.text("ACDEFGHIKLMNPQRSTVWYX", max_size=60), min_size=1, max_size=4))
def test_isoelectric_points_match_biopython(proteins):
    expected = [IsoelectricPoint(protein).pi() if protein else 0 for protein in proteins]
    assert isoelectric_points(batch_of(proteins)) == pytest.approx(expected, abs=1e-3)


def test_sequence_outputs(cli, examples, tmp_path):
    names = ("proteins", "cds", "coding-fasta", "noncoding-fasta")
    rows = cli(
        "coding", examples / "transcripts.fasta", *(f"--{name}={tmp_path / name}" for name in names)
    ).rows
    given_records = read_fasta(examples / "transcripts.fasta")
    proteins, orfs, coding, noncoding = (read_fasta(tmp_path / name) for name in names)
    assert coding | noncoding == given_records
    assert list(coding) == [f"mrna{number}" for number in range(1, 6)]
    spans = {row["id"]: slice(int(row["orf_start"]) - 1, int(row["orf_end"])) for row in rows}
    assert orfs == {name: given_records[name][spans[name]] for name in coding}
    assert proteins == {name: translate(orf, to_stop=True) for name, orf in orfs.items()}


def test_an_annotation_gives_the_calls_of_its_transcripts(cli, examples, tmp_path):
    text = (examples / "annotation.gtf").read_text()
    (tmp_path / "unstranded.gtf").write_text(text.replace("\t-\t", "\t.\t"))
    expected = cli("coding", examples / "transcripts.fasta").rows
    stranded, unstranded = (
        cli("coding", path, "--genome", examples / "genome.fasta").rows
        for path in (examples / "annotation.gtf", tmp_path / "unstranded.gtf")
    )
    assert [list(row.values())[:10] for row in stranded] == [
        [*list(row.values())[:9], f"gene{number}"] for number, row in enumerate(expected, 1)
    ]
    assert [row["label"] for row in unstranded] == [row["label"] for row in expected]
    assert [row["strand"] for row in unstranded[::2]] == list("+-++-")


@pytest.mark.parametrize(
    "name",
    [
        "example",
        "unstranded",
        "cufflinks/transcripts.gtf",
        "human_chr9_1M/ensembl91.gtf",
        "ensembl_gff3/multi.gff3",
    ],
)
def test_gffread_translates_our_gtf_to_our_proteins(cli, examples, program, request, tmp_path, name):
    annotation, genome = examples / "annotation.gtf", examples / "genome.fasta"
    if "/" in name:
        annotation = request.getfixturevalue("shared_data") / "samples/transcripts" / name
        genome = next(annotation.parent.glob("*genome.fa"))
    (tmp_path / "in").write_text(
        annotation.read_text().replace("\t-\t", "\t.\t" if name == "unstranded" else "\t-\t")
    )
    (tmp_path / "genome.fa").write_bytes(genome.read_bytes())
    assert cli(
        "coding",
        tmp_path / "in",
        "--genome",
        genome,
        "--gtf",
        tmp_path / "out.gtf",
        "--proteins",
        tmp_path / "ours",
    ).rows
    subprocess.run(
        [program("gffread"), "-y", "theirs", "-g", "genome.fa", "out.gtf"], cwd=tmp_path, check=True
    )
    assert read_fasta(tmp_path / "ours") == read_fasta(tmp_path / "theirs") != {}


def test_a_gene_is_coding_if_any_transcript_is(cli, examples, tmp_path):
    text = (examples / "transcripts.fasta").read_text().replace("gene=gene2 ", "gene=gene3 ")
    (tmp_path / "in.fa").write_text(text + ">lone\nNNN\n")
    rows = cli("coding", tmp_path / "in.fa", "--genes", "-", "-o", tmp_path / "calls").rows
    assert [list(row.values())[:2] + list(row.values())[3:] for row in (rows[1], rows[2], rows[-1])] == [
        ["gene3", "coding", "2", "1", "mrna2"],
        ["gene4", "noncoding", "1", "0", "lnc2"],
        ["lone", "unscored", "1", "0", ""],
    ]


@pytest.mark.parametrize(
    ("header", "gene"),
    [
        ("STRG.1.1 gene=STRG.1", "STRG.1"),
        ("ENST1.1 cdna chromosome:X gene:ENSG1.2 gene_biotype:lncRNA", "ENSG1.2"),
        ("ENSMUST1.1|ENSMUSG7.3|-|", "ENSMUSG7.3"),
        ("TRINITY_DN1_c0_g2_i3 len=300", "TRINITY_DN1_c0_g2"),
        ("comp7_c0_seq2", "comp7_c0"),
        ("NM_1 a pseudogene: processed", None),
    ],
)
def test_genes_named_in_headers(header, gene):
    assert Records(SequenceBatch.from_strings([header], [""])).genes == [gene]


def test_cpat_format(cli, examples):
    own = cli("coding", examples / "transcripts.fasta").rows
    rows = cli("coding", examples / "transcripts.fasta", "--format", "cpat").rows
    assert (
        " ".join(rows[0])
        == "seq_ID ID mRNA ORF_strand ORF_frame ORF_start ORF_end ORF Fickett Hexamer Coding_prob"
    )
    for row, expected in zip(rows, own, strict=True):
        start, end = int(expected["orf_start"]), int(expected["orf_end"])
        assert list(row.values())[:4] == [expected["id"], expected["id"] + "_ORF_1", expected["length"], "+"]
        assert list(map(int, list(row.values())[4:8])) == [(start - 1) % 3 + 1, start, end, end - start + 1]
        assert row["Coding_prob"] == expected["probability"]
    hexamers = np.array([float(row["Hexamer"]) for row in rows])
    assert hexamers[::2].min() > max(hexamers[1::2].mean(), 0)


def test_cpc2_format(cli, examples, tmp_path):
    (tmp_path / "in.fa").write_text((examples / "transcripts.fasta").read_text() + ">none\n" + "TAAC" * 50)
    rows = cli("coding", tmp_path / "in.fa", "--format", "cpc2", "--proteins", tmp_path / "proteins").rows
    protein = read_fasta(tmp_path / "proteins")["mrna1"]
    assert (
        " ".join(rows[0])
        == "#ID transcript_length peptide_length Fickett_score pI ORF_integrity coding_probability label"
    )
    assert (int(rows[0]["peptide_length"]), rows[0]["ORF_integrity"]) == (len(protein) + 1, "1")
    assert float(rows[0]["pI"]) == pytest.approx(IsoelectricPoint(protein).pi(), abs=1e-3)
    assert [rows[-1][key] for key in ("peptide_length", "pI", "ORF_integrity", "label")] == [
        "0",
        "0",
        "-1",
        "noncoding",
    ]
