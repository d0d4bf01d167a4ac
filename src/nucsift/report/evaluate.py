"""The page of `evaluate`."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nucsift import defaults
from nucsift.core.arrays import Doubles
from nucsift.core.table import Table
from nucsift.report.page import GREY, PALETTE, Listing, Page, Plot, count_of
from nucsift.report.plots import draw, label

_SIGNIFICANT = 0.05
_MAX_CURVE_POINTS = 1000


def evaluate_page(result: Table) -> Page:
    about, curves = result.about, result.details["curves"]
    legend = [(name, colour) for (name, _, _), colour in zip(curves, cycle(PALETTE))]

    def lines(
        points_of: Callable[[Any, Any], Sequence[Doubles]], is_calibration: bool = False
    ) -> Callable[[Axes], None]:
        def paint(axes: Axes) -> None:
            if is_calibration:
                axes.plot([0, 1], [0, 1], color=GREY, linestyle="--")
            for (_, ranking, calibration), (name, colour) in zip(curves, legend, strict=True):
                x, y = points_of(ranking, calibration)
                shown = np.unique(np.linspace(0, len(x) - 1, _MAX_CURVE_POINTS).astype(int))
                axes.plot(
                    x[shown],
                    y[shown],
                    color=colour,
                    label=label(name),
                    marker="o" if is_calibration else None,
                )
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
            axes.legend(loc="lower right")

        return paint

    roc = lines(lambda ranking, _: [np.append(0, values) for values in ranking[:2]])
    precision_recall = lines(
        lambda ranking, _: (np.append(0, ranking[1]), np.append(ranking[2][0], ranking[2]))
    )
    calibration = lines(lambda _, bins: bins[:2], is_calibration=True)
    caption = "Low and high bound the 95% interval. McNemar's test is against the first model."
    return Page(
        _answer(result),
        f"The error is the mean of the error rates on {count_of(about['coding'], 'mRNA')} "
        f"and {count_of(about['noncoding'], 'lncRNA')}.",
        ["The shipped models remember their training set, so the genes of model species flatter them."]
        * any(model["name"] in defaults.MODELS for model in about["models"]),
        [
            Listing("Figures", caption, result, list(result), ("model", "metric")),
            Plot(
                "ROC curve", draw(roc, "False-positive rate", "Sensitivity"), "Nearer the top left is better."
            ),
            Plot(
                "Precision and recall",
                draw(precision_recall, "Recall", "Precision"),
                "Nearer the top right is better.",
            ),
            Plot(
                "Calibration",
                draw(calibration, "Stated probability", "Share that is coding"),
                "With the classes weighted equally. A calibrated model follows the dashed line.",
            ),
        ],
    )


def _answer(result: Table) -> str:
    """A winner is named only if McNemar's test, which is against the first, bears it out."""
    errors = result.about["errors"]
    best = min(range(len(errors)), key=lambda place: errors[place]["error"])
    name, error = errors[best]["model"], f"an error of {errors[best]['error']:.2%}"
    if len(errors) == 1:
        return f"{name} has {error}"
    first_right, other_right, p_values = (
        np.asarray(result["value"])[np.array(result["metric"]) == f"mcnemar_{field}"]
        for field in ("only_first_right", "only_second_right", "p_value")
    )
    signs = np.sign(other_right - first_right) * (p_values < _SIGNIFICANT)
    if best == 0 and (signs < 0).all():
        return f"{name} errs least, with {error}"
    if best and signs[best - 1] > 0:
        return f"{name} errs less than {errors[0]['model']}, with {error}"
    return f"No clear winner: errors of {', '.join(format(own['error'], '.2%') for own in errors)}"
