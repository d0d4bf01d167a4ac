"""Drawing, in one style."""

import base64
import io
from collections.abc import Callable
from contextlib import AbstractContextManager

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nucsift.core.parallel import process_wide


@process_wide
def _repeatable_ids() -> AbstractContextManager[object]:
    return matplotlib.rc_context({"svg.hashsalt": "nucsift"})


def draw(paint: Callable[[Axes], object], x_label: str, y_label: str) -> str:
    """The picture that `paint` makes, as a data URL."""
    figure = Figure(figsize=(5.4, 3.3))
    axes = figure.add_axes((0.135, 0.15, 0.835, 0.82))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(xlabel=x_label, ylabel=y_label)
    paint(axes)
    picture = io.BytesIO()
    with _repeatable_ids():
        figure.savefig(picture, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
