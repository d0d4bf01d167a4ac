"""What every analysis returns."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Column = list[Any] | NDArray[Any]


class Table(dict[str, Column]):
    """Columns of equal length, by name. `pandas.DataFrame` and `polars.DataFrame` take it as it is.

    A missing value is NaN in an array of floats, and None in a list.

    Attributes:
        about: Facts about the run, such as counts and thresholds, as `--summary` writes them.
        details: Evidence that does not fit in a column, for reports and further outputs.
    """

    def __init__(
        self,
        columns: Mapping[str, Column],
        about: Mapping[str, Any] | None = None,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(columns)
        self.about = dict(about or {})
        self.details = dict(details or {})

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


def _pick(column: Column, rows: NDArray[np.integer]) -> Column:
    return column[rows] if isinstance(column, np.ndarray) else [column[row] for row in rows.tolist()]


def _join(parts: list[Column]) -> Column:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else list(chain.from_iterable(parts))
