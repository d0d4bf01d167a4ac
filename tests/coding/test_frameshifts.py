"""ORFs that change frame, and ORFs that are cut."""

import random
import re

import pytest
from Bio.Seq import translate
from hypothesis import given
from simulate_transcripts import cds, mrna, noncoding, reverse_complement
from transcript_tools import dna, simulate

from nucsift import classify_transcripts

CHANCE = random.Random(0)
LEADER, TRAILER = "CCGCTAGCCACC", noncoding(CHANCE, 300)
FIRST, SECOND = cds(CHANCE, 500)[:-3], cds(CHANCE, 500)[3:]


def call(source, **options):
    table = classify_transcripts(source, sequences=True, **options)
    return {name: table[name][0] for name in table}


def fastq(path, reads, quality):
    path.write_text(
        "".join(f"@{n}\n{read}\n+\n{chr(33 + quality) * len(read)}\n" for n, read in enumerate(reads))
    )
    return path


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("GAGGGAAAC" + "TC", "GAGGGAAAC" + "CTC"),  # G GGA AAC, and one base back.
        ("TGGTGCTCC" + "TGAT", "TGGTGCTCC" + "GAT"),  # Antizyme: one base on.
    ],
)
@pytest.mark.parametrize("turn", [str, reverse_complement])
def test_a_slippery_site_is_read_through_exactly(written, read, turn):
    text = LEADER + FIRST + written + SECOND + TRAILER
    row = call({"x": turn(text)}, strand="both")
    site = len(LEADER + FIRST) + 9
    assert (row["cds"], row["orf_type"]) == (FIRST + read + SECOND, "complete")
    assert row["protein"] == translate(FIRST + read + SECOND, to_stop=True)
    assert row["note"].endswith(f" at {site if turn is str else len(text) - site + 1}")


@pytest.mark.parametrize("damaged", [FIRST[:-1], FIRST + "C"], ids=["deletion", "insertion"])
def test_an_indel_is_read_through_in_a_read_and_only_noted_in_an_assembly(tmp_path, damaged):
    text = LEADER + damaged + SECOND + TRAILER
    row, protein = call(fastq(tmp_path / "in.fq", [text], 25)), translate(FIRST + SECOND, to_stop=True)
    assert (row["orf_start"], row["orf_end"]) == (len(LEADER) + 1, len(text) - len(TRAILER))
    assert (row["protein"][:470], row["protein"][-470:]) == (protein[:470], protein[-470:])
    assert row["protein"].count("X") == 1
    assert abs(int(re.fullmatch(r"read through a frameshift near (\d+)", row["note"])[1]) - 1509) < 60
    for source in ({"x": text}, fastq(tmp_path / "perfect.fq", [text], 60)):
        assert call(source)["note"].startswith("possible frameshift")
        assert len(call(source)["protein"]) < 600


def test_an_indel_in_a_long_homopolymer_is_read_through():
    assert "read through" in call({"x": LEADER + FIRST + "A" * 10 + SECOND + TRAILER})["note"]


def test_intact_reads_keep_their_orfs(tmp_path):
    mrnas = simulate(100)[0]
    reads = classify_transcripts(fastq(tmp_path / "in.fq", mrnas.values(), 25), sequences=True)
    assert reads["cds"] == classify_transcripts(mrnas, sequences=True)["cds"]


@given(dna, dna)
def test_a_joined_cds_is_whole_codons_without_an_inner_stop(tmp_path_factory, middle, end):
    text = FIRST[:900] + middle + SECOND[:900] + end
    row = call(fastq(tmp_path_factory.mktemp("reads") / "in.fq", [text], 20), strand="forward", code=1)
    assert len(row["cds"]) % 3 == 0
    assert "*" not in translate(row["cds"])[:-1]


def test_a_cut_cds_is_partial_and_a_whole_one_keeps_its_start():
    genes = [mrna(random.Random(seed), 500) for seed in range(100)]
    cut = classify_transcripts([(str(n), text[start + 299 :]) for n, (text, start, _) in enumerate(genes)])
    whole = classify_transcripts([(str(n), text) for n, (text, _, _) in enumerate(genes)])
    assert cut["orf_type"].count("5'-partial") >= 55  # Simulated proteins are random, so the hardest.
    assert sum(found == start for found, (_, start, _) in zip(whole["orf_start"], genes, strict=True)) >= 90
