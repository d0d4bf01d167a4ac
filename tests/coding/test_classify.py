import random
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from Bio.Seq import translate
from hypothesis import given
from hypothesis import strategies as st
from simulate_transcripts import cds, mrna, reverse_complement
from transcript_tools import dna, simulate, whole

from nucsift import UsageError, classify_transcripts, load_model

both_models = pytest.mark.parametrize("model", ["default", "csn-paper"])
MRNA, START, END = mrna(random.Random(3), 300)


def call(sequence, **options):
    return {name: column[0] for name, column in classify_transcripts({"t": sequence}, **options).items()}


def orf_of(row):
    return row["orf_start"], row["orf_end"], row["orf_type"]


@both_models
def test_simulated_classes_are_told_apart(model):
    mrnas, others = simulate(100)
    assert classify_transcripts(mrnas, model=model).about["coding"] >= 90
    assert classify_transcripts(others, model=model).about["noncoding"] >= 95


@both_models
def test_a_row_does_not_depend_on_its_neighbours(model):
    mrnas, others = simulate(700)
    records = [
        *mrnas.items(),
        *others.items(),
        *((f"{name}-part", text[:260]) for name, text in mrnas.items()),
    ]
    expected = pd.DataFrame(classify_transcripts(records, model=model, threads=1)).set_index("id")
    random.Random(0).shuffle(records)
    for part in (records, records[:1], records[:97]):
        found = pd.DataFrame(classify_transcripts(part, model=model, threads=2)).set_index("id")
        assert found["probability"].tolist() == expected.loc[found.index, "probability"].tolist()


@both_models
def test_not_one_bit_of_a_score_depends_on_its_place(model):
    transcripts = whole([text[:300] for records in simulate(300) for text in records.values()])
    expected, order = load_model(model).score(transcripts).log_odds, np.random.default_rng(0).permutation(600)
    for rows in (order, order[:1], order[:101]):
        np.testing.assert_array_equal(
            load_model(model).score(transcripts.select(rows)).log_odds, expected[rows]
        )


@both_models
@pytest.mark.parametrize("strand", ["forward", "both"])
@given(text=dna.filter(lambda text: len(text.replace("N", "").strip("AT")) >= 30), tail=st.integers(1, 80))
def test_a_tail_case_uracil_and_gaps_change_nothing(model, strand, text, tail):
    changed = "--" + (text + "A" * tail).lower().replace("t", "u")
    expected, found = (call(sequence, model=model, strand=strand) for sequence in (text, changed))
    assert (found["probability"], found["strand"]) == (expected["probability"], expected["strand"])


@both_models
@given(text=dna)
def test_any_reported_orf_is_what_its_type_says(model, text):
    row = call(text, model=model, strand="both", sequences=True)
    if row["orf_type"] is None:
        assert (row["orf_start"], row["cds"]) == (None, None)
        return
    bases = text[row["orf_start"] - 1 : row["orf_end"]]
    assert row["cds"] == (bases if row["strand"] == "+" else reverse_complement(bases))
    codons = re.findall("...", row["cds"])
    assert len(bases) % 3 == 0
    assert not {"TAA", "TAG", "TGA"} & set(codons[:-1])
    kinds = {(True, True): "complete", (False, True): "5'-partial", (True, False): "3'-partial"}
    assert row["orf_type"] == kinds.get((codons[0] == "ATG", codons[-1] in ("TAA", "TAG", "TGA")), "internal")


def test_orfs_of_whole_and_partial_transcripts():
    body = cds(random.Random(3), 300)[3:-3].replace("ATG", "CTG")
    assert orf_of(call(MRNA)) == (START, END, "complete")
    assert orf_of(call(f"C{body}TAGCCGC")) == (2, 898, "5'-partial")
    assert orf_of(call(f"TAGCCACCATG{body}C")) == (9, 905, "3'-partial")
    assert orf_of(call(f"GC{body}")) == (3, 896, "internal")


def test_a_start_needs_no_stop_upstream():
    assert orf_of(call("CCGCCCGCCGCCACC" + MRNA[START - 1 :]))[::2] == (16, "complete")


@both_models
@pytest.mark.parametrize("tail", ["", "A" * 40])
def test_a_stop_at_the_very_end_is_not_taken_for_a_tail(model, tail):
    assert orf_of(call(MRNA[START - 1 : END - 3] + "TAA" + tail, model=model)) == (1, 900, "complete")


@both_models
def test_both_strands(model):
    forward, turned = (
        call(MRNA, model=model),
        call(reverse_complement(MRNA), model=model, strand="both", sequences=True),
    )
    assert (turned["strand"], turned["probability"]) == ("-", forward["probability"])
    assert orf_of(turned) == (len(MRNA) - END + 1, len(MRNA) - START + 1, "complete")
    assert turned["protein"] == translate(MRNA[START - 1 : END], to_stop=True)


def test_a_frameshifted_mrna_is_coding_and_noted():
    text, start, end = mrna(random.Random(3), 1200)
    row = call(text[: (start + end) // 2] + text[(start + end) // 2 + 1 :])
    assert (row["label"], row["note"][:19]) == ("coding", "possible frameshift")


@both_models
def test_a_run_of_n_is_no_evidence_whatever_its_length(model):
    others = simulate(30)[1]
    short, long = (
        classify_transcripts(
            {name: text[:300] + "N" * run + text[300:] for name, text in others.items()}, model=model
        )
        for run in (30, 3000)
    )
    assert short["probability"].tolist() == long["probability"].tolist()
    assert long.about["coding"] == 0


@both_models
def test_an_orf_is_placed_across_runs_of_n(model):
    gapped = MRNA[:9] + "N" * 100 + MRNA[9 : START + 299] + "N" * 300 + MRNA[START + 299 :]
    table = classify_transcripts({"before": "C" * 40 + "N" * 70, "gapped": "N" * 50 + gapped}, model=model)
    assert (table["orf_start"][1], table["orf_end"][1]) == (START + 150, END + 450)


@both_models
def test_every_record_keeps_its_row(model):
    records = {
        "empty": "",
        "n": "N" * 500,
        "short": "ACGT",
        "protein": "MEELPQ" * 9,
        "no orf": "TAAC" * 90,
        "tail": "A" * 99,
        "ok": MRNA,
    }
    table = classify_transcripts(records, model=model)
    assert table["id"] == list(records)
    assert table["label"] == ["unscored"] * 4 + ["noncoding", "unscored", "coding"]
    assert [note and note[:9] for note in table["note"]] == [
        "empty seq",
        "no known ",
        "too short",
        "not nucle",
        None,
        "too short",
        None,
    ]
    assert np.isnan(table["probability"]).tolist() == [label == "unscored" for label in table["label"]]


def test_pandas_and_polars_take_the_result():
    table = classify_transcripts({"empty": "", "ok": MRNA})
    assert pl.DataFrame(table)["orf_start"].to_list() == [None, START]
    assert pd.DataFrame(table)["orf_start"].tolist()[1] == START


def test_a_genomic_scaffold_is_named_as_such(caplog):
    assert "genomic" in call("TAAC" * 50_000)["note"]
    assert "looks like a genome" in caplog.text


@pytest.mark.parametrize(
    ("name", "count"),
    [("trinity.fasta", 921), ("nanopore_cdna.fastq.gz", 393), ("human_chr9_1M/ont_directRNA.fastq", 129)],
)
def test_real_assemblies_and_reads_keep_every_record(shared_data, name, count):
    assert classify_transcripts(shared_data / "samples/transcripts" / name).row_count == count


def test_cutoff():
    assert call("TAAC" * 90, cutoff=0)["label"] == "coding"


@pytest.mark.parametrize("options", [{"strand": "reverse"}, {"cutoff": 2}, {"genome": "genome.fa"}])
def test_bad_arguments(options):
    with pytest.raises(UsageError):
        call(MRNA, **options)


def test_a_bare_sequence_is_not_taken_for_a_path():
    with pytest.raises(UsageError, match="id: sequence"):
        classify_transcripts(MRNA)


@pytest.mark.parametrize(
    ("model", "species", "limit"),
    [
        ("csn-paper", "human", 0.048),
        ("csn-paper", "mouse", 0.08),
        ("default", "human", 0.032),
        ("default", "mouse", 0.055),
    ],
)
def test_error_on_real_transcripts(shared_data, model, species, limit):
    errors = []
    for truth in ("coding", "noncoding"):
        about = classify_transcripts(
            shared_data / f"transcripts/test/{species}.{truth}.fa.gz", model=model
        ).about
        errors.append(1 - about[truth] / about["records"])
    assert np.mean(errors) <= limit
