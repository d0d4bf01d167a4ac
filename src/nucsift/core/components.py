"""Connected components of a graph, by union-find."""

import numpy as np

from nucsift.core.arrays import Int32s, Ints
from nucsift.core.jit import inline, kernel


def connected_components(first: Ints, second: Ints | Int32s, count: int) -> Ints:
    """For each of `count` items, one item that stands for all that the given pairs link it to."""
    parents = np.arange(count)
    _join(np.ascontiguousarray(first, np.int64), np.ascontiguousarray(second, np.int64), parents)
    return parents


@kernel
def _join(first: Ints, second: Ints, parents: Ints) -> None:
    for link in range(len(first)):
        parents[_root(parents, first[link])] = _root(parents, second[link])
    for item in range(len(parents)):
        parents[item] = _root(parents, item)


@inline
def _root(parents: Ints, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item
