"""Sets of one taxon's barcodes with foreign records planted in them, drawn from public libraries.

Training sets leave out every sequence of the development tasks, and no taxon that is an ingroup there is one
here. A quarter of the other families, and some whole markers, are held out for `benchmarks/`.
"""

import csv
import gzip
import math
import random
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import nucsift

Record = dict[str, str]

RANKS = ("order", "family", "genus", "species")
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_TRANSITION = str.maketrans("ACGT", "GTAC")


@dataclass(frozen=True)
class Source:
    """One marker of a library. `share` is its part of the training sets; with none it is held out whole."""

    file: str
    marker: str
    shortest: int
    longest: int
    share: float
    window: tuple[int, int] | None = None


SOURCES = {
    "insect COI": Source("insect_coi_bold", "COI", 500, 720, 20),
    "fish COI": Source("fish_coi_bold", "COI", 500, 720, 12),
    "fish COI, one per species": Source("fish_coi_one_per_species", "COI", 500, 720, 16),
    "fish COI, RefSeq": Source("fish_coi_full_gene", "COI", 1500, 1700, 6, (50, 702)),
    "fish 12S": Source("fish_12s", "12S", 150, 1000, 11),
    "fish 16S": Source("fish_16s", "16S", 450, 650, 11),
    "bacterial 16S": Source("bacteria_16s", "16S", 1300, 1600, 3, (300, 800)),
    "plant rbcL": Source("plant_rbcl_matk", "rbcL", 400, 1500, 2),
    "fungal ITS2": Source("fungi_its2", "ITS2", 100, 320, 12),
    "fungal ITS": Source("fungi_its", "ITS", 400, 800, 3),
    "plant ITS2": Source("plant_its2", "ITS2", 150, 500, 4),
    "fish cytb": Source("fish_other_markers", "CYTB", 900, 1200, 0),
    "plant matK": Source("plant_rbcl_matk", "matK", 400, 2000, 0),
}
RANK_SHARES = {"family": 66, "genus": 19, "species": 15}
# How strongly large taxa are preferred: as a power of their records.
_SIZE_POWERS = {"family": 1.1, "genus": 0.8, "species": 1.3}
KIND_SHARES = {"clean": 22, "single": 28, "groups": 33, "contaminant": 8, "clade": 3, "heavy": 6}


@dataclass(frozen=True)
class PlantedSet:
    source: str
    rank: str
    kind: str
    taxon: str
    sequences: list[str]
    is_foreign: list[bool]


def read_table(path: Path) -> list[Record]:
    with gzip.open(path, "rt") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_source(data: Path, source: Source) -> list[Record]:
    records = []
    for record in read_table(data / "barcodes" / "libraries" / f"{source.file}.tsv.gz"):
        sequence = record["sequence"].replace("-", "")
        is_marker = record["marker"].startswith(source.marker) and not record["marker"].endswith("3P")
        if (
            is_marker
            and record["order"]
            and record["family"]
            and source.shortest <= len(sequence) <= source.longest
        ):
            records.append(record | {"sequence": sequence[slice(*source.window or [None])]})
    return records


def grouped(records: list[Record], rank: str) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        if record[rank]:
            groups[record[rank]].append(record)
    return groups


def is_held_out(family: str) -> bool:
    return zlib.crc32(family.encode()) % 4 == 0


class Pool:
    """One source's records, less the tasks' and those that `audit` finds mislabelled, by taxon."""

    def __init__(self, data: Path, name: str, *, held_out: bool) -> None:
        source = SOURCES[name]
        task_sequences, task_families = _tasks(data)
        records = read_source(data, source)
        verdicts = nucsift.audit_library(
            {key: [r[key] for r in records] for key in ("id", *RANKS, "sequence")}
        )
        self.records = [
            record
            for record, verdict in zip(records, verdicts["verdict"], strict=True)
            if verdict != "mislabelled" and record["sequence"] not in task_sequences
        ]
        if not held_out:
            self.records = [record for record in self.records if not is_held_out(record["family"])]
        self.taxa = {rank: grouped(self.records, rank) for rank in RANKS}
        self.ingroups = {
            rank: [
                taxon
                for taxon in self.taxa[rank].values()
                if len(taxon) >= (3 if rank == "family" else 1)
                and (source.marker[:3], taxon[0]["family"]) not in task_families
                and (is_held_out(taxon[0]["family"]) or not source.share) == held_out
            ]
            for rank in RANK_SHARES
        }


@cache
def _tasks(data: Path) -> tuple[set[str], set[tuple[str, str]]]:
    """The tasks' sequences, and the markers and families of their ingroups."""
    sequences, families = set(), set()
    for path in (data / "barcodes" / "tasks").glob("outgroups.*"):
        marker = "ITS" if "its" in path.name else "16S" if "rrna" in path.name else "COI"
        for record in read_table(path):
            sequences.add(record["sequence"])
            if record["truth"] != "1":
                families.add((marker, record["family"]))
    return sequences, families


def planted_sets(pools: dict[str, Pool], seed: int) -> Iterator[PlantedSet]:
    """Sets without end, of 5 to 600 members and with none to a third of their records foreign."""
    chance = random.Random(seed)
    shares = {name: SOURCES[name].share or 3 for name in pools}
    while True:
        name, rank, kind = (
            chance.choices(list(d), list(d.values()))[0] for d in (shares, RANK_SHARES, KIND_SHARES)
        )
        if not (taxa := pools[name].ingroups[rank]):
            continue
        taxon = chance.choices(taxa, [min(len(records), 200) ** _SIZE_POWERS[rank] for records in taxa])[0]
        members = _members(taxon, rank, chance)
        intruders = _intruders(pools[name], taxon[0], rank, kind, len(members), chance)
        if len(members) < 5 or 2 * len(intruders) > len(members) or (kind != "clean" and not intruders):
            continue
        sequences = [record["sequence"] for record in members] + intruders
        if chance.random() < 0.15 and min(map(len, sequences)) > 450:
            sequences = [damaged(sequence, chance) for sequence in sequences]
        is_foreign = [False] * len(members) + [True] * len(intruders)
        yield PlantedSet(name, rank, kind, taxon[0][rank], sequences, is_foreign)


def _members(taxon: list[Record], rank: str, chance: random.Random) -> list[Record]:
    """A download may hold the whole taxon, a region's few genera, or one record of each species."""
    if chance.random() < 0.6:  # Most downloads are of one amplicon.
        usual = len(chance.choice(taxon)["sequence"])
        taxon = [record for record in taxon if 0.85 * usual <= len(record["sequence"]) <= 1.2 * usual]
    style = chance.random()
    if rank == "family" and style < 0.35 and (genera := list(grouped(taxon, "genus").values())):
        chosen = chance.choices(range(len(genera)), list(map(len, genera)), k=chance.randint(1, 8))
        taxon = [record for index in sorted(set(chosen)) for record in genera[index]]
    elif rank != "species" and style > 0.7:
        taxon = [chance.choice(records) for records in grouped(taxon, "species").values()]
    size = 600 if chance.random() < 0.7 else round(_log_uniform(chance, 6, 400))
    members = chance.sample(taxon, min(len(taxon), size))
    species = list(grouped(members, "species").values())
    is_sparse = len(members) < 5 * len(species)
    if is_sparse and chance.random() < (0.9 if len(members) < 12 else 0.5):
        return _sequenced_often(species, chance)
    return members


def _sequenced_often(species: list[list[Record]], chance: random.Random) -> list[Record]:
    """Simulate a download in which some species were sequenced many times, and others once."""
    if chance.random() < 0.2:
        species = chance.sample(species, min(len(species), round(_log_uniform(chance, 2, 150))))
    if not species:
        return []
    unevenness = chance.uniform(0.3, 2)
    genera = {records[0]["genus"]: chance.lognormvariate(0, unevenness / 2) for records in species}
    popularity = [genera[records[0]["genus"]] * chance.lognormvariate(0, unevenness) for records in species]
    count = min(600, round(len(species) * _log_uniform(chance, 2, 200)))
    if chance.random() < 0.45:  # A fishery's or a pest's genus, beside a survey of all the others.
        favourite = chance.choice(species)[0]["genus"]
        popularity = [
            share * (30 if records[0]["genus"] == favourite else 1)
            for share, records in zip(popularity, species, strict=True)
        ]
    drawn = chance.choices(species, popularity, k=count) + species * (chance.random() < 0.6)
    records = [chance.choice(records) for records in drawn[-600:]]
    return [record | {"sequence": _specimen(record["sequence"], chance)} for record in records]


def _specimen(sequence: str, chance: random.Random) -> str:
    """Another specimen of the species: a few transitions away at most, and perhaps trimmed otherwise."""
    bases = list(sequence)
    changes = int(chance.choice((0, 0, 0, 1, 1, 2, 4, 7)) * len(bases) / 650 + chance.random())
    for place in chance.choices(range(len(bases)), k=changes):
        bases[place] = bases[place].translate(_TRANSITION)
    start, cut = (chance.randint(0, len(bases) // 25) * (chance.random() < 0.25) for _ in range(2))
    return "".join(bases[start : len(bases) - cut])


def _intruders(
    pool: Pool, member: Record, rank: str, kind: str, members: int, chance: random.Random
) -> list[str]:
    """From the next taxon up (near), from anywhere else (far), or from both."""
    if kind == "clean":
        return []
    above = RANKS[RANKS.index(rank) - 1]
    near = [r for r in pool.taxa[above].get(member[above], []) if r[rank] not in ("", member[rank])]
    far = [r for r in chance.sample(pool.records, min(len(pool.records), 1500)) if r[above] != member[above]]
    near_share = chance.choices((0, 0.5, 1), (43, 10, 47) if rank == "family" else (15, 15, 70))[0]
    near_share *= (
        kind != "heavy"
    )  # So many strays from next door would be a wider taxon, not a contamination.
    if rank == "family" and chance.random() < 0.35:  # A region holds few genera of the neighbouring families.
        genera = {record["genus"] for record in chance.sample(near, min(len(near), chance.randint(1, 6)))}
        near = [record for record in near if record["genus"] in genera]
    near, far = (list(grouped(records, "species")) for records in (near, far))
    share = chance.uniform(0.12, 0.45) if kind == "heavy" else chance.uniform(0.003, 0.09)
    wanted = max(
        chance.randint(1, 3), round(members * share * (2 if kind == "contaminant" and share > 0.07 else 1))
    )
    largest_group = {"single": 1, "groups": chance.choice((2, 5, 5, 12)), "heavy": chance.choice((1, 1, 5))}
    intruders: list[str] = []
    for _ in range(wanted):
        names = near if chance.random() < near_share else far
        if len(intruders) >= wanted or not names:
            break
        records = pool.taxa["species"][chance.choice(names)]
        if kind == "clade" and rank != "species":  # Several species of one genus.
            records = pool.taxa["genus"].get(records[0]["genus"], records)
        records = [record["sequence"] for record in records if record[rank] != member[rank]]
        size = min(chance.randint(1, largest_group[kind]) if kind in largest_group else wanted, wanted)
        size *= bool(records)
        intruders += chance.sample(records, min(size, len(records)))
        intruders += [_specimen(chance.choice(records), chance) for _ in range(size - len(records))]
    return intruders


def damaged(sequence: str, chance: random.Random) -> str:
    """Some records become fragments, some get a run of N, and some are reversed."""
    if chance.random() < 0.3:
        length = chance.randint(150, 450)
        start = chance.randint(0, len(sequence) - length)
        sequence = sequence[start : start + length]
    if chance.random() < 0.2:
        length = chance.randint(10, 60)
        start = chance.randint(0, len(sequence) - length)
        sequence = sequence[:start] + "N" * length + sequence[start + length :]
    return sequence.translate(_COMPLEMENT)[::-1] if chance.random() < 0.15 else sequence


def _log_uniform(chance: random.Random, low: float, high: float) -> float:
    return math.exp(chance.uniform(math.log(low), math.log(high)))
