"""How well `identify` names records held out of public libraries, and whether its confidence is calibrated.

    python benchmarks/identify_accuracy.py DATA

Some families, genera and species are taken out whole, and one record of others. Samples mix these queries in
three ways. Accuracy is right names over names that are due or given, at family, genus and species together. A
name is due only where the reference holds the taxon.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from barcode_libraries import Record, read_records
from timing import print_table

from nucsift import identify_barcodes, load_reference

# Each library's file and marker, and the sites that its queries are cut to.
LIBRARIES = {
    "insect COI": ("insect_coi_bold", "COI-5P", slice(None)),
    "fish COI, 200 nt": ("fish_coi_bold", "COI-5P", slice(300, 500)),
    "fish 12S": ("fish_12s", "12S", slice(None)),
    "plant matK": ("plant_rbcl_matk", "matK", slice(None)),
    "plant ITS2": ("plant_its2", "ITS2", slice(None)),
    "fungal ITS2": ("fungi_its2", "ITS2", slice(None)),
    "fungal ITS": ("fungi_its", "ITS", slice(None)),
    "bacterial 16S, 250 nt": ("bacteria_16s", "16S", slice(500, 750)),
}
SIZE, QUERIES = 6000, 600
NEW_SHARES = (0.1, 0.5, 0.9)
SHOWN = ("family", "genus", "species")
EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.99, 1)


def sample(data: Path, name: str, draw: random.Random) -> list[Record]:
    """Whole genera of fully named records."""
    file, marker, _ = LIBRARIES[name]
    records = [
        record | {"species": record["species"].replace("_", " ")} for record in read_records(data, file)
    ]
    records = [
        record
        for record in records
        if record["marker"] == marker
        and len(record["sequence"]) <= 2000
        and all(record[rank].isalpha() for rank in SHOWN[:-1])
        and record["species"].count(" ") == 1
        and "." not in record["species"]
    ]
    sizes, genera, total = Counter(record["genus"] for record in records), set(), 0
    for genus in draw.sample(sorted(sizes), len(sizes)):
        if total < SIZE and sizes[genus] < SIZE // 10:
            genera.add(genus)
            total += sizes[genus]
    return [record for record in records if record["genus"] in genera]


def split(records: list[Record], draw: random.Random) -> tuple[list[Record], list[Record], list[Record]]:
    """The reference, the queries of species that it holds, and those of new ones."""
    new: set[str] = set()
    for rank, share in zip(SHOWN, (0.05, 0.07, 0.12), strict=True):
        sizes = Counter(record[rank] for record in records)
        small = sorted(taxon for taxon, size in sizes.items() if size < 60)
        new |= set(draw.sample(small, int(share * len(small))))
    counts, asked = Counter(record["species"] for record in records), Counter()
    reference, known, unknown = [], [], []
    for record in draw.sample(records, len(records)):
        species = record["species"]
        if any(record[rank] in new for rank in SHOWN):
            unknown += [record] * (asked[species] < 2)
        elif not asked[species] and counts[species] > 1 and len(known) < QUERIES:
            known.append(record)
        else:
            reference.append(record)
            continue
        asked[species] += 1
    return reference, known, unknown


def tasks(data: Path) -> Iterator[tuple[str, dict[str, list[str]], list[list[Record]]]]:
    """Each library's name, its reference as columns, and a sample of queries for each of `NEW_SHARES`."""
    draw = random.Random(11)
    for name, (_, _, sites) in LIBRARIES.items():
        reference, known, unknown = split(sample(data, name, draw), draw)
        samples = []
        for share in NEW_SHARES:
            size = (
                min(QUERIES, len(known) / (1 - share), len(unknown) / share) if len(known) > 50 else QUERIES
            )
            chosen = (
                known[: int(size * (1 - share))] + unknown[: int(size * share if len(known) > 50 else size)]
            )
            samples.append([query | {"sequence": query["sequence"][sites]} for query in chosen])
        yield name, {column: [record[column] for record in reference] for column in reference[0]}, samples


def accuracy(reference: dict[str, list[str]], queries: list[Record], table) -> float:
    right = total = 0
    for rank in SHOWN:
        known = set(reference[rank])
        right += sum(query[rank] == given for query, given in zip(queries, table[rank], strict=True))
        total += sum(
            query[rank] in known or bool(given) for query, given in zip(queries, table[rank], strict=True)
        )
    return 100 * right / total


def main(data: Path) -> None:
    rows, calls = [], {rank: [] for rank in SHOWN}
    for name, columns, samples in tasks(data):
        reference, row = load_reference(columns), [name]
        for queries in samples:
            sequences = [(str(number), query["sequence"]) for number, query in enumerate(queries)]
            table = identify_barcodes(sequences, reference)
            wrong = [
                given not in (None, query["species"])
                for query, given in zip(queries, table["species"], strict=True)
            ]
            row.append(f"{accuracy(columns, queries, table):.1f} ({100 * np.mean(wrong):.1f})")
            likeliest = identify_barcodes(sequences, reference, confidence=0)
            for rank in SHOWN:
                triples = zip(likeliest[rank], likeliest[f"{rank}_confidence"], queries, strict=True)
                calls[rank] += [(chance, given == query[rank]) for given, chance, query in triples if given]
        rows.append(row)
    print_table(["Accuracy (wrong species), %", *(f"{share:.0%} new species" for share in NEW_SHARES)], rows)
    print_table(
        ["Confidence", *(f"{rank.title()}: right (calls)" for rank in SHOWN)],
        (
            [f"{low} to {high}", *(bin_text(np.array(calls[rank]), number) for rank in SHOWN)]
            for number, (low, high) in enumerate(pairwise(EDGES))
        ),
    )


def bin_text(calls: np.ndarray, number: int) -> str:
    is_right = calls[np.digitize(calls[:, 0], EDGES[1:-1]) == number, 1]
    return f"{is_right.mean():.3f} ({len(is_right):,})" if len(is_right) else ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    main(**vars(parser.parse_args()))
