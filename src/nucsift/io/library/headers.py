"""Ids, lineages and markers in the FASTA headers of the public barcode databases: one reader a layout."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from nucsift.io.library.entries import Entry, cluster_in
from nucsift.io.library.lineages import (
    DOMAINS,
    LONE_WORD,
    ORGANISM,
    PRINCIPAL_RANKS,
    Label,
    as_path,
    split_lineage,
)
from nucsift.io.library.names import organism_label, rank_by_ending

_LONGEST_PARSED = 8192  # No lineage is this long, and the patterns' time may grow with its square.
_PROCESS_ID = r"([A-Z][A-Z0-9_]*-\d\d)"
_BOLD = re.compile(rf"{_PROCESS_ID}\|([^|]*)\|([^|]*)")
_BOLD_PACKAGE = re.compile(rf"{_PROCESS_ID}\|([^|]*)\|(?:[^|]*\|)+((?:[^|,]*,){{8}}[^|]*)")
_UNITE = re.compile(r"[^|]*\|([^|]+)\|SH[^|]*\|[^|]*\|(k__.*)")
_PR2 = re.compile(r"([^|\s]+)\|(\w+_rRNA)\|[^|]*\|[^|]*\|(.*)")
_RANK_PREFIX = re.compile(r"(?:^|[\s|;]+)(?=(?:sk|[dkpcofg]|domain|rootrank)__)")
_OBITOOLS_PAIR = re.compile(r"\s*(\w+)=([^;]*);")
_OBITOOLS_TAXON = re.compile(r"\w+:(\d+) \[(.*)\]@(.*)")
_BEFORE_PATH = re.compile(r"###|.*\t|;(?=[Rr]oot;)| +(?=[Rr]oot;)")
_ID_THEN_PATH = re.compile(r"([^\s;]+)\s+([^\s;=]+;[^=]*)")
_SILVA_ID = re.compile(r".+\.\d+\.\d+")
_TITLE_PREFIX = re.compile(r"^(?:[A-Z_]+(?:_[a-z]+)?: *)+")
_SILVA_RANKS = ("domain", *PRINCIPAL_RANKS[2:-1])


def parse_header(header: str) -> Entry:
    """The id is the record's accession where the layout has one, and else the header's first word."""
    header = header.strip()
    if len(header) <= _LONGEST_PARSED:
        for sign, layout in _LAYOUTS:
            if sign in header and (entry := layout(header)):
                return entry
    return _title(header)


def _with_lineage(name: str, text: str, header: str) -> Entry:
    label, taxid = split_lineage(text)
    return Entry(name, label, "", taxid, cluster_in(header))


def _sintax(header: str) -> Entry | None:
    """`id;tax=f:Gadidae,g:Gadus;`"""
    name, _, rest = header.partition("tax=")
    if not name.endswith((";", " ")):
        return None
    return _with_lineage(name.partition(" ")[0].rstrip(";"), rest.partition(";")[0], header)


def _obitools_json(header: str) -> Entry | None:
    """`id {"species_name":"Gadus morhua"} title`, from OBITools 4."""
    name, _, rest = header.partition(" ")
    try:
        fields, end = json.JSONDecoder().raw_decode(rest := rest.lstrip())
    except (ValueError, RecursionError):
        return None
    return _obitools(name, fields, rest[end:]) if isinstance(fields, dict) else None


def _obitools_pairs(header: str) -> Entry | None:
    """`id species_name=Gadus morhua; taxid=8049; title`"""
    name, _, rest = header.partition(" ")
    fields = {}
    while pair := _OBITOOLS_PAIR.match(rest):
        fields[pair[1]], rest = pair[2], rest[pair.end() :]
    return _obitools(name, fields, rest) if fields else None


def _obitools(name: str, fields: dict[str, Any], title: str) -> Entry:
    path = fields.get("taxonomic_path")
    taxid = str(fields.get("taxid", ""))
    taxa = [
        _OBITOOLS_TAXON.fullmatch(str(taxon)) for taxon in [*(path if isinstance(path, list) else ()), taxid]
    ]
    names = {taxon[3]: taxon[2] for taxon in taxa if taxon}
    names |= {key.removesuffix("_name"): str(value) for key, value in fields.items() if key.endswith("_name")}
    label = tuple((rank, names[rank]) for rank in PRINCIPAL_RANKS if rank in names)
    texts = (names.get("scientific", ""), str(fields.get("definition", "")), title)
    label = label or next(filter(None, map(_title_label, texts)), ())
    return Entry(name, label, "", taxa[-1][1] if taxa[-1] else taxid)


def _rdp_release(header: str) -> Entry | None:
    """`id organism; strain<tab>Lineage=Root;rootrank;Bacteria;domain;...`"""
    title, _, lineage = header.partition("Lineage=")
    fields = lineage.split(";")
    label = [pair for pair in zip(fields[1::2], fields[::2], strict=False) if pair[0] in PRINCIPAL_RANKS]
    name, _, organism = title.replace("\t", " ").partition(" ")
    return Entry(name, (*label, (ORGANISM, organism.partition(";")[0]))) if label else None


def _unite(header: str) -> Entry | None:
    """`Name|accession|SH|reps|k__Fungi;...`"""
    match = _UNITE.match(header)
    return match and _with_lineage(match[1], match[2], header)


def _bold_package(header: str) -> Entry | None:
    """`process id|marker|country|kingdom,...,family,subfamily,tribe,genus,species,subspecies`"""
    match = _BOLD_PACKAGE.fullmatch(header)
    return match and Entry(match[1], _bold_label(match[3]), match[2].strip(), "", cluster_in(header))


@lru_cache(maxsize=1 << 16)
def _bold_label(text: str) -> Label:
    names = text.split(",")
    genus = 6 if len(names) == 9 else 7  # Early packages have no tribe.
    return tuple(zip(PRINCIPAL_RANKS[1:], [*names[:5], *names[genus : genus + 2]], strict=True))


def _bold(header: str) -> Entry | None:
    """`process id|name|marker|accession`"""
    match = _BOLD.match(header)
    return match and Entry(match[1], organism_label(match[2]), match[3].strip())


def _boldistilled(header: str) -> Entry | None:
    """`process id|BIN`. Its taxonomy file has a row for each BIN."""
    return (
        Entry(header, cluster=cluster)
        if (cluster := header.partition("|")[2]) == cluster_in(header) != ""
        else None
    )


def _pr2(header: str) -> Entry | None:
    """`accession|18S_rRNA|nucleus|strain|Eukaryota|TSAR|...`"""
    match = _PR2.match(header)
    return match and Entry(match[1], as_path(match[3].split("|")), match[2])


def _prefixed(header: str) -> Entry | None:
    """`id d__Bacteria;p__...`: Greengenes, GTDB, RDP's later training sets, and UNITE's other releases."""
    match = _RANK_PREFIX.search(header)
    if match is None:
        return None
    name, _, organism = header[: match.start()].replace("\t", " ").partition(" ")
    entry = _with_lineage(name or header, re.split(r"\|| \[\w+=", header[match.end() :])[0], header)
    return entry._replace(label=(*entry.label, (ORGANISM, organism))) if "domain__" in header else entry


def _spingo(header: str) -> Entry | None:
    """`id<tab>species_taxid<tab>genus_taxid...`, as MIDORI2 writes it."""
    name, *names = header.split("\t")
    if ";" in header or len(names) < 2 or not all(re.search(r"_\d+$", own) for own in names[:2]):
        return None
    return _with_lineage(name, f"g__{names[1]};s__{names[0]}", "")


def _path(header: str) -> Entry | None:
    """`id Bacteria;Firmicutes;...`: SILVA, RDP, IDTAXA, MIDORI2 and CRABS."""
    if (match := _ID_THEN_PATH.fullmatch(header)) and "###" not in match[1]:
        if _SILVA_ID.fullmatch(match[1]) and match[2].partition(";")[0] in DOMAINS:
            return Entry(match[1], _silva_label(match[2].split(";")))
        return _with_lineage(match[1], match[2], "")
    if (mark := _BEFORE_PATH.search(header)) and re.match(r"[\w ]+;[^=]*$", header[mark.end() :]):
        return _with_lineage(re.split(r"\s|###|;", header)[0], header[mark.end() :], "")
    return None


def _silva_label(names: list[str]) -> Label:
    """SILVA's path ends in the submitter's name for the organism, which may be that of its host."""
    if names[0] == "Eukaryota":
        return uneven_label(names[:-1], names[-1])
    depth = min(len(names) - 1, len(_SILVA_RANKS))
    label = tuple(zip(_SILVA_RANKS, names[:depth], strict=False))
    is_whole = depth == len(_SILVA_RANKS) and names[depth - 1] != "uncultured"
    return (*label, (ORGANISM, " ".join(names[depth:]))) if is_whole else label


def uneven_label(names: list[str], organism: str) -> Label:
    """The ranks that the codes of nomenclature let us read from a path of any depth, such as GenBank's."""
    order, family = ("iformes", "idae") if {"Metazoa", "Animalia"} & set(names) else ("ales", "aceae")
    label = {"domain": names[0]} if names else {}
    label |= {rank_by_ending(name): name for name in names if name.endswith((order, family))}
    label.pop("", None)
    is_genus = (
        "family" in label and organism.startswith(f"{names[-1]} ") and not names[-1].endswith(("ae", "ini"))
    )
    if len(names) > 1:
        label["genus" if is_genus else LONE_WORD] = names[-1]
    return (*label.items(), (ORGANISM, organism))


def _dada2(header: str) -> Entry | None:
    """`Bacteria;Firmicutes;`. The lineage is the whole header, so it is the only id that there is."""
    first_name = header.partition(";")[0]
    is_path = (
        re.match("[A-Z]|root", header) and "=" not in header and not re.search(r"\d.* |\s.*\s", first_name)
    )
    return _with_lineage(header, header, "") if is_path else None


def _binomial(header: str) -> Entry | None:
    """`Gadus morhua`, and nothing else."""
    label = organism_label(header) if header.count(" ") == 1 else ()
    return Entry(header, label) if len(label) == 2 and label[1][1] == header else None


def _title(header: str) -> Entry:
    """NCBI's and DADA2's `id Genus species`, `id|Genus_species`, or `Genus_species` at the start."""
    name, _, title = header.replace("\t", " ").partition(" ")
    label = _title_label(title)
    if len(label) < 2 and ("|" in name or "_" in name or name.isalpha()):
        others = map(_title_label, [*header.split("|")[1:9], header.partition("|")[0]])
        label = next((other for other in others if len(other) == 2), label)
    return Entry(name, label)


def _title_label(title: str) -> Label:
    title = title.strip()[:200]
    return organism_label(" ".join((_TITLE_PREFIX.sub("", title) if ":" in title else title).split()[:4]))


# Each with a text that its headers hold, which spares most of them the rest.
_LAYOUTS: tuple[tuple[str, Callable[[str], Entry | None]], ...] = (
    ("tax=", _sintax),
    (' {"', _obitools_json),
    ("Lineage=", _rdp_release),
    ("=", _obitools_pairs),
    ("|k__", _unite),
    (",", _bold_package),
    ("|BOLD:", _boldistilled),
    ("|", _bold),
    ("_rRNA|", _pr2),
    ("__", _prefixed),
    ("\t", _spingo),
    (";", _path),
    (";", _dada2),
    (" ", _binomial),
)
