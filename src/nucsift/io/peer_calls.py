"""Reading the tables of calls that CPAT, CPC2 and nucsift write."""

import csv
import math
from itertools import islice
from typing import NamedTuple

from nucsift.core.errors import NucsiftError
from nucsift.io.files import PathLike
from nucsift.io.lines import open_lines

_IDS = ("seq_id", "#id", "id")
_PROBABILITIES = ("coding_prob", "coding_probability", "probability")
_LABELS = {"coding": True, "noncoding": False, "non-coding": False, "unscored": False}
_TITLE_LINES = 20


class PeerCall(NamedTuple):
    """`is_coding` is None where the tool leaves the cutoff to its user, as CPAT does."""

    probability: float
    is_coding: bool | None


def read_calls(path: PathLike) -> dict[str, PeerCall]:
    """Calls by id. Of the rows for several ORFs of one transcript, the highest stands."""
    calls: dict[str, PeerCall] = {}
    with open_lines(path) as lines:
        layouts = map(_as_header, islice(lines, _TITLE_LINES))
        separator, is_quoted, header = next(filter(None, layouts), ("", False, []))
        if not header:
            raise NucsiftError(
                f"{lines.name}: no column of coding probabilities; give CPAT's, CPC2's or nucsift's table"
            )
        for line in lines:
            if not line.strip(f"{separator} \r\n"):
                continue
            try:
                record, call = _parse(header, _split(line, separator, is_quoted))
            except (ValueError, csv.Error) as error:
                raise lines.error(f"{error}; give the table as the tool wrote it") from None
            if record not in calls or call.probability > calls[record].probability:
                calls[record] = call
    return calls


def _split(line: str, separator: str, is_quoted: bool) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator), []) if is_quoted else line.split(separator)
    return [cell.strip() for cell in cells]


def _as_header(line: str) -> tuple[str, bool, list[str]] | None:
    for separator in "\t,;":
        # The tools never quote, and an id may hold a quote. R and spreadsheets do quote.
        is_quoted = separator != "\t" or line.startswith('"')
        header = [cell.lower() for cell in _split(line[:10_000], separator, is_quoted)]
        if any(column in header for column in _PROBABILITIES):
            # CPAT 2 gives its column of ids no name.
            return separator, is_quoted, ["id", *header] if header[0] == "mrna_size" else header
    return None


def _parse(header: list[str], cells: list[str]) -> tuple[str, PeerCall]:
    row = dict(zip(header, cells, strict=False))
    record, text = (next((row[key] for key in keys if key in row), None) for keys in (_IDS, _PROBABILITIES))
    if record is None or text is None:
        raise ValueError("no id or no probability")
    if "orf_frame" in header and "seq_id" not in header:
        record = record.rpartition("_ORF_")[0]
    probability = 0.0 if text in ("", "NA") else float(text.replace(",", "."))
    if math.isnan(probability) or not 0 <= probability <= 1:
        raise ValueError(f"{text!r} is not a probability")
    if "label" not in header:
        return record, PeerCall(probability, None)
    if row.get("label", "").lower() not in _LABELS:
        raise ValueError(f"the label {row.get('label', '')!r} is neither coding nor noncoding")
    return record, PeerCall(probability, _LABELS[row["label"].lower()])
