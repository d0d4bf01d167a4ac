import csv
import shutil
import subprocess
import sys
from operator import itemgetter
from pathlib import Path

import pytest

pytest.importorskip("snakemake")


@pytest.fixture
def folder(examples, tmp_path):
    return shutil.copytree(examples, tmp_path / "my samples; $HOME")


def snakemake(examples, folder, *options):
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "-s",
        examples.parent / "workflows/Snakefile",
        "--cores",
        "2",
        "--keep-going",
        *options,
    ]
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    return subprocess.run(["env", f"PATH={path}", *command], cwd=folder, capture_output=True, text=True)


def test_it_resumes_after_a_failure_and_merges(examples, folder):
    good = (folder / "transcripts.fasta").read_text()
    (folder / "transcripts.fasta").write_text("")
    assert snakemake(examples, folder).returncode != 0
    results = folder / "results"
    assert "empty" in (results / "logs/assembly.log").read_text()
    assert sorted(path.stem for path in results.glob("*.tsv")) == ["audit", "identify", "outgroups"]
    finished = (results / "samples/annotated.tsv").stat().st_mtime_ns

    (folder / "transcripts.fasta").write_text(good)
    assert snakemake(examples, folder).returncode == 0
    assert (results / "samples/annotated.tsv").stat().st_mtime_ns == finished
    rows = list(csv.DictReader((results / "coding.tsv").read_text().splitlines(), delimiter="\t"))
    assert [(row["sample"], row["id"], row["gene_id"]) for row in rows[::10]] == [
        ("assembly", "mrna1", ""),
        ("annotated", "mrna1", "gene1"),
    ]
    assert len(rows) == 20


def test_a_bad_sheet_is_named(examples, folder):
    (folder / "samples.tsv").write_text(
        "\ufeffMy run\nSample;Command;Input\r\n;;\r\na;Coding;x.fa\r\na;coding;y.fa\r\n"
    )
    done = snakemake(examples, folder)
    assert "line 5: the sample name 'a' must be new" in done.stdout + done.stderr


def test_known_genes_and_further_outputs(examples, folder):
    (folder / "samples.tsv").write_text(
        "sample,command,input,genome,known,outputs\n"
        "a,coding,annotation.gtf,genome.fasta,annotation.gtf,proteins lncrna_gtf\n"
    )
    assert snakemake(examples, folder).returncode == 0
    assert (folder / "results/coding.tsv").read_text().count("\tmatch\t") == 10
    assert (folder / "results/samples/a.proteins.faa").read_text().count(">") == 5
    assert (folder / "results/samples/a.lncrna.gtf").read_text().count("\ttranscript\t") == 5


def test_names_stay_text_and_sintax_rows_stay_rows(examples, folder):
    odd = shutil.copytree(examples, folder / "$(touch ran) `touch ran`")
    (odd / "queries.fasta").rename(odd / "run{1}.fa")
    row = f"identify,{odd.name}/run{{1}}.fa,{odd.name}/library.tsv,--format sintax"
    (folder / "samples.tsv").write_text(f"sample,command,input,reference,options\na,{row}\nb,{row}\n")
    done = snakemake(examples, folder)
    assert done.returncode == 0, done.stderr
    assert not (folder / "ran").exists()
    rows = list(csv.DictReader((folder / "results/identify.tsv").read_text().splitlines(), delimiter="\t"))
    ids = [line[1:].split()[0] for line in (odd / "run{1}.fa").read_text().splitlines() if line[0] == ">"]
    assert [(row["sample"], row["id"]) for row in rows] == [(sample, name) for sample in "ab" for name in ids]


def test_parts_on_a_cluster_give_the_calls_of_the_whole(cli, examples, tmp_path):
    """The example's record of another order has its relatives in another part."""
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    folder = shutil.copytree(examples, tmp_path / "run")
    (folder / "samples.tsv").write_text(
        "sample,command,input,reference,parts,outputs\n"
        "a,audit,library.tsv,,2,clean\nq,identify,queries.fasta,library.tsv,2,\n"
    )
    (folder / "submit").write_text('#!/bin/sh\nsh "$1" >> jobs.log 2>&1 &\necho $!\n')
    (folder / "submit").chmod(0o755)
    cluster = ["--executor", "cluster-generic", "--cluster-generic-submit-cmd", "./submit", "--jobs", "4"]
    done = snakemake(examples, folder, *cluster, "--seconds-between-status-checks", "1")
    assert done.returncode == 0, done.stderr + (folder / "jobs.log").read_text()
    wholes = {
        "a": (
            ("audit", examples / "library.tsv", "--clean", tmp_path / "clean"),
            ("id", "verdict", "suggested", "flags"),
        ),
        "q": (
            ("identify", examples / "queries.fasta", "--reference", examples / "library.tsv"),
            ("id", "genus", "species"),
        ),
    }
    for name, (command, columns) in wholes.items():
        rows = csv.DictReader(
            (folder / f"results/samples/{name}.tsv").read_text().splitlines(), delimiter="\t"
        )
        assert list(map(itemgetter(*columns), rows)) == list(map(itemgetter(*columns), cli(*command).rows))
    assert "guest" not in (folder / "results/audit.tsv").read_text()
    clean = (folder / "results/samples/a.clean.fasta", tmp_path / "clean")
    assert sorted(clean[0].read_text().split(">")) == sorted(clean[1].read_text().split(">"))
