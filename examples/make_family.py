"""Simulate family.fasta: barcodes of one invented family, as a download would hold them, with intruders.

    python examples/make_family.py > examples/family.fasta

The tests and the alignment benchmark use this simulator too.
"""

import random
from typing import NamedTuple

TRANSITIONS = str.maketrans("ACGT", "GTAC")
COMPLEMENTS = str.maketrans("ACGT", "TGCA")


class Site(NamedTuple):
    """Sites of two genes are homologous if they have the same origin."""

    origin: float
    base: str
    rate: float


Gene = list[Site]


def text(gene: Gene) -> str:
    return "".join(site.base for site in gene)


def reverse_complement(sequence: str) -> str:
    return sequence.translate(COMPLEMENTS)[::-1]


class Marker:
    """A marker's evolution. The fast sites are third codon positions or, with indels, loops."""

    def __init__(self, seed: int, length: int = 651, indels: float = 0.0) -> None:
        self.chance, self.indels = random.Random(seed), indels
        is_fast = (place % 50 < 18 if indels else place % 3 == 2 for place in range(length))
        self.ancestor = [self._site(2.8 if fast else self.chance.expovariate(10)) for fast in is_fast]

    def evolve(self, gene: Gene, time: float) -> Gene:
        """A descendant, after `time` changes per site on average."""
        descendant, skipping = [], 0
        for site in gene:
            if self.chance.random() < self.indels * time * site.rate:
                size = self.chance.choice((-4, -2, -1, -1, 1, 1, 2, 4))
                descendant += [self._site(site.rate) for _ in range(size)]
                skipping = max(-size, 0)
            if skipping:
                skipping -= 1
                continue
            base, clock = site.base, self.chance.expovariate(site.rate)
            while clock < time:
                is_transition = self.chance.random() < 0.75
                base = base.translate(TRANSITIONS) if is_transition else self.chance.choice("ACGT")
                clock += self.chance.expovariate(site.rate)
            descendant.append(site._replace(base=base))
        return descendant

    def stranger(self) -> Gene:
        """The gene in a species of another order."""
        return self.evolve(self.ancestor, 0.4)

    def family(
        self, genera: int = 6, species: int = 4, specimens: int = 4, age: float = 1
    ) -> dict[str, Gene]:
        """Records by names such as `genus2_species1_3`."""
        root, records = self.stranger(), {}
        for g in range(1, genera + 1):
            genus = self.evolve(root, 0.04 * age)
            for s in range(1, species + 1):
                typical = self.evolve(genus, 0.025 * age)
                records |= {
                    f"genus{g}_species{s}_{i + 1}": self.evolve(typical, 0.002) for i in range(specimens)
                }
        return records

    def _site(self, rate: float) -> Site:
        return Site(self.chance.random(), self.chance.choice("ACGT"), rate)


def main() -> None:
    marker = Marker(seed=1)
    records = {name: text(gene) for name, gene in marker.family().items()}
    records["genus1_species2_1"] = reverse_complement(records["genus1_species2_1"])
    records["genus3_species1_2"] = records["genus3_species1_2"][200:420]
    records["failed_read"] = "N" * 200
    records |= {f"intruder_{i}": text(marker.stranger()) for i in (1, 2)}
    contaminant = marker.stranger()
    records |= {f"contaminant_{i}": text(marker.evolve(contaminant, 0.002)) for i in range(1, 6)}
    for name, sequence in records.items():
        print(f">{name} simulated\n{sequence}")


if __name__ == "__main__":
    main()
