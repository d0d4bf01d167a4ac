"""The page of `identify`."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes

from nucsift.core.table import Table
from nucsift.io.library.lineages import deepest_name
from nucsift.report.page import GREY, PALETTE, Listing, Page, Plot, count_of, counted
from nucsift.report.plots import bars, draw, label

_MOST_BARS, _MOST_SAMPLES, _MOST_NAMED_SAMPLES = 12, 100, 24


def identify_page(result: Table) -> Page:
    about, reported = result.about, result.details["reported"]
    ranks, deepest, rows = about["reference"]["ranks"], about["deepest_rank"], reported.rows()
    rows["name"] = [
        deepest_name(names) or None for names in zip(*(rows[rank] for rank in ranks), strict=True)
    ]
    rows["named_to"] = [
        next((rank for rank in ranks[::-1] if rows[rank][row]), "none") for row in range(rows.row_count)
    ]
    page = Page(
        f"{deepest[ranks[-1]]:,} of {count_of(about['queries'], 'query', 'queries')} named to {ranks[-1]}",
        f"Each name is at least {about['confidence']:.0%} likely, against "
        f"{count_of(about['reference']['records'], 'reference record')}. "
        f"About {about['new_share'][ranks[-1]]:.0%} "
        f"of the sample's taxa at that rank seem to be missing from the reference.",
    )
    if about["unmatched"]:
        page.cautions.append(
            f"{count_of(about['unmatched'], 'query resembles', 'queries resemble')} nothing in the reference."
        )
    if flags := counted(about["flags"]):
        page.cautions.append(f"Flagged for their sequence: {flags}.")
    page.parts += [
        Listing(
            "Queries",
            "The flagged and the unexpected come first, then those whose names stop highest.",
            rows,
            shown=("id", "name", "named_to", "confidence", "nearest_identity", "flags", "note"),
            filters=("named_to", "flags"),
            ranks=ranks,
            total=about["queries"],
            evidence={"kind": "barcode", "ranks": ranks, **reported.neighbourhoods(rows)},
        ),
        bars("Deepest trusted rank", deepest, "Queries"),
    ]
    if result.details["taxa"] is not None:
        page.parts.append(_composition(result.details["taxa"], ranks))
    for rank in ranks[-2:]:
        counts = Counter(about["commonest_taxa"][rank])
        caption = f"The {_MOST_BARS} commonest." if len(counts) > _MOST_BARS else ""
        page.parts.append(
            bars(f"Queries by {rank}", dict(counts.most_common(_MOST_BARS)), "Queries", caption)
        )
    return page


def _composition(taxa: Table, ranks: list[str]) -> Plot:
    samples = taxa.details["samples"]
    reads = np.column_stack([taxa[name] for name in samples]).astype(np.float64)
    shown = np.sort(np.argsort(-reads.sum(0), kind="stable")[:_MOST_SAMPLES])
    shares = 100 * reads[:, shown] / np.maximum(reads[:, shown].sum(0), 1e-9)
    commonest = np.argsort(-shares.sum(1), kind="stable")[: len(PALETTE)]
    names = [deepest_name(tuple(taxa[rank][row] for rank in ranks)) or "Unassigned" for row in commonest]
    layers = [*zip(names, shares[commonest], PALETTE, strict=False)]
    if len(shares) > len(commonest):
        layers.append(("Others", shares.sum(0) - shares[commonest].sum(0), GREY))

    def paint(axes: Axes) -> None:
        left, edges = np.zeros(len(shown)), np.arange(len(shown) + 1)
        for name, widths, colour in layers:
            axes.stairs(
                left + widths,
                edges,
                baseline=left,
                orientation="horizontal",
                fill=True,
                color=colour,
                label=label(name, 24),
            )
            left = left + widths
        named = edges[:-1][:: len(shown) // (_MOST_NAMED_SAMPLES + 1) + 1]
        axes.set_yticks(named + 0.5, [label(samples[shown[place]], 14) for place in named], fontsize=7)
        axes.set(xlim=(0, 100), ylim=(len(shown), 0))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7, handlelength=1)

    caption = (
        f"The {len(shown)} samples with the most reads, of {len(samples):,}."
        if len(shown) < len(samples)
        else ""
    )
    return Plot("Composition of the samples", draw(paint, "Reads, %", "", 0.17, 0.68), caption)
