"""The pages of `audit` and `identify`."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from nucsift.core.table import Table
from nucsift.io.library.lineages import deepest_name
from nucsift.report.page import MAX_ROWS, Bars, Listing, Page, count_of

_MAX_BARS = 12


def audit_page(result: Table) -> Page:
    about, library = result.about, result.details["library"]
    verdicts = np.array(result["verdict"])
    mislabelled, ambiguous = (np.flatnonzero(verdicts == verdict) for verdict in ("mislabelled", "ambiguous"))
    mislabelled = mislabelled[np.argsort(-np.asarray(result["score"])[mislabelled], kind="stable")]
    is_noted = np.array([bool(note) for note in result["note"]]) & (verdicts == "ok")
    rows = np.concatenate([mislabelled, ambiguous, np.flatnonzero(is_noted)])

    def describe_neighbours(row: int) -> str:
        neighbours = result.details["neighbours"].get(row, ())
        return "; ".join(
            f"{library.ids[other]} {deepest_name(library.lineages[other]) or 'unnamed'} {identity:g}"
            for other, identity in neighbours
        )

    listed = result.take(rows[:MAX_ROWS])
    listed["neighbours"] = [describe_neighbours(row) for row in rows[:MAX_ROWS].tolist()]
    page = Page(
        f"{len(mislabelled):,} of {count_of(about['records'], 'record')} mislabelled",
        "An ambiguous record fits more than one taxon. An unverifiable one cannot be checked.",
        [
            Bars("Verdicts", about["verdicts"]),
            Bars("Mislabelled, by highest wrong rank", about["mislabelled_by_rank"]),
        ],
    )
    for depth, rank in list(enumerate(library.ranks))[-3:-1]:
        counts = Counter(library.lineages[row][depth] or "(none)" for row in mislabelled.tolist())
        page.parts.append(_commonest(f"Mislabelled, by given {rank}", counts))
    page.parts.append(
        Listing.of(
            "Records to check",
            "The mislabelled, surest first; then the ambiguous, and others with a note.",
            listed,
            total=len(rows),
        )
    )
    return page


def identify_page(result: Table) -> Page:
    about = result.about
    ranks, deepest = about["reference"]["ranks"], about["deepest_rank"]
    queries = count_of(about["queries"], "query", "queries")
    references = count_of(about["reference"]["records"], "reference record")
    return Page(
        f"{deepest.get(ranks[-1], 0):,} of {queries} named to {ranks[-1]}",
        f"Names have a confidence of at least {about['confidence']}, against {references}. "
        "A query that stops at a higher rank may belong to a taxon that the reference lacks.",
        [
            Bars("Deepest trusted rank", deepest),
            *(_commonest(f"Queries by {rank}", about["commonest_taxa"][rank]) for rank in ranks[-3:]),
            Listing.of(
                "Queries", "In input order.", result.details.get("first_rows", result), total=about["queries"]
            ),
        ],
    )


def _commonest(title: str, counts: Mapping[str, int]) -> Bars:
    caption = f"The {_MAX_BARS} commonest." if len(counts) > _MAX_BARS else ""
    return Bars(title, dict(Counter(counts).most_common(_MAX_BARS)), caption)
