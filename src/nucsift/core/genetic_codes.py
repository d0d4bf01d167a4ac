"""NCBI's genetic codes, by table number.

A codon's index is `16 * first + 4 * second + third`, with A, C, G, T as 0 to 3.
"""

from itertools import product

from nucsift.core.errors import UsageError

CODONS = tuple(map("".join, product("ACGT", repeat=3)))
STOP = "*"
STANDARD_CODE = 1

_STANDARD = dict(zip(CODONS, "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF", strict=True))

# Each table's name, and its differences from the standard code. Tables 27, 28 and 31 are absent:
# whether their stop codons stop depends on the context.
_TABLES: dict[int, tuple[str, dict[str, str]]] = {
    1: ("standard", {}),
    2: ("vertebrate mitochondrial", {"AGA": STOP, "AGG": STOP, "ATA": "M", "TGA": "W"}),
    3: ("yeast mitochondrial", {"ATA": "M", "CTA": "T", "CTC": "T", "CTG": "T", "CTT": "T", "TGA": "W"}),
    4: ("mould, protozoan and coelenterate mitochondrial", {"TGA": "W"}),
    5: ("invertebrate mitochondrial", {"AGA": "S", "AGG": "S", "ATA": "M", "TGA": "W"}),
    6: ("ciliate nuclear", {"TAA": "Q", "TAG": "Q"}),
    9: ("echinoderm and flatworm mitochondrial", {"AAA": "N", "AGA": "S", "AGG": "S", "TGA": "W"}),
    10: ("euplotid nuclear", {"TGA": "C"}),
    11: ("bacterial, archaeal and plastid", {}),
    12: ("alternative yeast nuclear", {"CTG": "S"}),
    13: ("ascidian mitochondrial", {"AGA": "G", "AGG": "G", "ATA": "M", "TGA": "W"}),
    14: ("alternative flatworm mitochondrial", {"AAA": "N", "AGA": "S", "AGG": "S", "TAA": "Y", "TGA": "W"}),
    15: ("Blepharisma nuclear", {"TAG": "Q"}),
    16: ("chlorophycean mitochondrial", {"TAG": "L"}),
    21: ("trematode mitochondrial", {"AAA": "N", "AGA": "S", "AGG": "S", "ATA": "M", "TGA": "W"}),
    22: ("Scenedesmus mitochondrial", {"TAG": "L", "TCA": STOP}),
    23: ("Thraustochytrium mitochondrial", {"TTA": STOP}),
    24: ("Rhabdopleuridae mitochondrial", {"AGA": "S", "AGG": "K", "TGA": "W"}),
    25: ("SR1 and Gracilibacteria", {"TGA": "G"}),
    26: ("Pachysolen nuclear", {"CTG": "A"}),
    29: ("Mesodinium nuclear", {"TAA": "Y", "TAG": "Y"}),
    30: ("peritrich nuclear", {"TAA": "E", "TAG": "E"}),
    32: ("Balanophoraceae plastid", {"TAG": "W"}),
    33: ("Cephalodiscidae mitochondrial", {"AGA": "S", "AGG": "K", "TAA": "Y", "TGA": "W"}),
}
CODE_NAMES = {number: name for number, (name, _) in _TABLES.items()}


def amino_acids(code: int = STANDARD_CODE) -> str:
    """The 64 codons' amino acids, with `STOP` for a stop."""
    if code not in _TABLES:
        raise UsageError(f"no genetic code {code}; choose from NCBI's tables {', '.join(map(str, _TABLES))}")
    return "".join((_STANDARD | _TABLES[code][1]).values())


def stop_codons(code: int = STANDARD_CODE) -> tuple[int, ...]:
    """The indices of the codons that end a protein."""
    return tuple(index for index, letter in enumerate(amino_acids(code)) if letter == STOP)
