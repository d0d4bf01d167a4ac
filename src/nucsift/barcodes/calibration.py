"""Teaching the placement model what queries are like, by hiding parts of the reference from its own records."""

from dataclasses import replace

import numpy as np

from nucsift.barcodes.choices import Census
from nucsift.barcodes.neighbours import MIN_OVERLAP
from nucsift.barcodes.packed import Packed
from nucsift.barcodes.placement import Trials
from nucsift.barcodes.survey import Collection, alone
from nucsift.barcodes.taxonomy import UNKNOWN
from nucsift.core.arrays import Ints
from nucsift.core.sequences import MISSING, SequenceBatch

_MOST_TRIALS, _TRIALS_PER_HAPLOTYPE = 6000, 3
# What is hidden: nothing, the haplotype, the lowest taxon, the next, or a higher one. Half of the species are new.
_SHARES = (0.2, 0.3, 0.33, 0.11, 0.06)
_FRAGMENT_SHARE = 0.25
_SHORTEST_FRAGMENT = 2 * MIN_OVERLAP
# The mean divergence given to a conspecific where the reference has too few real ones.
_SIMULATED_DIVERGENCE = 0.005


def run_trials(collection: Collection, census: Census, budget: int, threads: int | None) -> Trials:
    """Search for trusted records as for queries. Species are drawn evenly, however many records they have."""
    random = np.random.default_rng(0)
    taxonomy = collection.taxonomy
    paths, groups, lowest = taxonomy.paths, taxonomy.groups, len(taxonomy.ranks) - 1
    counts = (np.array(_SHARES) * min(_MOST_TRIALS, _TRIALS_PER_HAPLOTYPE * len(paths) + 30)).astype(int)

    def draw(is_fit: np.typing.NDArray[np.bool_], count: int) -> Ints:
        chances = (is_fit & census.trusted) / np.bincount(groups)[groups]
        if not chances.any():
            return np.empty(0, np.int64)
        return random.choice(
            len(paths), min(count, 3 * np.count_nonzero(chances) + 10), p=chances / chances.sum()
        )

    has_label = paths[:, 0] != UNKNOWN
    with_conspecifics = draw((paths[:, lowest] != UNKNOWN) & (census.sizes[paths[:, lowest]] > 1), counts[1])
    mutated, same = draw(has_label, counts[1] - len(with_conspecifics)), draw(has_label, counts[0])
    parts = [mutated, same, with_conspecifics]
    hidden = [np.zeros((len(mutated) + len(same), 2), np.int64), alone(with_conspecifics)]
    for rank in range(lowest + 1):
        count = counts[2 + lowest - rank] if rank >= lowest - 1 else counts[4] // (lowest - 1)
        parts.append(draw(paths[:, rank] != UNKNOWN, count))
        hidden.append(taxonomy.spans[paths[parts[-1], rank]])
    haplotypes, excluded = np.concatenate(parts), np.concatenate(hidden)
    records = collection.batch.take(collection.haplotypes.leader_records[haplotypes])
    queries = _fragment(_mutate(records, len(mutated), random), random)
    neighbours = collection.targets.search(Packed.of(queries), excluded, census.trusted, budget, threads)
    return Trials(neighbours, excluded, paths[haplotypes], excluded)


def _mutate(batch: SequenceBatch, count: int, random: np.random.Generator) -> SequenceBatch:
    """Give transitions to the first `count` records."""
    changes = 1 + random.geometric(1 / (1 + _SIMULATED_DIVERGENCE * batch.lengths[:count])) - 1
    records = np.repeat(np.arange(count), changes)
    sites = batch.offsets[records] + random.integers(batch.lengths[records])
    letters = batch.letters.copy()
    letters[sites] = np.frombuffer(b"GTACN", np.uint8)[np.minimum(batch.codes[sites], MISSING)]
    return replace(batch, letters=letters)


def _fragment(batch: SequenceBatch, random: np.random.Generator) -> SequenceBatch:
    """Cut some records down, as metabarcoding reads are."""
    shortest = np.minimum(_SHORTEST_FRAGMENT, batch.lengths)
    sizes = (shortest * (batch.lengths / shortest) ** random.random(len(batch))).astype(np.int64)
    sizes = np.where(
        random.random(len(batch)) < _FRAGMENT_SHARE, np.minimum(sizes, batch.lengths), batch.lengths
    )
    starts = random.integers(batch.lengths - sizes + 1)
    return batch.cut(np.arange(len(batch)), starts, starts + sizes)
