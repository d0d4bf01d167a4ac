"""Libraries and classifications in the forms that SINTAX, DADA2 and QIIME 2 read."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import BinaryIO

import numpy as np

from nucsift import defaults
from nucsift.core.errors import UsageError, require_choice
from nucsift.core.sequences import SequenceBatch
from nucsift.core.table import Table
from nucsift.io.fasta import write_fasta
from nucsift.io.files import TEXT_ERRORS
from nucsift.io.library.lineages import PRINCIPAL_RANKS
from nucsift.io.library.read import Library
from nucsift.io.output_files import Destination, OutputFiles
from nucsift.io.tables import format_header, format_rows

_PREFIXES = {rank: rank[0] for rank in PRINCIPAL_RANKS} | {"superkingdom": "d", "division": "p"}
_SEPARATORS = re.compile(r"[\s,;:()]+")
# These programs refuse some of the letters that we accept, and QIIME 2 refuses lower case.
_DNA = np.full(256, ord("N"), np.uint8)
_DNA[list(b"ACGTURYKMSWBDHVacgturykmswbdhv")] = list(b"ACGTTRYKMSWBDHV" * 2)


def _require_prefixes(ranks: Sequence[str]) -> None:
    if not any(rank in _PREFIXES for rank in ranks):
        raise UsageError(
            f"this format knows only the ranks {', '.join(PRINCIPAL_RANKS)}; name them with --ranks"
        )


def save_library(
    library: Library,
    path: Destination,
    *,
    format: str = defaults.LIBRARY_FORMAT,
    taxonomy: Destination | None = None,
) -> None:
    """Write a library, such as `clean_library` gives, for a classifier.

    Args:
        library: The records.
        path: The FASTA file, or the table.
        format: `sintax`, `dada2`, `qiime2` or `table`.
        taxonomy: The file of lineages, which `qiime2` keeps apart.
    """
    require_choice("format", format, defaults.LIBRARY_FORMATS)
    if (format == "qiime2") != (taxonomy is not None):
        raise UsageError("the qiime2 format, and no other, needs taxonomy=, a file for its lineages")
    with OutputFiles() as files:
        _write_library(library, format, files.open(path), None if taxonomy is None else files.open(taxonomy))


def write_calls(stream: BinaryIO, calls: Table, ranks: Sequence[str], form: str, *, header: bool) -> None:
    """Write a block of `identify`'s rows as `tsv`, `sintax` or `qiime2`."""
    if form == "tsv":
        stream.write(format_header(calls) * header + format_rows(calls))
        return
    _require_prefixes(ranks)
    if form == "sintax":
        _write_sintax_calls(stream, calls, ranks)
    else:
        _write_qiime2_calls(stream, calls, ranks, header=header)


def _write_library(library: Library, form: str, fasta: BinaryIO, taxonomy: BinaryIO | None) -> None:
    if form == "table":
        _write_table(library, fasta)
        return
    ids = [re.sub(r"[\s;]+", "_", name.strip("; ")) for name in library.ids]
    if form == "dada2":
        headers = [_dada2(lineage) for lineage in library.lineages]
    elif form == "sintax":
        _require_prefixes(library.ranks)
        headers = [
            f"{name};tax={_sintax(library.ranks, lineage)};"
            for name, lineage in zip(ids, library.lineages, strict=True)
        ]
    else:
        assert taxonomy is not None
        _require_prefixes(library.ranks)
        headers = _unique(ids)
        rows = (
            f"{name}\t{_qiime2(library.ranks, lineage)}"
            for name, lineage in zip(headers, library.lineages, strict=True)
        )
        _write_lines(taxonomy, ["Feature ID\tTaxon", *rows])
    write_fasta(fasta, SequenceBatch(headers, _DNA[library.batch.letters], library.batch.offsets))


def _write_table(library: Library, stream: BinaryIO) -> None:
    """TSV, with any columns of the input's own. Only a cell with a tab or a line break is quoted."""
    plain = ("id", *(["marker"] if any(library.markers) else []), *library.ranks, "sequence")
    headers = {id(row.header): tuple(row.header) for row in library.written if row}
    own = list(dict.fromkeys([*headers.values(), *([] if all(library.written) and headers else [plain])]))
    header = own[0] if len(own) == 1 else tuple(dict.fromkeys(chain.from_iterable(own)))
    _write_lines(stream, ["\t".join(map(_quoted, header))])
    for number, row in enumerate(library.written):
        sequence = library.batch.sequence(number)
        if row is None:
            marker = [library.markers[number]] * (plain[1] == "marker")
            names, cells = plain, [library.ids[number], *marker, *library.lineages[number], sequence]
        else:
            names, cells = tuple(row.header), list(row.cells)
            cells[row.sequence] = sequence
        if names != header:
            cells = [dict(zip(names, cells, strict=True)).get(name, "") for name in header]
        _write_lines(stream, ["\t".join(map(_quoted, cells))])


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if re.search(r'^"|[\t\n]', cell) else cell


def _write_sintax_calls(stream: BinaryIO, calls: Table, ranks: Sequence[str]) -> None:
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


def _write_qiime2_calls(stream: BinaryIO, calls: Table, ranks: Sequence[str], *, header: bool) -> None:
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
