"""The user's similarity searches, as evidence for ORFs."""

from collections.abc import Sequence

import numpy as np

from nucsift.coding.orfs import orfs_around
from nucsift.coding.strand_calls import FRAMESHIFT, StrandCalls
from nucsift.core.arrays import Bools
from nucsift.core.errors import NucsiftError, some
from nucsift.core.sequences import SequenceBatch
from nucsift.io.files import PathLike, display_name
from nucsift.io.hits import Hit, read_hits

# Half of the mRNAs that the model misses have a hit in Swiss-Prot, and a seventh of lncRNAs do.
HIT_LOG_ODDS = np.log(3.5)


class Hits:
    """Searches with the transcripts, or with the proteins that `--proteins` wrote for them."""

    def __init__(self, paths: Sequence[PathLike]) -> None:
        self._name = ", ".join(map(display_name, paths))
        self._by_query = read_hits(paths)
        self._fits, self._examples = False, list[str]()

    def require_fit(self) -> None:
        """Once all records are done."""
        if not self._fits:
            raise NucsiftError(
                f"{self._name}: its queries ({some(list(self._by_query))}) are not the input's records "
                f"({some(self._examples)}); search with the transcripts, or with the file from --proteins"
            )

    def add_to(
        self, calls: StrandCalls, batch: SequenceBatch, is_reverse: Bools, may_turn: Bools
    ) -> list[Hit | None]:
        """Raise the odds of ORFs that have a hit, and give these hits.

        A record that shows no coding ORF takes the one of its best translated hit.
        """
        self._examples = self._examples or batch.ids[:3]
        found = list[Hit | None]([None] * len(batch))
        moved: list[tuple[int, int]] = []
        for row, name in enumerate(batch.ids):
            if (hits := self._by_query.get(name)) is None:
                continue
            self._fits, length = True, int(batch.lengths[row])
            found[row] = self.on_orf(
                name, 1, length, calls.orfs.starts[row], calls.orfs.ends[row], is_reverse[row]
            )
            if found[row] is None and calls.log_odds[row] < 0 and calls.oddities[row] <= FRAMESHIFT:
                usable = (hit for hit in hits if may_turn[row] or hit.first < hit.last)
                if hit := next(
                    (hit for hit in usable if hit.is_translated and max(hit[2:4]) <= length), None
                ):
                    found[row], is_reverse[row] = hit, hit.first > hit.last
                    moved.append((row, _middle_codon(hit, length)))
        if moved:
            rows, places = np.array(moved).T
            turned = batch.take(rows).reverse_complement(is_reverse[rows])
            calls.orfs.put_all(rows, orfs_around(turned, int(calls.codes[rows[0]]), places))
        calls.log_odds[[hit is not None for hit in found]] += HIT_LOG_ODDS
        return found

    def on_orf(
        self, name: str, number: int, length: int, start: int, end: int, is_reverse: bool
    ) -> Hit | None:
        """The best hit on a record's first or later ORF, which is `[start, end)` along its own strand."""
        hits = [
            hit
            for hit in self._by_query.get(name, ())
            if hit.is_translated
            and (hit.first > hit.last) == is_reverse
            and _middle_codon(hit, length) in range(start, end, 3)
        ]
        of_protein = self._by_query.get(protein_id(name, number), ())
        hits += [hit for hit in of_protein if not hit.is_translated and 3 * hit.last <= end - start]
        return min(hits, default=None)


def protein_id(name: str, number: int) -> str:
    return name if number == 1 else f"{name}.p{number}"


def _middle_codon(hit: Hit, length: int) -> int:
    """Along the hit's strand. Its ends often run past a stop."""
    first = hit.first - 1 if hit.first < hit.last else length - hit.first
    return first + abs(hit.last - hit.first) // 6 * 3
