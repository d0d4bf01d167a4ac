"""The parts of a page, and the limits that keep any page under 10 MB."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import jinja2
import numpy as np

from nucsift.core.arrays import Ints
from nucsift.core.table import Table, format_cells

MAX_ROWS = 5000
_MAX_LISTING_BYTES = 4_000_000
_MAX_TEXT_LENGTH = 300

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8a939c"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


@dataclass
class Plot:
    """The legend is part of the page, so that no user's text ever reaches the drawing."""

    kind: ClassVar = "plot"
    title: str
    image: str
    caption: str
    legend: Sequence[tuple[str, str]] = ()


@dataclass
class Bars:
    kind: ClassVar = "bars"
    title: str
    counts: Mapping[str, int]
    caption: str = ""


@dataclass
class Listing:
    """A table to sort, search and export."""

    kind: ClassVar = "listing"
    title: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    total: int

    @classmethod
    def of(
        cls, title: str, caption: str, table: Table, rows: Ints | None = None, total: int | None = None
    ) -> "Listing":
        """As many of `rows` as fit, in their order. `total` counts any that were left out before."""
        rows = np.arange(table.row_count) if rows is None else rows
        kept, size = [], 0
        for row in zip(*map(format_cells, table.take(rows[:MAX_ROWS]).values()), strict=True):
            size += sum(len(html.escape(_shorten(cell)).encode(errors="replace")) + 9 for cell in row)
            if size > _MAX_LISTING_BYTES:
                break
            kept.append(row)
        return cls(title, caption, list(table), kept, len(rows) if total is None else total)


@dataclass
class Pair:
    """Two aligned records of one length."""

    name: str
    other_name: str
    caption: str
    letters: str
    other_letters: str


@dataclass
class Pairs:
    kind: ClassVar = "pairs"
    title: str
    caption: str
    pairs: Sequence[Pair]


@dataclass
class Page:
    answer: str
    explanation: str
    parts: list[Plot | Bars | Listing | Pairs] = field(default_factory=list)


def render(page: Page, summary: Mapping[str, Any]) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nucsift.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(shorten=_shorten, count="{:,}".format)
    return environment.get_template("page.html").render(page=page, summary=summary).encode(errors="replace")


def count_of(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _shorten(value: object) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    return text if len(text) <= _MAX_TEXT_LENGTH else text[:_MAX_TEXT_LENGTH] + "…"
