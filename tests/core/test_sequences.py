import numpy as np
from Bio.Seq import reverse_complement
from hypothesis import given
from hypothesis import strategies as st

from nucsift.core.sequences import SequenceBatch

sequences = st.lists(st.text("ACGTacgtNRYKMBDHV-.EF", max_size=80), min_size=1, max_size=6)


def batch_of(texts):
    return SequenceBatch.from_strings(map(str, range(len(texts))), texts)


def texts_of(batch):
    return [batch.sequence(row) for row in range(len(batch))]


def test_every_byte_has_its_code():
    batch = SequenceBatch(["all"], np.arange(256, dtype=np.uint8), np.array([0, 256]))
    known = dict(zip(b"ACGTUacgtu", [0, 1, 2, 3, 3] * 2, strict=True))
    assert batch.codes.tolist() == [known.get(byte, 4) for byte in range(256)]


@given(sequences)
def test_counts(texts):
    batch = batch_of(texts)
    assert batch.missing_counts.tolist() == [sum(c not in "ACGTacgt" for c in text) for text in texts]
    assert batch.foreign_counts.tolist() == [sum(c in "EF" for c in text) for text in texts]


@given(sequences)
def test_reverse_complement_matches_biopython(texts):
    assert texts_of(batch_of(texts).reverse_complement()) == [reverse_complement(text) for text in texts]


@given(sequences)
def test_gaps_are_removed(texts):
    assert texts_of(batch_of(texts).without_gaps()) == [t.replace("-", "").replace(".", "") for t in texts]


@given(sequences, st.integers(1, 100))
def test_splitting_and_joining_lose_nothing(texts, size):
    joined = SequenceBatch.concatenate(batch_of(texts).split(size))
    assert (texts_of(joined), joined.ids) == (texts, batch_of(texts).ids)


def test_take_and_cut():
    batch = batch_of(["ACGT", "", "GGCC"])
    assert texts_of(batch.take([2, 2, 1, 0])) == ["GGCC", "GGCC", "", "ACGT"]
    assert texts_of(batch.cut(np.array([0, 2]), np.array([1, 2]), np.array([3, 4]))) == ["CG", "CC"]
