"""Release 0.1.0 wrote the files beside this one, from the simulated examples."""

import csv
import json
import lzma
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def columns(rows, *names):
    return [[row[name] for name in names] for row in rows]


def stored(name):
    return list(csv.DictReader((HERE / name).read_text().splitlines(), delimiter="\t"))


def test_its_reference_gives_its_names(cli, examples, tmp_path):
    (path := tmp_path / "old.ref").write_bytes(lzma.decompress((HERE / "reference-1.ref.xz").read_bytes()))
    names = ("id", "family", "genus", "species")
    for reference in (path, HERE / "reference-1.ref.xz", tmp_path / "new.ref"):
        options = ["--save-reference", tmp_path / "new.ref"] if reference == path else []
        rows = cli("identify", examples / "queries.fasta", "--reference", reference, *options).rows
        assert columns(rows, *names) == columns(stored("reference-1.tsv"), *names)


def test_its_model_gives_its_calls(cli, examples, program, tmp_path):
    command = [program("git"), "show", "6d87a21:src/nucsift/coding/models/default.safetensors"]
    if not (model := subprocess.run(command, cwd=HERE, capture_output=True).stdout):
        pytest.skip("needs the repository's history")
    (tmp_path / "old.model").write_bytes(model)
    rows = cli("coding", examples / "transcripts.fasta", "--model", tmp_path / "old.model").rows
    names = ("id", "label", "orf_start", "orf_end")
    assert columns(rows, *names) == columns(stored("model-1.tsv"), *names)
    for row, old in zip(rows, stored("model-1.tsv"), strict=True):
        assert float(row["probability"]) == pytest.approx(float(old["probability"]), abs=0.01)


def test_a_summary_keeps_all_of_its_keys(cli, examples, tmp_path):
    def keys(value):
        pairs = value.items() if isinstance(value, dict) else ()
        return {(key, *rest) for key, own in pairs for rest in keys(own) | {()}}

    path = tmp_path / "summary.json"
    cli("identify", examples / "queries.fasta", "--reference", examples / "library.tsv", "--summary", path)
    old, new = (json.loads(own.read_text()) for own in (HERE / "summary-1.json", path))
    assert keys(old) <= keys(new)
    assert old["schema_version"] == new["schema_version"]
