"""What is left of a library after its audit, and after the curator."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nucsift.barcodes.audit.verdicts import MISLABELLED
from nucsift.barcodes.decisions import DROP, RENAME, Decision
from nucsift.core.arrays import Bools, Ints
from nucsift.core.errors import NucsiftError, UsageError
from nucsift.core.table import Table
from nucsift.io.library.lineages import Lineage
from nucsift.io.library.read import Library


class Cleaning(NamedTuple):
    """The rows that stay, every record's final lineage, and what went."""

    rows: Ints
    lineages: list[Lineage]
    about: dict[str, Any]


def plan_cleaning(
    table: Table, library: Library, has_bases: Bools, decisions: dict[int, Decision]
) -> Cleaning:
    """A record that goes is counted once, under its first reason."""
    lineages = list(library.lineages)
    reasons = [
        flags.partition(",")[0] if flags else MISLABELLED if verdict == MISLABELLED else ""
        for flags, verdict in zip(table["flags"], table["verdict"], strict=True)
    ]
    for row, (action, lineage) in decisions.items():
        reasons[row] = "dropped" if action == DROP else ""
        if action == RENAME:
            suggested = (table["suggested_lineage"][row] or "").split(";")
            lineages[row] = lineage or (*suggested, *[""] * (len(library.ranks) - len(suggested)))
            if not any(lineages[row]):
                raise NucsiftError(
                    f"the decisions: {library.ids[row]!r} has no suggested name; give its new one"
                )
    no_bases = "no_amplicon" if library.is_cut else "no_sequence"
    reasons = [
        reason or (no_bases if not has else "" if any(names) else "no_lineage")
        for reason, has, names in zip(reasons, has_bases.tolist(), lineages, strict=True)
    ]
    rows = [row for row, reason in enumerate(reasons) if not reason]
    lost = {names[-1] for names in library.lineages} - {lineages[row][-1] for row in rows} - {""}
    removed = dict(Counter(filter(None, reasons)).most_common())
    about = {"records": len(rows), "removed": removed, "lost_species": sorted(lost)}
    return Cleaning(np.array(rows, np.int64), lineages, about)


def cleaning_of(audit: Table, function: str) -> Cleaning:
    if audit.command != "audit":
        raise UsageError(f"{function} takes the whole result of audit_library")
    cleaning: Cleaning = audit.details["cleaning"]
    return cleaning


def clean_library(audit: Table) -> Library:
    """An audit's library without its mislabelled and flagged records, all on one strand and without gaps.

    Records without a sequence or a lineage are left out too: classifiers refuse them. The audit's decisions
    overrule it, and only they change a name. `audit.about["clean"]` says what went.
    """
    cleaning = cleaning_of(audit, "clean_library")
    library: Library = audit.details["library"]
    batch = library.batch.without_gaps().reverse_complement(audit.details["reversed"])
    written = [
        row if row is None or new == old else row.renamed(dict(zip(library.ranks, new, strict=True)))
        for row, old, new in zip(library.written, library.lineages, cleaning.lineages, strict=True)
    ]
    return replace(library, batch=batch, lineages=cleaning.lineages, written=written).take(cleaning.rows)
