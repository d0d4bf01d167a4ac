"""The parts of a page. Its rows travel as compressed JSON, and the page's script draws a few at a time."""

import base64
import gzip
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import jinja2
import numpy as np

from nucsift.core.table import Column, Table

_MAX_TEXT_LENGTH = 300
_MAX_CELL_LENGTH = 2000

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8a939c"
# Okabe and Ito's colours and two of Tol's, which colour-blind readers can tell apart.
PALETTE = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#f0e442", "#882255")


@dataclass
class Plot:
    """`description` is for a reader who cannot see the picture."""

    kind: ClassVar = "plot"
    title: str
    image: str
    caption: str = ""
    description: str = ""


@dataclass
class Listing:
    """A table to filter, search, sort and export. Columns whose names start with `_` are left out.

    Attributes:
        shown: The columns on the screen, where the table has them. A row opens to show the rest.
        filters: The columns that get a menu.
        ranks: The columns in which the filter by taxon looks.
        total: The rows that there are, if the table has only some.
        evidence: What the script needs to explain a row, with its `kind`.
        decides: Whether the reader may keep, drop and rename.
        members: For a table of groups, each one's rows in the page's last table.
    """

    kind: ClassVar = "listing"
    title: str
    caption: str
    table: Table
    shown: Sequence[str]
    filters: Sequence[str] = ()
    ranks: Sequence[str] = ()
    total: int = 0
    evidence: Mapping[str, Any] | None = None
    decides: bool = False
    members: Sequence[Sequence[int]] | None = None

    def data(self) -> str:
        columns = {name: _cells(column) for name, column in self.table.items() if not name.startswith("_")}
        named = {
            key: [name for name in getattr(self, key) if name in columns]
            for key in ("shown", "filters", "ranks")
        }
        others = {key: getattr(self, key) for key in ("evidence", "decides", "members")}
        text = json.dumps({"columns": list(columns.items()), **named, **others}, separators=(",", ":"))
        return base64.b64encode(gzip.compress(text.encode(), 2, mtime=0)).decode()


@dataclass
class Page:
    answer: str
    explanation: str
    cautions: list[str] = field(default_factory=list)
    parts: list[Plot | Listing] = field(default_factory=list)


def render(page: Page, summary: Mapping[str, Any]) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nucsift.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(shorten=shorten, count="{:,}".format)
    return environment.get_template("page.html").render(page=page, summary=summary).encode(errors="replace")


def count_of(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)


def shorten(value: object, length: int = _MAX_TEXT_LENGTH) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    return text if len(text) <= length else text[:length] + "…"


def _cells(column: Column) -> list[Any]:
    if isinstance(column, np.ndarray):
        return [None if value != value else value for value in column.tolist()]
    if max(map(len, filter(str.__instancecheck__, column)), default=0) > _MAX_CELL_LENGTH:
        return [cell and shorten(cell, _MAX_CELL_LENGTH) for cell in column]
    return column
