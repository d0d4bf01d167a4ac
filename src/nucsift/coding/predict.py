"""Sorting transcripts into coding and non-coding."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar

import numpy as np

from nucsift.coding.calls import LABELS, Calls, make_calls
from nucsift.coding.exports import orf_columns
from nucsift.coding.inputs import read_records
from nucsift.coding.model import Model
from nucsift.coding.model_file import DEFAULT_MODEL, load_model
from nucsift.core.arrays import Ints
from nucsift.core.errors import UsageError
from nucsift.core.parallel import ordered_map
from nucsift.core.table import Table
from nucsift.io.files import PathLike
from nucsift.io.sequences import Sequences

Strand = Literal["forward", "both"]
Result = TypeVar("Result")


def classify_transcripts(
    transcripts: Sequences,
    *,
    genome: PathLike | None = None,
    model: PathLike | Model = DEFAULT_MODEL,
    strand: Strand = "forward",
    cutoff: float = 0.5,
    sequences: bool = False,
    threads: int | None = None,
) -> Table:
    """Call each transcript coding or non-coding, and find its ORF.

    Args:
        transcripts: FASTA or FASTQ paths, a mapping from id to sequence, or (id, sequence) pairs.
            With `genome`, paths of GTF, GFF3 or BED12 files.
        genome: The FASTA file that the annotation refers to.
        model: A shipped model's name, a model file, or a loaded model.
        strand: `both` also tries each reverse complement, for unoriented assemblies.
        cutoff: The least probability that is called coding.
        sequences: Add the columns `cds` and `protein`, for every record with an ORF.
        threads: By default, all the CPUs that this process may use.

    Returns:
        One row a record, in input order: `id`, `length`, `label`, `probability`, `strand`,
        `orf_start`, `orf_end`, `orf_type`, `note` and, for an annotation, `gene_id`.

    Raises:
        NucsiftError: An input or the model cannot be used.
    """
    loaded = load_model(model)

    def tabulate(calls: Calls) -> tuple[Table, Ints]:
        table = calls.table()
        if sequences:
            table.update(orf_columns(calls))
        return table, calls.labels

    tables, labels = zip(
        *map_calls(tabulate, transcripts, genome, loaded, strand, cutoff, threads), strict=True
    )
    result = Table.concatenate(tables)
    result.about = describe_run(loaded, cutoff, count_labels(*labels))
    return result


def map_calls(
    use: Callable[[Calls], Result],
    transcripts: Sequences,
    genome: PathLike | None,
    model: Model,
    strand: Strand,
    cutoff: float,
    threads: int | None,
) -> Iterator[Result]:
    """Stream `use(calls)` for each batch, in order. `use` runs on the pool's threads."""
    if strand not in ("forward", "both"):
        raise UsageError(f"strand must be 'forward' or 'both', not {strand!r}")
    if not 0 <= cutoff <= 1:
        raise UsageError(f"cutoff must be a probability, not {cutoff}")
    return ordered_map(
        lambda records: use(make_calls(records, model, strand == "both", cutoff)),
        read_records(transcripts, genome),
        threads,
    )


def count_labels(*labels: Ints) -> Ints:
    return np.bincount(np.concatenate([np.empty(0, np.int64), *labels]), minlength=len(LABELS))


def describe_run(model: Model, cutoff: float, counts: Ints) -> dict[str, Any]:
    labels = dict(zip(LABELS, counts.tolist(), strict=True))
    return {"records": int(counts.sum()), **labels, "cutoff": cutoff, "model": model.identity}
