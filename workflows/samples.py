"""The workflow's sample sheet, and the merging of its results."""

import difflib
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, TextIO

from nucsift.io.columns import column_key
from nucsift.io.table_reader import open_table

COMMANDS = ("coding", "outgroups", "audit", "identify")
_FILE_OPTIONS = ("genome", "known", "hits", "reference", "taxonomy", "expected", "counts", "decisions")
_OUTPUTS = {
    "proteins": "proteins.faa",
    "cds": "cds.fa",
    "orfs": "orfs.gff3",
    "genes": "genes.tsv",
    "gtf": "calls.gtf",
    "lncrna-gtf": "lncrna.gtf",
    "clean": "clean.fasta",
    "species-table": "species.tsv",
    "taxon-table": "taxa.tsv",
}
_REQUIRED = {"sample", "command", "input"}


class Sample(NamedTuple):
    command: str
    files: list[str]
    arguments: list[str]
    outputs: list[str]
    parts: int

    def output_options(self, stem: str) -> list[str]:
        return [f"--{name}={stem}.{_OUTPUTS[name]}" for name in self.outputs]

    @property
    def columns(self) -> list[str] | None:
        """Names for the columns of a table that has no header."""
        is_sintax = re.search(r"(?i)--format[ =]sintax\b", " ".join(self.arguments[2:]))
        return ["id", "prediction", "strand", "lineage"] if is_sintax else None


def read_samples(sheet: str) -> dict[str, Sample]:
    """Paths are taken from the sheet's own folder."""
    samples: dict[str, Sample] = {}
    for number, row in _rows(sheet):
        name, command, place = row["sample"], row["command"].lower(), f"{sheet}, line {number}"
        if not re.fullmatch(r"\w[\w.-]*", name) or name in samples:
            raise ValueError(
                f"{place}: the sample name {name!r} must be new, and hold only letters, digits, . _ -"
            )
        if command not in COMMANDS or not row["input"]:
            raise ValueError(f"{place}: give an input, and a command among {', '.join(COMMANDS)}")
        paths = {
            key: str(Path(sheet).absolute().parent / row[key])
            for key in ("input", *_FILE_OPTIONS)
            if row.get(key)
        }
        named = [f"--{key}={paths[key]}" for key in _FILE_OPTIONS if key in paths]
        outputs = re.findall(r"\w[\w-]*", row.get("outputs", "").lower().replace("_", "-"))
        if unknown := set(outputs) - set(_OUTPUTS):
            raise ValueError(f"{place}: {min(unknown)!r} is no output; choose from {', '.join(_OUTPUTS)}")
        samples[name] = Sample(
            command,
            list(paths.values()),
            [command, paths["input"], *named, *shlex.split(row.get("options", ""))],
            outputs,
            _parts(row, outputs, place),
        )
    if not samples:
        raise ValueError(
            f"{sheet}: no samples; it needs a header with sample, command and input, and a row each"
        )
    return samples


def _parts(row: Mapping[str, str], outputs: list[str], place: str) -> int:
    text = row.get("parts") or "1"
    if not re.fullmatch(r"[1-9]\d{0,3}", text):
        raise ValueError(f"{place}: parts must be a number from 1 to 9999")
    is_whole = (
        row["command"].lower() not in ("audit", "identify") or row.get("decisions") or row.get("counts")
    )
    if int(text) > 1 and (is_whole or set(outputs) - {"clean"}):
        raise ValueError(
            f"{place}: parts are for audit and identify, with no counts, decisions or outputs but clean"
        )
    return int(text)


def _rows(sheet: str) -> Iterator[tuple[int, dict[str, str]]]:
    with open_table(sheet, _REQUIRED) as table:
        header = list(map(column_key, table.header))
        if not set(header) >= _REQUIRED:
            return
        _refuse_misspelt(header, sheet)
        for cells in table:
            if not cells[0].startswith("#"):
                yield table.line, {key: cell.strip() for key, cell in zip(header, cells, strict=True)}


def _refuse_misspelt(header: list[str], place: str) -> None:
    """Other columns are the user's own, and are ignored."""
    absent = sorted({*_FILE_OPTIONS, "options", "outputs", "parts"} - set(header))
    for column in header:
        if close := difflib.get_close_matches(column, absent, cutoff=0.85):
            raise ValueError(f"{place}: is the column {column!r} meant as {close[0]!r}? Rename it")


def merge_tables(samples: Mapping[str, Sample], tables: Mapping[str, str], merged: str) -> None:
    """Stack tables under a first column `sample`. A column that a table lacks stays empty in its rows."""
    headers = {}
    for name, path in tables.items():
        with _open(path, "r") as table:
            headers[name] = samples[name].columns or table.readline().rstrip("\n").split("\t")
    columns = list(dict.fromkeys(column for header in headers.values() for column in header))
    with _open(merged, "w") as out:
        print("sample", *columns, sep="\t", file=out)
        for name, path in tables.items():
            with _open(path, "r") as table:
                if not samples[name].columns:
                    next(table)
                for line in table:
                    row = dict(zip(headers[name], line.rstrip("\n").split("\t"), strict=False))
                    print(name, *(row.get(column, "") for column in columns), sep="\t", file=out)


def _open(path: str, mode: str) -> TextIO:
    return Path(path).open(mode, encoding="utf-8", errors="surrogateescape", newline="\n")
