import random
from collections import Counter

import numpy as np
import pytest
from family_tools import Marker, batch_of, random_dna, reverse_complement, text, texts
from hypothesis import given
from hypothesis import strategies as st

from nucsift.barcodes.alignment.align import AlignedText, align
from nucsift.barcodes.alignment.banded import (
    DELETE_EXTEND,
    DELETE_OPEN,
    INSERT_EXTEND,
    INSERT_OPEN,
    align_to_profile,
)
from nucsift.barcodes.alignment.profile import build_profile
from nucsift.barcodes.alignment.seeds import NO_SEED, SEED_LENGTH, kmers_at
from nucsift.barcodes.alignment.sites import LETTERS

DNA = st.text("ACGTN", max_size=40)


def lines(sites):
    return [LETTERS[row].tobytes().decode() for row in sites]


@pytest.fixture(scope="module")
def family():
    return list(texts(Marker(1).family(specimens=1)).values())


@pytest.fixture(scope="module")
def profile(family):
    return build_profile(batch_of(family))


def best_score(bases, profile):
    """Gotoh's algorithm over the whole matrix, with free ends."""
    worst = -(10**9)
    best, deleted = [0] * (len(bases) + 1), [worst] * (len(bases) + 1)
    ends = []
    for scores, costs in zip(profile.scores.tolist(), profile.gap_costs.tolist(), strict=True):
        before, best, inserted, above = best, [0], worst, worst
        for row, base in enumerate(bases, 1):
            deleted[row] = max(before[row] - costs[DELETE_OPEN], deleted[row] - costs[DELETE_EXTEND])
            inserted = max(above - costs[INSERT_OPEN], inserted - INSERT_EXTEND)
            above = max(before[row - 1] + scores[base], deleted[row])
            best.append(max(above, inserted))
        ends.append(best[-1])
    return max(*ends, *best[1:])


def path_score(bases, slots, profile):
    total, previous = 0, None
    for base, slot in zip(bases, slots, strict=True):
        if slot in (0, 2 * profile.width) and (previous is None or slot):
            continue
        skipped = range((previous + 1) // 2 if previous is not None else slot // 2, slot // 2)
        total -= sum(profile.gap_costs[c, DELETE_EXTEND if c > skipped[0] else DELETE_OPEN] for c in skipped)
        if slot % 2:
            total += profile.scores[slot // 2, base]
        else:
            total -= INSERT_EXTEND if slot == previous else profile.gap_costs[slot // 2 - 1, INSERT_OPEN]
        previous = slot
    return total


@pytest.mark.parametrize("seed", range(4))
def test_the_band_holds_the_best_path_of_the_whole_matrix(seed):
    marker = Marker(seed, 150, indels=0.2)
    family = marker.family(specimens=1)
    profile = build_profile(batch_of(texts(family).values()))
    for gene in list(family.values())[::5]:
        batch = batch_of([text(marker.evolve(gene, 0.08))])
        bases, slots = (
            batch.codes.tolist(),
            align_to_profile(batch.codes, batch.offsets, profile).slots.tolist(),
        )
        assert path_score(bases, slots, profile) == best_score(bases, profile)


def test_a_marker_without_indels_is_left_as_it_is(family, profile):
    assert lines(align(batch_of(family), profile).sites) == family


def test_fragments_flanks_indels_and_the_other_strand(family, profile):
    one, chance = family[0], random.Random(1)
    records = [
        one[100:300],
        random_dna(chance, 3000) + one + random_dna(chance, 900),
        reverse_complement(one),
        one[:200] + "N" * 50 + one[250:],
        one[:300] + "GATTACAGATTACA" + one[300:],
        one[:300] + one[390:],
        random_dna(chance, 650),
    ]
    result = align(batch_of(records), profile)
    found = lines(result.sites)
    assert found[:5] == ["N" * 100 + one[100:300] + "N" * 351, one, one, records[3], found[4]]
    assert sum(a != b for a, b in zip(found[4], one, strict=True)) <= 1
    assert found[5].replace("-" * 90, "") == records[5]
    assert result.turned.tolist() == [False, False, True, False, False, False, False]
    assert result.is_related.tolist() == [True] * 6 + [False]


def test_a_group_of_near_copies_cannot_hijack_the_profile():
    family = list(texts(Marker(2, 200, indels=0.1).family(specimens=3, age=2)).values())
    other = Marker(3, 200)
    copies = [text(other.evolve(other.ancestor, 0.005)) for _ in range(45)]
    batch = batch_of(family + copies)
    assert align(batch, build_profile(batch)).is_related.tolist() == [True] * len(family) + [False] * 45


def test_fragments_are_joined_into_a_profile_longer_than_any(family):
    pieces = batch_of(s[start : start + 300] for s in family for start in (0, 120, 240, 351))
    profile = build_profile(pieces)
    assert lines(align(batch_of(family), profile).sites) == family


def test_homologous_sites_share_columns_in_an_indel_rich_marker():
    genes = list(Marker(4, 500, indels=0.15).family(genera=12, specimens=1).values())
    batch = batch_of(map(text, genes))
    cells, origins = Counter(), Counter(site.origin for gene in genes for site in gene)
    for gene, row in zip(genes, AlignedText(batch, build_profile(batch)), strict=True):
        cells.update(zip((site.origin for site in gene), np.flatnonzero(row != ord("-")), strict=True))
    found, true = (sum(n * (n - 1) for n in counts.values()) for counts in (cells, origins))
    assert found / true > 0.95


@given(
    st.lists(st.text("ACGTN", max_size=30).map("ACGT".__add__), min_size=1, max_size=5),
    st.lists(DNA, min_size=1),
)
def test_any_records_keep_all_their_letters_in_order(teachers, sequences):
    profile, batch = build_profile(batch_of(teachers)), batch_of(sequences)
    rows = [row.tobytes().decode() for row in AlignedText(batch, profile)]
    turned = align(batch, profile).turned
    assert len(set(map(len, rows))) == 1
    expected = [reverse_complement(s) if turn else s for s, turn in zip(sequences, turned, strict=True)]
    assert [row.replace("-", "") for row in rows] == expected


@given(st.lists(st.tuples(st.integers(0, 651), st.integers(0, 651)), max_size=4), DNA, DNA)
def test_any_patchwork_gets_a_path_that_only_moves_forwards(family, profile, spans, before, after):
    batch = batch_of([before + "".join(family[0][start:stop] for start, stop in spans) + after])
    slots = align_to_profile(batch.codes, batch.offsets, profile).slots
    assert np.all(np.diff(slots) >= slots[1:] % 2)
    assert np.all((slots >= 0) & (slots <= 2 * profile.width))


@given(st.lists(DNA, min_size=1, max_size=4))
def test_kmers_are_numbers_in_base_four(sequences):
    batch = batch_of(sequences)
    words = [s[max(end - SEED_LENGTH, 0) : end] for s in sequences for end in range(1, len(s) + 1)]
    digits = str.maketrans("ACGT", "0123")
    expected = [
        int(w.translate(digits), 4) if len(w) == SEED_LENGTH and "N" not in w else NO_SEED for w in words
    ]
    assert kmers_at(batch.codes, batch.offsets).tolist() == expected
