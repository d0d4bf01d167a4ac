"""How well `identify` names records held out of public libraries, and whether its confidence is calibrated.

    python benchmarks/identify_accuracy.py DATA

About half of the queries are of a species that stays in the reference. The rest are of a species or a genus
that is taken out whole. A name is due only where the reference holds the taxon.
"""

import argparse
import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
from barcode_libraries import SAMPLES, Record, columns, f1, sample
from timing import print_table

from nucsift import identify_barcodes, load_reference

EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.99, 1)
SHOWN = ("family", "genus", "species")
FRAGMENT = 200


def split(records: list[Record], draw: random.Random) -> tuple[list[Record], list[Record]]:
    """One query for each new genus, each new species, and as many known species."""
    sizes = Counter(record["genus"] for record in records)
    small = sorted(genus for genus, size in sizes.items() if size < 30)
    new = set(draw.sample(small, len(small) // 12))
    species = sorted({record["species"] for record in records if record["genus"] not in new})
    new |= set(draw.sample(species, len(species) // 8))
    counts, known = Counter(record["species"] for record in records), 0
    reference, queries = [], {}
    for record in draw.sample(records, len(records)):
        taxon = record["genus"] if record["genus"] in new else record["species"]
        if taxon in new:
            queries.setdefault(taxon, record)
        elif counts[taxon] > 1 and taxon not in queries and known < len(new):
            queries[taxon], known = record, known + 1
        else:
            reference.append(record)
    return reference, list(queries.values())


def fragment(text: str, draw: random.Random) -> str:
    start = draw.randrange(max(len(text) - FRAGMENT, 1))
    return text[start : start + FRAGMENT]


def main(data: Path, threads: int | None) -> None:
    draw, accuracy, calls = random.Random(11), [], {rank: [] for rank in SHOWN}
    for name in SAMPLES:
        records, queries = split(sample(data, name, draw), draw)
        reference = load_reference(columns(records), threads=threads)
        for form, cut in (("whole", lambda text, _: text), (f"{FRAGMENT} nt", fragment)):
            sequences = {query["id"]: cut(query["sequence"], draw) for query in queries}
            table = identify_barcodes(sequences, reference, threads=threads)
            likeliest = identify_barcodes(sequences, reference, confidence=0, threads=threads)
            row = [name, form, len(queries)]
            for rank in SHOWN:
                truth, known = [query[rank] for query in queries], {record[rank] for record in records}
                is_right = [given == true for given, true in zip(table[rank], truth, strict=True) if given]
                due = sum(true in known for true in truth)
                row.append(f1(sum(is_right), len(is_right), due) if due else "")
                triples = zip(likeliest[rank], likeliest[f"{rank}_confidence"], truth, strict=True)
                calls[rank] += [
                    (confidence, given == true) for given, confidence, true in triples if given and due
                ]
            accuracy.append([*row, f"{100 * is_right.count(False) / len(queries):.1f}"])
    print_table(
        ["Library", "Queries", "Count", *(f"{rank.title()} F1" for rank in SHOWN), "Wrong species"], accuracy
    )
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
    parser.add_argument("--threads", type=int)
    main(**vars(parser.parse_args()))
