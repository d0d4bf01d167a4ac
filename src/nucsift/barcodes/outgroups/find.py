"""Find the barcodes that do not belong in a set of one taxon."""

import logging
from typing import BinaryIO

from nucsift import defaults
from nucsift.barcodes.decisions import DROP, KEEP, DecisionSource, decision_cells, read_decisions
from nucsift.barcodes.outgroups.esk.autoencoder import AutoencoderSettings
from nucsift.barcodes.outgroups.judge import judge
from nucsift.barcodes.outgroups.rank import Rank, infer_rank
from nucsift.core.errors import UsageError, require_choice
from nucsift.core.parallel import thread_count
from nucsift.core.table import Table
from nucsift.io.fasta import write_fasta
from nucsift.io.library.read import LibrarySource, read_library
from nucsift.io.output_files import Destination, OutputFiles
from nucsift.io.sources import files_among, normalise

MIN_ALPHA = 0.0001  # The clean training sets resolve no less.
log = logging.getLogger(__name__)


def find_outgroups(
    sequences: LibrarySource,
    *,
    method: str = defaults.OUTGROUP_METHOD,
    rank: str | None = None,
    alpha: float | None = None,
    reference: LibrarySource | None = None,
    marker: str | None = None,
    aligned: bool = False,
    autoencoder: AutoencoderSettings | None = None,
    decisions: DecisionSource | None = None,
    ingroup: Destination | None = None,
    outgroup: Destination | None = None,
    alignment: Destination | None = None,
    threads: int | None = None,
) -> Table:
    """Label each barcode `ingroup`, `outgroup` or `unscored`.

    Args:
        sequences: Files in any library layout, or `{id: sequence}`, unaligned and on either strand.
        method: "default", or "esk" for the method as it was published.
        rank: What the set is meant to be: `family`, `genus` or `species`. By default the lowest that nearly
            all of its names share, and `family` without names.
        alpha: Flag the records whose p-value is at most this. By default 0.02, and 0.05 for ESK.
        reference: Trusted records of the taxon. The ingroup is then learned from these alone.
        marker: Read only this marker's records from `sequences`.
        aligned: The records (and the reference) are one multiple alignment, to be used as it is.
        autoencoder: The network of `method="esk"`.
        decisions: The curator's: a table, or by id `keep` or `drop`. They rule the next two files.
        ingroup: Write the ingroup's records here, as FASTA.
        outgroup: The same for the flagged records.
        alignment: Write the alignment here, as FASTA.
        threads: CPUs to use; by default all that the process may.

    Returns:
        One row per record, in input order, with the columns `id`, `length`, `label`, `score`, `p_value`,
        `nearest_id`, `nearest_identity`, `note`, `name`, `marker` and `flags`.
        `details["evidence"]` is an `OutgroupDetails`.

    Raises:
        NucsiftError: An input cannot be read, is too large, or is a reference with too few records.
        UsageError: An option is out of range, or belongs to the other method.
    """
    alpha, esk = _checked_settings(method, alpha, rank, autoencoder)
    if aligned and alignment is not None:
        raise UsageError("--aligned makes no alignment for --alignment to write; leave out one of them")
    sequences, reference = normalise(sequences), normalise(reference)
    paths = {"ingroup": ingroup, "outgroup": outgroup, "alignment": alignment}
    with OutputFiles(files_among(sequences, reference, decisions)) as files:
        streams = {name: files.open(path) for name, path in paths.items() if path is not None}
        libraries = [read_library(sequences, marker=marker, strict=False)]
        if reference is not None:
            libraries.append(read_library(reference, strict=False))
        decided = {} if decisions is None else read_decisions(decisions, libraries[0], with_names=False)
        settings = esk or (Rank(rank, None, "option") if rank else infer_rank(libraries[-1]))
        table = judge(libraries, settings, alpha, aligned, thread_count(threads))
        table.about["left_out"] = libraries[0].left_out
        if decisions is not None:
            table["decision"] = decision_cells(decided, table.row_count)
        _write(table, streams)
    return table


def _checked_settings(
    method: str, alpha: float | None, rank: str | None, autoencoder: AutoencoderSettings | None
) -> tuple[float, AutoencoderSettings | None]:
    require_choice("method", method, defaults.ALPHAS)
    require_choice("rank", rank or defaults.RANK, defaults.RANKS)
    alpha = defaults.ALPHAS[method] if alpha is None else alpha
    if not MIN_ALPHA <= alpha < 1:
        raise UsageError(f"alpha must be at least {MIN_ALPHA} and below 1, not {alpha}")
    if method != "esk" and autoencoder is not None:
        raise UsageError("layers, lambdas, epochs and seed belong to ESK's autoencoder; add --method esk")
    if method == "esk" and rank is not None:
        raise UsageError("ESK flags a share of any set, whatever its rank; leave out --rank")
    return alpha, (autoencoder or AutoencoderSettings()) if method == "esk" else None


def _write(table: Table, streams: dict[str, BinaryIO]) -> None:
    evidence = table.details["evidence"]
    pairs = zip(table.get("decision", table["label"]), table["label"], strict=True)
    labels = [{KEEP: "ingroup", DROP: "outgroup"}.get(decision, label) for decision, label in pairs]
    for name, stream in streams.items():
        rows = [row for row, label in enumerate(labels) if label == name]
        for batch in evidence.aligned_records() if name == "alignment" else [evidence.records.take(rows)]:
            write_fasta(stream, batch)
        if name == "ingroup" and len(markers := {table["marker"][row] for row in rows}) > 1:
            message = (
                "--ingroup holds %d markers or regions; split it by the `marker` column, or give --marker"
            )
            log.warning(message, len(markers))
