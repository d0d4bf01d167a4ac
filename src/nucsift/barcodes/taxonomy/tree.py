"""The tree of a library's taxa. A taxon is its whole lineage, so homonyms stay apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nucsift.core.arrays import Ints
from nucsift.io.library.lineages import Lineage, deepest_name

ROOT = 0
UNKNOWN = -1

_NAMES_SHOWN = 4


def fill_holes(lineages: Iterable[Lineage]) -> dict[Lineage, Lineage]:
    """Fill each hole above a name from the other lineages with that name, where they agree."""
    distinct = list(dict.fromkeys(lineages))
    holed = [lineage for lineage in distinct if "" in lineage[: depth_of(lineage)]]
    above: dict[tuple[int, str], set[Lineage]] = {pair: set() for holes in holed for pair in enumerate(holes)}
    for lineage in distinct if holed else ():
        for rank, name in enumerate(lineage):
            if name and (rank, name) in above:
                above[rank, name].add(lineage[:rank])
    filled = {lineage: lineage for lineage in distinct}
    for lineage in holed:
        names = list(lineage)
        for rank in range(len(names) - 1, 0, -1):
            others = above.get((rank, names[rank]), ()) if not all(names[:rank]) else ()
            fitting = [
                other
                for other in others
                if all(a == b or not a or not b for a, b in zip(other, names, strict=False))
            ]
            for higher, others_names in enumerate(zip(*fitting, strict=True)):
                if len(known := set(others_names) - {""}) == 1:
                    names[higher] = known.pop()
        filled[lineage] = tuple(names)
    return filled


def depth_of(lineage: Lineage) -> int:
    """The number of ranks down to the last name."""
    depth = len(lineage)
    while depth and not lineage[depth - 1]:
        depth -= 1
    return depth


def sort_key(lineage: Lineage) -> Lineage:
    """Sorting by this keeps every taxon's records together, with those that go no deeper first.

    A hole above a name becomes a nameless taxon of its own, which holds just the next named one.
    """
    if all(lineage):
        return lineage
    key, below = [], ""
    for name in reversed(lineage):
        below = name or below
        key.append(name or (below and f"\0{below}"))
    return tuple(reversed(key))


@dataclass(frozen=True, eq=False)
class Taxonomy:
    """The taxa of records that are sorted by `sort_key`. Taxon `ROOT` holds them all.

    Attributes:
        ranks: From the highest to the lowest.
        names: Each taxon's name, or "" for a hole.
        paths: Each record's taxon at each rank, or `UNKNOWN` below its last name.
    """

    ranks: tuple[str, ...]
    names: list[str]
    paths: Ints

    @classmethod
    def of(cls, ranks: tuple[str, ...], lineages: Sequence[Lineage]) -> Self:
        names, paths = [""], []
        previous, path = ("",) * len(ranks), [UNKNOWN] * len(ranks)
        for lineage in lineages:
            if (key := sort_key(lineage)) != previous:
                shared = next(rank for rank, name in enumerate(key) if name != previous[rank])
                depth = depth_of(lineage)
                new = range(len(names), len(names) + depth - shared)
                path = [*path[:shared], *new, *[UNKNOWN] * (len(ranks) - max(depth, shared))]
                names += lineage[shared:depth]
                previous = key
            paths.append(path)
        return cls(ranks, names, np.array(paths, np.int64).reshape(len(paths), len(ranks)))

    @cached_property
    def spans(self) -> Ints:
        """Each taxon's first record, and the one after its last."""
        spans = np.zeros((len(self.names), 2), np.int64)
        spans[ROOT, 1] = len(self.paths)
        for taxa in self.paths.T:
            firsts = np.flatnonzero(np.diff(taxa, prepend=UNKNOWN - 1))
            is_known = taxa[firsts] != UNKNOWN
            spans[taxa[firsts[is_known]]] = np.column_stack([firsts, np.append(firsts[1:], len(taxa))])[
                is_known
            ]
        return spans

    @cached_property
    def parents(self) -> Ints:
        parents = np.zeros(len(self.names), np.int64)
        below, above = self.paths[:, 1:], self.paths[:, :-1]
        parents[below[below != UNKNOWN]] = above[below != UNKNOWN]
        return parents

    @cached_property
    def is_named(self) -> np.typing.NDArray[np.bool_]:
        """By taxon, with one more False at the end, for `UNKNOWN` to index."""
        return np.array([*map(bool, self.names), False])

    @cached_property
    def groups(self) -> Ints:
        """A rising number for each record's lineage: its species, if it has one."""
        return np.append(0, (self.paths[1:] != self.paths[:-1]).any(1).cumsum())

    def lowest_name(self, record: int) -> str:
        return deepest_name(self.lineage(record)) or "a nameless record"

    def lineage(self, record: int) -> Lineage:
        return tuple("" if taxon == UNKNOWN else self.names[taxon] for taxon in self.paths[record].tolist())


def first_disagreement(placed: Ints, given: Ints) -> Ints:
    """For each pair of paths, the first rank at which both have a taxon and these differ, or -1."""
    differs = (placed != given) & (placed != UNKNOWN) & (given != UNKNOWN)
    return np.where(differs.any(1), differs.argmax(1), -1)


def as_ranges(haplotypes: Ints) -> Ints:
    """Each haplotype as a range."""
    return np.stack([haplotypes, haplotypes + 1], axis=1)


def list_names(names: list[str]) -> str:
    """The first few names, for a note."""
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
