"""What a set is meant to be, from its names. They give the rank only, and never a record's label."""

import logging
from collections import Counter
from typing import NamedTuple

from nucsift import defaults
from nucsift.io.library.read import Library

_NEARLY_ALL = 0.9  # Leaves room for intruders that are named honestly.
log = logging.getLogger(__name__)


class Rank(NamedTuple):
    """A rank; the taxon, if the names gave it; and its `source`: `option`, `names` or `default`."""

    rank: str
    taxon: str | None
    source: str


def infer_rank(library: Library) -> Rank:
    """The lowest rank at which nearly all named records share a name, if most records are named."""
    places = {rank: library.ranks.index(rank) for rank in defaults.RANKS if rank in library.ranks}
    lineages = Counter(library.lineages)
    named = {
        names: count for names, count in lineages.items() if any(names[place] for place in places.values())
    }
    total = sum(named.values())
    if 2 * total < len(library):
        return Rank(defaults.RANK, None, "default")
    for rank, place in reversed(places.items()):
        taxa: Counter[str] = Counter()
        for names, count in named.items():
            taxa[names[place]] += count
        unnamed = taxa.pop("", 0)
        for taxon, count in taxa.most_common(1):
            if count >= _NEARLY_ALL * total:
                return Rank(rank, taxon, "names")
            if rank == "family" and 2 * count < total - unnamed:
                log.warning(
                    "%s: the names are of %d families, and no one has half; give one", library.name, len(taxa)
                )
    return Rank(defaults.RANK, None, "default")
