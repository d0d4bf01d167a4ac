"""Sequences that are one species at one end and another at the other, as PCR makes them.

`training/chimera_model.py` fits the weights of the score and its thresholds, and writes `chimeras.json`.
"""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nucsift.barcodes.search.neighbours import Neighbours
from nucsift.core.arrays import Bools, Doubles, Ints

WEIGHTS_PATH = Path(__file__).with_name("chimeras.json")

Chimeras = dict[int, tuple[int, int]]
"""By row of the queries, the two parents among the targets."""

_ROUNDS = 3


@cache
def _shipped() -> Any:
    return json.loads(WEIGHTS_PATH.read_text())


def describe_parents(neighbours: Neighbours, groups: Ints) -> tuple[Ints, dict[str, Doubles]]:
    """The queries whose parents are of two of the targets' `groups`, and what the score weighs."""
    rows = np.flatnonzero(neighbours.parents[:, 0] >= 0)
    rows = rows[np.not_equal(*groups[neighbours.parents[rows].T])]
    gain, unexplained = (
        neighbours.gain[rows].astype(np.float64),
        neighbours.unexplained[rows].astype(np.float64),
    )
    return rows, {"gain": np.log(gain), "unexplained": np.log1p(unexplained)}


def find_chimeras(neighbours: Neighbours, groups: Ints) -> Chimeras:
    """Among queries, of targets that are trusted."""
    return _with_parents(neighbours, np.flatnonzero(_margins(neighbours, groups, "query") > 0))


def find_chimeras_within(
    rows: Ints,
    neighbours: Neighbours,
    groups: Ints,
    copies: Ints,
    search: Callable[[Ints, Bools], Neighbours],
) -> Chimeras:
    """Among some of the targets, whose `neighbours` these are. `search` gives theirs among allowed targets.

    A chimera and a relative can rebuild a parent, and chimeras of one parent hide each other. So none has
    more `copies` than a parent, the clearest are found first, and those that leaned on them are tried again.
    """
    found, is_allowed = Chimeras(), np.ones(len(groups), np.bool_)
    margins, leaned_on = np.full(len(groups), -np.inf), np.full((len(groups), 4), -1, np.int32)
    for _ in range(_ROUNDS):
        leaned_on[rows] = np.column_stack([neighbours.targets[:, :2], neighbours.parents])
        is_rarer = copies[rows] <= copies[neighbours.parents].min(1)
        margins[rows] = np.where(is_rarer, _margins(neighbours, groups, "library"), -np.inf)
        places = np.flatnonzero(margins[rows] > margins[neighbours.parents].max(1, initial=0))
        if not len(places):
            break
        found |= {int(rows[place]): pair for place, pair in _with_parents(neighbours, places).items()}
        is_allowed[rows[places]] = False
        rows = np.flatnonzero(is_allowed & np.isin(leaned_on, rows[places]).any(1))
        neighbours = search(rows, is_allowed)
    return found


def describe_chimera(first: str, second: str) -> str:
    return f"a chimera of {first} and {second}"


def _margins(neighbours: Neighbours, groups: Ints, kind: str) -> Doubles:
    """Each query's score, less the threshold."""
    (rows, evidence), margins = describe_parents(neighbours, groups), np.full(neighbours.size, -np.inf)
    weights, threshold = _shipped()["weights"], _shipped()["thresholds"][kind]
    margins[rows] = sum(weights[name] * values for name, values in evidence.items()) - threshold
    return margins


def _with_parents(neighbours: Neighbours, rows: Ints) -> Chimeras:
    return dict(zip(rows.tolist(), map(tuple, neighbours.parents[rows].tolist()), strict=True))
