import numpy as np
import pytest
from family_tools import Marker, batch_of, text, texts
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from nucsift.barcodes.alignment.pair_counts import bit_planes, count_pairs
from nucsift.barcodes.alignment.sites import GAP
from nucsift.barcodes.outgroups import nearest
from nucsift.barcodes.outgroups.default.evidence import band_means
from nucsift.barcodes.outgroups.distances import APART, AlignedTargets, cluster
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
    st.integers(1, 5),
)
def test_band_means_agree_with_a_sorted_list_of_records(members, own):
    distances, copies = np.array(members, np.float32).T.copy()
    bands = np.array([(0, 0.1), (0, 0.6), (999, 0), (9999, 0)])
    found = band_means(
        distances[None], distances.argsort()[None], copies.astype(float), np.full(1, 1.0 * own), bands
    )
    records = np.append(np.zeros(own), np.repeat(distances, copies.astype(int)))
    tenths = np.sort(np.repeat(records[records < APART], 10)).reshape(10, -1)
    assert found[0] == pytest.approx(
        [tenths[:1].mean(), tenths[1:6].mean(), *[tenths[6:].mean()] * 2], abs=1e-6
    )


def test_clusters_are_species_and_their_centroids_whole():
    sites = sites_of(texts(Marker(1).family(specimens=3)).values())
    sites[::3, 500:] = MISSING
    centroids, clusters = cluster(sites, 0.015)
    assert (clusters.reshape(-1, 3) == clusters[::3, None]).all()
    assert (len(centroids), (centroids % 3).all()) == (24, True)


def test_a_fragment_of_the_fast_half_is_about_as_far_as_its_whole_record():
    random = np.random.default_rng(0)
    changes = random.random((40, 600)) < np.repeat([0.04, 0.16], 300)
    sites = (changes * random.integers(1, 4, changes.shape)).astype(np.uint8)
    queries = np.repeat(sites[:1], 2, axis=0)
    queries[1, :300] = MISSING
    whole, fragment = AlignedTargets(sites[1:]).distances(queries).all.mean(axis=1)
    assert fragment == pytest.approx(whole, rel=0.2)
    assert (sites[0, 300:] != sites[1:, 300:]).mean() > 1.4 * whole


def test_identity_counts_an_insertion_once_and_missing_sites_never():
    gene = text(Marker(1).ancestor)
    sequences = batch_of(
        [gene, gene[:300] + "ACGTACGTA" + gene[300:600] + "N" * 51, text(Marker(2).ancestor)]
    )
    found = nearest.identities(sequences, np.array([1, 1, 1]), np.array([0, 2, -1]))
    np.testing.assert_allclose(found, [600 / 601, np.nan, np.nan], atol=1e-5)


@pytest.mark.parametrize("exact_pairs", [10**9, 100])
def test_the_nearest_record_is_of_the_same_species_by_either_search(monkeypatch, exact_pairs):
    monkeypatch.setattr(nearest, "_MAX_EXACT_PAIRS", exact_pairs)
    sites = sites_of(texts(Marker(1).family(specimens=2)).values())
    everyone = np.arange(len(sites))
    assert nearest.find_nearest(sites, everyone, everyone, 2).tolist() == (everyone ^ 1).tolist()


def test_groups_are_counted_in_records():
    sites = sites_of(texts(Marker(2).family(genera=2, species=1, specimens=2)).values())
    assert nearest.group_sizes(sites, np.array([1, 2, 10, 1])).tolist() == [3, 3, 11, 11]
