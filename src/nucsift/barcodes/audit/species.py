"""One row for each species of a clean library: how well it is sampled, and whether it can be told apart."""

from collections import Counter
from typing import Any

import numpy as np

from nucsift.barcodes.audit.clean import Cleaning, cleaning_of
from nucsift.barcodes.audit.details import MarkerEvidence
from nucsift.barcodes.search.neighbours import pair_identities
from nucsift.barcodes.search.packed import Packed
from nucsift.core.arrays import Doubles, Ints
from nucsift.core.components import connected_components
from nucsift.core.errors import UsageError
from nucsift.core.table import Table
from nucsift.io.library.read import Library
from nucsift.io.library.species_lists import SpeciesSource, name_key, read_species

_BIN_DISTANCE = 0.022  # BOLD's own first threshold.
_COVER = 0.8


def species_table(
    audit: Table, *, expected: SpeciesSource | None = None, threads: int | None = None
) -> Table:
    """Each species of an audited library, as it is once cleaned. Markers have rows of their own.

    Args:
        audit: The result of `audit_library`.
        expected: A list of species, or its file. Those that the library lacks get a row too.
        threads: CPUs to use; by default, all that this process may.

    Returns:
        The columns of `nucsift audit --species-table`.
    """
    cleaning = cleaning_of(audit, "species_table")
    library: Library = audit.details["library"]
    if library.ranks[-1] != "species":
        raise UsageError(f"a table of species needs them as the lowest rank, not {library.ranks[-1]!r}")
    listed = {} if expected is None else read_species(expected, {names[-1] for names in cleaning.lineages})
    if "species_rows" not in audit.details:  # A report asks for them too.
        audit.details["species_rows"] = [
            row
            for evidence in audit.details["evidence"]
            for row in _rows(evidence, library, cleaning, threads)
        ]
    rows = list(audit.details["species_rows"])
    absent = listed.keys() - {name_key(row["species"]) for row in rows}
    rows += [{"species": listed[key], "records": 0, "removed": 0, "haplotypes": 0} for key in sorted(absent)]
    distances = ("distance_within", "nearest_distance")
    names = (
        *("species", *library.ranks[:-1], "marker", "records", "removed", "haplotypes", distances[0]),
        *("nearest_species", distances[1], "indistinguishable", "grade"),
    )
    columns: dict[str, Any] = {name: [row.get(name) for row in rows] for name in names}
    columns |= {name: np.array(columns[name], np.float64).round(4) for name in distances}
    about: dict[str, Any] = {"grades": {grade: columns["grade"].count(grade) for grade in "ABCDE"}}
    if expected is not None:
        columns["expected"] = ["yes" if name_key(name) in listed else "no" for name in columns["species"]]
        about["missing"] = sorted(
            map(listed.get, listed.keys() - {name_key(r["species"]) for r in rows if r["records"]}), key=str
        )
    return Table(columns, about)


def _rows(
    evidence: MarkerEvidence, library: Library, cleaning: Cleaning, threads: int | None
) -> list[dict[str, Any]]:
    everyone = [cleaning.lineages[row] for row in evidence.rows.tolist()]
    taxa = sorted({names for names in everyone if names[-1]})
    numbers = {names: number for number, names in enumerate(taxa)}
    of_record = np.array([numbers.get(names, -1) for names in everyone])
    is_kept = np.isin(evidence.rows, cleaning.rows) & (of_record >= 0) & (evidence.haplotypes >= 0)
    # A unit is a haplotype under one name, since a curator may have renamed some of its records.
    units = np.unique(of_record[is_kept] << 32 | evidence.haplotypes[is_kept])
    species, haplotypes = units >> 32, units & 0xFFFFFFFF
    unit_of = np.full(evidence.packed.size + 1, -1)
    unit_of[haplotypes] = np.arange(len(units))
    found = evidence.neighbours.take(haplotypes)
    others = unit_of[found.targets]
    distances = np.where(others >= 0, found.differences / np.maximum(found.overlap, 1), np.inf)
    distances[found.overlap < _COVER * found.overlap.max(1, initial=0)[:, None]] = np.inf
    is_own = (species[others] == species[:, None]) & (others >= 0)
    within, hubs, to_hub = _widest(evidence.packed, haplotypes, species, len(taxa), threads)
    first, columns = np.nonzero(is_own & (distances <= _BIN_DISTANCE))
    linked = np.flatnonzero(~(to_hub > _BIN_DISTANCE))
    clusters = connected_components(
        np.append(first, linked), np.append(others[first, columns], hubs[linked]), len(units)
    )
    distances[is_own] = np.inf
    nearest: dict[int, tuple[float, str]] = {}
    alike: dict[int, set[str]] = {}
    firsts, columns = np.nonzero((distances == distances.min(1, initial=1)[:, None]) & (distances < np.inf))
    pairs = zip(
        species[firsts].tolist(),
        species[others[firsts, columns]].tolist(),
        distances[firsts, columns].tolist(),
        strict=True,
    )
    for one, other, distance in pairs:
        for a, b in ((one, other), (other, one)):
            nearest[a] = min(nearest.get(a, (np.inf, "")), (distance, taxa[b][-1]))
            alike.setdefault(a, set()).update([taxa[b][-1]] * (distance == 0))
    bins = {
        (own, library.clusters[row])
        for own, row in zip(of_record[is_kept].tolist(), evidence.rows[is_kept].tolist(), strict=True)
        if library.clusters[row]
    }
    bin_counts, holders = Counter(own for own, _ in bins), Counter(name for _, name in bins)
    sharers = {own for own, name in bins if holders[name] > 1}
    totals, records, counts, splits = (
        np.bincount(values, minlength=len(taxa)).tolist()
        for values in (
            of_record[of_record >= 0],
            of_record[is_kept],
            species,
            species[np.unique(clusters, return_index=True)[1]],
        )
    )
    rows = []
    for number, names in enumerate(taxa):
        distance, neighbour = nearest.get(number, (np.nan, None))
        is_shared = number in sharers if bin_counts[number] else distance <= _BIN_DISTANCE
        rows.append(
            {rank: name or None for rank, name in zip(library.ranks, names, strict=True)}
            | {
                "marker": evidence.marker or None,
                "records": records[number],
                "removed": totals[number] - records[number],
                "haplotypes": counts[number],
                "distance_within": within[number] if records[number] > 1 else np.nan,
                "nearest_species": neighbour,
                "nearest_distance": distance,
                "indistinguishable": ", ".join(sorted(alike.get(number, ()))) or None,
                "grade": _grade(records[number], bin_counts[number] or splits[number], is_shared),
            }
        )
    return rows


def _widest(
    packed: Packed, haplotypes: Ints, species: Ints, count: int, threads: int | None
) -> tuple[Doubles, Ints, Doubles]:
    """Each species' greatest distance; and for each unit its species' longest, and the distance to that.

    The furthest from any one sequence is an end of the widest pair, if distances follow a tree.
    """

    def best_of_own(values: Doubles) -> Ints:
        return np.lexsort((-values, species))[np.searchsorted(species, species)]

    def distances_to(partners: Ints) -> Doubles:
        rows, distances = np.flatnonzero(partners != np.arange(len(partners))), np.zeros(len(partners))
        distances[rows] = 1 - pair_identities(
            packed.take(haplotypes[rows]), packed, haplotypes[partners[rows]], threads
        )
        return distances

    hubs = best_of_own(packed.lengths[haplotypes].astype(np.float64))
    to_hub, widest = distances_to(hubs), np.zeros(count)
    np.fmax.at(widest, species, np.fmax(to_hub, distances_to(best_of_own(np.nan_to_num(to_hub)))))
    return widest, hubs, to_hub


def _grade(records: int, bins: int, is_shared: bool) -> str | None:
    """Of BAGS (Fontes et al. 2021, Molecular Ecology Resources 21:573)."""
    if not records:
        return None
    return "E" if is_shared else "D" if records < 3 else "C" if bins > 1 else "A" if records > 10 else "B"
