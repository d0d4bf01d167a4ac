"""Figures, in one style. Their text stays text in the SVG, so that it can be edited."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nucsift.core.parallel import process_wide
from nucsift.report.page import BLUE, Plot, counted, shorten


@process_wide
@contextmanager
def _style() -> Iterator[None]:
    style = {
        "svg.hashsalt": "nucsift",
        "svg.fonttype": "none",
        "text.parse_math": False,
        "legend.frameon": False,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # The browser's fonts draw it.
        yield


def draw(
    paint: Callable[[Axes], object], x_label: str, y_label: str, left: float = 0.14, right: float = 0.97
) -> str:
    """The picture that `paint` makes, as a data URL. `left` and `right` are the edges of its axes."""
    picture = io.BytesIO()
    with _style():
        figure = Figure(figsize=(5.4, 3.3))
        axes = figure.add_axes((left, 0.15, right - left, 0.82))
        axes.spines[["top", "right"]].set_visible(False)
        axes.set(xlabel=x_label, ylabel=y_label)
        paint(axes)
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()


def label(text: str, length: int = 28) -> str:
    """A user's text, as XML and a legend can hold it."""
    return shorten("".join(letter if letter.isprintable() else "?" for letter in text), length).lstrip("_")


def bars(title: str, counts: Mapping[str, int], unit: str, caption: str = "") -> Plot:
    def paint(axes: Axes) -> None:
        places, values = range(len(counts)), list(counts.values())
        axes.bar_label(axes.barh(places, values, color=BLUE), [f"{value:,}" for value in values], padding=3)
        axes.set_yticks(
            places, [label(name.replace("_rna", " RNA").replace("_", " "), 26) for name in counts]
        )
        axes.set(xlim=(0, 1.2 * max([*values, 1])), ylim=(max(len(counts), 4) - 0.4, -0.6))
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))

    left = 0.05 + 0.0145 * min(max(map(len, counts), default=0), 27)
    return Plot(title, draw(paint, unit, "", left), caption, shorten(counted(counts)))
