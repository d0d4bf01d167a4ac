"""Names that are probably one species: spelled two ways, or in two genera."""

from difflib import SequenceMatcher
from functools import lru_cache

_ENDINGS = ("us", "um", "is", "ii", "ae", "a", "e", "i")
_ALIKE = 0.9  # One letter in ten.


@lru_cache(maxsize=1 << 16)
def stem(binomial: str) -> str:
    """An epithet without the ending that follows the gender of the genus."""
    epithet = binomial.partition(" ")[2]
    ending = next((ending for ending in _ENDINGS if epithet.endswith(ending)), "")
    return epithet.removesuffix(ending) if epithet.isalpha() and len(epithet) > 4 else ""


@lru_cache(maxsize=1 << 16)
def are_spellings(first: str, second: str) -> bool:
    """As Gymnocephalus cernua and cernuus are."""
    genera, stems = (first.partition(" ")[0], second.partition(" ")[0]), (stem(first), stem(second))
    return (
        first != second
        and all(stems)
        and all(SequenceMatcher(None, *pair).ratio() >= _ALIKE for pair in (genera, stems))
    )
