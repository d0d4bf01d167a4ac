"""The page of `outgroups`."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nucsift.core.shortlist import REPORTED_ROWS
from nucsift.core.table import Table
from nucsift.report.page import BLUE, GREY, ORANGE, Listing, Page, Plot, count_of
from nucsift.report.plots import draw

_CLASSES = (("ingroup", BLUE), ("outgroup", ORANGE))
_MOST_REGIONS = 4


def outgroups_page(result: Table) -> Page:
    about, evidence, regions = result.about, result.details["evidence"], result.about["regions"]
    labels = np.array(result["label"])
    rows = np.lexsort((-np.asarray(result["score"]), labels != "unscored", labels != "outgroup"))[
        :REPORTED_ROWS
    ]
    listed, records = result.take(rows), count_of(about["records"], "record")
    listed |= {
        rank: [evidence.lineages[row][depth] or None for row in rows.tolist()]
        for depth, rank in enumerate(evidence.ranks)
        if rank not in listed
    }
    judged = about["records"] - about["unscored"]
    page = Page(
        f"{about['outgroup']:,} of {records} flagged as foreign"
        if judged
        else f"None of {records} could be judged",
        f"{_as_what(about)}{about['ingroup']:,} belong. A record is flagged when its p-value is at most "
        f"{about['alpha']}, so about {about['alpha']:.0%} of a clean set are.",
    )
    if about["unscored"]:
        notes = Counter(
            note for note, label in zip(result["note"], labels, strict=True) if label == "unscored"
        )
        page.cautions.append(
            f"{count_of(about['unscored'], 'record')} could not be judged, and may be foreign too. "
            f"The commonest reason: {notes.most_common(1)[0][0]}."
        )
    if len(regions) > _MOST_REGIONS:
        page.cautions.append(
            f"Only the {_MOST_REGIONS} largest of the {len(regions)} markers are drawn; all are listed."
        )
    page.parts.append(
        Listing(
            "Records",
            "The flagged come first, by their score, and then the unscored.",
            listed,
            shown=("id", "name", "label", "p_value", "nearest_identity", "flags", "note"),
            filters=("label", "flags", "marker"),
            ranks=evidence.ranks,
            total=about["records"],
            evidence={"kind": "barcode", "ranks": evidence.ranks, **evidence.neighbourhoods(rows)},
            decides=True,
        )
    )
    for number in sorted(range(len(regions)), key=lambda own: -regions[own]["records"])[:_MOST_REGIONS]:
        page.parts += _region_plots(result, number)
    return page


def _as_what(about: dict[str, Any]) -> str:
    taxon = f", {about['taxon']}" if about.get("taxon") else ""
    return f"Judged as one {about['rank']}{taxon}. " if "rank" in about else ""


def _region_plots(result: Table, number: int) -> list[Plot]:
    evidence, regions = result.details["evidence"], result.about["regions"]
    labels, scores = np.array(result["label"]), np.asarray(result["score"])
    rows = evidence.rows(number)
    rows = rows[np.isfinite(scores[rows])]
    if not len(rows):
        return []
    points, threshold = evidence.map(number), regions[number]["threshold"]

    def paint_scores(axes: Axes) -> None:
        names, colours = zip(*_CLASSES, strict=True)
        by_class: list[Any] = [scores[rows[labels[rows] == label]] for label, _ in _CLASSES]
        axes.hist(by_class, bins=50, stacked=True, color=colours, label=names)
        axes.legend()
        axes.plot(by_class[1][:500], np.zeros(len(by_class[1][:500])), "^", color=ORANGE, clip_on=False)
        if threshold is not None:
            axes.axvline(threshold, color=GREY, linestyle="--")

    def paint_map(axes: Axes) -> None:
        for label, colour in _CLASSES:
            shown = labels[points.rows] == label
            axes.plot(
                points.x[shown], points.y[shown], "o", color=colour, alpha=0.6, markersize=5, label=label
            )
        axes.legend()

    name = f": {regions[number]['marker'] or f'region {number + 1}'}" if len(regions) > 1 else ""
    return [
        Plot(
            f"Scores{name}",
            draw(paint_scores, "Score (higher is more foreign)", "Records"),
            "The dashed line is the threshold.",
        ),
        Plot(
            f"Map{name}",
            draw(paint_map, "First principal coordinate", "Second"),
            f"Similar records lie close. It shows {count_of(len(points.rows), 'record')}.",
        ),
    ]
