"""`identify` and `audit` on other people's benchmarks, beside vsearch's SINTAX and its top hit.

    python benchmarks/outside_accuracy.py DATA

Accuracy is the right names over those that are due or given, at family, genus and species. A name is due
where the reference holds the taxon. nucsift has its defaults, and each peer the best of its usual cutoffs.
"""

import argparse
import re
import tempfile
from pathlib import Path

from barcode_libraries import RANKS, columns, f1, read_rows, write_sintax
from timing import measure, print_table

from nucsift import audit_library, identify_barcodes

SINTAX_CUTOFFS = (0.5, 0.8)
IDENTITIES = ((80, 85, 90, 97), (85, 90, 95, 97), (85, 90, 95, 99))
"""The least at which a top hit gives its order, family, genus and species."""
NO_NAME = re.compile(r"^$|[ _]sp\b|(?i:unidentified|incertae|uncultured)")


def binomial(name):
    return " ".join((name or "").replace("_", " ").split()[:2])


def accuracy(reference, queries, calls):
    right = total = 0
    for rank in (rank for rank in RANKS[1:] if rank in queries[0]):
        known = {record[rank] for record in reference}
        for query, names in zip(queries, calls, strict=True):
            if not NO_NAME.search(query[rank]):
                is_due = query[rank] in known
                right += is_due and binomial(query[rank]) == binomial(names.get(rank))
                total += is_due or bool(names.get(rank))
    return 100 * right / total


def peer_calls(reference, queries, folder):
    """For each tool, its calls at each cutoff."""
    numbered = [record | {"id": str(row)} for row, record in enumerate(reference)]
    database, path, out = (
        write_sintax(folder / "reference.fa", numbered),
        folder / "queries.fa",
        folder / "out",
    )
    path.write_text("".join(f">{row}\n{query['sequence']}\n" for row, query in enumerate(queries)))

    def run(*options):
        measure("vsearch", *options, out, "--db", database, "--strand", "both")
        lines = dict(line.split("\t", 1) for line in out.read_text().splitlines())
        return [lines.get(str(row), "") for row in range(len(queries))]

    ranks = {rank[0]: rank for rank in RANKS}
    scored = [
        re.findall(r"(\w):([^,]*)\(([\d.]+)\)", line)
        for line in run("--sintax", path, "--randseed", 1, "--tabbedout")
    ]
    hits = [
        line.split("\t")[:2] if line else None
        for line in run("--usearch_global", path, "--id", 0.8, "--blast6out")
    ]
    hits = [(reference[int(hit[0].partition(";")[0])], float(hit[1])) if hit else ({}, 0) for hit in hits]
    return (
        [
            [{ranks[key]: name for key, name, value in own if float(value) >= cutoff} for own in scored]
            for cutoff in SINTAX_CUTOFFS
        ],
        [
            [
                {
                    rank: names.get(rank)
                    for rank, least in zip(RANKS, limits, strict=True)
                    if identity >= least
                }
                for names, identity in hits
            ]
            for limits in IDENTITIES
        ],
    )


def field_rows(data, folder):
    for path in sorted((data / "barcodes" / "field").glob("*.queries.tsv.gz")):
        name, queries = path.name.split(".")[0], read_rows(path)
        library = path.with_name(f"{name}.reference.tsv.gz")
        table = identify_barcodes({str(row): query["sequence"] for row, query in enumerate(queries)}, library)
        ours = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        reference = read_rows(library)
        tools = ([ours], *peer_calls(reference, queries, folder))
        yield name, *(f"{max(accuracy(reference, queries, calls) for calls in tool):.1f}" for tool in tools)


def sativa_f1(data):
    records = read_rows(data / "barcodes" / "tasks" / "audit.sativa_16s.tsv.gz")
    table, counted = audit_library(columns(records)), RANKS[: RANKS.index(records[0]["set"]) + 1]
    called = [
        verdict == "mislabelled" and rank in counted
        for verdict, rank in zip(table["verdict"], table["rank"], strict=True)
    ]
    planted = [bool(record["truth"]) for record in records]
    return f1(sum(map(min, called, planted)), sum(called), sum(planted))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Benchmark", "nucsift", "SINTAX", "Top hit"], field_rows(data, Path(scratch)))
    print(f"F1 on the wrong labels that SATIVA's authors planted: {sativa_f1(data)}")
