"""What the readers of all library layouts return."""

import re
from typing import NamedTuple

from nucsift.core.sequences import SequenceBatch
from nucsift.io.library.lineages import Label

CLUSTER_RANKS = {"BO": "bin", "SH": "sh"}
"""By the start of a cluster's name."""

_CLUSTER = re.compile(r"BOLD:[A-Z]{3}\d{4}|SH\d{6,}\.\d\dFU")


class Entry(NamedTuple):
    """What a file says about one record, apart from its sequence. `cluster` is a BIN or a UNITE SH."""

    id: str
    label: Label = ()
    marker: str = ""
    taxid: str = ""
    cluster: str = ""


Chunk = tuple[list[Entry], SequenceBatch]


def cluster_in(text: str) -> str:
    found = _CLUSTER.search(text) if "BOLD:" in text or "FU" in text else None
    return found[0] if found else ""
