"""The chimera flag of `identify` beside `vsearch --uchime_ref`, on chimeras made of held-out records.

    python benchmarks/chimeras.py DATA

Parents are two species of one genus or family, joined between 25% and 75% of their length. Sound queries are
held-out records, of known species and of new ones.
"""

import argparse
import random
import tempfile
from collections import defaultdict
from pathlib import Path

from barcode_libraries import SAMPLES, sample, write_sintax
from timing import NUCSIFT, measure, print_table

COUNT = 400


def join(first, second, draw):
    """At a word that both have at one place, as a half-made copy anneals there."""
    for site in draw.sample(range(len(first) // 4, 3 * len(first) // 4), len(first) // 4):
        other = second.find(first[site : site + 10])
        agreeing = sum(map(str.__eq__, first[site : site + 40], second[other : other + 40]))
        if other >= 0 and agreeing >= 30 and len(second) - other > len(first) // 4:
            return first[:site] + second[other:]
    return None


def make_queries(records, draw):
    absent = {name for name in sorted({own["species"] for own in records}) if draw.random() < 0.1}
    reference, held_out, seen = [], defaultdict(list), set()
    for record in records:
        is_spare = record["species"] in seen and draw.random() < 0.4
        kind = "new" if record["species"] in absent else "known" if is_spare else None
        (held_out[kind] if kind else reference).append(record)
        seen.add(record["species"])
    queries = {kind: [own["sequence"] for own in held_out[kind]] for kind in ("known", "new")}
    for rank, lower in (("genus", "species"), ("family", "genus")):
        queries[rank] = []
        for first in draw.choices(held_out["known"], k=COUNT) if held_out["known"] else ():
            partners = [
                own for own in held_out["known"] if own[rank] == first[rank] and own[lower] != first[lower]
            ]
            if partners and (joined := join(first["sequence"], draw.choice(partners)["sequence"], draw)):
                queries[rank].append(joined)
    return reference, queries


def rows(data, folder):
    for name in list(SAMPLES)[:3]:
        draw = random.Random(5)
        records = [own | {"sequence": own["sequence"].replace("-", "")} for own in sample(data, name, draw)]
        reference, queries = make_queries(records, draw)
        database, path, out = (
            write_sintax(folder / "reference.fa", reference),
            folder / "queries.fa",
            folder / "out",
        )
        path.write_text(
            "".join(
                f">{kind}_{row}\n{text}\n" for kind, own in queries.items() for row, text in enumerate(own)
            )
        )
        commands = {
            "nucsift": ((*NUCSIFT, "identify", path, "--reference", database, "-o", out), 0, "a chimera of"),
            "vsearch": (("vsearch", "--uchime_ref", path, "--db", database, "--uchimeout", out), 1, "\tY"),
        }
        for tool, (command, column, sign) in commands.items():
            seconds = measure(*command, repeats=2).seconds
            flagged = [
                line.split("\t")[column]
                for line in out.read_text().splitlines()
                if sign in line and (column == 0 or line.endswith(sign))
            ]
            shares = (
                sum(own.startswith(kind) for own in flagged) / len(queries[kind])
                for kind in ("genus", "family", "known", "new")
            )
            yield name, tool, *(f"{100 * share:.1f}" for share in shares), f"{seconds:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            [
                "Library",
                "Tool",
                "Of congeners",
                "Of two genera",
                "Sound, known species",
                "Sound, new species",
                "Seconds",
            ],
            rows(parser.parse_args().data, Path(scratch)),
        )
