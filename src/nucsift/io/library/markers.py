"""Names of barcode markers, and how titles mention them."""

import re
from functools import lru_cache

_SPACER = r"internal[ -]transcribed[ -]spacers?"
_RRNA = r"(?:[ _-]?(?:r[RD]NA|ribosomal [RD]NA))?"
_WHOLE_ITS = rf"(?:(?-i:ITS)|{_SPACER})(?![ -]?(?:[12]|II?)\b)"
_SPELLINGS = {
    "ITS": rf"(?-i:ITS)|ITS-?[12]|{_SPACER}",
    "COI": r"cox?-?[i1]|cytochrome[ -](?:c[ -])?oxidase(?:,? (?:c )?sub-?unit)?[ -](?:I|1|one)",
    "CYTB": r"cyt[ -]?b|cob|(?:apo)?cytochrome[ -]b",
    "12S": rf"12 ?S{_RRNA}|s-rRNA|rrnS|rrn12",
    "16S": rf"16 ?S{_RRNA}|l-rRNA|rrnL|rrn16",
    "18S": rf"18 ?S{_RRNA}",
    "28S": rf"2[568] ?S{_RRNA}",
    "RBCL": r"rbcL|(?:bis|bi)phosphate carboxylase(?!.* small)",
    "MATK": r"mat[ -]?K|maturase[ -]K",
}
_PARTS = {"ITS1": rf"(?:ITS|{_SPACER})[ -]?(?:1|I)", "ITS2": rf"(?:ITS|{_SPACER})[ -]?(?:1 and 2|2|II)"}
_SMALL, _LARGE = (
    rf"(?:{size}[ -]subunit|{short}) (?:ribosomal|r)[ ]?[RD]NA"
    for size, short in (("small", "SSU"), ("large", "LSU"))
)
_MITOCHONDRIAL = "(?=.*mitochondri)"
# What also holds a marker, though it does not name it.
_HOLDERS = {
    "ITS1": _WHOLE_ITS,
    "ITS2": _WHOLE_ITS,
    "12S": _SMALL + _MITOCHONDRIAL,
    "16S": f"{_LARGE}{_MITOCHONDRIAL}|{_SMALL}(?!.*mitochondri)",
    "18S": f"{_SMALL}(?!.*mitochondri)",
    "28S": f"{_LARGE}(?!.*mitochondri)",
    "TRNL": "tRNA-Leu",
}
_BOLD_NAMES = {"COI-5P": "COI", "RBCLA": "RBCL"}


@lru_cache(maxsize=1024)
def canonical_marker(name: str) -> str:
    """One name for a marker's spellings: `COI-5P`, `cox1` and `CO1` are `COI`."""
    name = name.strip().upper()
    fitting = (key for key, pattern in (_PARTS | _SPELLINGS).items() if re.fullmatch(pattern, name, re.I))
    return next(fitting, _BOLD_NAMES.get(name, name))


def mentions(text: str, marker: str) -> bool:
    """Whether a title or a feature's name speaks of the marker, or of a region that holds it."""
    return _pattern(canonical_marker(marker), with_holders=True).search(text[:2000]) is not None


def markers_named(title: str) -> list[str]:
    """The usual markers that a title names."""
    return [key for key in _SPELLINGS if _pattern(key, with_holders=False).search(title[:2000])]


@lru_cache(maxsize=64)
def _pattern(key: str, *, with_holders: bool) -> re.Pattern[str]:
    own = (_SPELLINGS | _PARTS).get(key, re.escape(key))
    either = f"{own}|{_HOLDERS[key]}" if with_holders and key in _HOLDERS else own
    return re.compile(rf"(?<![a-z0-9])(?:{either})(?![a-z0-9])", re.IGNORECASE)
