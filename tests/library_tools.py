"""Simulated libraries, for the tests of `audit` and `identify`."""

from simulate_library import RANKS, simulate

from nucsift.barcodes.audit.check import audit_library


def library(shape=(2, 2, 3, 3, 4), seed=1):
    return list(simulate(shape, seed))


def columns(records):
    return {name: [record[name] for record in records] for name in records[0]}


def relabelled(record, donor, **changes):
    return record | {rank: donor[rank] for rank in RANKS} | changes


def rows(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def audit(records, **options):
    return rows(audit_library(columns(records), threads=1, **options))


def not_ok(results):
    return {number: row["verdict"] for number, row in enumerate(results) if row["verdict"] != "ok"}


def write_table(path, records, separator="\t"):
    lines = [records[0].keys(), *(record.values() for record in records)]
    path.write_text("".join(separator.join(line) + "\n" for line in lines))
    return path
