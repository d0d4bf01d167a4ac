"""Filling lineages from the user's copy of NCBI's taxonomy (the unpacked taxdump.tar.gz)."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from nucsift.core.errors import NucsiftError
from nucsift.io.files import PathLike
from nucsift.io.library.lineages import LONE_WORD, PRINCIPAL_RANKS
from nucsift.io.library.names import clean_name, clean_species
from nucsift.io.lines import open_lines

Names = dict[str, str]


def fill_lineages(records: Sequence[tuple[Names, str]], folder: PathLike) -> list[Names]:
    """Complete each record's names from its taxid, or else from its deepest name that NCBI knows.

    Names that a record gives are kept. A name that fits two taxa equally, such as a genus of both
    plants and animals, fills nothing.
    """
    taxonomy = _Taxonomy(Path(folder), records)
    return [taxonomy.lineage(names, taxid) | names for names, taxid in records]


class _Taxonomy:
    """The part of NCBI's taxonomy that some records need."""

    def __init__(self, folder: Path, records: Sequence[tuple[Names, str]]) -> None:
        for name in ("names.dmp", "nodes.dmp"):
            if not (folder / name).is_file():
                raise NucsiftError(f"{folder}: no {name} here; unpack NCBI's taxdump.tar.gz into this folder")
        wanted = {name for names, _ in records for name in names.values()}
        self._taxids: dict[tuple[str, str], list[str]] = {}
        for taxid, name, _, kind in _rows(folder / "names.dmp", 4):
            if name in wanted:
                self._taxids.setdefault((name, kind), []).append(taxid)
        merged = folder / "merged.dmp"
        self._merged = {row[0]: row[1] for row in _rows(merged, 2)} if merged.is_file() else {}
        ranks = {rank: rank for rank in PRINCIPAL_RANKS} | {"superkingdom": "domain"}
        nodes = {
            taxid: (parent, ranks.get(rank, "")) for taxid, parent, rank in _rows(folder / "nodes.dmp", 3)
        }
        self._ranks = {
            taxid: nodes.get(taxid, ("", ""))[1] for taxids in self._taxids.values() for taxid in taxids
        }
        starts = {self._merged.get(taxid, taxid) for _, taxid in records}.union(*self._taxids.values())
        paths = {start: _path(start, nodes) for start in starts}
        needed = {taxid for path in paths.values() for taxid in path.values()}
        scientific = {
            taxid: name
            for taxid, name, _, kind in _rows(folder / "names.dmp", 4)
            if taxid in needed and kind == "scientific name"
        }
        self._lineages = {
            start: _cleaned({rank: scientific.get(taxid, "") for rank, taxid in path.items()})
            for start, path in paths.items()
        }

    def lineage(self, names: Names, taxid: str) -> Names:
        if by_taxid := self._lineages[self._merged.get(taxid, taxid)]:
            return by_taxid
        for rank in (*reversed(PRINCIPAL_RANKS), LONE_WORD):
            name = names.get(rank, "")
            taxids = self._taxids.get((name, "scientific name")) or self._taxids.get((name, "synonym"), [])
            # A subgenus may have its genus's name, so a taxon of the right rank comes first.
            fitting = [
                taxid
                for taxid in taxids
                if self._ranks[taxid] == rank or (rank == LONE_WORD and self._ranks[taxid])
            ]
            fitting = fitting or [
                taxid for taxid in taxids if rank == LONE_WORD or rank in self._lineages[taxid]
            ]
            lineages = [self._lineages[taxid] for taxid in fitting]
            agreement = [len(lineage.items() & names.items()) for lineage in lineages]
            if agreement and agreement.count(max(agreement)) == 1:
                return lineages[agreement.index(max(agreement))]
        return {}


def _cleaned(names: Names) -> Names:
    names = {rank: clean_name(name) for rank, name in names.items()}
    species, is_binomial = clean_species(names.get("species", ""), names.get("genus", ""))
    return {rank: name for rank, name in (names | {"species": species * is_binomial}).items() if name}


def _path(taxid: str, nodes: dict[str, tuple[str, str]]) -> dict[str, str]:
    """The taxid of each principal rank above a taxon. The root is its own parent."""
    path, seen = {}, set()
    while taxid in nodes and taxid not in seen:
        seen.add(taxid)
        parent, rank = nodes[taxid]
        if rank:
            path[rank] = taxid
        taxid = parent
    return path


def _rows(path: Path, width: int) -> Iterator[list[str]]:
    with open_lines(path) as lines:
        for line in lines:
            cells = line.rstrip("\t|\n").split("\t|\t", width)
            if len(cells) >= width:
                yield cells[:width]
            elif line.strip():
                raise lines.error("not a line of NCBI's taxonomy; unpack taxdump.tar.gz again")
