"""`audit`, and a reference, on millions of records: altered copies of the insect library.

    python benchmarks/barcode_scale.py DATA [--millions 1 5]

Each copy has names of its own from genus down. Its genera and its species each get their own changes at every
third site, so that the copies are relatives and not duplicates.
"""

import argparse
import tempfile
from itertools import count, islice
from pathlib import Path

import numpy as np
from barcode_libraries import read_records, write_sintax
from timing import NUCSIFT, measure, print_table

CHANGED = np.frombuffer(bytes.maketrans(b"AT", b"GC"), np.uint8)  # These make no stop in any frame.
CHANGES = {"genus": 40, "species": 8}


def altered(records):
    chance = np.random.default_rng(0)
    for copy in count():
        sites, suffix = {}, "".join(chr(ord("a") + int(digit)) for digit in str(copy))
        for record in records:
            letters = np.frombuffer(record["sequence"].replace("-", "").encode(), np.uint8).copy()
            for rank, changes in CHANGES.items():
                own = sites.setdefault(record[rank], 3 * chance.integers(219, size=changes * bool(copy)))
                own = own[own < len(letters)]
                letters[own] = CHANGED[letters[own]]
            genus = record["genus"] and record["genus"] + suffix
            species = record["species"].replace(record["genus"], genus)
            yield record | {
                "id": f"{record['id']}.{copy}",
                "genus": genus,
                "species": species,
                "sequence": letters.tobytes().decode(),
            }


def rows(records, millions, folder):
    query, saved = write_sintax(folder / "query.fasta", records[:1]), folder / "saved"
    for size in (round(1e6 * own) for own in millions):
        library = write_sintax(folder / "library.fasta", islice(altered(records), size))
        jobs = {
            "`audit`": ("audit", library),
            "Saving a reference": ("identify", "--reference", library, "--save-reference", saved),
            "One query against it": ("identify", query, "--reference", saved),
        }
        for name, command in jobs.items():
            timing = measure(*NUCSIFT, *command)
            yield (
                f"{size:,}",
                name,
                f"{timing.seconds:.1f}",
                f"{timing.cpu_seconds / timing.seconds:.1f}",
                f"{timing.peak_mb:,.0f}",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--millions", type=float, nargs="+", default=[0.01, 0.1, 1])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Records", "Job", "Seconds", "Cores used", "Peak MB"],
            rows(read_records(options.data, "insect_coi_bold"), options.millions, Path(scratch)),
        )
