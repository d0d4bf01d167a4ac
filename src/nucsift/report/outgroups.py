"""The page of `outgroups`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nucsift.core.arrays import Ints
from nucsift.core.table import Table
from nucsift.report.page import BLUE, GREY, ORANGE, Listing, Page, Pair, Pairs, Plot, count_of
from nucsift.report.plots import draw

_CLASSES = (("ingroup", BLUE), ("outgroup", ORANGE))
_MAX_REGIONS = 4
_MAX_PAIRS = 100
_MAX_SITES = 5000


def outgroups_page(result: Table) -> Page:
    about, labels = result.about, np.array(result["label"])
    order = np.argsort(-np.asarray(result["score"]), kind="stable")
    flagged, unscored, others = (
        order[labels[order] == label] for label in ("outgroup", "unscored", "ingroup")
    )
    page = Page(
        f"{len(flagged):,} of {count_of(about['records'], 'record')} flagged as foreign",
        f"{_as_what(about)}Ingroup: {about['ingroup']:,}. Unscored: {about['unscored']:,}. "
        f"A record is flagged when its p-value is at most {about['alpha']}.",
    )
    for number in range(min(len(about["regions"]), _MAX_REGIONS)):
        page.parts += _region_plots(result, number)
    if pairs := list(_pairs(result, flagged[:_MAX_PAIRS])):
        caption = (
            f"The highest scores, up to {_MAX_PAIRS}. The neighbour is below, with a dot where it agrees."
        )
        page.parts.append(Pairs("Flagged records against their nearest ingroup record", caption, pairs))
    caption = "The flagged, highest score first; then the unscored, and the rest."
    page.parts.append(Listing.of("Records", caption, result, np.concatenate([flagged, unscored, others])))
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
        by_class: list[Any] = [scores[rows[labels[rows] == label]] for label, _ in _CLASSES]
        axes.hist(by_class, bins=50, stacked=True, color=[colour for _, colour in _CLASSES])
        axes.plot(by_class[1][:500], np.zeros(len(by_class[1][:500])), "^", color=ORANGE, clip_on=False)
        if threshold is not None:
            axes.axvline(threshold, color=GREY, linestyle="--")

    def paint_map(axes: Axes) -> None:
        for label, colour in _CLASSES:
            shown = labels[points.rows] == label
            axes.plot(points.x[shown], points.y[shown], "o", color=colour, alpha=0.6, markersize=5)

    name = f": {regions[number]['marker'] or f'region {number + 1}'}" if len(regions) > 1 else ""
    return [
        Plot(
            f"Scores{name}",
            draw(paint_scores, "Score (higher is more foreign)", "Records"),
            "The dashed line is the threshold.",
            _CLASSES,
        ),
        Plot(
            f"Map{name}",
            draw(paint_map, "First principal coordinate", "Second"),
            f"Similar records lie close. It shows {count_of(len(points.rows), 'record')}.",
            _CLASSES,
        ),
    ]


def _pairs(result: Table, rows: Ints) -> Iterator[Pair]:
    for row in rows.tolist():
        if pair := result.details["evidence"].pair(row):
            letters = pair.record[:_MAX_SITES], pair.neighbour[:_MAX_SITES]
            name = " ".join(filter(None, (result["id"][row], result["name"][row])))
            yield Pair(name, pair.neighbour_id, f"{pair.identity:.1%} identical", *letters)
