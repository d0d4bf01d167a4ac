"""The public barcode libraries, and tasks planted in them, for the benchmarks of `audit` and `identify`."""

import csv
import gzip
import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

RANKS = ("order", "family", "genus", "species")
Record = dict[str, str]

# Each sample's file, marker, and range of lengths.
SAMPLES = {
    "insect COI": ("insect_coi_bold", "COI-5P", 500, 720),
    "plant matK": ("plant_rbcl_matk", "matK", 100, 2000),
    "fish 12S": ("fish_12s", "12S", 100, 1100),
    "fish 16S": ("fish_16s", "16S", 100, 1000),
}
_SAMPLE_SIZE, _RECORDS_PER_SPECIES = 6000, 6


def library_path(data: Path, name: str) -> Path:
    return data / "barcodes" / "libraries" / f"{name}.tsv.gz"


def read_records(data: Path, name: str) -> list[Record]:
    return read_rows(library_path(data, name))


def read_rows(path: Path) -> list[Record]:
    with gzip.open(path, "rt") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def sample(data: Path, name: str, draw: random.Random) -> list[Record]:
    """Whole families of fully named records, so that taxa keep their relatives."""
    file, marker, shortest, longest = SAMPLES[name]
    records = read_records(data, file)
    draw.shuffle(records)
    families, counts = defaultdict(list), Counter()
    for record in records:
        is_named = all(record[rank] and " " not in record[rank] for rank in RANKS[:-1])
        is_named &= record["species"].count(" ") == 1 and "." not in record["species"]
        if is_named and record["marker"] == marker and shortest <= len(record["sequence"]) <= longest:
            counts[record["species"]] += 1
            if counts[record["species"]] <= _RECORDS_PER_SPECIES:
                families[record["family"]].append(record)
    chosen: list[Record] = []
    for name in draw.sample(sorted(families), len(families)):
        if len(chosen) < _SAMPLE_SIZE and len(families[name]) < _SAMPLE_SIZE // 3:
            chosen += families[name]
    return [record | {"id": f"r{number}"} for number, record in enumerate(chosen)]


def columns(records: list[Record]) -> dict[str, list[str]]:
    return {name: [record[name] for record in records] for name in ("id", *RANKS, "sequence")}


def write_sintax(path: Path, records: Iterable[Record]) -> Path:
    with path.open("w") as file:
        for record in records:
            names = (f"{rank[0]}:{record[rank].replace(' ', '_')}" for rank in RANKS if record.get(rank))
            file.write(f">{record['id']};tax={','.join(names)};\n{record['sequence']}\n")
    return path


def f1(right: int, called: int, due: int) -> str:
    return f"{200 * right / max(called + due, 1):.1f}"
