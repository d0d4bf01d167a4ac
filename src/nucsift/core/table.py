"""What every analysis returns."""

import html
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from types import NoneType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Column = list[Any] | NDArray[Any]


# What a table shows of itself: the rows at each end, and the characters of a cell.
_SHOWN_ROWS, _SHOWN_CHARACTERS = 5, 40


class Integers(list[int | None]):
    """Whole numbers, some of them missing. pandas would turn a plain list of these into floats."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(list(self), dtype)

    @classmethod
    def where(cls, is_present: NDArray[np.bool_], values: NDArray[np.int64]) -> Self:
        cells = values.astype(object)
        cells[~is_present] = None
        return cls(cells.tolist())


def words(vocabulary: Sequence[str | None], indices: NDArray[np.int64]) -> list[str | None]:
    chosen: list[str | None] = np.array(vocabulary, object)[indices].tolist()
    return chosen


class Table(dict[str, Column]):
    """Columns of equal length, by name. `pandas.DataFrame` and `polars.DataFrame` take it as it is.

    A missing value is NaN in an array of floats, and None in a list.

    Attributes:
        about: Facts about the run, such as counts and thresholds, as `--summary` writes them.
        details: Evidence that does not fit in a column, for reports and further outputs.
        command: The command whose whole result this is, or None.
    """

    def __init__(
        self,
        columns: Mapping[str, Column],
        about: Mapping[str, Any] | None = None,
        details: Mapping[str, Any] | None = None,
        command: str | None = None,
    ) -> None:
        super().__init__(columns)
        self.about = dict(about or {})
        self.details = dict(details or {})
        self.command = command

    @property
    def row_count(self) -> int:
        return len(next(iter(self.values()), ()))

    def take(self, rows: NDArray[np.integer]) -> Self:
        """The given rows, in the given order."""
        return type(self)({name: _pick(column, rows) for name, column in self.items()})

    @classmethod
    def concatenate(cls, tables: Iterable[Mapping[str, Column]]) -> Self:
        """The rows of one or more tables that have the same columns."""
        parts = list(tables)
        return cls({name: _join([part[name] for part in parts]) for name in parts[0]})

    def to_pandas(self) -> Any:
        """A pandas frame in which whole numbers with missing values have pandas's own type for them."""
        import pandas

        nullable = [name for name, column in self.items() if isinstance(column, Integers)]
        return pandas.DataFrame(self).astype(dict.fromkeys(nullable, "Int64"))

    def __repr__(self) -> str:
        rows = self._preview()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join([*lines, self._shape()])

    def _repr_html_(self) -> str:
        header, *rows = ([html.escape(cell) for cell in row] for row in self._preview())
        lines = [
            f"<th>{'</th><th>'.join(header)}</th>",
            *(f"<td>{'</td><td>'.join(row)}</td>" for row in rows),
        ]
        return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table><p>{self._shape()}</p>"

    def _preview(self) -> list[list[str]]:
        """The header and the rows at each end, as text."""
        count = self.row_count
        is_long = count > 2 * _SHOWN_ROWS
        shown = self.take(np.r_[:_SHOWN_ROWS, count - _SHOWN_ROWS : count] if is_long else np.arange(count))
        rows = [list(map(_shorten, row)) for row in zip(*map(format_cells, shown.values()), strict=True)]
        if is_long:
            rows.insert(_SHOWN_ROWS, ["…"] * len(self))
        return [list(self), *rows]

    def _shape(self) -> str:
        return f"[{self.row_count:,} rows, {len(self)} columns]"


def format_cells(column: Column) -> list[str]:
    """Floats keep six significant digits. None and NaN become empty cells."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        return ["" if value != value else f"{value:.6g}" for value in column.tolist()]
    values = column.tolist() if isinstance(column, np.ndarray) else column
    if (kinds := set(map(type, values))) <= {str, NoneType}:
        return [value or "" for value in values] if NoneType in kinds else values
    return ["" if value is None else f"{value}" for value in values]


def _shorten(cell: str) -> str:
    cell = cell.encode(errors="replace").decode()  # An id may hold bytes that are not UTF-8.
    return cell if len(cell) <= _SHOWN_CHARACTERS else cell[: _SHOWN_CHARACTERS - 1] + "…"


def _pick(column: Column, rows: NDArray[np.integer]) -> Column:
    if isinstance(column, np.ndarray):
        return np.take(column, rows, axis=0)
    picked: list[Any] = type(column)([column[row] for row in rows.tolist()])
    return picked


def _join(parts: list[Column]) -> Column:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    joined: list[Any] = type(parts[0])(chain.from_iterable(parts))
    return joined
