"""The ranks of lineages that name none, worked out from the whole file."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from nucsift.core.errors import NucsiftError
from nucsift.io.library.lineages import KNOWN_RANKS, PRINCIPAL_RANKS
from nucsift.io.library.names import KINGDOMS, clean_name, genus_of, rank_by_ending

Path = tuple[str, ...]

_ROOTS = ("root", "cellularorganisms", "cellular organisms", "cellular_organisms")
_PR2_RANKS = {
    8: ("domain", "supergroup", "division", *PRINCIPAL_RANKS[3:]),
    9: ("domain", "supergroup", "division", "subdivision", *PRINCIPAL_RANKS[3:]),
}
_PR2_SUPERGROUPS = (
    *("Alveolata", "Amoebozoa", "Apusozoa", "Archaeplastida", "CRuMs", "Cryptista", "Eukaryota_X"),
    *("Excavata", "Hacrobia", "Haptista", "Obazoa", "Opisthokonta", "Provora", "Rhizaria", "Stramenopiles"),
    "TSAR",
)
_RELIABLE = ("order", "family", "genus", "species")  # Other endings are also found at other ranks.
_SAMPLE = 20_000
log = logging.getLogger(__name__)


def rank_paths(paths: Sequence[Path], given: Sequence[str] | None, file: str) -> list[dict[str, str]]:
    """Each path's names by rank. A name whose rank cannot be told is left out.

    Most paths follow one template, which their binomials and standard endings show. One that contradicts it,
    as by skipping a rank, takes the ranks that its names have in the others.
    """
    if not (given and given[0] not in KNOWN_RANKS and len(given) == max(map(len, paths))):
        paths = [_without_root(path) for path in paths]
    longest = max(paths, key=len)
    if given and len(longest) <= len(given):
        return [dict(zip(given, path, strict=False)) for path in paths]
    if pr2 := _pr2_ranks(paths):
        ranked = [dict(zip(pr2, path, strict=False)) for path in paths]
    else:
        ranked = _by_template(paths)
    if (given and not set(given) <= set(KNOWN_RANKS)) or (longest and not any(ranked)):
        raise NucsiftError(
            f"{file}: lineages such as {';'.join(longest)[:200]!r} have {len(longest)} levels and name no "
            f"ranks; name all {len(longest)}, from the highest, with --ranks"
        )
    if example := max(ranked[:_SAMPLE], key=len):
        pairs = ", ".join(f"{rank} {name[:40]}" for rank, name in example.items())
        log.info("%s names no ranks; read as in: %s (see --ranks)", file, pairs, extra={"keep": True})
    return ranked


def _without_root(path: Path) -> Path:
    while path and path[0].lower() in _ROOTS:
        path = path[1:]
    return path


def _pr2_ranks(paths: Sequence[Path]) -> tuple[str, ...] | None:
    """PR2's levels are fixed, and do not follow the endings: its Fungi are a subdivision."""
    depth = len(paths[0])
    if depth not in _PR2_RANKS or any(len(path) != depth for path in paths):
        return None
    fitting = sum(
        path[0].startswith("Eukaryota") and path[1].partition(":")[0] in _PR2_SUPERGROUPS for path in paths
    )
    return _PR2_RANKS[depth] if 2 * fitting > len(paths) else None


def _by_template(paths: Sequence[Path]) -> list[dict[str, str]]:
    forms = [_forms(path) for path in paths]
    step = len(paths) // _SAMPLE + 1
    template = _template(paths[::step], forms[::step])
    fits = {own: _fits(own, template) for own in set(forms)}
    known: dict[str, str] = {}
    if not all(fits.values()):
        usual = (path for path, own in zip(paths, forms, strict=True) if fits[own])
        known = {name: rank for path in usual for name, rank in zip(path, template, strict=False)}
    ranked = []
    for path, own in zip(paths, forms, strict=True):
        ranks = (
            template
            if fits[own]
            else _filled([a or known.get(b, "") for a, b in zip(own, path, strict=True)], path)
        )
        ranked.append({rank: name for rank, name in zip(ranks, path, strict=False) if rank})
    return ranked


def _forms(path: Path) -> tuple[str, ...]:
    """The rank that each name shows by itself: "" if none, and "-" if it is no name or a repeat."""
    names = list(map(clean_name, path))
    forms = list(map(rank_by_ending, names))
    for place, name in enumerate(names):
        if not name or (place and name == names[place - 1]):
            forms[place] = "-"
        elif place >= len(names) - 2 and _is_binomial(name, names[place - 1] if place else ""):
            forms[place] = "species"
            if place and name.replace("_", " ").startswith(names[place - 1].replace("_", " ") + " "):
                forms[place - 1] = "genus"
            break
    if forms.count("family") > 1:  # Above a botanical family, -idae is a subclass.
        forms[forms.index("family")] = ""
    if "family" in forms[:-1] and forms[-1] == "order":  # A genus, such as Pimephales.
        forms[-1] = ""
    return tuple(forms)


def _is_binomial(name: str, above: str) -> bool:
    """Not `Clostridium sensu stricto`, a genus that stands straight under its family."""
    if " " not in name and "_" not in name:
        return False
    return bool(genus_of(name)) and not (
        rank_by_ending(above) == "family" and name.count(" ") + name.count("_") > 1
    )


def _template(paths: Sequence[Path], forms: Sequence[tuple[str, ...]]) -> list[str]:
    """A rank for each level. An ending needs a third of a level's names, as many orders have none."""
    anchors = []
    for level in zip_longest(*forms, fillvalue="-"):
        votes = Counter(level)
        named, _ = len(level) - votes.pop("-", 0), votes.pop("", 0)
        rank, count = max(votes.items(), key=lambda vote: vote[::-1], default=("", 0))
        anchors.append(rank if 3 * count >= named and 2 * count > votes.total() else "")
    tops = Counter(path[0] for path in paths if path)
    return _filled(anchors, (max(sorted(tops), key=tops.__getitem__, default=""),))


def _fits(forms: tuple[str, ...], template: list[str]) -> bool:
    return all(form not in _RELIABLE or form == rank for form, rank in zip_longest(forms, template))


def _filled(anchors: list[str], path: Path) -> list[str]:
    """The levels between known ranks get those between, where their numbers agree."""
    places: list[tuple[int, int]] = []
    for level, rank in enumerate(anchors):
        if rank in PRINCIPAL_RANKS and (not places or PRINCIPAL_RANKS.index(rank) > places[-1][1]):
            places.append((level, PRINCIPAL_RANKS.index(rank)))
    if path[0] in KINGDOMS and not (places and places[0][0] == 0):
        below = places[0][1] - places[0][0] if places else 1
        if not places and len(anchors) >= len(PRINCIPAL_RANKS):
            return [""] * len(anchors)
        places.insert(0, (0, int(below > 0 or path[0] not in KINGDOMS[:3])))
    if not places:
        return [""] * len(anchors)
    top = min(places[0])
    ends = [(places[0][0] - top, places[0][1] - top), *places]
    bottom = min(len(anchors) - 1 - places[-1][0], len(PRINCIPAL_RANKS) - 1 - places[-1][1])
    if places[-1][0] + bottom == len(anchors) - 1:
        ends.append((places[-1][0] + bottom, places[-1][1] + bottom))
    ranks = [""] * len(anchors)
    for (level, upper), (next_level, lower) in pairwise(ends):
        if next_level - level == lower - upper:
            ranks[level : next_level + 1] = PRINCIPAL_RANKS[upper : lower + 1]
        ranks[next_level] = PRINCIPAL_RANKS[lower]
    return ranks
