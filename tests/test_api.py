"""Whatever the command line can write, Python can, from whatever holds the sequences."""

import csv
import io
import json
import shutil
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from Bio import SeqIO
from threadpoolctl import threadpool_info

import nucsift
from nucsift import Table, UsageError, classify_transcripts
from nucsift.core.parallel import one_blas_thread


@pytest.fixture(autouse=True)
def _among_the_examples(examples, tmp_path, monkeypatch):
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def text(table):
    nucsift.write_table(table, stream := io.BytesIO())
    return stream.getvalue().decode()


def forms(path):
    """One FASTA file in every form that a notebook may hold it in."""
    records = list(SeqIO.parse(path, "fasta"))
    columns = {"id": [record.id for record in records], "sequence": [str(record.seq) for record in records]}
    frame = pd.DataFrame(columns)
    return [
        columns,
        {name: np.array(column) for name, column in columns.items()},
        dict(frame.items()),
        frame.rename(columns={"id": "ID", "sequence": "Seq"}),
        frame.set_index("id"),
        frame.set_index("id").sequence,
        pl.DataFrame(columns),
        pl.LazyFrame(columns),
        iter(records),
        SeqIO.to_dict(records),
        {record.id: record.seq for record in records},
    ]


def test_sequences_in_any_form_give_the_files_result():
    reference = nucsift.load_reference("library.tsv")
    for path, function in {
        "transcripts.fasta": classify_transcripts,
        "family.fasta": nucsift.find_outgroups,
        "queries.fasta": lambda queries: nucsift.identify_barcodes(queries, reference),
    }.items():
        expected = text(function(path))
        assert [text(function(form)) for form in forms(path)] == [expected] * 11


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_sequence_is_empty_and_not_three_bases(missing):
    calls = classify_transcripts(pd.Series(["ACGT", missing], ["a b", 7], dtype=object))
    assert (calls["id"], list(calls["length"]), calls["note"][1]) == (["a b", "7"], [4, 0], "empty sequence")
    assert classify_transcripts(pl.Series(["ACGT", None]))["id"] == ["0", "1"]


def test_a_records_description_is_read_as_a_header():
    records = SeqIO.parse(io.StringIO(">a gene=g\nACGT\n>b gene=g\nACGT\n"), "fasta")
    genes = classify_transcripts(records, genes=True).details["genes"]
    assert (genes["gene_id"], genes["transcripts"]) == (["g"], [2])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"id": ["a", "b"], "sequence": ["ACGT"]}, "differ in length"),
        ({"id": ["a"], "protein": ["ACGT"]}, "no sequence column among id, protein"),
        (["ACGT" * 9], "taken as a path"),
        (7, "int objects hold no"),
        ([], "no sequences"),
    ],
)
def test_other_objects_are_refused(source, cause):
    with pytest.raises(nucsift.NucsiftError, match=cause):
        classify_transcripts(source)


@pytest.mark.parametrize("form", nucsift.defaults.CODING_FORMATS)
def test_coding_writes_what_the_command_does(cli, tmp_path, form):
    names = ("output", "genes", "proteins", "cds", "coding_fasta", "noncoding_fasta", "gtf")
    options = [f"--{name.replace('_', '-')}={name}.cli" for name in names]
    cli("coding", "annotation.gtf", "--genome=genome.fasta", f"--format={form}", *options)
    source = {"transcripts": "annotation.gtf", "genome": "genome.fasta", "format": form}
    streamed = classify_transcripts(**source, **{name: f"{name}.py" for name in names})
    for name in names:
        assert (tmp_path / f"{name}.py").read_text() == (tmp_path / f"{name}.cli").read_text() != ""
    kept = classify_transcripts(**source)
    assert text(kept) == (tmp_path / "output.cli").read_text()
    assert (streamed.row_count, list(streamed), streamed.about) == (
        0,
        list(kept),
        kept.about | {"proteins": 5},
    )


def test_a_clean_library_a_summary_and_a_report(cli, tmp_path):
    cli("audit", "library.tsv", "--clean=cli.fasta", "--clean-format=qiime2", "--summary=cli.json")
    audit = nucsift.audit_library(pd.read_csv("library.tsv", sep="\t"))
    nucsift.save_library(
        nucsift.clean_library(audit), "py.fasta", format="qiime2", taxonomy="py.taxonomy.tsv"
    )
    nucsift.write_summary(audit, "py.json")
    nucsift.write_report(audit, "audit.html")
    for ending in ("fasta", "taxonomy.tsv"):
        assert (tmp_path / f"py.{ending}").read_text() == (tmp_path / f"cli.{ending}").read_text()
    ours, theirs = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("py", "cli"))
    assert (list(ours), ours["result"]["verdicts"]) == (list(theirs), theirs["result"]["verdicts"])
    assert "3 of 128 records mislabelled" in (tmp_path / "audit.html").read_text()


def test_reports_of_results_in_memory(tmp_path):
    nucsift.write_report(classify_transcripts("transcripts.fasta", format="cpat"), "coding.html")
    nucsift.write_report(nucsift.identify_barcodes("queries.fasta", "library.tsv"), "identify.html")
    assert "5 of 10 transcripts" in (tmp_path / "coding.html").read_text()
    assert "of 6 queries named" in (tmp_path / "identify.html").read_text()


def test_what_cannot_apply_or_would_replace_an_input_is_an_error(tmp_path):
    audit = nucsift.audit_library("library.tsv")
    library = nucsift.clean_library(audit)
    for call in (
        lambda: classify_transcripts(tmp_path.glob("transcripts.*"), coding_fasta="transcripts.fasta"),
        lambda: nucsift.find_outgroups("family.fasta", ingroup="family.fasta"),
        lambda: nucsift.identify_barcodes("queries.fasta", "library.tsv", output="library.tsv"),
        lambda: nucsift.identify_barcodes("queries.fasta", library, format="sintax"),
        lambda: nucsift.audit_library(library, marker="COI"),
        lambda: nucsift.save_library(library, "out", taxonomy="lineages"),
        lambda: nucsift.write_report(audit.take(np.arange(3)), "out"),
        lambda: nucsift.write_table(audit, io.StringIO()),
    ):
        with pytest.raises(UsageError):
            call()


def test_integers_stay_integers():
    calls = classify_transcripts([*SeqIO.parse("transcripts.fasta", "fasta"), ("empty", "")])
    assert pd.DataFrame(calls).to_csv(columns=["orf_start"]).splitlines()[1::10] == ["0,78", "10,"]
    assert calls.to_pandas()["orf_start"].dtype == "Int64"
    assert pl.DataFrame(calls)["orf_start"].dtype == pl.Int64


def test_a_table_shows_its_ends():
    table = Table({"id": ["<b>", *"x" * 998, "y" * 99], "n": np.arange(1000)})
    lines = repr(table).splitlines()
    assert [line.split()[-1] for line in lines[:-1]] == ["n", *"01234…", "995", "996", "997", "998", "999"]
    assert (lines[-1], max(map(len, lines))) == ("[1,000 rows, 2 columns]", 45)
    assert "<td>&lt;b&gt;</td>" in table._repr_html_()


def test_the_hosts_blas_threads_come_back_whichever_call_ends_first():
    if not any("numpy.libs" in pool["filepath"] for pool in threadpool_info()):
        pytest.skip("needs the OpenBLAS of NumPy's Linux wheels")

    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy.libs" in pool["filepath"]}

    has_started, may_end = threading.Event(), threading.Event()

    def other_call():
        with one_blas_thread():
            has_started.set()
            may_end.wait()

    before = blas_threads()
    with one_blas_thread():
        (other := threading.Thread(target=other_call)).start()
        has_started.wait()
    meanwhile = blas_threads()
    may_end.set()
    other.join()
    assert (meanwhile, blas_threads()) == ({1}, before)


def test_the_hosts_csv_limit_comes_back(tmp_path):
    limit = csv.field_size_limit()
    (tmp_path / "long.csv").write_text(f'id,genus,sequence\na,Gadus,"{"ACGT" * 50_000}"\n')
    assert "too long" in nucsift.audit_library("long.csv")["note"][0]
    assert csv.field_size_limit() == limit
