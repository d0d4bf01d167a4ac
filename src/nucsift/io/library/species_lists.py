"""A list of species, such as a region's: one on each line, or a table with a column for them."""

import os
import re
from collections.abc import Iterable

from nucsift.core.errors import NucsiftError, some
from nucsift.io.columns import Header
from nucsift.io.files import PathLike, display_name
from nucsift.io.library.names import organism_label
from nucsift.io.table_reader import open_table

SpeciesSource = PathLike | Iterable[str]

_NAMES = ("species", "scientificname", "speciesname", "binomial", "latinname", "taxon", "name")


def name_key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def read_species(source: SpeciesSource, known: Iterable[str]) -> dict[str, str]:
    """The names by `name_key`, without authors. At least one must be among the library's `known` ones."""
    is_file = isinstance(source, str | os.PathLike)
    written = _cells(source) if isinstance(source, str | os.PathLike) else source
    theirs = {name_key(name): name for name in known if name}
    names = (text if name_key(text) in theirs else _binomial(text) for text in map(str.strip, written))
    listed = {name_key(name): name for name in names if name}
    if listed.keys().isdisjoint(theirs):
        raise NucsiftError(
            f"{display_name(source) if is_file else 'expected'}: none of its species "  # type: ignore[arg-type]
            f"({some(list(listed.values())) or 'it names none'}) is in the library "
            f"({some(list(theirs.values()))}); give scientific names, one on each line"
        )
    return listed


def _binomial(text: str) -> str:
    return dict(organism_label(text.capitalize())).get("species", "")


def _cells(path: PathLike) -> list[str]:
    with open_table(path, {*_NAMES, "genus"}) as table:
        if len(table.header) < 2:
            return [next(filter(_binomial, cells), cells[0]) for cells in table]
        header = Header(table.header, table.name)
        species, genus = header.require("species", header.find(_NAMES)), header.find(["genus"])
        return [
            row[species]
            if genus is None or re.search(r"\w[ _]\w", row[species])
            else f"{row[genus]} {row[species]}"
            for row in table
        ]
