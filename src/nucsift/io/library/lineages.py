"""Taxon names and lineages, as databases and people write them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

Label = tuple[tuple[str, str], ...]
"""What a file says of one record: (rank, name) pairs as written. The rank is empty where none is named."""

Lineage = tuple[str, ...]
"""One clean name for each rank of a library. An unknown name is empty."""

PRINCIPAL_RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species")
KNOWN_RANKS = (
    *("domain", "superkingdom", "kingdom", "subkingdom", "superphylum", "phylum", "division", "subphylum"),
    *("superclass", "class", "subclass", "infraclass", "superorder", "order", "suborder", "infraorder"),
    *("superfamily", "family", "subfamily", "tribe", "subtribe", "genus", "subgenus", "species"),
)
RANK_PREFIXES = {rank[0]: rank for rank in PRINCIPAL_RANKS} | {"sk": "domain"}

_PREFIXED = re.compile(r"\s*(sk|[a-z]|D_\d+)(?:__|:)(.*)", re.DOTALL)
_SINTAX_COMMA = re.compile(r",(?=\s*[a-z]:)")
_NO_NAME = re.compile(
    r"[\W_]*$|(?:#?n/?a|<na>|nan|none|null|missing|other|root|sp\.?)$|.*(?:incertae[ _]sedis|metagenome)"
    r"|(?:.*[ _])?(?:un(?:known|identified|classified|cultured|assigned|determined)|environmental)(?![a-z])",
    re.IGNORECASE,
)
_OPEN_NOMENCLATURE = re.compile(
    r"(?:^| )(?:(?:spp?|cf|aff|nr|gen|indet)(?:\.| |$)|[x\N{MULTIPLICATION SIGN}] "
    r"|(?:bacterium|archaeon)\b)|\?",
    re.IGNORECASE,
)
_BINOMIAL = re.compile(
    r"((?:Candidatus )?\[?[A-Z][A-Za-z-]+\]?) (?:\([A-Z][a-z]+\) )?([a-z][a-z-]+|x(?= ))(?=[ .,;]|$)"
)


@lru_cache(maxsize=1 << 16)
def split_lineage(text: str) -> Label:
    """Read `k__Fungi;p__Ascomycota`, `k:Fungi,p:Ascomycota` or `Fungi;Ascomycota`."""
    fields = _SINTAX_COMMA.sub(";", text.strip().removeprefix("tax=")).rstrip("; ").split(";")
    label = []
    for field in fields:
        prefixed = _PREFIXED.match(field)
        if prefixed is None:
            label.append(("", field))
        elif prefixed[1].startswith("D_"):
            label.append(("", prefixed[2]))
        elif prefixed[1] in RANK_PREFIXES:
            label.append((RANK_PREFIXES[prefixed[1]], prefixed[2]))
    is_named = any(rank for rank, _ in label)
    return tuple(pair for pair in label if pair[0] or not is_named) if text.strip() else ()


def binomial_label(text: str, *, genus_alone: bool = False) -> Label:
    """The genus and species with which a text starts, if it does."""
    text = " ".join(text.replace("_", " ").split())
    if binomial := _BINOMIAL.match(text):
        is_hybrid = text[binomial.end() :].startswith((" x ", " X "))
        return (("genus", binomial[1]), ("species", "" if is_hybrid else binomial[0]))
    first_word = text.partition(" ")[0]
    if genus_alone and first_word.istitle() and not first_word.endswith(("idae", "inae", "aceae", "ptera")):
        return (("genus", first_word),)
    return ()


def guess_ranks(names: Sequence[str]) -> Label:
    """The ranks that the codes of nomenclature let us read from a path of any depth, such as GenBank's."""
    endings = {"order": "iformes", "family": "idae"} if "Metazoa" in names else {}
    endings = endings or {"order": "ales", "family": "aceae"}
    found = {rank: name for name in names for rank, ending in endings.items() if name.endswith(ending)}
    return (("domain", names[0]), *found.items()) if names else ()


@lru_cache(maxsize=1 << 16)
def clean_name(name: str) -> str:
    """A name without stray spaces, or nothing for `NA`, `unidentified` and their kin."""
    name = " ".join(name.split()).strip('"')
    return "" if _NO_NAME.match(name) else name


def clean_species(name: str, genus: str) -> str:
    """A binomial, without subspecies or author. Hybrids, `sp.` and `cf.` name no species."""
    name = clean_name(name)
    spaced = name if " " in name else name.replace("_", " ")
    if _OPEN_NOMENCLATURE.search(spaced) and not re.search(r" f\. ?sp\.", spaced):
        return ""
    if genus and spaced[:1].islower() and not spaced.startswith(f"{genus.lower()} "):
        spaced = name = f"{genus} {spaced}"
    binomial = _BINOMIAL.match(spaced)
    # A number after one lower-case word is an informal name, such as "Baetis lineage 2".
    if binomial and not spaced[binomial.end() :].strip().isdigit():
        return f"{binomial[1]} {binomial[2]}"
    return name


def clean_label(label: Label) -> dict[str, str]:
    """The known names by rank. A binomial gives its genus where the label has no place for one."""
    names = {rank: clean_name(name) for rank, name in label}
    if species := names.get("species"):
        if "genus" not in names:
            names["genus"] = clean_name(dict(binomial_label(species)).get("genus", ""))
        names["species"] = clean_species(species, names["genus"]) if species != names["genus"] else ""
    return {rank: name for rank, name in names.items() if name}


def unify_spellings(lineages: Iterable[Lineage]) -> list[Lineage]:
    """Names that differ only in case or underscores become one, by preference spelled as `Homo sapiens`."""
    lineages = list(lineages)
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for lineage in lineages for name in lineage):
        spellings.setdefault(name.casefold().replace("_", " "), []).append(name)
    changes = {
        name: min(names, key=lambda name: (name != name.capitalize(), "_" in name))
        for names in spellings.values()
        if len(names) > 1
        for name in names
    }
    if not changes:
        return lineages
    return [tuple(changes.get(name, name) for name in lineage) for lineage in lineages]


def deepest_name(lineage: Lineage) -> str:
    return next((name for name in reversed(lineage) if name), "")
