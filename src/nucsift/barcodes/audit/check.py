"""Checking every label of a barcode library against the rest of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from nucsift.barcodes.amplicons import cut_to_amplicon, parse_primers
from nucsift.barcodes.audit.clean import plan_cleaning
from nucsift.barcodes.audit.details import MarkerEvidence, neighbourhoods
from nucsift.barcodes.audit.species import species_table
from nucsift.barcodes.audit.verdicts import (
    MISLABELLED,
    UNVERIFIABLE,
    VERDICTS,
    Verdict,
    first_conflict,
    give_verdicts,
)
from nucsift.barcodes.decisions import RENAME, DecisionSource, decision_cells, read_decisions
from nucsift.barcodes.mislabels.leave_one_out import LeaveOneOut
from nucsift.barcodes.mislabels.scoring import score_labels
from nucsift.barcodes.mislabels.unsound import Unsound, find_unsound
from nucsift.barcodes.neighbourhoods import SHOWN
from nucsift.barcodes.screening.flags import CHIMERA, CONTAMINANT, OTHER_MARKER, flag_cells, flag_counts
from nucsift.barcodes.screening.pseudogenes import Reading, flag_broken, infer_reading
from nucsift.barcodes.screening.unusable import unusable_reasons
from nucsift.barcodes.search.neighbours import pair_identities
from nucsift.barcodes.taxonomy.indexed_library import IndexedLibrary, index_library
from nucsift.core.arrays import Bools, Ints, spread
from nucsift.core.genetic_codes import CODE_NAMES, stop_codons
from nucsift.core.parallel import for_blocks, no_collections, one_blas_thread, thread_count
from nucsift.core.table import Table
from nucsift.io.files import PathLike
from nucsift.io.library.lineages import Lineage
from nucsift.io.library.read import Library, LibrarySource, TaxonomySource, read_library

_WHOLE = 0.9
# The k-mer hits of all searches, and the bounds for one. A large library needs fewer for each.
_TOTAL_BUDGET, _BUDGETS = 1.3e8, (7000, 20_000)


@no_collections()
def audit_library(
    library: LibrarySource,
    *,
    taxonomy: TaxonomySource | None = None,
    marker: str | None = None,
    ranks: Sequence[str] | str | None = None,
    taxdump: PathLike | None = None,
    code: int | None = None,
    primers: Sequence[str] | None = None,
    decisions: DecisionSource | None = None,
    keep_columns: bool = False,
    threads: int | None = None,
) -> Table:
    """Judge each record's label against the rest of the library, at every rank. Markers are judged apart.

    Args:
        library: Files in any layout, or columns (`id`, the ranks, `sequence`) in a mapping or a data frame.
        taxonomy: Lineages by id, as QIIME 2 keeps them: a file or a mapping.
        marker: Judge only this marker's records.
        ranks: The names of the ranks, from the highest, where the layout has none.
        taxdump: A folder with NCBI's `names.dmp` and `nodes.dmp`, to fill the lineages.
        code: NCBI's number for the marker's genetic code. By default it is inferred.
        primers: The forward and the reverse primer. The records are first cut to their amplicon.
        decisions: The curator's, for `clean_library`: a table, or by id `keep`, `drop` or a new name.
        keep_columns: Keep all cells of a table, for `save_library(format="table")`.
        threads: CPUs to use; by default, all that this process may.

    Returns:
        One row for each record, in input order, with the columns of `nucsift audit`. Its `details` hold
        `library`, `reversed` (for each record), and `neighbours` (by row, for those with a rank in question).

    Raises:
        NucsiftError: The library cannot be read, or has no lineages.
    """
    threads = thread_count(threads)
    if code is not None:
        stop_codons(code)
    sites = None if primers is None else parse_primers(primers)
    records = read_library(
        library, marker=marker, taxonomy=taxonomy, ranks=ranks, taxdump=taxdump, keep_columns=keep_columns
    )
    records.require_lineages()
    decided = {} if decisions is None else read_decisions(decisions, records)
    if sites is not None:
        records = cut_to_amplicon(records, sites, threads)
    findings = _Findings.blank(len(records))
    with one_blas_thread():
        markers = {
            name: _audit_marker(records, name, rows, code, threads, findings)
            for name, rows in records.marker_groups().items()
        }
    table = _table(records, findings, markers)
    if decisions is not None:
        table["decision"] = decision_cells(decided, len(records))
    cleaning = plan_cleaning(table, records, findings.has_bases, decided)
    table.details |= {"cleaning": cleaning, "species": partial(species_table, table, threads=threads)}
    table.details["renamed"] = {
        row: cleaning.lineages[row] for row, own in decided.items() if own.action == RENAME
    }
    table.about["clean"] = cleaning.about
    return table


@dataclass(frozen=True)
class _Findings:
    """By record. Here a verdict's `nearest` and `nearest_given` are records."""

    verdicts: list[Verdict]
    remarks: dict[int, list[str]]
    is_reversed: Bools
    has_bases: Bools
    flags: Ints
    neighbours: dict[int, list[tuple[int, float]]]
    evidence: list[MarkerEvidence]

    @classmethod
    def blank(cls, count: int) -> "_Findings":
        is_reversed, flags = np.zeros(count, np.bool_), np.zeros(count, np.int64)
        return cls([Verdict(UNVERIFIABLE)] * count, {}, is_reversed, is_reversed.copy(), flags, {}, [])

    def remark(self, rows: Ints, texts: Sequence[str]) -> None:
        for row, text in zip(rows.tolist(), texts, strict=True):
            self.remarks.setdefault(row, []).append(text)


def _audit_marker(
    library: Library, marker: str, rows: Ints, code: int | None, threads: int, findings: _Findings
) -> dict[str, Any]:
    """Fill in the findings on one marker's rows, and return facts about it."""
    records = library if len(rows) == len(library) else library.take(rows)
    batch = replace(records.batch, headers=records.ids, headers_are_ids=True).without_gaps()
    reasons, findings.has_bases[rows] = unusable_reasons(batch), batch.lengths > 0
    for place, reason in reasons.items():
        findings.verdicts[rows[place]] = Verdict(
            UNVERIFIABLE, "lacks the amplicon" if library.is_cut and not batch.lengths[place] else reason
        )
    usable = np.setdiff1d(np.arange(len(rows)), list(reasons))
    if not len(usable):
        return {"records": len(rows), "haplotypes": 0}
    indexed = index_library(batch, usable, library.ranks, records.lineages, threads)
    evidence = LeaveOneOut(indexed, int(np.clip(_TOTAL_BUDGET / len(indexed.targets), *_BUDGETS)), threads)
    unsound = find_unsound(evidence)
    evidence.refit()
    is_off_marker = unsound.flags & OTHER_MARKER > 0
    scored = score_labels(evidence)
    verdicts = give_verdicts(evidence, scored, is_off_marker)
    haplotypes = indexed.haplotypes
    row_of = [*rows[haplotypes.representative_records].tolist(), -1]
    variants = haplotypes.variant_of_record[usable]
    of_record = np.append(haplotypes.haplotype_of_variant, -1)[haplotypes.variant_of_record]
    in_question = [(verdict.nearest, verdict.nearest_given) for verdict in verdicts]
    shown = np.column_stack([evidence.neighbours.targets[:, :SHOWN], in_question])
    findings.evidence.append(
        MarkerEvidence(
            marker,
            rows,
            of_record,
            indexed.targets.packed,
            evidence.neighbours,
            np.array(row_of[:-1]),
            haplotypes.copies,
            shown,
            indexed.orientation.is_turned,
        )
    )
    by_variant = _for_variants(indexed, evidence, verdicts, row_of, threads)
    for row, variant in zip(rows[usable].tolist(), variants.tolist(), strict=True):
        findings.verdicts[row] = by_variant[variant]
        if by_variant[variant].rank >= 0:
            findings.neighbours[row] = _nearest(evidence, haplotypes.haplotype_of_variant[variant], row_of)
    turned = rows[usable[indexed.orientation.is_reversed[usable]]]
    findings.is_reversed[turned] = True
    findings.remark(turned, ["reversed"] * len(turned))
    reading, flags, reasons = _screen_variants(indexed, evidence, unsound, code, threads)
    findings.flags[rows[usable]] = flags[variants]
    noted = np.flatnonzero(np.isin(variants, list(reasons)))
    findings.remark(rows[usable[noted]], [reasons[variant] for variant in variants[noted].tolist()])
    counts = flag_counts(flags[variants])
    return {
        "records": len(rows),
        "haplotypes": len(verdicts),
        "genetic_code": reading and reading.code,
        "genetic_code_name": reading and CODE_NAMES[reading.code],
        "reversed": len(turned),
        "likely_pseudogenes": counts["pseudogene"],
        "not_the_marker": counts["other_marker"],
        "identity_within": {
            rank: (1 - np.quantile(distances, [0.95, 0.5, 0.05])).round(4).tolist()
            for rank, distances in zip(library.ranks, evidence.distances_by_depth()[1:], strict=True)
            if len(distances)
        },
    }


def _screen_variants(
    indexed: IndexedLibrary, evidence: LeaveOneOut, unsound: Unsound, code: int | None, threads: int
) -> tuple[Reading | None, Ints, dict[int, str]]:
    """How the marker is read, and each variant's flags and reasons. A trimmed copy may lack the fault."""
    haplotypes = indexed.haplotypes.haplotype_of_variant
    records = indexed.haplotypes.variant_records
    is_whole = indexed.batch.lengths[records] >= _WHOLE * indexed.targets.packed.lengths[haplotypes]
    flags = unsound.flags[haplotypes] & ~(CHIMERA * ~is_whole)
    reasons = {
        row: unsound.reasons[own]
        for row in np.flatnonzero(flags).tolist()
        if (own := haplotypes[row]) in unsound.reasons
    }
    sample = indexed.on_usual_strand(spread(records, 1000))
    reading = infer_reading(sample, np.arange(len(sample)), code)
    if reading is None:
        return None, flags, reasons
    neighbours = evidence.neighbours.nearest().take(haplotypes)
    neighbours.frameshifted[~is_whole] = False

    def screen_block(start: int, stop: int) -> None:
        sequences = indexed.on_usual_strand(records[start:stop])
        for place, (flag, reason) in flag_broken(
            sequences, reading, neighbours.take(slice(start, stop))
        ).items():
            if not flags[row := start + place] & (OTHER_MARKER | CONTAMINANT):
                flags[row] |= flag
                reasons[row] = f"{reasons[row]}; {reason}" if row in reasons else reason

    for_blocks(screen_block, len(records), 4096, threads)
    return reading, flags, reasons


def _for_variants(
    indexed: IndexedLibrary, evidence: LeaveOneOut, verdicts: list[Verdict], row_of: list[int], threads: int
) -> list[Verdict]:
    """A trimmed copy has its haplotype's verdict, but an identity of its own."""
    haplotypes = indexed.haplotypes
    nearest = np.array([verdict.nearest for verdict in verdicts])[haplotypes.haplotype_of_variant]
    for verdict in verdicts:
        verdict.nearest = row_of[verdict.nearest]
        verdict.nearest_given = row_of[verdict.nearest_given]
    by_variant = [verdicts[haplotype] for haplotype in haplotypes.haplotype_of_variant.tolist()]
    trimmed = np.setdiff1d(np.flatnonzero(nearest >= 0), haplotypes.representatives)
    identities = pair_identities(
        haplotypes.variants.take(trimmed), evidence.targets.packed, nearest[trimmed], threads
    )
    for variant, identity in zip(trimmed.tolist(), identities.tolist(), strict=True):
        by_variant[variant] = replace(by_variant[variant], identity=identity)
    return by_variant


def _nearest(evidence: LeaveOneOut, haplotype: int, row_of: list[int]) -> list[tuple[int, float]]:
    targets, overlap, differences = (values[haplotype, :SHOWN].tolist() for values in evidence.neighbours[:3])
    triples = zip(targets, differences, overlap, strict=True)
    return [(row_of[target], 1 - different / sites) for target, different, sites in triples if target >= 0]


def _table(library: Library, findings: _Findings, markers: dict[str, dict[str, Any]]) -> Table:
    verdicts = findings.verdicts
    ids, rank_names = [*library.ids, None], [*library.ranks, None]
    ranks = [
        _rank_in_question(verdict, label) for verdict, label in zip(verdicts, library.lineages, strict=True)
    ]
    notes: list[str | None] = [verdict.note or None for verdict in verdicts]
    for row, remarks in findings.remarks.items():
        notes[row] = "; ".join(filter(None, [notes[row], *remarks]))
    given = [label[rank] if rank >= 0 else "" for label, rank in zip(library.lineages, ranks, strict=True)]
    suggested = [
        v.suggested[rank] if 0 <= rank < len(v.suggested) else ""
        for v, rank in zip(verdicts, ranks, strict=True)
    ]
    columns: dict[str, Any] = {
        "id": library.ids,
        "verdict": [verdict.verdict for verdict in verdicts],
        "rank": [rank_names[rank] for rank in ranks],
        "given": [name or None for name in given],
        "suggested": [name or None for name in suggested],
        "score": np.array([verdict.score for verdict in verdicts]).round(4),
        "nearest_id": [ids[verdict.nearest] for verdict in verdicts],
        "nearest_identity": np.array([verdict.identity for verdict in verdicts]).round(4),
        "note": notes,
        "supported_rank": [rank_names[verdict.supported - 1] for verdict in verdicts],
        "suggested_lineage": [";".join(verdict.suggested) or None for verdict in verdicts],
        "nearest_given_id": [ids[verdict.nearest_given] for verdict in verdicts],
        "nearest_given_identity": np.array([verdict.given_identity for verdict in verdicts]).round(4),
        "marker": [marker or None for marker in library.markers],
        "flags": flag_cells(findings.flags),
    }
    if library.cluster_rank:
        columns[library.cluster_rank] = [cluster or None for cluster in library.clusters]
    counts = Counter(columns["verdict"])
    wrong = Counter(
        rank
        for rank, verdict in zip(columns["rank"], verdicts, strict=True)
        if verdict.verdict == MISLABELLED
    )
    about = {
        "records": len(library),
        "left_out": library.left_out,
        "ranks": list(library.ranks),
        "verdicts": {verdict: counts[verdict] for verdict in VERDICTS},
        "mislabelled_by_rank": {rank: wrong[rank] for rank in library.ranks},
        "flags": flag_counts(findings.flags),
        "markers": markers,
    }
    details = {
        "library": library,
        "reversed": findings.is_reversed,
        "neighbours": findings.neighbours,
        "neighbourhoods": partial(neighbourhoods, library, findings.evidence),
        "evidence": findings.evidence,
    }
    return Table(columns, about, details, "audit")


def _rank_in_question(verdict: Verdict, label: Lineage) -> int:
    """The verdict's rank may be one that the record leaves empty, and that other records filled for it."""
    if verdict.rank < 0 or label[verdict.rank]:
        return verdict.rank
    lower = first_conflict(label, verdict.suggested)
    return lower if lower >= 0 else next(rank for rank in range(verdict.rank, len(label)) if label[rank])
