import random

import numpy as np
import pytest
from family_tools import Marker, batch_of, random_dna, reverse_complement, texts
from hypothesis import given
from hypothesis import strategies as st

from nucsift.barcodes.strand import find_reversed, learn_strands


def found_reversed(sequences):
    batch = batch_of(sequences)
    return find_reversed(batch, learn_strands(batch)).tolist()


def turned(sequences, truth):
    return [reverse_complement(s) if turn else s for s, turn in zip(sequences, truth, strict=True)]


@pytest.mark.parametrize("share", [0, 0.1, 0.4])
def test_the_minority_strand_is_the_reversed_one(share):
    family, chance = texts(Marker(1, indels=0.1).family()), random.Random(2)
    truth = [chance.random() < share for _ in family]
    assert found_reversed(turned(family.values(), truth)) == truth


def test_a_genus_that_is_reversed_throughout_cannot_vouch_for_itself():
    family = texts(Marker(2).family(specimens=10))
    truth = [name.startswith("genus1") for name in family]
    assert found_reversed(turned(family.values(), truth)) == truth


def test_each_of_two_markers_has_its_own_majority():
    sequences = [*texts(Marker(3).family()).values(), *texts(Marker(4, 300).family(genera=2)).values()]
    truth = [index % 4 == 0 for index in range(len(sequences))]
    assert found_reversed(turned(sequences, truth)) == truth


def test_unrelated_records_are_seldom_turned():
    chance = random.Random(5)
    strands = learn_strands(batch_of(texts(Marker(5).family()).values()))
    assert find_reversed(batch_of(random_dna(chance, 600) for _ in range(200)), strands).mean() < 0.08


@given(st.lists(st.text("ACGTN", max_size=80), max_size=6))
def test_no_record_is_reversed_on_both_strands(sequences):
    batch = batch_of(sequences)
    strands = learn_strands(batch)
    assert not np.any(find_reversed(batch, strands) & find_reversed(batch.reverse_complement(), strands))
