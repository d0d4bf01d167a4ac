"""Find the barcodes that do not belong in a set of one taxon."""

import numpy as np

from nucsift import defaults
from nucsift.barcodes.alignment.pair_counts import MIN_SHARED
from nucsift.barcodes.alignment.profile import MAX_WIDTH
from nucsift.barcodes.outgroups.default.model import Null, shipped_model
from nucsift.barcodes.outgroups.default.scores import isolation_scores
from nucsift.barcodes.outgroups.details import OutgroupDetails
from nucsift.barcodes.outgroups.esk.autoencoder import AutoencoderSettings
from nucsift.barcodes.outgroups.esk.density import ScoreDensity
from nucsift.barcodes.outgroups.esk.scores import esk_scores
from nucsift.barcodes.outgroups.regions import MIN_RECORDS, Region, find_regions, given_region
from nucsift.barcodes.outgroups.rows import OutgroupRows
from nucsift.barcodes.screening.unusable import MAX_FOREIGN_SHARE
from nucsift.core.arrays import Bools, Doubles, Ints
from nucsift.core.defects import Defect, find_defects
from nucsift.core.errors import NucsiftError, UsageError, require_choice
from nucsift.core.parallel import one_blas_thread, thread_count
from nucsift.core.sequences import SequenceBatch
from nucsift.core.table import Table
from nucsift.io.fasta import write_fasta
from nucsift.io.library.read import LibrarySource, read_library
from nucsift.io.output_files import Destination, OutputFiles
from nucsift.io.sources import files_among, normalise

MIN_ALPHA = 0.0001
MIN_BASES = 50
MAX_RECORDS = 2_000_000

_REASONS = {
    Defect.EMPTY: "empty record",
    Defect.NOT_NUCLEOTIDES: "not a nucleotide sequence",
    Defect.NO_KNOWN_BASES: f"fewer than {MIN_BASES} known bases",
    Defect.TOO_SHORT: f"fewer than {MIN_BASES} known bases",
}


def find_outgroups(
    sequences: LibrarySource,
    *,
    method: str = defaults.OUTGROUP_METHOD,
    alpha: float | None = None,
    reference: LibrarySource | None = None,
    marker: str | None = None,
    aligned: bool = False,
    autoencoder: AutoencoderSettings | None = None,
    ingroup: Destination | None = None,
    outgroup: Destination | None = None,
    alignment: Destination | None = None,
    threads: int | None = None,
) -> Table:
    """Label each barcode `ingroup`, `outgroup` or `unscored`.

    Args:
        sequences: Files in any library layout, or `{id: sequence}`, unaligned and on either strand.
        method: "default", or "esk" for the method as it was published.
        alpha: Flag the records whose p-value is at most this. By default 0.015, and 0.05 for ESK.
        reference: Trusted records of the taxon. The ingroup is then learned from these alone.
        marker: Read only this marker's records from `sequences`.
        aligned: The records (and the reference) are one multiple alignment, to be used as it is.
        autoencoder: The network of `method="esk"`.
        ingroup: Write the ingroup's records here, as FASTA.
        outgroup: The same for the flagged records.
        alignment: Write the alignment here, as FASTA.
        threads: CPUs to use; by default all that the process may.

    Returns:
        One row per record, in input order, with the columns `id`, `length`, `label`, `score`, `p_value`,
        `nearest_id`, `nearest_identity` and `note`. `details["evidence"]` is an `OutgroupDetails`.

    Raises:
        NucsiftError: An input cannot be read, is too large, or is a reference with too few records.
        UsageError: An option is out of range, or belongs to the other method.
    """
    alpha, settings = _checked_options(method, alpha, autoencoder)
    if aligned and alignment is not None:
        raise UsageError("--aligned makes no alignment for --alignment to write; leave out one of them")
    sequences, reference = normalise(sequences), normalise(reference)
    paths = {"ingroup": ingroup, "outgroup": outgroup, "alignment": alignment}
    with OutputFiles(files_among(sequences, reference)) as files:
        streams = {name: files.open(path) for name, path in paths.items() if path is not None}
        table = _judge(sequences, reference, marker, aligned, method, alpha, settings, thread_count(threads))
        evidence = table.details["evidence"]
        for name, stream in streams.items():
            rows = [row for row, label in enumerate(table["label"]) if label == name]
            for batch in evidence.aligned_records() if name == "alignment" else [evidence.records.take(rows)]:
                write_fasta(stream, batch)
    return table


def _judge(
    sequences: LibrarySource,
    reference: LibrarySource | None,
    marker: str | None,
    aligned: bool,
    method: str,
    alpha: float,
    settings: AutoencoderSettings | None,
    threads: int,
) -> Table:
    libraries = [read_library(sequences, marker=marker, lineages=False)]
    if reference is not None:
        libraries.append(read_library(reference, lineages=False))
    names = " and ".join(library.name for library in libraries)
    count = len(libraries[0])
    if sum(map(len, libraries)) > MAX_RECORDS:
        raise NucsiftError(f"{names}: over the limit of {MAX_RECORDS:,} records; split the input by taxon")
    written = SequenceBatch.concatenate(library.batch for library in libraries)
    bare = written.without_gaps()
    is_training = np.arange(len(bare)) >= (0 if reference is None else count)
    result = OutgroupRows([name for library in libraries for name in library.ids], count)
    is_usable = _screen(bare, result)

    regions: list[tuple[str, Region]] = []
    groups = libraries[0].marker_groups() if reference is None else {"": np.arange(len(bare))}
    for name, group in groups.items():
        rows = group[is_usable[group]]
        if aligned:
            found = given_region(written, rows, is_training, names)
        else:
            found = find_regions(bare, rows, is_training, threads)
        regions += [(name, region) for region in _comparable_parts(found, rows, is_training, result)]
    result.note(
        np.flatnonzero(bare.lengths > MAX_WIDTH),
        f"over {MAX_WIDTH:,} nt, so judged only where shorter records align",
    )
    if reference is not None and not regions:
        raise NucsiftError(
            f"{libraries[1].name}: a reference needs at least {MIN_RECORDS} records of one marker, each with "
            f"{MIN_BASES} known bases or more; add records to it"
        )

    judged = []
    with one_blas_thread():
        for name, region in regions:
            if region.rows[0] < count:
                scores, null = _score(region, settings, threads)
                judged.append(result.add(region, name, scores, null, alpha, threads))
    result.note_regions(judged)
    about = {"method": method, "alpha": alpha, "reference_records": len(bare) - count}
    return result.table(OutgroupDetails(libraries[0].batch, bare, result.ids, judged), about)


def _checked_options(
    method: str, alpha: float | None, autoencoder: AutoencoderSettings | None
) -> tuple[float, AutoencoderSettings | None]:
    require_choice("method", method, defaults.ALPHAS)
    alpha = defaults.ALPHAS[method] if alpha is None else alpha
    if not MIN_ALPHA <= alpha < 1:
        raise UsageError(f"alpha must be at least {MIN_ALPHA} and below 1, not {alpha}")
    if method != "esk" and autoencoder is not None:
        raise UsageError("layers, lambdas, epochs and seed belong to ESK's autoencoder; add --method esk")
    return alpha, (autoencoder or AutoencoderSettings()) if method == "esk" else None


def _screen(batch: SequenceBatch, result: OutgroupRows) -> Bools:
    """Which records have enough sequence to align. The others get their reason."""
    is_usable = np.ones(len(batch), np.bool_)
    for row, defect in find_defects(batch, min_bases=MIN_BASES, max_foreign_share=MAX_FOREIGN_SHARE).items():
        result.note(np.array([row]), _REASONS[defect])
        is_usable[row] = False
    return is_usable


def _comparable_parts(
    regions: list[Region], rows: Ints, is_training: Bools, result: OutgroupRows
) -> list[Region]:
    """The regions, less records that barely reach into them. Rows that are left over get their reason."""
    parts = [
        region.where((region.bases[region.uniques] >= MIN_SHARED) | ~region.is_related) for region in regions
    ]
    parts = [part for part in parts if part.is_training.sum() >= MIN_RECORDS]
    left_over = np.setdiff1d(rows, np.concatenate([rows[:0], *(part.rows for part in parts)]))
    if is_training[rows].sum() < MIN_RECORDS:
        result.note(left_over, f"too few records: give at least {MIN_RECORDS} of this marker, or a reference")
    elif is_training.all():
        result.note(
            left_over, f"shares a region with fewer than {MIN_RECORDS - 1} other records: another marker?"
        )
    else:
        result.note(left_over, "shares no region with the reference: another marker?")
    return parts


def _score(
    region: Region, settings: AutoencoderSettings | None, threads: int
) -> tuple[Doubles, Null | ScoreDensity]:
    return (
        esk_scores(region, settings, threads)
        if settings
        else isolation_scores(region, shipped_model(), threads)
    )
