"""Libraries and classifications in the forms that SINTAX, DADA2 and QIIME 2 read."""

import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import numpy as np

from nucsift.core.errors import UsageError
from nucsift.core.sequences import SequenceBatch
from nucsift.core.table import Table
from nucsift.io.files import TEXT_ERRORS
from nucsift.io.library import Library
from nucsift.io.lineages import PRINCIPAL_RANKS
from nucsift.io.sequences import write_fasta

_PREFIXES = {rank: rank[0] for rank in PRINCIPAL_RANKS} | {"superkingdom": "d", "division": "p"}
_SEPARATORS = re.compile(r"[\s,;:()]+")
# These programs refuse some of the letters that we accept, and QIIME 2 refuses lower case.
_DNA = np.full(256, ord("N"), np.uint8)
_DNA[list(b"ACGTURYKMSWBDHVacgturykmswbdhv")] = list(b"ACGTTRYKMSWBDHV" * 2)


def require_prefixes(ranks: Sequence[str]) -> None:
    if not any(rank in _PREFIXES for rank in ranks):
        raise UsageError(
            f"this format knows only the ranks {', '.join(PRINCIPAL_RANKS)}; name them with --ranks"
        )


def write_library(library: Library, form: str, fasta: BinaryIO, taxonomy: BinaryIO | None = None) -> None:
    """Write records as `sintax`, `dada2` or `qiime2`; only the last needs `taxonomy`."""
    ids = [re.sub(r"[\s;]+", "_", name.strip("; ")) for name in library.ids]
    if form == "dada2":
        headers = [_dada2(lineage) for lineage in library.lineages]
    elif form == "sintax":
        require_prefixes(library.ranks)
        headers = [
            f"{name};tax={_sintax(library.ranks, lineage)};"
            for name, lineage in zip(ids, library.lineages, strict=True)
        ]
    else:
        assert taxonomy is not None
        require_prefixes(library.ranks)
        headers = _unique(ids)
        rows = (
            f"{name}\t{_qiime2(library.ranks, lineage)}"
            for name, lineage in zip(headers, library.lineages, strict=True)
        )
        _write_lines(taxonomy, ["Feature ID\tTaxon", *rows])
    write_fasta(fasta, SequenceBatch(headers, _DNA[library.batch.letters], library.batch.offsets))


def write_sintax_calls(stream: BinaryIO, calls: Table, ranks: Sequence[str]) -> None:
    """As `vsearch --sintax --sintax_cutoff`: id, likeliest names with confidences, strand, trusted names."""
    lines = []
    for row, (name, likeliest) in enumerate(zip(calls["id"], calls.details["likeliest"], strict=True)):
        scored = ",".join(
            f"{_sintax([rank], [taxon])}({calls[f'{rank}_confidence'][row]:.2f})"
            for rank, taxon in zip(ranks, likeliest, strict=True)
            if taxon and rank in _PREFIXES
        )
        strand = ("-" if calls.details["reversed"][row] else "+") if scored else ""
        lines.append(f"{name}\t{scored}\t{strand}\t{_sintax(ranks, [calls[rank][row] for rank in ranks])}")
    _write_lines(stream, lines)


def write_qiime2_calls(stream: BinaryIO, calls: Table, ranks: Sequence[str], *, header: bool) -> None:
    """As QIIME 2's classifiers: `Feature ID`, `Taxon` and `Confidence`."""
    lines = ["Feature ID\tTaxon\tConfidence"] if header else []
    for name, confidence, *lineage in zip(
        calls["id"], calls["confidence"], *(calls[rank] for rank in ranks), strict=True
    ):
        lines.append(f"{name}\t{_qiime2(ranks, lineage)}\t{np.nan_to_num(confidence):.6g}")
    _write_lines(stream, lines)


def _sintax(ranks: Sequence[str], lineage: Sequence[str | None]) -> str:
    pairs = zip(ranks, lineage, strict=True)
    return ",".join(
        f"{_PREFIXES[rank]}:{_SEPARATORS.sub('_', name)}"
        for rank, name in pairs
        if name and rank in _PREFIXES
    )


def _qiime2(ranks: Sequence[str], lineage: Sequence[str | None]) -> str:
    fields = [
        (_PREFIXES[rank], name or "") for rank, name in zip(ranks, lineage, strict=True) if rank in _PREFIXES
    ]
    while fields and not fields[-1][1]:
        fields.pop()
    return "; ".join(f"{prefix}__{name.replace(';', '_')}" for prefix, name in fields) or "Unassigned"


def _dada2(lineage: Sequence[str]) -> str:
    """DADA2 tells ranks by position, so a hole needs a word."""
    names = ";".join(_SEPARATORS.sub("_", name) for name in lineage).rstrip(";").split(";")
    return "".join(f"{name or 'Incertae_sedis'};" for name in names)


def _unique(ids: list[str]) -> list[str]:
    """QIIME 2 joins on ids, and refuses repeats."""
    taken, counts, unique = set(ids), dict[str, int](), []
    for name in ids:
        new = name
        while name in counts and new in taken:
            counts[name] += 1
            new = f"{name}_{counts[name]}"
        counts.setdefault(name, 1)
        taken.add(new)
        unique.append(new)
    return unique


def _write_lines(stream: BinaryIO, lines: Iterable[str]) -> None:
    stream.write("".join(f"{line}\n" for line in lines).encode(errors=TEXT_ERRORS))
