"""Transcripts that break the usual rules: repeats, selenoproteins, mitochondrial mRNAs and noisy reads."""

import gzip
import random

import pytest
from Bio.Seq import translate
from Bio.SeqIO.FastaIO import SimpleFastaParser
from simulate_transcripts import cds, noncoding, reverse_complement
from transcript_tools import simulate

from nucsift import classify_transcripts

MRNAS, LNCRNAS = simulate(20)


@pytest.mark.parametrize("unit", ["C", "G", "CA", "GA", "GGC", "GAG", "CCCTG", "CCCGAG"])
def test_a_simple_repeat_is_no_protein(unit):
    calls = classify_transcripts({"bare": unit * 300, "with a start": f"GCCACCATG{unit * 300}TAA"})
    assert calls["label"] == ["noncoding", "noncoding"]


def test_a_protein_with_a_long_repeat_is_one():
    gene = cds(random.Random(0), 300)
    assert classify_transcripts({"polyQ": gene[:300] + "CAG" * 150 + gene[300:]})["label"] == ["coding"]


def test_a_run_of_n_is_no_repeat():
    gene = cds(random.Random(0), 300)
    calls = classify_transcripts({"scaffolded": gene[:450] + "N" * 30_000 + gene[450:]})
    assert calls["label"] == ["coding"]


def test_upstream_stop_is_in_the_frame_of_the_orf():
    gene = "GCCACC" + cds(random.Random(0), 300) + noncoding(random.Random(0), 200)
    records = {"in frame": "CCCTAG" + gene, "out of frame": "CCTAGC" + gene}
    records["reversed"] = reverse_complement(records["in frame"])
    assert classify_transcripts(records, strand="both")["upstream_stop"] == ["yes", "no", "yes"]


@pytest.mark.parametrize(("quality", "label"), [("*", "unscored"), ("?", "noncoding")])
def test_a_noisy_read_without_an_orf_is_unscored(tmp_path, quality, label):
    path = tmp_path / "reads.fastq"
    reads = {"mrna": MRNAS["m0"], "lncrna": LNCRNAS["n0"]}
    path.write_text("".join(f"@{name}\n{text}\n+\n{quality * len(text)}\n" for name, text in reads.items()))
    assert classify_transcripts(path)["label"] == ["coding", label]


def test_mitochondrial_genes_are_read_in_their_own_code(shared_data):
    with (shared_data / "samples" / "transcripts" / "mouse_mitochondrial.fasta").open() as file:
        genes = {title: text for title, text in SimpleFastaParser(file) if len(text) > 300}
    calls = classify_transcripts(genes | MRNAS | LNCRNAS, sequences=True)
    for row, text in enumerate(genes.values()):
        assert calls["label"][row] == "coding"
        assert calls["protein"][row][1:] == translate(text[3 : len(text) // 3 * 3], 2).removesuffix("*")
    assert [(note or "").startswith("mitochondrial") for note in calls["note"]].count(True) == len(genes)


def test_selenoprotein_p_is_read_through_its_ten_tgas(shared_data):
    with gzip.open(shared_data / "transcripts" / "train" / "human.coding.fa.gz", "rt") as file:
        gene = next(text for title, text in SimpleFastaParser(file) if title.startswith("NM_005410"))
    for text in (gene, reverse_complement(gene)):
        calls = classify_transcripts({"SELENOP": text}, strand="both", sequences=True)
        assert (len(calls["protein"][0]), calls["protein"][0].count("U")) == (381, 10)
        assert calls["note"] == ["selenoprotein: read through TGA"]
