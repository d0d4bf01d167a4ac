"""The pages of `coding` and `evaluate`."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter

from nucsift.core.arrays import Doubles
from nucsift.core.table import Table
from nucsift.report.page import BLUE, GREY, ORANGE, PALETTE, Listing, Page, Plot, count_of
from nucsift.report.plots import draw

_CLASSES = (("non-coding", BLUE), ("coding", ORANGE))
_MAX_CURVE_POINTS = 1000


def coding_page(result: Table) -> Page:
    about, details = result.about, result.details["overview"].details()
    low, high = details["uncertain_range"]

    def paint_probabilities(axes: Axes) -> None:
        _histograms(axes, *details["probabilities"])
        axes.axvline(about["cutoff"], color=GREY, linestyle="--")

    def paint_lengths(axes: Axes) -> None:
        _histograms(axes, *details["orf_codons"])
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(ScalarFormatter())

    return Page(
        f"{about['coding']:,} of {count_of(about['records'], 'transcript')} called coding",
        f"Non-coding: {about['noncoding']:,}. Unscored: {about['unscored']:,}. "
        f"Uncertain, with a probability between {low} and {high}: {details['uncertain_count']:,}.",
        [
            Plot(
                "Coding probability",
                draw(paint_probabilities, "Probability", "Transcripts"),
                "The dashed line is the cutoff.",
                _CLASSES,
            ),
            Plot(
                "ORF length",
                draw(paint_lengths, "Codons", "Transcripts"),
                "The ORF that the model believes most.",
                _CLASSES,
            ),
            Listing.of(
                "Uncertain and unscored",
                "The closest to the cutoff come first.",
                details["uncertain"],
                total=details["uncertain_count"] + about["unscored"],
            ),
        ],
    )


def evaluate_page(result: Table) -> Page:
    about, curves = result.about, result.details["curves"]
    best = min(about["errors"], key=lambda row: row["error"])
    legend = [(name, colour) for (name, _, _), colour in zip(curves, cycle(PALETTE))]

    def lines(
        points_of: Callable[[Any, Any], Sequence[Doubles]], is_calibration: bool = False
    ) -> Callable[[Axes], None]:
        def paint(axes: Axes) -> None:
            if is_calibration:
                axes.plot([0, 1], [0, 1], color=GREY, linestyle="--")
            for (_, ranking, calibration), (_, colour) in zip(curves, legend, strict=True):
                x, y = points_of(ranking, calibration)
                shown = np.unique(np.linspace(0, len(x) - 1, _MAX_CURVE_POINTS).astype(int))
                axes.plot(x[shown], y[shown], color=colour, marker="o" if is_calibration else None)
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))

        return paint

    roc = lines(lambda ranking, _: [np.append(0, values) for values in ranking[:2]])
    precision_recall = lines(
        lambda ranking, _: (np.append(0, ranking[1]), np.append(ranking[2][0], ranking[2]))
    )
    calibration = lines(lambda _, bins: bins[:2], is_calibration=True)
    return Page(
        f"{best['model']} {'errs least, with' if len(curves) > 1 else 'has'} an error of {best['error']:.2%}",
        f"That is the mean of its error rates on {count_of(about['coding'], 'mRNA')} "
        f"and {count_of(about['noncoding'], 'lncRNA')}.",
        [
            Plot(
                "ROC curve",
                draw(roc, "False-positive rate", "Sensitivity"),
                "Nearer the top left is better.",
                legend,
            ),
            Plot(
                "Precision and recall",
                draw(precision_recall, "Recall", "Precision"),
                "Nearer the top right is better.",
                legend,
            ),
            Plot(
                "Calibration",
                draw(calibration, "Stated probability", "Share that is coding"),
                "With the classes weighted equally. A calibrated model follows the dashed line.",
                legend,
            ),
            Listing.of(
                "Figures",
                "Low and high bound the 95% interval. McNemar's test is against the first model.",
                result,
            ),
        ],
    )


def _histograms(axes: Axes, edges: Doubles, *counts: Doubles) -> None:
    for values, (_, colour) in zip(counts, _CLASSES, strict=True):
        axes.stairs(values, edges, fill=True, color=colour, alpha=0.7)
