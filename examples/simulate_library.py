"""Simulate a barcode library, and queries for it. No record or name is real.

    python examples/simulate_library.py    # writes examples/library.tsv and examples/queries.fasta

The marker is 648 nt of a mitochondrial protein gene. The tests and benchmarks grow other libraries with
`simulate`.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

RANKS = ("order", "family", "genus", "species")
CODONS = 216

# Mutations a site on the branch that leads to an order, family, genus, species and record.
_BRANCHES = (0.05, 0.05, 0.05, 0.03, 0.003)
_ENDINGS = ("iformes", "idae", "us", "ensis")
_SYLLABLES = [consonant + vowel for consonant in "bdfglmnprstv" for vowel in "aeio"]
_IS_STOP = np.isin(np.arange(64), [48, 50, 8, 10])  # TAA, TAG, AGA and AGG
_RATES = np.tile([0.12, 0.03, 0.85], CODONS) / CODONS


def simulate(shape: Sequence[int] = (2, 2, 3, 3, 4), seed: int = 0) -> Iterator[dict[str, str]]:
    """Records on a tree. `shape` counts the orders, then each taxon's children, down to its records."""
    random = np.random.default_rng(seed)
    counts = [0] * len(shape)

    def descend(bases: np.ndarray, names: tuple[str, ...]) -> Iterator[dict[str, str]]:
        depth = len(names)
        for _ in range(shape[depth]):
            child = _evolve(bases, _BRANCHES[depth] * random.uniform(0.7, 1.3), random)
            counts[depth] += 1
            if depth == len(RANKS):
                yield {
                    "id": f"SIM{counts[depth]:04}",
                    **dict(zip(RANKS, names, strict=True)),
                    "sequence": _text(child),
                }
                continue
            name = _word(counts[depth] * 7 + depth * 601) + _ENDINGS[depth]
            name = f"{names[-1]} {name}" if RANKS[depth] == "species" else name.title()
            yield from descend(child, (*names, name))

    codons = random.choice(np.flatnonzero(~_IS_STOP), CODONS)
    return descend(np.stack([codons >> 4, codons >> 2 & 3, codons & 3], 1).ravel().astype(np.uint8), ())


def mutate(sequence: str, divergence: float, seed: int = 0) -> str:
    """A relative of a simulated sequence, without stops."""
    bases = np.frombuffer(sequence.encode().translate(bytes.maketrans(b"ACGT", bytes(range(4)))), np.uint8)
    return _text(_evolve(bases, divergence, np.random.default_rng(seed)))


def random_sequence(length: int, seed: int = 0) -> str:
    return _text(np.random.default_rng(seed).integers(4, size=length))


def reverse_complement(sequence: str) -> str:
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def _evolve(bases: np.ndarray, divergence: float, random: np.random.Generator) -> np.ndarray:
    """Mostly transitions, mostly at third positions. A codon that would become a stop stays as it was."""
    sites = _RATES.cumsum().searchsorted(
        random.random(1 + random.poisson(divergence * len(bases))) * 0.999999
    )
    child = bases.copy()
    child[sites] ^= np.array([2, 2, 2, 2, 1, 3], np.uint8)[random.integers(6, size=len(sites))]
    is_stop = _IS_STOP[child[::3] * 16 + child[1::3] * 4 + child[2::3]].repeat(3)
    return np.where(is_stop, bases, child)


def _text(bases: np.ndarray) -> str:
    return np.frombuffer(b"ACGT", np.uint8)[bases].tobytes().decode()


def _word(number: int) -> str:
    number, digit = divmod(number, len(_SYLLABLES))
    return _SYLLABLES[digit] + (_word(number) if number else "n")


def main() -> None:
    records = list(simulate())
    new_species, new_genus = records[8:12], records[132:]
    library = [record for record in records if record not in new_species + new_genus]
    queries = {
        "known_species": mutate(records[0]["sequence"], 0.002),
        "reversed_fragment": reverse_complement(records[40]["sequence"][200:420]),
        "new_species": new_species[0]["sequence"],
        "new_genus": new_genus[0]["sequence"],
        "shared_haplotype": records[97]["sequence"],
        "unrelated": random_sequence(650),
    }
    for wrong, donor in ((17, 21), (50, 62), (77, 2)):  # Of another species, genus and order.
        records[wrong].update({rank: records[donor][rank] for rank in RANKS})
    for number in range(100, 104):  # Two young species that still share a haplotype.
        records[number]["sequence"] = mutate(records[97]["sequence"], 0.001, number)
    records[100]["sequence"] = records[97]["sequence"]
    records[30]["sequence"] = reverse_complement(records[30]["sequence"])
    records[85]["sequence"] = records[85]["sequence"][:300] + records[85]["sequence"][301:]
    records[115]["sequence"] = random_sequence(600, 1)
    folder = Path(__file__).parent
    rows = [library[0].keys(), *(record.values() for record in library)]
    (folder / "library.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    (folder / "queries.fasta").write_text(
        "".join(f">{name} simulated\n{text}\n" for name, text in queries.items())
    )


if __name__ == "__main__":
    main()
