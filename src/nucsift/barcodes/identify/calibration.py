"""Teaching the placement model what queries are like, by hiding parts of the reference from its records."""

from dataclasses import replace

import numpy as np

from nucsift.barcodes.search.neighbours import MIN_OVERLAP, Targets
from nucsift.barcodes.search.packed import Packed
from nucsift.barcodes.taxonomy.classifier import Trials
from nucsift.barcodes.taxonomy.counts import TaxonCounts
from nucsift.barcodes.taxonomy.features import Searches
from nucsift.barcodes.taxonomy.indexed_library import IndexedLibrary
from nucsift.barcodes.taxonomy.tree import UNKNOWN, as_ranges
from nucsift.core.arrays import Doubles, Ints
from nucsift.core.sequences import SequenceBatch

_MOST_TRIALS, _TRIALS_PER_HAPLOTYPE = 7000, 6  # Limits on the work, set by hand.
# The shares of the trials, by what is hidden. Half are of a species that the reference lacks.
_NOTHING = 0.04
_RECORD = 0.16
_HAPLOTYPE = 0.3
_SPECIES = 0.33
_GENUS = 0.11
_HIGHER = 0.06
_SHORT_SHARE, _FRAGMENT_SHARE = 0.45, 0.1
_SHORTEST_FRAGMENT = 2 * MIN_OVERLAP
_LONGEST_AMPLICON = 400  # Of paired short reads.
# The mean divergence given to a conspecific where the reference has too few real ones.
_SIMULATED_DIVERGENCE = 0.005


def short_below(targets: Targets) -> int:
    """The overlap under which a query is a short amplicon, where one difference weighs otherwise; or 0."""
    sites = min(_LONGEST_AMPLICON, int(0.6 * np.median(targets.packed.lengths)))
    return sites if sites > 1.5 * _SHORTEST_FRAGMENT else 0


def run_trials(
    indexed: IndexedLibrary, taxon_counts: TaxonCounts, budget: int, threads: int | None
) -> Trials:
    """Search for trusted records as for queries.

    A known species is drawn as often as it has records, like a specimen; new ones are drawn evenly.
    """
    random, taxonomy = np.random.default_rng(0), indexed.taxonomy
    paths, lowest = taxonomy.paths, len(taxonomy.ranks) - 1
    total = min(_MOST_TRIALS, _TRIALS_PER_HAPLOTYPE * len(paths) + 30)
    by_record = 1.0 * taxon_counts.copies * taxon_counts.trusted
    by_species = by_record / np.maximum(np.bincount(taxonomy.groups, by_record)[taxonomy.groups], 1)

    def draw(chances: Doubles, count: float) -> Ints:
        if not chances.any():
            return np.empty(0, np.int64)
        size = min(int(count), _TRIALS_PER_HAPLOTYPE * int(np.count_nonzero(chances)) + 10)
        return random.choice(len(paths), size, p=chances / chances.sum())

    has_conspecifics = (paths[:, lowest] != UNKNOWN) & (taxon_counts.sizes[paths[:, lowest]] > 1)
    with_conspecifics = draw(by_record * has_conspecifics, _HAPLOTYPE * total)
    with_copies = draw(by_record * (taxon_counts.copies > 1), _RECORD * total)
    mutated = draw(by_species, _HAPLOTYPE * total - len(with_conspecifics))
    unchanged = draw(by_species, (_NOTHING + _RECORD) * total - len(with_copies))
    parts = [mutated, unchanged, with_copies, with_conspecifics]
    hidden = [np.zeros((sum(map(len, parts[:3])), 2), np.int64), as_ranges(with_conspecifics)]
    for rank in range(lowest + 1):
        share = _SPECIES if rank == lowest else _GENUS if rank == lowest - 1 else _HIGHER / (lowest - 1)
        parts.append(draw(by_species * (paths[:, rank] != UNKNOWN), share * total))
        hidden.append(taxonomy.spans[paths[parts[-1], rank]])
    haplotypes, excluded = np.concatenate(parts), np.concatenate(hidden)
    sources = np.full(len(haplotypes), -1)
    sources[len(mutated) + len(unchanged) :][: len(with_copies)] = with_copies
    records = indexed.on_usual_strand(indexed.haplotypes.representative_records[haplotypes])
    records = records.reverse_complement() if indexed.orientation.is_turned else records
    queries = Packed.of(
        _fragment(_mutate(records, len(mutated), random), short_below(indexed.targets), random)
    )
    neighbours = indexed.targets.search(
        queries, excluded, taxon_counts.trusted, budget, threads, distant=True
    )
    return Trials(Searches(neighbours, excluded, sources), paths[haplotypes], excluded)


def _mutate(batch: SequenceBatch, count: int, random: np.random.Generator) -> SequenceBatch:
    """Give transitions to the first `count` records."""
    changes = random.geometric(1 / np.maximum(_SIMULATED_DIVERGENCE * batch.lengths[:count], 1))
    records = np.repeat(np.arange(count), changes)
    sites = batch.offsets[records] + random.integers(batch.lengths[records])
    letters = batch.letters.copy()
    letters[sites] = np.frombuffer(b"GTACN", np.uint8)[batch.codes[sites]]
    return replace(batch, letters=letters)


def _fragment(batch: SequenceBatch, short: int, random: np.random.Generator) -> SequenceBatch:
    """Cut some records down to `short` amplicons, if there are such, and a few others less."""
    lengths, kind = batch.lengths, random.random(len(batch))
    is_short = kind < _SHORT_SHARE * (short > 0)
    low = np.where(is_short, _SHORTEST_FRAGMENT, max(short, _SHORTEST_FRAGMENT))
    sizes = low + (random.random(len(batch)) * (np.where(is_short, short, lengths) - low)).astype(np.int64)
    sizes = np.where(is_short | (kind > 1 - _FRAGMENT_SHARE), np.minimum(sizes, lengths), lengths)
    starts = random.integers(lengths - sizes + 1)
    return batch.cut(np.arange(len(batch)), starts, starts + sizes)
