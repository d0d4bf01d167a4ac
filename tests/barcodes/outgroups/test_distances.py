import numpy as np
import pytest
from family_tools import Marker, batch_of, texts
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from nucsift.barcodes.alignment.pair_counts import bit_planes, count_pairs
from nucsift.barcodes.alignment.sites import GAP
from nucsift.barcodes.outgroups import nearest
from nucsift.barcodes.outgroups.default.distances import APART, FARTHEST, Comparison, Panel
from nucsift.core.sequences import MISSING


def sites_of(sequences):
    batch = batch_of(sequences)
    return np.where(batch.letters == ord("-"), np.uint8(GAP), batch.codes).reshape(len(batch), -1)


@given(arrays(np.uint8, st.tuples(st.integers(1, 20), st.integers(1, 140)), elements=st.integers(0, GAP)))
def test_counts_agree_with_a_comparison_site_by_site(sites):
    ours, theirs = sites[:3, None], sites[None]
    both = (ours < MISSING) & (theirs < MISSING)
    gaps = (ours < MISSING) & (theirs == GAP) | (ours == GAP) & (theirs < MISSING)
    is_purine = np.isin(sites, [0, 2])
    expected = both, both & (ours != theirs), both & (is_purine[:3, None] != is_purine[None]), gaps
    found = count_pairs(bit_planes(sites[:3]), bit_planes(sites))
    np.testing.assert_array_equal(found, np.sum(expected, axis=3))


@given(
    st.lists(st.tuples(st.sampled_from([0, 0.01, 0.1, 0.25, 0.5, APART]), st.integers(1, 9)), min_size=1),
    st.sampled_from([0.0, 0.02]),
)
def test_band_means_agree_with_a_sorted_list_of_records(members, beyond):
    distances, copies = np.array(members, np.float32).T.copy()
    comparison = Comparison(distances[None, None], np.array([0]), np.array([100]), np.array([True]))
    found = comparison.band_means(0, copies, np.ones_like(copies), beyond, np.array([0.1, 0.6]))[0]
    others = np.repeat(distances, copies.astype(int))[1:]
    tenths = np.sort(np.repeat(others[(others >= beyond) & (others < APART)], 10)).reshape(10, -1)
    expected = [tenths[:1].mean(), tenths[1:6].mean()] if tenths.size else [beyond or FARTHEST] * 2
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_fragment_of_the_fast_half_is_about_as_far_as_its_whole_record():
    random = np.random.default_rng(0)
    changes = random.random((40, 600)) < np.repeat([0.04, 0.16], 300)
    sites = (changes * random.integers(1, 4, changes.shape)).astype(np.uint8)
    queries = np.repeat(sites[:1], 2, axis=0)
    queries[1, :300] = MISSING
    panel = Panel(sites[1:], np.ones(39, np.int64))
    whole, fragment = panel.compare(queries, np.ones(2, bool), np.full(2, -1)).distances[0].mean(axis=1)
    assert fragment == pytest.approx(whole, rel=0.2)
    assert (sites[0, 300:] != sites[1:, 300:]).mean() > 1.4 * whole


def test_identity_counts_a_gap_once_and_missing_sites_never():
    sites = sites_of(["ACGT----ACNN", "ACGAG-TTACGT"])
    found = nearest.identities(sites, np.array([0, 0]), np.array([1, -1]))
    np.testing.assert_allclose(found, [5 / 7, np.nan])


@pytest.mark.parametrize("exact_pairs", [10**9, 100])
def test_the_nearest_record_is_of_the_same_species_by_either_search(monkeypatch, exact_pairs):
    monkeypatch.setattr(nearest, "_MAX_EXACT_PAIRS", exact_pairs)
    sites = sites_of(texts(Marker(1).family(specimens=2)).values())
    everyone = np.arange(len(sites))
    assert nearest.find_nearest(sites, everyone, everyone, 2).tolist() == (everyone ^ 1).tolist()


def test_groups_are_counted_in_records():
    sites = sites_of(texts(Marker(2).family(genera=2, species=1, specimens=2)).values())
    assert nearest.group_sizes(sites, np.array([1, 2, 10, 1])).tolist() == [3, 3, 11, 11]
