"""The page of `coding`."""

from typing import Literal

from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, ScalarFormatter

from nucsift.core.arrays import Doubles
from nucsift.core.table import Table
from nucsift.report.page import BLUE, GREY, ORANGE, Listing, Page, Plot, count_of
from nucsift.report.plots import bars, draw

_CLASSES = (("Non-coding", BLUE), ("Coding", ORANGE))


def coding_page(result: Table) -> Page:
    about, details = result.about, result.details["overview"].details()
    low, high = details["uncertain_range"]

    def paint_probabilities(axes: Axes) -> None:
        axes.axvspan(low, high, color=GREY, alpha=0.15, linewidth=0)
        axes.axvline(about["cutoff"], color=GREY, linestyle="--")
        _histograms(axes, "upper center", *details["probabilities"])

    def paint_lengths(axes: Axes) -> None:
        _histograms(axes, "upper right", *details["orf_codons"])
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())

    strands = "on both strands" if about["strand"] == "both" else "as given"
    page = Page(
        f"{about['coding']:,} of {count_of(about['records'], 'transcript')} called coding",
        f"{about['noncoding']:,} are non-coding, and {about['biotypes']['lncRNA']:,} of those are lncRNAs. "
        f"They were read {strands}, in genetic code {about['code']}.",
    )
    if uncertain := details["uncertain_count"]:
        page.cautions.append(
            f"{count_of(uncertain, 'call is', 'calls are')} uncertain, "
            f"with a probability between {low:.2f} and {high:.2f}."
        )
    if about["unscored"]:
        page.cautions.append(f"{count_of(about['unscored'], 'record')} could not be scored.")
    if about["reads"] == "raw":
        page.cautions.append("These are raw reads, whose errors hide and break ORFs.")
    page.parts += [
        Listing(
            "Transcripts",
            "The unscored come first, then the closest to the cutoff.",
            details["rows"],
            shown=(
                "id",
                "length",
                "label",
                "probability",
                "biotype",
                "orf_type",
                "position",
                "partner_gene",
                "note",
            ),
            filters=("label", "biotype", "orf_type", "position"),
            total=about["records"],
            evidence={"kind": "transcript", **details["evidence"]},
        ),
        bars("Biotypes", about["biotypes"], "Transcripts"),
        bars("Completeness of coding ORFs", details["orf_types"], "Transcripts"),
        Plot(
            "Coding probability",
            draw(paint_probabilities, "Probability", "Transcripts"),
            "The dashed line is the cutoff, and the band is uncertain.",
        ),
        Plot(
            "ORF length", draw(paint_lengths, "Codons", "Transcripts"), "Of each transcript's likeliest ORF."
        ),
    ]
    if details["positions"]:
        page.parts.append(bars("Positions among the known genes", details["positions"], "Transcripts"))
    if details["genes"]:
        caption = "A gene is counted under the first of these that any of its transcripts has."
        page.parts.append(bars("Genes", details["genes"], "Genes", caption))
    return page


def _histograms(
    axes: Axes, place: Literal["upper center", "upper right"], edges: Doubles, *counts: Doubles
) -> None:
    for values, (name, colour) in zip(counts, _CLASSES, strict=True):
        axes.stairs(values, edges, fill=True, color=colour, alpha=0.7, label=name)
    axes.margins(y=0.25)
    axes.legend(ncols=2, loc=place)
