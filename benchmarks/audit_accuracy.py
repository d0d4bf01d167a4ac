"""How well `audit` finds labels planted in public libraries of several markers.

    python benchmarks/audit_accuracy.py DATA

Two percent of the records get the lineage of another, which first differs at the given rank. A flag counts at
that rank or above. The libraries' own errors count as false flags, so no tool can reach 100.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from barcode_libraries import RANKS, SAMPLES, Record, columns, f1, sample
from timing import print_table

from nucsift import audit_library

SHARE = 0.02


def plant(records: list[Record], depth: int, draw: random.Random) -> dict[int, Record]:
    """The relabelled records by row. Each leaves its true taxon at least one other record."""
    rank, counts = RANKS[depth], Counter(record[RANKS[depth]] for record in records)
    sisters = defaultdict(list)
    for record in records:
        sisters[record[RANKS[depth - 1]]].append(record)
    planted = {}
    for row in draw.sample(range(len(records)), len(records)):
        record = records[row]
        donors = [other for other in sisters[record[RANKS[depth - 1]]] if other[rank] != record[rank]]
        if donors and counts[record[rank]] > 1:
            counts[record[rank]] -= 1
            planted[row] = draw.choice(donors) | {"id": record["id"], "sequence": record["sequence"]}
        if len(planted) >= SHARE * len(records):
            break
    return planted


def rows(data: Path, threads: int | None) -> Iterator[list[object]]:
    draw = random.Random(11)
    for name in SAMPLES:
        records = sample(data, name, draw)
        for depth in range(1, len(RANKS)):
            planted = plant(records, depth, draw)
            if len(planted) < SHARE * len(records):
                continue
            library = [planted.get(row, record) for row, record in enumerate(records)]
            table = audit_library(columns(library), threads=threads)
            verdicts, ranks = table["verdict"], table["rank"]
            flagged = [row for row, verdict in enumerate(verdicts) if verdict == "mislabelled"]
            flagged = [row for row in flagged if ranks[row] in RANKS[: depth + 1]]
            found = [row for row in flagged if row in planted]
            right = sum(table["suggested"][row] == records[row][ranks[row]] for row in found)
            doubted = sum(verdicts[row] in ("mislabelled", "ambiguous") for row in planted)
            shares = (
                right / max(len(found), 1),
                doubted / len(planted),
                verdicts.count("ambiguous") / len(records),
            )
            scores = [f1(len(found), len(flagged), len(planted)), *(f"{100 * share:.1f}" for share in shares)]
            yield [name, f"{len(records):,}", RANKS[depth], *scores]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    header = [
        "Library",
        "Records",
        "Rank",
        "F1",
        "Right suggestion",
        "Planted and flagged or `ambiguous`",
    ]
    print_table([*header, "Library `ambiguous`"], rows(options.data, options.threads))
