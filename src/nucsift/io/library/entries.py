"""What the readers of all library layouts return."""

from typing import NamedTuple

from nucsift.core.sequences import SequenceBatch
from nucsift.io.library.lineages import Label


class Entry(NamedTuple):
    """What a file says about one record, apart from its sequence."""

    id: str
    label: Label = ()
    marker: str = ""
    taxid: str = ""


Chunk = tuple[list[Entry], SequenceBatch]
