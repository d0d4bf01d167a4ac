import numpy as np
import pytest
from Bio import Align
from hypothesis import given
from hypothesis import strategies as st
from library_tools import library
from simulate_library import mutate, random_sequence

from nucsift.barcodes.search.neighbours import Targets, pair_identities
from nucsift.barcodes.search.packed import Packed
from nucsift.barcodes.taxonomy.tree import as_ranges
from nucsift.core.sequences import SequenceBatch


def pack(sequences):
    return Packed.of(SequenceBatch.from_strings([""] * len(sequences), sequences))


def search(queries, sequences, groups=None, excluded=None, threads=1):
    targets = Targets.build(
        pack(sequences), np.arange(len(sequences)) if groups is None else np.array(groups)
    )
    excluded = np.zeros((len(queries), 2), np.int64) if excluded is None else excluded
    return targets.search(pack(queries), excluded, np.ones(len(sequences), bool), 20_000, threads)


def counts(query, target):
    found = search([query], [target])
    return int(found.overlap[0, 0]), int(found.differences[0, 0]), int(found.radical[0, 0])


def differences(first, second):
    return sum(a != b and "N" not in (a, b) for a, b in zip(first, second, strict=True))


def test_the_nearest_are_those_of_a_comparison_of_all_pairs():
    sequences = [record["sequence"] for record in library()]
    found = search(sequences, sequences, excluded=as_ranges(np.arange(len(sequences))))
    for row, query in enumerate(sequences):
        expected = [differences(query, other) for other in sequences]
        assert row not in found.targets[row]
        assert found.differences[row].tolist() == [expected[target] for target in found.targets[row]]
        assert sorted(found.differences[row])[:11] == sorted(expected)[1:12]
    assert np.allclose(found.weights.sum(1), 1, atol=1e-5)


@given(
    st.integers(0, 250), st.integers(400, 648), st.integers(0, 250), st.integers(400, 648), st.integers(0, 99)
)
def test_only_shared_definite_sites_count(start, stop, other_start, other_stop, seed):
    whole = library((1, 1, 1, 1, 1), seed)[0]["sequence"]
    relative = mutate(whole, 0.05, seed)
    relative = relative[:300] + "N" * (seed % 30) + relative[300 + seed % 30 :]
    shared = slice(max(start, other_start), min(stop, other_stop))
    pairs = [a + b for a, b in zip(whole[shared], relative[shared], strict=True) if b != "N"]
    transversions = sum((pair[0] in "AG") != (pair[1] in "AG") for pair in pairs)
    expected = (len(pairs), differences(whole[shared], relative[shared]), transversions)
    assert counts(whole[start:stop], relative[other_start:other_stop]) == expected


@given(st.integers(60, 300), st.integers(1, 20), st.integers(0, 99))
def test_a_gap_is_one_difference(place, size, seed):
    whole = random_sequence(400, seed)
    shorter = whole[:place] + whole[place + size :]
    for query, target in ((whole, shorter), (shorter, whole)):
        overlap, different, _ = counts(query, target)
        assert different == 1
        assert 400 - size <= overlap <= 401 - size
        assert search([query], [target]).frameshifted[0] == (size % 3 != 0)


@given(st.integers(0, 999))
def test_gapped_distances_match_a_full_alignment(seed):
    random, whole = np.random.default_rng(seed), random_sequence(300, seed)
    edited = list(whole)
    for place in random.choice(np.arange(30, 270, 30), 5, replace=False):
        edited[place] = random.choice(["", "A", "C", edited[place] + "G"])
    aligner = Align.PairwiseAligner(match_score=0, mismatch_score=-1, gap_score=-1)
    assert counts(whole, "".join(edited))[1] == -aligner.score(whole, "".join(edited))


@given(st.lists(st.text("ACGTN", max_size=150) | st.just("AC" * 70), min_size=1, max_size=6))
def test_any_sequences_give_consistent_counts(sequences):
    queries = [text[cut:] + text[:cut] for text in sequences for cut in (0, 9)]
    found = search(queries, sequences)
    assert ((found.radical <= found.differences) & (found.differences <= found.overlap)).all()
    assert (found.overlap.max(1) <= list(map(len, queries))).all()
    assert ((found.targets >= 0) == (found.overlap > 0)).all()


def test_unrelated_sequences_have_no_neighbours():
    sequences = [record["sequence"] for record in library()]
    queries = [random_sequence(length, length) for length in range(40, 700, 7)] + ["A" * 300, "AT" * 200]
    assert (search(queries, sequences).targets == -1).all()


def test_a_crowded_species_hides_neither_its_own_haplotypes_nor_its_relatives():
    others = [record["sequence"] for record in library((1, 1, 2, 40, 1))]
    crowd = [mutate(others[0], 0.003, seed) for seed in range(400)]
    found = search(crowd, crowd + others[1:], groups=[0] * 400 + list(range(1, 80)))
    assert (found.differences[:, 0] == 0).mean() > 0.9
    assert ((found.targets >= 400).sum(1) > 20).all()


def test_kriging_counts_a_clade_of_near_copies_about_once():
    query = library((1, 1, 1, 1, 1))[0]["sequence"]
    first, second = mutate(query, 0.1, 1), mutate(query, 0.1, 2)
    sequences = [second, *(mutate(first, 0.001, seed) for seed in range(10))]
    found = search([query], sequences)
    assert 0.3 < found.weights[0][found.targets[0] == 0].item() < 0.7  # By distance alone it would be 1 / 11.


def test_threads_change_nothing():
    sequences = [record["sequence"] for record in library((3, 3, 4, 4, 4))]
    one, two = (search(sequences, sequences, threads=threads) for threads in (1, 2))
    assert all((ours == theirs).all() for ours, theirs in zip(one, two, strict=True))


def test_pair_identities():
    whole = random_sequence(200)
    found = pair_identities(
        pack([whole[:150], whole]), pack([random_sequence(200, 1), whole]), np.array([1, 0])
    )
    assert found.tolist() == pytest.approx([1, np.nan], nan_ok=True)


@given(st.integers(100, 550), st.integers(0, 99))
def test_the_parents_save_what_a_comparison_of_all_joins_says(site, seed):
    sequences = [record["sequence"] for record in library((1, 1, 3, 2, 1), seed)]
    query = mutate(sequences[0][:site] + sequences[-1][site:], 0.003, seed)
    before = np.cumsum([[0, *map(str.__ne__, query, other)] for other in sequences], axis=1)
    single, joined = before[:, -1].min(), (before.min(0) + (before[:, -1:] - before).min(0)).min()
    found = search([query], sequences)
    if single - joined >= 8:
        assert found.parents[0].tolist() == [0, len(sequences) - 1]
        assert (found.gain[0], found.unexplained[0]) == (single - joined, joined)
    assert found.gain[0] <= single - joined
