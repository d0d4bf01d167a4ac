"""The curator's own word on records: keep, drop or rename."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nucsift.core.errors import NucsiftError, some
from nucsift.io.columns import ID_COLUMNS, Header
from nucsift.io.files import PathLike
from nucsift.io.library.lineages import Lineage, deepest_name
from nucsift.io.library.names import genus_of
from nucsift.io.library.read import Library
from nucsift.io.library.species_lists import name_key
from nucsift.io.table_reader import open_table

ACTIONS = KEEP, DROP, RENAME = ("keep", "drop", "rename")

DecisionSource = PathLike | Mapping[str, str]
"""A table, or by id `keep`, `drop` or a new name."""

_ACTION = ("decision", "action")
_NAME = ("newname", "name", "renameto", "suggestedlineage")


class Decision(NamedTuple):
    """A record that is renamed without a `lineage` takes the audit's suggestion."""

    action: str
    lineage: Lineage = ()


def read_decisions(
    source: DecisionSource, library: Library, *, with_names: bool = True
) -> dict[int, Decision]:
    """By row of the library."""
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(library.ids):
        rows.setdefault(name, []).append(row)
    taxa, decisions = _taxa_by_name(library), dict[int, Decision]()
    for place, name, marker, action, new_name in _written(source):
        # A report's export guards ids from spreadsheets.
        name = name if name in rows else name.removeprefix("'")
        if name not in rows:
            raise NucsiftError(
                f"{place}: {name[:60]!r} is not in the library ({some(library.ids)}); remove or correct it"
            )
        if action not in ACTIONS:
            raise NucsiftError(f"{place}: {action[:20]!r} is no decision; write keep, drop or rename")
        decision = Decision(
            action,
            _lineage(" ".join(new_name.split()), taxa, library.ranks, place)
            if action == RENAME and new_name and with_names
            else (),
        )
        for row in (
            row for row in rows[name] if marker in ("", library.markers[row]) or len(rows[name]) == 1
        ):
            if decisions.setdefault(row, decision) != decision:
                raise NucsiftError(f"{place}: {name[:60]!r} has two different decisions; keep one")
    return decisions


def decision_cells(decisions: dict[int, Decision], count: int) -> list[str | None]:
    """The `decision` column."""
    return [decisions[row].action if row in decisions else None for row in range(count)]


def _written(source: DecisionSource) -> Iterator[tuple[str, str, str, str, str]]:
    """Each decision's place, id, marker, action and new name."""
    if not isinstance(source, str | os.PathLike):
        for name, word in source.items():
            yield "the decisions", name, "", *((word, "") if word in ACTIONS else (RENAME, word))
        return
    with open_table(source, {*ID_COLUMNS, *_ACTION}) as table:
        header = Header(table.header or ["id", "decision", "name"], table.name)
        places = (
            header.require("id", header.find(key for key in ID_COLUMNS if key != "name")),
            header.find(["marker"]),
            header.require("decision", header.find(_ACTION)),
            header.find(_NAME),
        )
        has_rows = False
        for cells in table:
            name, marker, action, new_name = (
                "" if at is None else "".join(cells[at : at + 1]).strip() for at in places
            )
            has_rows = True
            if action or (name and not table.header):
                yield f"{table.name}, line {table.line}", name, marker, action.lower(), new_name
        if not has_rows and not table.header:
            raise NucsiftError(f"{table.name}: the file is empty; export the decisions again")


def _taxa_by_name(library: Library) -> dict[str, set[Lineage]]:
    taxa: dict[str, set[Lineage]] = {}
    for lineage in set(library.lineages):
        for depth, name in enumerate(lineage, 1):
            taxa.setdefault(name_key(name), set()).add(lineage[:depth])
    return taxa


def _lineage(name: str, taxa: dict[str, set[Lineage]], ranks: tuple[str, ...], place: str) -> Lineage:
    """A whole lineage; a name of the library; or a new species of one of its genera."""
    found = {tuple(map(str.strip, name.split(";")))} if ";" in name else taxa.get(name_key(name))
    if not found and (genus := genus_of(name)):
        genera = (own for own in taxa.get(name_key(genus), ()) if len(own) == len(ranks) - 1)
        found = {(*own, name.replace("_", " ")) for own in genera}
    fullest = max(found or [()], key=lambda own: sum(map(bool, own)))
    agree = all(
        deepest_name(own) and all(a in ("", b) for a, b in zip(own, fullest, strict=False))
        for own in found or ()
    )
    if not fullest or len(fullest) > len(ranks) or not agree:
        raise NucsiftError(
            f"{place}: the library has no single place for {name[:60]!r}; "
            f"write its lineage, as {';'.join(ranks)}"
        )
    return fullest + ("",) * (len(ranks) - len(fullest))
