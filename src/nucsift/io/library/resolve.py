"""From labels as written to lineages: what only the whole file shows."""

import logging
import re
from collections.abc import Iterable, Sequence
from itertools import chain

from nucsift.io.files import PathLike
from nucsift.io.library.entries import CLUSTER_RANKS, Entry
from nucsift.io.library.lineages import DOMAINS, KNOWN_RANKS, LONE_WORD, ORGANISM, Label, Lineage
from nucsift.io.library.names import (
    clean_name,
    clean_species,
    genus_of,
    is_interim_genus,
    organism_label,
    rank_by_ending,
)
from nucsift.io.library.ranks import rank_paths
from nucsift.io.library.taxdump import Names, fill_lineages

# A file in which fewer of the species are binomials has codes of its own, which are then its taxa.
_FORMAL_SHARE = 0.1
_PR2_PLACEHOLDER = re.compile(r"(.*)_X+(?::\w+)?")
log = logging.getLogger(__name__)


def resolve(
    entries: Sequence[Entry], ranks: Sequence[str] | None, taxdump: PathLike | None, file: str
) -> tuple[tuple[str, ...], list[Lineage]]:
    """The library's ranks, and each record's clean names at them."""
    uses_clusters = not set(ranks or ()).isdisjoint(CLUSTER_RANKS.values())
    numbers: dict[tuple[Label, str, str], int] = {}
    rows = [
        numbers.setdefault((label, taxid if taxdump else "", cluster if uses_clusters else ""), len(numbers))
        for _, label, _, taxid, cluster, _ in entries
    ]
    names = _with_ranks([label for label, _, _ in numbers], ranks, file)
    _clean(names)
    if taxdump is not None:
        names = fill_lineages([(own, key[1]) for own, key in zip(names, numbers, strict=True)], taxdump)
    _place_lone_words(names)
    for own, (_, _, cluster) in zip(names, numbers, strict=True):
        if cluster:
            own[CLUSTER_RANKS[cluster[:2]]] = cluster
    present = set(chain.from_iterable(names))
    if ranks and present and (absent := [rank for rank in ranks if rank not in present]):
        log.warning("%s: no record has a name at rank %s", file, ", ".join(absent))
    used = tuple(rank for rank in ranks or KNOWN_RANKS if rank in present)
    lineages = _unify_spellings([tuple([own.get(rank, "") for rank in used]) for own in names])
    return used, [lineages[row] for row in rows]


def _with_ranks(labels: list[Label], ranks: Sequence[str] | None, file: str) -> list[Names]:
    names = [dict(label) for label in labels]
    if rows := [row for row, own in enumerate(names) if "" in own]:
        paths = [tuple([name for rank, name in labels[row] if not rank]) for row in rows]
        for row, ranked in zip(rows, rank_paths(paths, ranks, file), strict=True):
            del names[row][""]
            names[row] = ranked | names[row]
    return names


def _clean(records: list[Names]) -> None:
    """Leave only the names of taxa."""
    genera = {genus_of(own[ORGANISM]) for own in records if ORGANISM in own}
    informal, formal = [], 0
    for row, written in enumerate(records):
        if ORGANISM in written:
            _adopt_organism(written, genera)
        species = clean_name(written.get("species", ""))
        if species and "genus" not in written:
            written |= dict(organism_label(species)[:1]) | {"species": species}
        own = records[row] = _without_placeholders(written)
        if "species" in own:
            species, is_binomial = clean_species(own.pop("species"), own.get("genus", ""))
            formal += is_binomial
            if species and not (is_binomial and _is_submitters_own(species, own)):
                own["species"] = species
                informal += [] if is_binomial else [own]
    if formal > _FORMAL_SHARE * (formal + len(informal)):
        for own in informal:
            del own["species"]
        for own in records:
            if "species" not in own and is_interim_genus(own.get("genus", "")) and not _is_prokaryote(own):
                del own["genus"]


def _adopt_organism(names: Names, genera: set[str]) -> None:
    """SILVA's and GenBank's paths may stop above the genus. If one names another genus, it stands."""
    organism, last = dict(organism_label(names.pop(ORGANISM))), names.pop(LONE_WORD, "")
    genus = names.get("genus") or (last if last in genera else "")
    if not genus or organism.get("genus") in re.split("[- _]", genus):
        names |= organism
    if genus:
        names["genus"] = genus


def _without_placeholders(written: Names) -> Names:
    """Without what only fills a rank: `NA`, PR2's `Gadidae_X`, or a name repeated from the rank above."""
    names: Names = {}
    above = above_rank = ""
    for rank, text in written.items():
        name = clean_name(text)
        stem = _PR2_PLACEHOLDER.fullmatch(name) if "_X" in name else None
        if not name or (stem and any(stem[1] == other.partition(":")[0] for other in names.values())):
            continue
        if name == above and not _may_repeat(rank, written):
            if rank != (
                rank_by_ending(name) or ("genus" if genus_of(written.get("species", "")) == name else "")
            ):
                continue
            del names[above_rank]
        if rank == "genus" and rank_by_ending(name) == "family":
            rank = LONE_WORD
        above_rank, above = rank, name
        names[rank] = name
    return names


def _may_repeat(rank: str, names: Names) -> bool:
    """A subgenus may have its genus's name, and several bacterial classes have their phylum's."""
    return rank in ("subgenus", LONE_WORD) or (
        rank == "class" and _is_prokaryote(names) and names.get("order") != names["class"]
    )


def _is_prokaryote(names: Names) -> bool:
    return (names.get("domain") or names.get("kingdom")) in DOMAINS[:2]


def _is_submitters_own(species: str, names: Names) -> bool:
    """Files made from SILVA keep the submitted name, which may be a host's, under SILVA's own genus."""
    if not _is_prokaryote(names) or "genus" not in names or species.startswith(names["genus"]):
        return False
    return genus_of(species).strip("[]").rpartition(" ")[2] not in re.split(r"[\W_]", names["genus"])


def _place_lone_words(records: list[Names]) -> None:
    """A lone word has the rank that others give it, or one that its ending shows and most records have."""
    alone = [own for own in records if LONE_WORD in own]
    words = {own[LONE_WORD] for own in alone}
    pairs = ((name, rank) for own in records for rank, name in own.items()) if alone else ()
    seen = {name: rank for name, rank in pairs if name in words and rank != LONE_WORD}
    usual = {
        rank
        for rank in set(map(rank_by_ending, words))
        if 2 * sum(rank in own for own in records) > len(records)
    }
    for own in alone:
        word = own.pop(LONE_WORD)
        rank = seen.get(word) or rank_by_ending(word)
        if (word in seen or rank in usual) and word not in own.values():
            own.setdefault(rank, word)


def _unify_spellings(lineages: list[Lineage]) -> list[Lineage]:
    """Names that differ only in case or underscores become one, by preference spelled as `Homo sapiens`."""
    spellings: dict[str, list[str]] = {}
    for name in sorted(set(chain.from_iterable(lineages))):
        spellings.setdefault(name.casefold().replace("_", " "), []).append(name)
    changes = {name: _preferred(names) for names in spellings.values() if len(names) > 1 for name in names}
    return [tuple([changes.get(name, name) for name in own]) for own in lineages] if changes else lineages


def _preferred(names: Iterable[str]) -> str:
    return min(names, key=lambda name: (name != name.capitalize(), "_" in name))
