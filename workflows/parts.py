"""A sample in parts, for a library or a set of queries that is too large for one machine.

An audit is split by marker and by family. Each part also gets guests from the others, one for each species,
so that a record which belongs there is still caught. Queries are split in order, and share a reference.
"""

import argparse
import heapq
import json
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np

import nucsift
from nucsift.io.files import open_input
from nucsift.io.library.read import read_library

GUEST = "guest:"
_FEWEST_GUESTS = 20_000  # A part has no more guests than records, unless it is small.
_SAMPLED_QUERIES = 50_000
_OF_LIBRARIES = ("taxonomy", "marker", "ranks", "taxdump")


def _options(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """The options that say what to read, and the rest."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name in (*_OF_LIBRARIES, "reference", *(["primers"] if arguments[0] == "identify" else [])):
        parser.add_argument(f"--{name}", nargs=2 if name == "primers" else None)
    return parser.parse_known_args(arguments[2:])


def split(arguments: list[str], count: int, folder: Path, threads: int, log: TextIO) -> None:
    """Write each part's input into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    options, others = _options(arguments)
    reading = {name: getattr(options, name) for name in _OF_LIBRARIES}
    if arguments[0] == "audit":
        _split_library(read_library(arguments[1], **reading), count, folder)
        return
    _split_queries(arguments[1], count, folder)
    reference = nucsift.load_reference(options.reference, primers=options.primers, threads=threads, **reading)
    nucsift.save_reference(reference, folder / "reference")
    command = ["identify", folder / "sample", "--reference", folder / "reference", *others]
    files = ["--output", folder / "sample.tsv", "--summary", folder / "sample.json"]
    subprocess.run(["nucsift", *command, *files, f"--threads={threads}"], stderr=log, check=True)


def part_arguments(arguments: list[str], folder: Path, part: int, clean: str | None) -> list[str] | None:
    """None for a part that has no records."""
    path, others = folder / f"{part}.in", _options(arguments)[1]
    if not path.exists():
        return None
    if arguments[0] == "audit":
        ranks = (folder / "ranks").read_text()
        cleaning = [f"--decisions={folder / f'{part}.guests'}", f"--clean={clean}"] if clean else []
        return ["audit", str(path), f"--ranks={ranks}", *others, *cleaning]
    share = list(json.loads((folder / "sample.json").read_text())["result"]["new_share"].values())[-1]
    return ["identify", str(path), f"--reference={folder / 'reference'}", f"--new-share={share}", *others]


def _split_library(library: nucsift.Library, count: int, folder: Path) -> None:
    library.require_lineages()
    (folder / "ranks").write_text(",".join(library.ranks))
    owners, guests = np.zeros(len(library), np.int64), [[] for _ in range(count)]
    passed, depth = 0, max(len(library.ranks) - 2, 1)
    for rows in library.marker_groups().values():
        families = defaultdict(list)
        for row in rows.tolist():
            families[library.lineages[row][:depth]].append(row)
        for family in sorted(families):
            owners[families[family]] = passed * count // len(library)
            passed += len(families[family])
        longest_last = rows[np.argsort(np.minimum(library.batch.lengths[rows], 2000), kind="stable")].tolist()
        for part in np.unique(owners[rows]).tolist():
            for lowest in range(len(library.ranks), 0, -1):
                chosen = {library.lineages[row][:lowest]: row for row in longest_last if owners[row] != part}
                if len(chosen) <= max(np.count_nonzero(owners[rows] == part), _FEWEST_GUESTS):
                    break
            guests[part] += chosen.values()
    for part in np.unique(owners).tolist():
        own = np.flatnonzero(owners == part)
        records = library.take(np.append(own, np.array(guests[part], np.int64)))
        ids = records.ids[: len(own)] + [GUEST + name for name in records.ids[len(own) :]]
        nucsift.save_library(replace(records, ids=ids), folder / f"{part}.in", format="table")
        decisions = {"id": ids[len(own) :], "decision": ["drop"] * len(guests[part])}
        nucsift.write_table(decisions, folder / f"{part}.guests")
        np.save(folder / f"{part}.npy", own)


def _records(stream: BinaryIO) -> Iterator[bytes]:
    """FASTA or FASTQ records as they are written, so that qualities are kept."""
    record: list[bytes] = []
    for line in stream:
        is_fastq = bool(record) and record[0].lstrip(b"\xef\xbb\xbf").startswith(b"@")
        if record and (len(record) == 4 if is_fastq else line.startswith(b">")):
            yield b"".join(record)
            record = []
        if record or line.lstrip(b"\xef\xbb\xbf").startswith((b">", b"@")):
            record.append(line)
    if record:
        yield b"".join(record)


def _split_queries(path: str, count: int, folder: Path) -> None:
    with open_input(path) as stream:
        total = sum(1 for _ in _records(stream))
    if not total:
        raise nucsift.NucsiftError(f"{path}: queries in parts must be FASTA or FASTQ")
    size, step = -(-total // count), -(-total // _SAMPLED_QUERIES)
    with open_input(path) as stream, (folder / "sample").open("wb") as sample:
        records = enumerate(_records(stream))
        for part in range(-(-total // size)):
            with (folder / f"{part}.in").open("wb") as file:
                for number, record in islice(records, size):
                    file.write(record)
                    sample.write(record * (number % step == 0))


def join_tables(tables: list[str], folder: Path, joined: str, *, has_header: bool) -> None:
    """In the order of the input, and without the guests."""
    with ExitStack() as stack, Path(joined).open("wb") as out:
        parts = {part: path for part, path in enumerate(tables) if (folder / f"{part}.in").exists()}
        files = {part: stack.enter_context(Path(path).open("rb")) for part, path in parts.items()}
        if has_header:
            out.write(max([file.readline() for file in files.values()], key=len))
        if not (folder / "ranks").exists():
            for file in files.values():
                shutil.copyfileobj(file, out)
            return
        numbered = (
            zip(np.load(folder / f"{part}.npy").tolist(), file, strict=False) for part, file in files.items()
        )
        out.writelines(line.replace(f"\t{GUEST}".encode(), b"\t") for _, line in heapq.merge(*numbered))
