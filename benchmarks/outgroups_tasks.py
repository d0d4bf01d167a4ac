"""Sets of one family's barcodes with foreign records planted in them, drawn from public libraries."""

import csv
import gzip
import math
import random
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

Record = dict[str, str]
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


@dataclass(frozen=True)
class Source:
    file: str
    markers: tuple[str, ...]
    shortest: int
    longest: int
    kinds: tuple[str, ...]
    is_unseen: bool = False


@dataclass(frozen=True)
class PlantedSet:
    source: str
    kind: str
    family: str
    records: list[Record]
    foreign: list[bool]

    @cached_property
    def sequences(self) -> list[tuple[str, str]]:
        return [(f"r{number}", record["sequence"]) for number, record in enumerate(self.records)]


_SPARSE = ("far", "near", "clean")
_DENSE = (*_SPARSE, "clustered", "heavy", "messy")
SOURCES = {
    "insect COI": Source("insect_coi_bold", ("COI-5P",), 500, 720, _DENSE),
    "fish COI": Source("fish_coi_bold", ("COI-5P",), 500, 720, _DENSE),
    "fish COI, one per species": Source("fish_coi_one_per_species", ("COI-5P",), 500, 720, _SPARSE),
    "fish 12S": Source("fish_12s", ("12S",), 150, 1000, ("far", "clean", "clustered")),
    "fish 16S": Source("fish_16s", ("16S",), 450, 650, _SPARSE),
    "fish cytb": Source("fish_other_markers", ("CYTB",), 900, 1200, ("far", "clean"), is_unseen=True),
    "plant matK": Source("plant_rbcl_matk", ("matK",), 400, 2000, ("far", "clean"), is_unseen=True),
    "plant rbcL": Source("plant_rbcl_matk", ("rbcL", "rbcLa"), 400, 2000, ("far", "clean")),
    "fungal ITS2": Source("fungi_its2", ("ITS2",), 100, 320, (*_SPARSE, "clustered")),
}


def read_table(path: Path) -> list[Record]:
    with gzip.open(path, "rt") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_source(data: Path, source: Source) -> list[Record]:
    records = read_table(data / "barcodes" / "libraries" / f"{source.file}.tsv.gz")
    for record in records:
        record["sequence"] = record["sequence"].replace("-", "")
    return [
        record
        for record in records
        if record["marker"] in source.markers
        and record["order"]
        and record["family"]
        and source.shortest <= len(record["sequence"]) <= source.longest
    ]


def is_held_out(family: str) -> bool:
    """A quarter of all families never take part in fitting the default model."""
    return zlib.crc32(family.encode()) % 4 == 0


def average_precision(foreign: Sequence[bool], scores: Sequence[float]) -> float:
    """In percent. Ties and records without a score count against the detector."""
    ranked = sorted(zip((-score if score == score else math.inf for score in scores), foreign, strict=True))
    places = [place for place, (_, is_foreign) in enumerate(ranked, 1) if is_foreign]
    return 100 * fmean(found / place for found, place in enumerate(places, 1))


def planted_sets(
    data: Path, per_kind: int, seed: int, kinds: Sequence[str] = _DENSE, most: int = 500
) -> Iterator[PlantedSet]:
    """For each source and kind, some families that the model never saw, of 30 to `most` records."""
    for name, source in SOURCES.items():
        records = read_source(data, source)
        families = grouped(records, "family")
        for kind in (kind for kind in source.kinds if kind in kinds):
            chance = random.Random(f"{seed} {name} {kind}")
            large = [f for f in families if len(families[f]) >= 30 and (source.is_unseen or is_held_out(f))]
            made = (
                _plant(records, families[f], kind, most, chance) for f in chance.sample(large, len(large))
            )
            for _, (members, intruders) in zip(range(per_kind), filter(None, made), strict=False):
                mixed = [(r, False) for r in members] + [(r, True) for r in intruders]
                chance.shuffle(mixed)
                chosen = [damaged(r, chance) if kind == "messy" else r for r, _ in mixed]
                yield PlantedSet(name, kind, members[0]["family"], chosen, [flag for _, flag in mixed])


def grouped(records: list[Record], rank: str) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record[rank]].append(record)
    return groups


def _plant(
    records: list[Record], family: list[Record], kind: str, most: int, chance: random.Random
) -> tuple[list[Record], list[Record]] | None:
    """Intruders come from other orders, or for `near` from other families of the same order."""
    members = chance.sample(family, min(len(family), most))
    order, name = family[0]["order"], family[0]["family"]
    share = {"clean": 0, "heavy": 1 / 3}.get(kind, chance.uniform(0.01, 0.08))
    count = max(3, round(share * len(members))) if share else 0
    pool = [r for r in records if r["family"] != name and (r["order"] == order) == (kind == "near")]
    if kind == "clustered":
        species = [group for name, group in grouped(pool, "species").items() if name and len(group) >= count]
        pool = chance.choice(species or [[]])
    return (members, chance.sample(pool, count)) if len(pool) >= count else None


def damaged(record: Record, chance: random.Random) -> Record:
    """Some records become fragments, some get a run of N, and some are reversed."""
    sequence = record["sequence"]
    if chance.random() < 0.3:
        length = chance.randint(250, 450)
        start = chance.randint(0, len(sequence) - length)
        sequence = sequence[start : start + length]
    if chance.random() < 0.2:
        length = chance.randint(10, 60)
        start = chance.randint(0, len(sequence) - length)
        sequence = sequence[:start] + "N" * length + sequence[start + length :]
    if chance.random() < 0.15:
        sequence = sequence.translate(_COMPLEMENT)[::-1]
    return record | {"sequence": sequence}
