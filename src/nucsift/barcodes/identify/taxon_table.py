"""Reads by taxon and sample."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from nucsift.core.errors import NucsiftError
from nucsift.core.table import Column, Table
from nucsift.io.counts import Counts

UNASSIGNED = "Unassigned"


def tabulate(lineages: Sequence[tuple[str | None, ...]], ranks: Sequence[str], counts: Counts) -> Table:
    """One row for each lineage, the most read first. Every read is in one, if only in `Unassigned`."""
    names = Counter(["taxon", *ranks, *counts.columns])
    if len(names) < names.total():
        raise NucsiftError(
            f"{counts.name}: {names.most_common(1)[0][0]!r} would name two columns; rename the sample"
        )
    taxa = sorted(set(lineages), key=lambda lineage: [name or "" for name in lineage])
    numbers = {lineage: number for number, lineage in enumerate(taxa)}
    reads = np.zeros((len(taxa), len(counts.columns)))
    np.add.at(reads, [numbers[lineage] for lineage in lineages], counts.reads)
    columns: dict[str, Column] = {
        "taxon": [";".join(name or "" for name in lineage).rstrip(";") or UNASSIGNED for lineage in taxa],
        **{rank: [lineage[place] for lineage in taxa] for place, rank in enumerate(ranks)},
    }
    # Counts are written in full, where a column of floats would keep six digits.
    cells = reads.astype(np.int64).T if (reads % 1 == 0).all() else reads.T.tolist()
    table = Table(columns | dict(zip(counts.columns, cells, strict=True)))
    return Table(table.take(np.argsort(-reads.sum(1), kind="stable")), details={"samples": counts.columns})


def for_qiime2(table: Table) -> dict[str, Column]:
    """The classic table that `biom convert` reads."""
    return {"#OTU ID": table["taxon"], **{name: table[name] for name in table.details["samples"]}}
