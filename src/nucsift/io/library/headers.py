"""Ids, lineages and markers in the FASTA headers of the public barcode databases."""

import re
from collections.abc import Callable

from nucsift.io.library.entries import Entry
from nucsift.io.library.lineages import Label, binomial_label, guess_ranks, split_lineage

_LONGEST_PARSED = 4096  # No lineage is this long, and the patterns' time may grow with its square.
_SINTAX = re.compile(r"(.*?)[; ]tax=([^;]*)")
_UNITE = re.compile(r"[^|]*\|([^|]+)\|SH[^|]*\|[^|]*\|(k__.*)")
_BOLD = re.compile(r"([A-Z][A-Z0-9_]*-\d\d)\|([^|]*)\|([^|]*)")
_RANKED = re.compile(r"(?:(\S*?)[\s|;]+)??((?:sk|[dkpcofg])__.*)")
_ID_THEN_PATH = re.compile(r"([^\s;]+)\s+([^\s;=]+;[^=]*)")
_PATH = re.compile(r"(?:[A-Z][^;=]*;\s*)(?:[^;=]*;)*[^;=]*")
_SILVA_ID = re.compile(r".+\.\d+\.\d+")
_DOMAINS = ("Bacteria", "Archaea", "Eukaryota")
_TITLE_PREFIX = re.compile(r"^(?:[A-Z_]+(?:_[a-z]+)?: *)+")
_SILVA_RANKS = ("domain", "phylum", "class", "order", "family", "genus")


def parse_header(header: str) -> Entry:
    """The id is the record's accession where the layout has one, and else the header's first word."""
    header = header.strip()
    if len(header) > _LONGEST_PARSED:
        return _title(header)
    return next(entry for layout in _LAYOUTS if (entry := layout(header)))


def _sintax(header: str) -> Entry | None:
    match = _SINTAX.match(header) if "tax=" in header else None
    return match and Entry(match[1].partition(" ")[0].rstrip(";"), split_lineage(match[2]))


def _unite(header: str) -> Entry | None:
    match = _UNITE.match(header)
    return match and Entry(match[1], split_lineage(match[2]))


def _bold(header: str) -> Entry | None:
    match = _BOLD.match(header)
    return match and Entry(match[1], binomial_label(match[2], genus_alone=True), match[3].strip())


def _ranked(header: str) -> Entry | None:
    """Greengenes, GTDB, and UNITE's other releases."""
    match = _RANKED.match(header) if "__" in header else None
    return match and Entry(match[1] or header, split_lineage(re.split(r"\|| \[\w+=", match[2])[0]))


def _id_then_path(header: str) -> Entry | None:
    match = _ID_THEN_PATH.fullmatch(header)
    if match is None:
        return None
    if _SILVA_ID.fullmatch(match[1]) and match[2].startswith(_DOMAINS):
        return Entry(match[1], _silva_label(match[2].split(";")))
    return Entry(match[1], split_lineage(match[2]))


def _silva_label(names: list[str]) -> Label:
    """SILVA's path ends in the submitter's name for the organism, which may be that of its host."""
    if names[0] == "Eukaryota":
        return (*guess_ranks(names[:-1]), *binomial_label(names[-1]))
    depth = min(len(names) - 1, len(_SILVA_RANKS))
    organism = dict(binomial_label(" ".join(names[depth:])))
    genera = re.split(r"[- _]", names[depth - 1])
    species = organism["species"] if organism.get("genus") in genera else ""
    path = [*names[:depth], *[""] * (len(_SILVA_RANKS) - depth)]
    return (*zip(_SILVA_RANKS, path, strict=True), ("species", species))


def _dada2(header: str) -> Entry | None:
    """The lineage is the whole header, so it is the only id that there is."""
    first_name = header.partition(";")[0]
    is_path = ";" in header and not re.search(r"\d.* |\s.*\s", first_name) and _PATH.fullmatch(header)
    return Entry(header, split_lineage(header)) if is_path else None


def _title(header: str) -> Entry:
    """NCBI's and DADA2's `id Genus species`, or `id|Genus_species`."""
    name, _, title = header.replace("\t", " ").partition(" ")
    label = binomial_label(_TITLE_PREFIX.sub("", title.strip()[:200]))
    if "|" in name and not label:
        label = next(filter(None, map(binomial_label, header.split("|")[1:])), ())
    return Entry(name, label)


_LAYOUTS: tuple[Callable[[str], Entry | None], ...] = (
    *(_sintax, _unite, _bold, _ranked),
    *(_id_then_path, _dada2, _title),
)
