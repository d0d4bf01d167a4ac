"""The strand and the genetic code, as given and as learned from the input."""

import random
import subprocess
import sys

import pytest
from Bio.Data.CodonTable import unambiguous_dna_by_id
from Bio.Seq import translate
from simulate_transcripts import mrna, noncoding, reverse_complement
from transcript_tools import simulate, write_fasta

from nucsift import NucsiftError, UsageError, classify_transcripts, evaluate_models, train_model
from nucsift.coding.transcripts import recoding_of
from nucsift.core.genetic_codes import CODONS

MRNAS, LNCRNAS = simulate(120)


def turned(records, every):
    return {
        name: reverse_complement(text) if number % every == 0 else text
        for number, (name, text) in enumerate(records.items())
    }


def recoded(count, swaps):
    """Simulated mRNAs with some codons swapped and TGA as the stop, and the CDS of each."""
    chance, records, genes = random.Random(1), {}, []
    for number in range(count):
        text, start, end = mrna(chance, 400)
        codons = (text[place : place + 3] for place in range(start - 1, end - 3, 3))
        genes.append("".join(swaps.get(codon, codon) for codon in codons) + "TGA")
        records[f"m{number}"] = text[: start - 1] + genes[-1] + text[end:]
    return records, genes


CILIATE, CILIATE_GENES = recoded(110, {"CAA": "TAA", "CAG": "TAG"})


@pytest.mark.parametrize("code", [2, 5, 6, 10, 12])
def test_a_recoded_codon_means_the_same_in_the_standard_code(code):
    own, standard = (unambiguous_dna_by_id[number].forward_table for number in (code, 1))
    for codon, other in zip(CODONS, recoding_of(code), strict=False):
        assert own.get(codon) == standard.get(CODONS[other])


@pytest.mark.parametrize(
    ("records", "strand"),
    [
        (MRNAS | LNCRNAS, "forward"),
        (turned(MRNAS, 8) | LNCRNAS, "forward"),  # Antisense lncRNAs.
        (LNCRNAS, "forward"),
        (turned(MRNAS | LNCRNAS, 2), "both"),
        (turned(MRNAS, 1), "both"),
    ],
)
def test_the_strand_is_learned(records, strand):
    calls = classify_transcripts(records)
    assert (calls.about["strand"], calls.about["code"]) == (strand, 1)
    assert calls["label"] == classify_transcripts(records, strand=strand, code=1)["label"]


def test_a_sorted_file_is_read_as_a_shuffled_one():
    forward, _ = simulate(1200, seed=2)
    records = [
        *forward.items(),
        *((f"r{name}", reverse_complement(text[3:])) for name, text in forward.items()),
    ]
    assert classify_transcripts(records).about["strand"] == "both"
    assert classify_transcripts(iter(records[::-1])).about["strand"] == "both"


def test_a_pipe_is_read_as_its_file(tmp_path, cli):
    path = write_fasta(tmp_path / "contigs.fa", turned(MRNAS, 2))
    command = [sys.executable, "-m", "nucsift", "coding", "-"]
    piped = subprocess.run(command, input=path.read_text(), capture_output=True, text=True, check=True)
    assert piped.stdout == cli("coding", path).stdout
    assert "--strand both --code 1" in piped.stderr


@pytest.mark.parametrize("records", [CILIATE, turned(CILIATE, 2)])
def test_the_ciliate_code_is_learned(records):
    calls = classify_transcripts(records, sequences=True)
    assert calls.about["code"] == 6
    right = [
        ours == translate(gene[:-3], 6) for ours, gene in zip(calls["protein"], CILIATE_GENES, strict=True)
    ]
    assert sum(right) >= 0.9 * len(right)


def test_long_lncrnas_are_no_ciliate_genes():
    chance = random.Random(0)
    assert classify_transcripts({str(n): noncoding(chance, 20_000) for n in range(60)}).about["code"] == 1


@pytest.mark.parametrize(("code", "swaps"), [(10, {"TGC": "TGA"}), (12, {"CTG": "CTC", "TCG": "CTG"})])
def test_proteins_are_in_the_code_given(code, swaps):
    records, genes = recoded(10, swaps)
    calls = classify_transcripts(records, code=code, sequences=True)
    assert calls["protein"] == [translate(cds, code).removesuffix("*") for cds in calls["cds"]]
    assert sum(gene[300:-3] in cds for gene, cds in zip(genes, calls["cds"], strict=True)) == 10


@pytest.mark.parametrize("code", [7, "ciliate", 1.5])
def test_an_unknown_code_is_refused(code):
    with pytest.raises(UsageError, match="code"):
        classify_transcripts(MRNAS, code=code)


def test_evaluate_learns_from_the_mrnas():
    about = evaluate_models(turned(CILIATE, 2), LNCRNAS).about
    assert (about["strand"], about["code"]) == ("both", 6)
    assert about["errors"][0]["error"] < 0.1


def test_train_refuses_mrnas_that_the_code_does_not_fit():
    chance = random.Random(0)
    many_stops = {codon: chance.choice(("TAA", "TAG")) for codon in ("CAA", "CAG", "GAA", "GAG", "AAG")}
    with pytest.raises(NucsiftError, match="no ORF to speak of in genetic code 1"):
        train_model(recoded(110, many_stops)[0], LNCRNAS, code=1)


def with_errors(records, rate):
    chance = random.Random(0)

    def read(base):
        return chance.choice(("", base + "C", "A")) if chance.random() < rate else base

    return {name: "".join(map(read, text)) for name, text in records.items()}


def test_raw_reads_are_recognised_and_judged_as_such():
    chance = random.Random(0)
    long_mrnas = {f"m{number}": mrna(chance, 600)[0] for number in range(400)}
    reads = with_errors(long_mrnas, 0.1)
    learned, given = classify_transcripts(reads), classify_transcripts(reads, reads="accurate")
    assert (learned.about["reads"], given.about["reads"]) == ("raw", "accurate")
    assert learned.about["noncoding"] < min(given.about["noncoding"] / 2, 80)
    assert all(learned["note"])
    assert classify_transcripts(with_errors(LNCRNAS, 0.1), reads="raw").about["coding"] < 25
    for accurate in (long_mrnas, with_errors(long_mrnas, 0.002), LNCRNAS):
        assert classify_transcripts(accurate).about["reads"] == "accurate"
