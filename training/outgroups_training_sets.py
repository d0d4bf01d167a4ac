"""The planted sets that the default outgroup model learns from.

They leave out every sequence of the tasks folder, the families that those tasks draw from each library,
the families that the benchmark holds out, and the matK and cytochrome b markers.
"""

import math
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
from outgroups_tasks import (
    SOURCES,
    PlantedSet,
    Record,
    damaged,
    grouped,
    is_held_out,
    read_source,
    read_table,
)

from nucsift.barcodes.alignment.align import align
from nucsift.barcodes.alignment.pair_counts import bit_planes, count_pairs
from nucsift.barcodes.alignment.profile import build_profile
from nucsift.barcodes.strand import find_reversed, learn_strands
from nucsift.core.sequences import SequenceBatch

SHARES = {
    "insect COI": 19,
    "fish COI": 10,
    "fish COI, one per species": 27,
    "fish 12S": 13,
    "fish 16S": 15,
    "plant rbcL": 3,
    "fungal ITS2": 13,
}
RANKS = {"order": 5, "family": 86, "genus": 5, "species": 4}
KINDS = {"clean": 20, "few": 11, "scattered": 46, "clustered": 12, "mixed": 2, "heavy": 9}
_TRANSITION = str.maketrans("ACGT", "GTAC")


def training_records(data: Path, name: str) -> list[Record]:
    tasks = [r for path in (data / "barcodes" / "tasks").glob("outgroups.*") for r in read_table(path)]
    used = {r["sequence"] for r in tasks}
    members = {(r["sequence"], r["family"]) for r in tasks if r["truth"] != "1"}
    records = read_source(data, SOURCES[name])
    families = {r["family"] for r in records if (r["sequence"], r["family"]) in members}
    return [
        r
        for r in without_misfiled(records)
        if not (r["sequence"] in used or r["family"] in families or is_held_out(r["family"]))
    ]


def without_misfiled(records: list[Record]) -> list[Record]:
    """Drop records that sit inside another family, which would teach that intruders belong."""
    batch = SequenceBatch.from_strings([r["id"] for r in records], [r["sequence"] for r in records])
    batch = batch.reverse_complement(find_reversed(batch, learn_strands(batch)))
    sites = align(batch, build_profile(batch, 0.2)).sites
    family = np.unique([r["family"] for r in records], return_inverse=True)[1]
    species = np.unique([r["species"] or r["genus"] or r["family"] for r in records], return_inverse=True)[1]
    seen: Counter[int] = Counter()
    voters = np.array([seen.update([name]) or seen[name] <= 2 for name in species])
    targets, kept = bit_planes(sites[voters]), []
    for start in range(0, len(records), 64):
        rows = slice(start, start + 64)
        pairs = count_pairs(bit_planes(sites[rows]), targets)
        distance = np.where(pairs.shared >= 100, pairs.different / np.maximum(pairs.shared, 1), 1)
        is_kin = family[rows, None] == family[voters]
        to_kin = distance.min(axis=1, where=is_kin & (species[rows, None] != species[voters]), initial=0.3)
        near = distance < 0.5 * to_kin[:, None]
        kept += list((near & ~is_kin).sum(axis=1) < np.maximum((near & is_kin).sum(axis=1), 1))
    return [record for record, keep in zip(records, kept, strict=True) if keep]


def training_sets(sources: dict[str, list[Record]], count: int, seed: int) -> Iterator[PlantedSet]:
    """Sets of one taxon at any rank, of 5 to 600 records, with none to a third of them foreign."""
    chance = random.Random(seed)
    taxa = {
        (name, rank): [group for taxon, group in grouped(records, rank).items() if taxon and len(group) >= 8]
        for name, records in sources.items()
        for rank in RANKS
    }
    while count:
        name, rank, kind = (chance.choices(list(d), list(d.values()))[0] for d in (SHARES, RANKS, KINDS))
        if not (groups := taxa[name, rank]):
            continue
        taxon = chance.choices(groups, [min(len(group), 300) for group in groups])[0]
        members = _members(taxon, chance)
        if len(grouped(members, "species")) > 0.5 * len(members):
            members = chance.choices((_as_they_are, _resampled, _radiated), (9, 7, 4))[0](members, chance)
        intruders = _intruders(sources[name], taxon[0], rank, kind, len(members), chance)
        if len(members) < 5 or 2 * len(intruders) > len(members) or (kind != "clean" and not intruders):
            continue
        records = members + intruders
        if chance.random() < 0.15 and min(len(r["sequence"]) for r in records) > 450:
            records = [damaged(record, chance) for record in records]
        count -= 1
        foreign = [False] * len(members) + [True] * len(intruders)
        yield PlantedSet(name, f"{rank} {kind}", taxon[0]["family"], records, foreign)


def _members(taxon: list[Record], chance: random.Random) -> list[Record]:
    """A download may hold the whole taxon, a region's few genera, or one record of each species."""
    style = chance.random()
    if style < 0.15:
        genera = list(grouped(taxon, "genus").values())
        chosen = chance.choices(range(len(genera)), list(map(len, genera)), k=chance.randint(2, 10))
        taxon = [record for index in set(chosen) for record in genera[index]]
    elif style < 0.4:
        usual = median(len(record["sequence"]) for record in taxon)
        taxon = _one_per_species([r for r in taxon if len(r["sequence"]) >= 0.9 * usual], chance)
    size = 600 if chance.random() < 0.7 else round(math.exp(chance.uniform(math.log(6), math.log(400))))
    return chance.sample(taxon, min(len(taxon), size))


def _as_they_are(species: list[Record], chance: random.Random) -> list[Record]:
    return species


def _radiated(species: list[Record], chance: random.Random) -> list[Record]:
    """Simulate a family in which a genus or two are rich in species, as mosaics of their real ones."""
    genera = list(grouped(species, "genus").values())
    rich = chance.choices(genera, [len(genus) ** 2 for genus in genera], k=chance.randint(1, 3))
    mosaics = []
    for genus in chance.choices(rich, k=min(chance.randint(20, 200), max(600 - len(species), 0))):
        sequence = chance.choice(genus)["sequence"]
        for donor in chance.choices(genus, k=3):
            place = chance.randrange(len(sequence) - 12)
            if (same := donor["sequence"].find(sequence[place : place + 12])) >= 0:
                sequence = sequence[:place] + donor["sequence"][same:]
        mosaics.append(_variant(genus[0] | {"sequence": sequence}, chance))
    return species + mosaics


def _resampled(species: list[Record], chance: random.Random) -> list[Record]:
    """Simulate a download in which some species were sequenced many times, and others once."""
    species = chance.sample(species, min(len(species), chance.choice((8, 20, 50, 200))))
    unevenness = chance.uniform(0.3, 1.3)
    genera = {record["genus"]: chance.lognormvariate(0, unevenness) for record in species}
    popularity = [genera[record["genus"]] * chance.lognormvariate(0, unevenness) for record in species]
    count = min(500, len(species) * chance.randint(3, 40))
    return [_variant(record, chance) for record in chance.choices(species, popularity, k=count)]


def _variant(record: Record, chance: random.Random) -> Record:
    """Another specimen of the species: the same sequence, or one with a few transitions."""
    bases = list(record["sequence"])
    for place in chance.choices(range(len(bases)), k=chance.choice((0, 0, 1, 2, 4)) * len(bases) // 600):
        bases[place] = bases[place].translate(_TRANSITION)
    return record | {"sequence": "".join(bases)}


def _intruders(
    records: list[Record], member: Record, rank: str, kind: str, members: int, chance: random.Random
) -> list[Record]:
    ranks = list(RANKS)
    above = ranks[: ranks.index(rank)]
    pool = [r for r in records if r[rank] and r[rank] != member[rank]]
    if above and chance.random() < 0.3:
        pool = [r for r in pool if r[above[-1]] == member[above[-1]]]
    elif above:
        pool = [r for r in pool if r[above[-1]] != member[above[-1]]]
    some = max(3, round(members * chance.uniform(0.005, 0.09)))
    scattered = {"few": chance.randint(1, 2), "scattered": some, "mixed": some // 2}.get(kind, 0)
    if kind == "heavy":
        scattered = round(members * chance.uniform(0.12, 0.45))
    singles = _one_per_species(pool, chance) if scattered and chance.random() < 0.7 else pool
    intruders = chance.sample(singles, min(scattered, len(singles)))
    if kind in ("clustered", "mixed"):
        size = some * chance.choice((1, 1, 1, 3))
        species = [group for name, group in grouped(pool, "species").items() if name]
        large = [group for group in species if len(group) >= size]
        if large:
            intruders += chance.sample(chance.choice(large), size)
        elif species:
            intruders += [_variant(r, chance) for r in chance.choices(chance.choice(species), k=size)]
    return intruders


def _one_per_species(records: list[Record], chance: random.Random) -> list[Record]:
    return [chance.choice(group) for group in grouped(records, "species").values()]
