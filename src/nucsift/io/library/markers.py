"""Names of barcode markers, and how titles mention them."""

import re
from functools import lru_cache

_MENTIONS = {
    "ITS": r"\bITS[12]?\b|internal transcribed spacer",
    "COI": r"\bco(?:x|xi|x1|i|1)\b|cytochrome (?:c )?oxidase (?:subunit )?(?:I|1)\b",
    "CYTB": r"\bcyt ?b\b|\bcob\b|cytochrome b\b",
    "12S": r"\b12 ?S\b|\bs-rRNA|\brrnS\b",
    "16S": r"\b16 ?S\b|\bl-rRNA|\brrnL\b",
    "RBCL": r"\brbcL\b|bisphosphate carboxylase",
    "MATK": r"\bmatK\b|maturase K\b",
}
_SYNONYMS = {"COI-5P": "COI", "CO1": "COI", "COX1": "COI", "COXI": "COI", "RBCLA": "RBCL", "COB": "CYTB"}


@lru_cache(maxsize=1024)
def canonical_marker(name: str) -> str:
    """One name for a marker's spellings: `COI-5P`, `cox1` and `CO1` are `COI`."""
    name = name.strip().upper()
    return _SYNONYMS.get(name, name)


def mentions(text: str, marker: str) -> bool:
    """Whether a title or a feature's name speaks of the marker."""
    pattern = _MENTIONS.get(canonical_marker(marker), rf"\b{re.escape(marker)}\b")
    return re.search(pattern, text, re.IGNORECASE) is not None


def markers_named(title: str) -> list[str]:
    """The usual markers that a title speaks of."""
    return [marker for marker in _MENTIONS if mentions(title, marker)]
