"""The page of `audit`."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes

from nucsift.core.shortlist import REPORTED_ROWS
from nucsift.core.table import Table
from nucsift.io.library.lineages import deepest_name
from nucsift.report.page import BLUE, GREY, ORANGE, Listing, Page, Plot, count_of, counted
from nucsift.report.plots import bars, draw

_GRADES = {"A": "A: over 10 records", "B": "B: 3 to 10", "C": "C: split", "D": "D: 1 or 2", "E": "E: shared"}
_PRIORITIES = {"mislabelled": 4, "ambiguous": 2, "unverifiable": 1, "ok": 0}
_MOST_POINTS = 3000


def audit_page(result: Table) -> Page:
    about, library = result.about, result.details["library"]
    verdicts, clean = about["verdicts"], about["clean"]
    priorities = np.array([_PRIORITIES[verdict] for verdict in result["verdict"]], np.float64)
    priorities = np.maximum(priorities, 3 * np.array(list(map(bool, result["flags"]))))
    rows = np.argsort(-priorities - np.nan_to_num(result["score"]) * (priorities > 1), kind="stable")[
        :REPORTED_ROWS
    ]
    listed, lineages = result.take(rows), [library.lineages[row] for row in rows.tolist()]
    listed["name"] = [deepest_name(names) or None for names in lineages]
    listed |= {
        rank: [names[depth] or None for names in lineages]
        for depth, rank in enumerate(library.ranks)
        if rank not in listed
    }
    if renamed := result.details["renamed"]:
        listed["renamed_to"] = [";".join(renamed.get(row, ())) or None for row in rows.tolist()]
    page = Page(
        f"{verdicts['mislabelled']:,} of {count_of(about['records'], 'record')} mislabelled",
        f"{verdicts['ambiguous']:,} more fit several taxa, "
        f"and {verdicts['ok']:,} are borne out by their neighbours. "
        f"A clean library would keep {clean['records']:,}.",
    )
    if verdicts["unverifiable"]:
        page.cautions.append(
            f"{count_of(verdicts['unverifiable'], 'record')} cannot be checked, and may be wrong too."
        )
    if flags := counted(about["flags"]):
        page.cautions.append(f"Flagged for their sequence: {flags}.")
    if lost := clean["lost_species"]:
        page.cautions.append(f"{len(lost):,} species would lose their last record: {', '.join(lost[:50])}.")
    page.parts += [
        _pairs(listed),
        Listing(
            "Records",
            "The mislabelled come first, then the flagged, the ambiguous and the unverifiable.",
            listed,
            shown=("id", "name", "verdict", "rank", "suggested", "flags", "note"),
            filters=("verdict", "flags", "rank", "marker"),
            ranks=library.ranks,
            total=about["records"],
            evidence={"kind": "barcode", "ranks": library.ranks, **result.details["neighbourhoods"](rows)},
            decides=True,
        ),
        bars("Verdicts", verdicts, "Records"),
        bars("Mislabelled, by highest wrong rank", about["mislabelled_by_rank"], "Records"),
    ]
    if library.ranks[-1] == "species":
        species = result.details["species"]()
        grades = {_GRADES[grade]: count for grade, count in species.about["grades"].items()}
        page.parts += [
            _barcode_gap(species),
            bars("Species grades", grades, "Species", "As in BAGS, once cleaned."),
        ]
    return page


def _pairs(listed: Table) -> Listing:
    members: dict[tuple[str, str, str], list[int]] = {}
    for row, pair in enumerate(zip(listed["given"], listed["suggested"], listed["rank"], strict=True)):
        if pair[1]:
            members.setdefault(pair, []).append(row)
    members = dict(sorted(members.items(), key=lambda pair: -len(pair[1])))
    counts = [Counter(listed["verdict"][row] for row in rows) for rows in members.values()]
    columns = {
        name: [pair[place] for pair in members] for place, name in enumerate(("given", "suggested", "rank"))
    }
    columns |= {verdict: [own[verdict] for own in counts] for verdict in ("mislabelled", "ambiguous")}  # type: ignore[misc]
    caption = "The commonest come first. A decision here is taken for all of the pair's records."
    return Listing(
        "Pairs of names",
        caption,
        Table(columns),
        list(columns),
        ("rank",),
        decides=True,
        members=list(members.values()),
    )


def _barcode_gap(species: Table) -> Plot:
    within, between = (100 * np.asarray(species[name]) for name in ("distance_within", "nearest_distance"))
    rows = np.flatnonzero(np.isfinite(within + between))
    has_gap, step = between[rows] > within[rows], len(rows) // _MOST_POINTS + 1

    def paint(axes: Axes) -> None:
        axes.axline((0, 0), slope=1, color=GREY, linestyle="--")
        for shown, colour, name in ((rows[has_gap], BLUE, "A gap"), (rows[~has_gap], ORANGE, "No gap")):
            axes.plot(within[shown[::step]], between[shown[::step]], ".", color=colour, alpha=0.5, label=name)
        axes.legend(loc="upper right")

    caption = f"{has_gap.sum():,} of the {len(rows):,} species with several records have one."
    caption += f" One in {step} is drawn." if step > 1 else ""
    return Plot(
        "Barcode gap",
        draw(paint, "Greatest distance within a species, %", "To the nearest other, %"),
        caption,
    )
