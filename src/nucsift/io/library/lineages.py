"""Lineages as databases write them, split into ranks and names."""

import re
from functools import lru_cache
from operator import itemgetter

Label = tuple[tuple[str, str], ...]
"""What a file says of one record: (rank, name) pairs as written. A path, which names no ranks, has ""."""

Lineage = tuple[str, ...]
"""One clean name for each rank of a library. An unknown name is empty."""

LONE_WORD, ORGANISM = "?", "!"
"""In place of a rank: a word that may be of any; and the submitter's own name for what was sequenced."""

PRINCIPAL_RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species")
KNOWN_RANKS = (
    *("domain", "superkingdom", "supergroup", "kingdom", "subkingdom", "superphylum", "phylum", "division"),
    *("subphylum", "subdivision", "superclass", "class", "subclass", "infraclass", "superorder", "order"),
    *("suborder", "infraorder", "superfamily", "family", "subfamily", "tribe", "subtribe", "genus"),
    *("subgenus", "species"),
)
DOMAINS = ("Bacteria", "Archaea", "Eukaryota")

_RANK_OF_PREFIX = (
    {rank[0]: rank for rank in PRINCIPAL_RANKS}
    | {rank: rank for rank in KNOWN_RANKS}
    | {"sk": "domain", "superkingdom": "domain"}
)
_PREFIXED = re.compile(r"\s*(?:D_\d+__|([a-z]+)__|([a-z]):)")
_SINTAX_COMMA = re.compile(r",(?=\s*[a-z]:)")


@lru_cache(maxsize=1 << 18)
def split_lineage(text: str) -> tuple[Label, str]:
    """The label of `k__Fungi;p__Ascomycota`, `k:Fungi,p:Ascomycota` or `Fungi;Ascomycota`, and any taxid."""
    text = text.strip().removeprefix("tax=").rstrip("; ")
    fields = (_SINTAX_COMMA.sub(";", text) if "," in text else text).split(";")
    label = tuple(map(_split_field, fields)) if text else ()
    if any(map(itemgetter(0), label)):
        label = tuple([pair for pair in label if pair[0] in _RANK_OF_PREFIX])
        if len(label) > 1 and label[1][0] == "domain" and label[0][0] == "kingdom":  # PR2's letters.
            label = (("domain", label[0][1]), ("supergroup", label[1][1]), *label[2:])
    is_midori = text[-1:].isdigit() and all(name.rpartition("_")[2].isdigit() for _, name in label)
    return _without_taxids(label) if is_midori and label else (label, "")


@lru_cache(maxsize=1 << 16)
def _split_field(field: str) -> tuple[str, str]:
    prefixed = _PREFIXED.match(field)
    if prefixed is None:
        return "", field.strip()
    prefix = prefixed[1] or prefixed[2]
    return (_RANK_OF_PREFIX.get(prefix, "other") if prefix else ""), field[prefixed.end() :].strip()


def _without_taxids(label: Label) -> tuple[Label, str]:
    """MIDORI2 ends every name in its taxid. Its later raw files also start each with its rank."""
    taxid = label[-1][1].rpartition("_")[2]
    label = tuple([(rank, name.rpartition("_")[0] or name) for rank, name in label])
    if any(name.startswith(("domain_", "superkingdom_", "species_")) for _, name in label):
        parts = (name.partition("_") for _, name in label)
        label = tuple((_RANK_OF_PREFIX[rank], name) for rank, _, name in parts if rank in KNOWN_RANKS)
        label = tuple(pair for pair in label if pair[0] in PRINCIPAL_RANKS)
    return label, taxid


def as_path(names: list[str]) -> Label:
    return tuple([("", name.strip()) for name in names])


def deepest_name(lineage: Lineage) -> str:
    return next((name for name in reversed(lineage) if name), "")
