"""Reading the tables of calls that CPAT, CPC2 and nucsift write."""

import math
from typing import NamedTuple

from nucsift.core.errors import NucsiftError
from nucsift.io.columns import column_key
from nucsift.io.files import PathLike
from nucsift.io.table_reader import open_table

_IDS = ("seqid", "id", "")  # CPAT 2 gives its column of ids no name.
_PROBABILITIES = ("codingprob", "codingprobability", "probability")
_LABELS = {"coding": True, "noncoding": False, "non-coding": False, "unscored": False}


class PeerCall(NamedTuple):
    """`is_coding` is None where the tool leaves the cutoff to its user, as CPAT does."""

    probability: float
    is_coding: bool | None


def read_calls(path: PathLike) -> dict[str, PeerCall]:
    """Calls by id. Of the rows for several ORFs of one transcript, the highest stands."""
    calls: dict[str, PeerCall] = {}
    with open_table(path, _PROBABILITIES) as table:
        if not table.header:
            raise NucsiftError(
                f"{table.name}: no column of coding probabilities; give CPAT's, CPC2's or nucsift's table"
            )
        keys = list(map(column_key, table.header))
        for cells in table:
            try:
                record, call = _parse(dict(zip(keys, map(str.strip, cells), strict=True)))
            except ValueError as error:
                raise table.error(f"{error}; give the table as the tool wrote it") from None
            if record not in calls or call.probability > calls[record].probability:
                calls[record] = call
    return calls


def _parse(row: dict[str, str]) -> tuple[str, PeerCall]:
    record, text = (next((row[key] for key in keys if key in row), "") for keys in (_IDS, _PROBABILITIES))
    if not record:
        raise ValueError("no id")
    if "orfframe" in row and "seqid" not in row:
        record = record.rpartition("_ORF_")[0]
    probability = 0.0 if text in ("", "NA") else float(text.replace(",", "."))
    if math.isnan(probability) or not 0 <= probability <= 1:
        raise ValueError(f"{text!r} is not a probability")
    if "label" not in row:
        return record, PeerCall(probability, None)
    if row["label"].lower() not in _LABELS:
        raise ValueError(f"the label {row['label']!r} is neither coding nor noncoding")
    return record, PeerCall(probability, _LABELS[row["label"].lower()])
