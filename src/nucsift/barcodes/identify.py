"""Naming unknown barcodes down to the deepest rank that can be trusted."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from nucsift.barcodes.choices import Searches
from nucsift.barcodes.neighbours import Neighbours
from nucsift.barcodes.orient import find_reversed
from nucsift.barcodes.packed import Packed
from nucsift.barcodes.placement import Placements
from nucsift.barcodes.reference import QUERY_BUDGET, Reference, prepare_reference
from nucsift.barcodes.reference_file import is_saved_reference, read_reference, write_reference
from nucsift.barcodes.survey import unusable_reasons
from nucsift.barcodes.taxonomy import UNKNOWN
from nucsift.barcodes.verdicts import listing
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.core.errors import UsageError
from nucsift.core.parallel import one_blas_thread, ordered_map, thread_count
from nucsift.core.sequences import SequenceBatch
from nucsift.core.table import Table
from nucsift.io.files import OutputFiles, PathLike, open_input
from nucsift.io.library import LibrarySource, TaxonomySource, read_library, read_records
from nucsift.io.markers import canonical_marker

DEFAULT_CONFIDENCE = 0.7

_BLOCK = 1024
_TOP_TAXA = 50
# A rival's sequence ties only if it covers this much of what the winner's does.
_TIE_COVER = 0.9
# A single record does not tie with a haplotype that has this many.
_OUTVOTING_COPIES = 3
log = logging.getLogger(__name__)


def identify_barcodes(
    queries: LibrarySource,
    reference: LibrarySource | Reference,
    *,
    confidence: float = DEFAULT_CONFIDENCE,
    taxonomy: TaxonomySource | None = None,
    marker: str | None = None,
    ranks: Sequence[str] | str | None = None,
    taxdump: PathLike | None = None,
    threads: int | None = None,
) -> Table:
    """Name each query down to the deepest rank that can be trusted.

    Args:
        queries: FASTA or FASTQ files, `{id: sequence}`, or anything else that can be a library.
        reference: A library in any layout, a saved reference, or the result of `load_reference`.
        confidence: A name is given if its probability is at least this.
        taxonomy: As for `load_reference`, like `marker`, `ranks` and `taxdump`.
        threads: CPUs to use; by default, all that this process may.

    Returns:
        One row for each query, in input order, with the columns of `nucsift identify`.

    Raises:
        NucsiftError: An input cannot be read, or the reference has no lineages or mixes markers.
    """
    prepared = load_reference(
        reference, taxonomy=taxonomy, marker=marker, ranks=ranks, taxdump=taxdump, threads=threads
    )
    tally = Tally(prepared, confidence)
    table = Table.concatenate(
        tally.add(part) for part in identify_batches(read_records(queries), prepared, confidence, threads)
    )
    table.about = tally.finish()
    return table


def load_reference(
    source: LibrarySource | Reference,
    *,
    taxonomy: TaxonomySource | None = None,
    marker: str | None = None,
    ranks: Sequence[str] | str | None = None,
    taxdump: PathLike | None = None,
    threads: int | None = None,
) -> Reference:
    """Prepare a library for `identify_barcodes`, or read one that `save_reference` stored.

    Args:
        source: Files in any layout, or columns (`id`, the ranks, `sequence`) in a mapping or a data frame.
        taxonomy: Lineages by id, as QIIME 2 keeps them: a file or a mapping.
        marker: Use only this marker's records.
        ranks: The names of the ranks, from the highest, where the layout has none.
        taxdump: A folder with NCBI's `names.dmp` and `nodes.dmp`, to fill the lineages.
        threads: CPUs to use; by default, all that this process may.
    """
    saved = source if isinstance(source, Reference) else _read_if_saved(source)
    if saved is None:
        assert not isinstance(source, Reference)
        library = read_library(source, marker=marker, taxonomy=taxonomy, ranks=ranks, taxdump=taxdump)
        return prepare_reference(library, thread_count(threads))
    its_marker = canonical_marker(str(saved.about.get("marker") or marker))
    if taxonomy or ranks or taxdump or (marker and canonical_marker(marker) != its_marker):
        raise UsageError(
            "a prepared reference has its marker and lineages; leave out the options that set them"
        )
    return saved


def save_reference(reference: Reference, path: PathLike) -> None:
    """Store a prepared reference, so that later runs start at once."""
    with OutputFiles() as files:
        write_reference(files.open(path), reference)


def _read_if_saved(source: Any) -> Reference | None:
    path = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    if not isinstance(path, str | os.PathLike) or not os.path.isfile(path):  # noqa: PTH113  (never raises)
        return None
    with open_input(path) as stream:
        head = stream.read(16)
        return read_reference(head + stream.read(), str(path)) if is_saved_reference(head) else None


def identify_batches(
    batches: Iterable[SequenceBatch], reference: Reference, confidence: float, threads: int | None
) -> Iterator[Table]:
    """The rows of `identify_barcodes`, a block at a time, in memory that does not grow with the input."""
    if not 0 <= confidence <= 1:
        raise UsageError(f"the confidence must lie between 0 and 1, not {confidence}")
    blocks = (
        batch.take(range(start, min(start + _BLOCK, len(batch))))
        for batch in batches
        for start in range(0, len(batch), _BLOCK)
    )
    with one_blas_thread():
        yield from ordered_map(lambda block: _identify(block, reference, confidence), blocks, threads)


class Tally:
    """Counts the calls of a stream of tables, for the summary."""

    def __init__(self, reference: Reference, confidence: float) -> None:
        self._reference, self._confidence = reference, confidence
        self._lineages: Counter[tuple[str | None, ...]] = Counter()
        self._unmatched = 0

    def add(self, table: Table) -> Table:
        self._lineages.update(zip(*(table[rank] for rank in self._reference.ranks), strict=True))
        self._unmatched += list(table["nearest_id"]).count(None)
        log.info("%s queries done", f"{self._lineages.total():,}")
        return table

    def finish(self) -> dict[str, Any]:
        ranks, total = self._reference.ranks, self._lineages.total()
        deepest = dict.fromkeys([*ranks, "none"], 0)
        taxa: dict[str, Counter[str]] = {rank: Counter() for rank in ranks}
        for lineage, count in self._lineages.items():
            named = [(rank, name) for rank, name in zip(ranks, lineage, strict=True) if name]
            deepest[named[-1][0] if named else "none"] += count
            for rank, name in named:
                taxa[rank][name] += count
        if self._unmatched == total:
            log.warning("no query resembles the reference; check that both are of the same marker")
        return {
            "queries": total,
            "confidence": self._confidence,
            "deepest_rank": deepest,
            "unmatched": self._unmatched,
            "commonest_taxa": {rank: dict(counts.most_common(_TOP_TAXA)) for rank, counts in taxa.items()},
            "reference": self._reference.about,
        }


def _identify(batch: SequenceBatch, reference: Reference, cutoff: float) -> Table:
    batch, everyone = batch.without_gaps(), np.arange(len(batch))
    reasons = unusable_reasons(batch)
    neighbours, is_reversed = _search(batch, np.setdiff1d(everyone, list(reasons)), reference)
    placed = reference.place(Searches.of_queries(neighbours))
    ties = _ties(reference, neighbours, placed)
    confidence = np.minimum.accumulate(
        np.where(ties.any(2), np.minimum(placed.probabilities, 0.5), placed.probabilities), 1
    ).round(4)
    is_trusted = np.logical_and.accumulate(
        (confidence >= cutoff) & (placed.taxa != UNKNOWN) & ~ties.any(2), 1
    )
    taxonomy = reference.census.taxonomy
    is_given = is_trusted & taxonomy.is_named[placed.taxa]
    depths = (is_given * np.arange(1, len(reference.ranks) + 1)).max(1)
    notes = _notes(reference, neighbours, placed, confidence, is_trusted.sum(1), ties)
    for row, reason in reasons.items():
        notes[row] = reason
    for row in np.flatnonzero(is_reversed).tolist():
        notes[row] = "; ".join(filter(None, [notes[row], "reversed"]))
    names = np.where(is_given, placed.taxa, UNKNOWN).T.tolist()
    confidence[~taxonomy.is_named[placed.taxa]] = np.nan
    columns: dict[str, Any] = {
        "id": batch.ids,
        **{
            rank: [None if taxon < 0 else taxonomy.names[taxon] for taxon in names[place]]
            for place, rank in enumerate(reference.ranks)
        },
        "confidence": np.where(depths > 0, confidence[everyone, depths - 1], np.nan),
        "nearest_id": [
            None if target < 0 else reference.ids[target] for target in neighbours.targets[:, 0].tolist()
        ],
        "nearest_identity": neighbours.identity(everyone, np.zeros_like(everyone)).round(4),
        "note": notes,
        **{f"{rank}_confidence": confidence[:, place] for place, rank in enumerate(reference.ranks)},
    }
    likeliest = [
        [taxonomy.names[taxon] if taxon >= 0 else "" for taxon in path] for path in placed.taxa.tolist()
    ]
    return Table(columns, details={"likeliest": likeliest, "reversed": is_reversed})


def _search(batch: SequenceBatch, rows: Ints, reference: Reference) -> tuple[Neighbours, Bools]:
    """A query that finds nothing on its likelier strand is tried on the other."""
    neighbours, is_reversed = Neighbours.empty(len(batch)), find_reversed(batch, reference.strands)
    for _ in range(2):
        queries = Packed.of(batch.reverse_complement(is_reversed) if is_reversed.any() else batch, rows)
        nothing = np.zeros((len(rows), 2), np.int64)
        neighbours[rows] = reference.targets.search(queries, nothing, reference.census.trusted, QUERY_BUDGET)
        rows = rows[neighbours.targets[rows, 0] < 0]
        if not len(rows):
            break
        is_reversed[rows] ^= True
    return neighbours, is_reversed & (neighbours.targets[:, 0] >= 0)


def _ties(reference: Reference, neighbours: Neighbours, placed: Placements) -> Bools:
    """By query, rank and neighbour: whether it has the likeliest taxon's sequence under another name.

    It then differs from the query as that taxon's nearest record does, and gets the same weight.
    """
    rows, leaders = np.arange(len(neighbours))[:, None], placed.leaders
    census, targets = reference.census, neighbours.targets
    taxa = census.taxonomy.paths[targets].transpose(0, 2, 1)
    is_tie: Bools = (targets >= 0)[:, None] & (leaders >= 0)[..., None] & (taxa != placed.taxa[..., None])
    is_tie &= census.taxonomy.is_named[taxa]
    for counts in (neighbours.differences, neighbours.radical):
        is_tie &= counts[:, None] == counts[rows, leaders][..., None]
    is_tie &= neighbours.overlap[:, None] >= _TIE_COVER * neighbours.overlap[rows, leaders][..., None]
    weights, leading = neighbours.weights[:, None], neighbours.weights[rows, leaders][..., None]
    is_tie &= (neighbours.differences[:, None] == 0) | (np.abs(weights - leading) <= 0.02 * np.abs(leading))
    is_tie &= (neighbours.differences <= 0.03 * neighbours.overlap)[:, None]
    is_tie &= (census.copies[targets] > 1)[:, None] | (
        census.copies[targets[rows, leaders]] < _OUTVOTING_COPIES
    )[..., None]
    return is_tie


def _notes(
    reference: Reference,
    neighbours: Neighbours,
    placed: Placements,
    confidence: Doubles,
    depths: Ints,
    ties: Bools,
) -> list[str | None]:
    """Why a name stops where it does."""
    taxonomy, notes = reference.census.taxonomy, list[str | None]([None] * len(depths))
    for row in np.flatnonzero(depths < len(reference.ranks)).tolist():
        depth = depths[row]
        rank, taxon = reference.ranks[depth], placed.taxa[row, depth]
        if neighbours.targets[row, 0] < 0:
            notes[row] = "resembles nothing in the reference"
        elif ties[row, depth].any():
            tied = taxonomy.paths[neighbours.targets[row, ties[row, depth]], depth]
            names = sorted({taxonomy.names[other] for other in [taxon, *tied.tolist()]} - {""})
            notes[row] = f"tie between {listing(names)}"
        elif not taxonomy.is_named[taxon]:
            notes[row] = f"its nearest records name no {rank}"
        else:
            outlook = (
                f"probably a {rank} that the reference lacks"
                if confidence[row, depth] < 0.2
                else f"{rank} uncertain"
            )
            notes[row] = f"{outlook}; closest {taxonomy.names[taxon]} ({confidence[row, depth]:.2f})"
    return notes
