import itertools
import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transcript_tools import dna, whole

from nucsift.coding.csn.features import composition, longest_orfs, paper_features

KMERS = ["".join(kmer) for k in range(1, 7) for kmer in itertools.product("ACGT", repeat=k)]
INDEX = {kmer: index for index, kmer in enumerate(KMERS)}
KMER_BIAS = np.random.default_rng(0).normal(size=(2, len(KMERS))).astype(np.float32)
START_BIAS = np.random.default_rng(1).normal(size=(6, 4)).astype(np.float32)


def kmers_of(text, k, step=1):
    return [text[i : i + k] for i in range(0, len(text) - k + 1, step) if "N" not in text[i : i + k]]


def mean(values):
    return sum(values) / len(values) if values else 0


def plain_longest_orf(text):
    found = re.finditer(r"(?=(ATG(?:(?!TAA|TAG|TGA)...)*(TAA|TAG|TGA)?))", text)
    return max(
        ((m.start(1), m.end(1), bool(m[2])) for m in found), key=lambda o: o[1] - o[0], default=(0, 0, False)
    )


def plain_features(text):
    start, end, has_stop = plain_longest_orf(text)
    orf, bases = text[start:end], kmers_of(text, 1)
    coverage = len(kmers_of(orf, 1)) / max(len(bases), 1)
    around = [(row, start + shift) for row, shift in enumerate((-3, -2, -1, 3, 4, 5)) if orf]
    return [
        math.log1p(len(kmers_of(orf, 1))),
        *((coverage, 0) if has_stop else (0, coverage)),
        sum(START_BIAS[row, INDEX[text[i]]] for row, i in around if 0 <= i < len(text) and text[i] != "N")
        / 6,
        *(mean([base == wanted for base in bases]) for wanted in "ACGT"),
        *(mean([codon == wanted for codon in kmers_of(orf, 3, 3)]) for wanted in KMERS[20:84]),
        *(
            mean([KMER_BIAS[row, INDEX[w]] for w in kmers_of(part, k)])
            for row, part in enumerate((text, orf))
            for k in range(1, 7)
        ),
    ]


def features_of(texts):
    return paper_features(whole(texts), longest_orfs(whole(texts)), KMER_BIAS, START_BIAS)


@given(st.lists(dna, min_size=1, max_size=3))
def test_features_match_a_plain_oracle(texts):
    assert longest_orfs(whole(texts)).tolist() == [list(plain_longest_orf(text)) for text in texts]
    assert features_of(texts) == pytest.approx(np.array([plain_features(text) for text in texts]), abs=1e-4)


def test_worked_example():
    (features,) = features_of(["GCCATGAAAAAATAGC"])
    assert len(features) == 84
    assert features[:3] == pytest.approx([math.log(13), 12 / 16, 0])
    assert features[3] == pytest.approx(START_BIAS[range(6), [2, 1, 1, 0, 0, 0]].mean())
    assert features[4:8] == pytest.approx([8 / 16, 3 / 16, 3 / 16, 2 / 16])
    assert {KMERS[20 + i]: share for i, share in enumerate(features[8:72]) if share} == {
        "ATG": 0.25,
        "AAA": 0.5,
        "TAG": 0.25,
    }
    assert features[72] == pytest.approx(KMER_BIAS[0, :4] @ [8, 3, 3, 2] / 16)
    assert features[78] == pytest.approx(KMER_BIAS[1, :4] @ [8, 0, 2, 2] / 12)


@given(st.lists(dna, min_size=1, max_size=3))
def test_composition_sums_each_transcripts_frequencies(texts):
    expected = np.zeros(len(KMERS))
    for text, k in itertools.product(texts, range(1, 7)):
        words = kmers_of(text, k)
        for word in words:
            expected[INDEX[word]] += 1 / len(words)
    np.testing.assert_allclose(composition(whole(texts)), expected)
