"""The last column of GTF and GFF3."""

import re
from urllib.parse import unquote

_GTF_PAIR = re.compile(r'([^\s;"]+)\s+(?:"([^"]*)"|([^\s;]+))')
_IS_GFF = re.compile(r"[^\s;=]+=")
_ESCAPES = re.compile(r"(?:%[2-9A-Fa-f][\dA-Fa-f])+")  # A tab or a line break would split a row of a table.


def pairs_of(attributes: str) -> list[tuple[str, str]]:
    """Keys and values, in order. A key may repeat."""
    if _IS_GFF.match(attributes):
        pairs = (pair.strip().partition("=") for pair in attributes.split(";"))
        return [(key, decoded(value)) for key, _, value in pairs if key]
    return [(key, quoted or bare) for key, quoted, bare in _GTF_PAIR.findall(attributes)]


def decoded(text: str) -> str:
    return _ESCAPES.sub(lambda escapes: unquote(escapes[0]), text) if "%" in text else text


def as_gtf(pairs: list[tuple[str, str]]) -> str:
    """GTF has no escapes, and a quote would end the value."""
    return " ".join(f'{key} "{value.replace(chr(34), "%22")}";' for key, value in pairs)
