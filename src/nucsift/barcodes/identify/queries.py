"""Naming unknown barcodes down to the deepest rank that can be trusted."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from nucsift import defaults
from nucsift.barcodes.amplicons import cut_to_amplicon, parse_primers
from nucsift.barcodes.identify import reference_file
from nucsift.barcodes.identify.details import Reported
from nucsift.barcodes.identify.naming import name_queries
from nucsift.barcodes.identify.new_share import of_all_queries, shares_given
from nucsift.barcodes.identify.placing import place_blocks, with_shares
from nucsift.barcodes.identify.reference import Reference, prepare_reference
from nucsift.barcodes.identify.taxon_table import for_qiime2, tabulate
from nucsift.barcodes.screening.flags import flag_counts
from nucsift.core.arrays import Doubles
from nucsift.core.errors import UsageError, require_choice, require_probability
from nucsift.core.parallel import one_blas_thread, ordered_map, thread_count
from nucsift.core.sequences import SequenceBatch
from nucsift.core.shortlist import FEW_ROWS, REPORTED_ROWS
from nucsift.core.table import Table
from nucsift.io.counts import CountSource, counts_in_labels, read_counts
from nucsift.io.files import PathLike, open_input
from nucsift.io.library.markers import canonical_marker
from nucsift.io.library.read import LibrarySource, TaxonomySource, read_library, read_records
from nucsift.io.library.species_lists import SpeciesSource
from nucsift.io.library.writers import write_calls
from nucsift.io.output_files import Destination, OutputFiles
from nucsift.io.sources import Paths, files_among, normalise
from nucsift.io.tables import write_table
from nucsift.io.tensor_files import is_tensor_file

_TOP_TAXA = 50
_FEW_QUERIES = 100
log = logging.getLogger(__name__)


def identify_barcodes(
    queries: LibrarySource,
    reference: LibrarySource | Reference,
    *,
    confidence: float = defaults.CONFIDENCE,
    new_share: float | str = defaults.AUTO,
    taxonomy: TaxonomySource | None = None,
    marker: str | None = None,
    ranks: Sequence[str] | str | None = None,
    taxdump: PathLike | None = None,
    primers: Sequence[str] | None = None,
    expected: SpeciesSource | None = None,
    counts: CountSource | None = None,
    taxon_table: Destination | bool | None = None,
    output: Destination | None = None,
    format: str = defaults.IDENTIFY_FORMAT,
    save_reference: Destination | None = None,
    evidence: bool | None = None,
    threads: int | None = None,
) -> Table:
    """Name each query down to the deepest rank that can be trusted.

    Args:
        queries: FASTA or FASTQ files, `{id: sequence}`, or anything else that can be a library.
        reference: A library in any layout, a saved reference, or the result of `load_reference`.
        confidence: A name is given if its probability is at least this.
        new_share: The share of the queries whose species the reference lacks. `auto` learns it from them.
        taxonomy: As for `load_reference`, like `marker`, `ranks`, `taxdump` and `primers`.
        expected: The species of the region, or their file. They are taken to be likelier than others.
        counts: Reads by query and sample: a file, or columns. Without it, `;size=` labels count.
        taxon_table: True puts reads by taxon and sample in `details["taxa"]`. A path also writes them.
        output: Write the rows here as they are made, and keep none, so that memory does not grow.
        format: The form of `output`: `tsv`, `sintax` or `qiime2`.
        save_reference: Also store the prepared reference here.
        evidence: Keep what `write_report` needs to show every query. By default, only without `output`.
        threads: CPUs to use; by default, all that this process may.

    Returns:
        One row for each query, in input order, with the columns of `nucsift identify`.

    Raises:
        NucsiftError: An input cannot be read, or the reference has no lineages or mixes markers.
    """
    require_probability("confidence", confidence)
    if isinstance(new_share, str):
        require_choice("new_share", new_share, (defaults.AUTO,))
    else:
        require_probability("new_share", new_share)
    require_choice("format", format, defaults.IDENTIFY_FORMATS)
    if output is None and format != defaults.IDENTIFY_FORMAT:
        raise UsageError(f"format={format!r} is the form of a file; name it with output=")
    if counts is not None and not taxon_table:
        raise UsageError("--counts goes with --taxon-table FILE")
    queries, reference = normalise(queries), normalise(reference)
    with OutputFiles(files_among(queries, reference, taxonomy, taxdump, expected, counts)) as files:
        paths = (output, save_reference, None if isinstance(taxon_table, bool) else taxon_table)
        stream, saved, taxa_file = (None if path is None else files.open(path) for path in paths)
        reads = None if counts is None else read_counts(counts)
        batches = read_records(queries)
        first = list(islice(batches, None if reads else 1))  # A bad input must not wait for the reference.
        if reads is not None:
            every = SequenceBatch.concatenate(first)
            reads = reads.of(every.ids, [every.sequence(row).upper() for row in range(len(every))])
        prepared = load_reference(
            reference,
            taxonomy=taxonomy,
            marker=marker,
            ranks=ranks,
            taxdump=taxdump,
            primers=primers,
            threads=threads,
        )
        if saved is not None:
            reference_file.save_reference(prepared, saved)
        if sum(map(len, first)) > _FEW_QUERIES:
            prepared.verify()
        if expected is not None:
            prepared = prepared.expecting(expected)
        blocks = place_blocks(chain(first, batches), prepared, threads)
        settled = (
            with_shares(blocks, prepared)
            if isinstance(new_share, str)
            else nullcontext((shares_given(new_share, prepared.new_shares), blocks))
        )
        with one_blas_thread(), settled as (shares, blocks):
            tally, kept = _Tally(prepared, confidence, shares), list[Table]()
            keeps_all = stream is None if evidence is None else evidence
            reported = Reported(prepared, REPORTED_ROWS if keeps_all else FEW_ROWS)
            ids, lineages = list[str](), list[tuple[str | None, ...]]()
            for rows in ordered_map(
                lambda block: name_queries(block, prepared, shares, confidence), blocks, threads
            ):
                if stream is not None:
                    write_calls(stream, rows, prepared.ranks, format, header=not kept)
                if stream is None or not kept:
                    kept.append(Table(rows))
                reported.add(rows)
                tally.add(rows)
                if taxon_table:
                    ids += rows["id"]
                    lineages += zip(*(rows[rank] for rank in prepared.ranks), strict=True)
        taxa = tabulate(lineages, prepared.ranks, reads or counts_in_labels(ids)) if taxon_table else None
        if taxa is not None and taxa_file is not None:
            write_table(for_qiime2(taxa) if format == "qiime2" else taxa, taxa_file)
    table = Table.concatenate(kept) if stream is None else kept[0].take(np.arange(0))
    return Table(table, tally.finish(), {"reported": reported, "taxa": taxa}, "identify")


def load_reference(
    source: LibrarySource | Reference,
    *,
    taxonomy: TaxonomySource | None = None,
    marker: str | None = None,
    ranks: Sequence[str] | str | None = None,
    taxdump: PathLike | None = None,
    primers: Sequence[str] | None = None,
    threads: int | None = None,
) -> Reference:
    """Prepare a library for `identify_barcodes`, or read one that `save_reference` stored.

    Args:
        source: Files in any layout, or columns (`id`, the ranks, `sequence`) in a mapping or a data frame.
        taxonomy: Lineages by id, as QIIME 2 keeps them: a file or a mapping.
        marker: Use only this marker's records.
        ranks: The names of the ranks, from the highest, where the layout has none.
        taxdump: A folder with NCBI's `names.dmp` and `nodes.dmp`, to fill the lineages.
        primers: The forward and the reverse primer. The records are first cut to their amplicon.
        threads: CPUs to use; by default, all that this process may.
    """
    threads = thread_count(threads)
    source, sites = normalise(source), None if primers is None else parse_primers(primers)
    saved = source if isinstance(source, Reference) else _read_if_saved(source)
    if saved is None:
        assert not isinstance(source, Reference)
        library = read_library(source, marker=marker, taxonomy=taxonomy, ranks=ranks, taxdump=taxdump)
        return prepare_reference(
            library if sites is None else cut_to_amplicon(library, sites, threads), threads
        )
    its_marker = canonical_marker(str(saved.about.get("marker") or marker))
    if primers or taxonomy or ranks or taxdump or (marker and canonical_marker(marker) != its_marker):
        raise UsageError(
            "a prepared reference has its marker and lineages; leave out the options that set them"
        )
    return saved


def _read_if_saved(source: Any) -> Reference | None:
    if not isinstance(source, Paths) or len(source) > 1 or not os.path.isfile(source[0]):  # noqa: PTH113
        return None
    with open_input(source[0]) as stream:
        head = stream.read(16)
        if not is_tensor_file(head):
            return None
        with (path := Path(source[0])).open("rb") as plain:
            is_plain = plain.read(len(head)) == head
        return reference_file.read_reference(path if is_plain else head + stream.read(), os.fspath(source[0]))


class _Tally:
    """Counts the calls of a stream of tables, for the summary."""

    def __init__(self, reference: Reference, confidence: float, shares: Doubles) -> None:
        self._reference, self._confidence, self._shares = reference, confidence, shares
        self._lineages: Counter[tuple[str | None, ...]] = Counter()
        self._unmatched, self._flags = 0, Counter[str]()

    @property
    def total(self) -> int:
        return self._lineages.total()

    def add(self, table: Table) -> None:
        self._lineages.update(zip(*(table[rank] for rank in self._reference.ranks), strict=True))
        self._unmatched += list(table["nearest_id"]).count(None)
        self._flags.update(flag_counts(table.details["flags"]))
        log.info("%s queries done", f"{self.total:,}")

    def finish(self) -> dict[str, Any]:
        ranks, total = self._reference.ranks, self.total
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
            "new_share": dict(zip(ranks, of_all_queries(self._shares).round(3).tolist(), strict=True)),
            "deepest_rank": deepest,
            "unmatched": self._unmatched,
            "flags": dict(self._flags),
            "commonest_taxa": {rank: dict(counts.most_common(_TOP_TAXA)) for rank, counts in taxa.items()},
            "reference": self._reference.about,
        }
