import numpy as np
import pytest
from family_tools import Marker, text, texts
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KernelDensity

from nucsift.barcodes.outgroups.esk import autoencoder
from nucsift.barcodes.outgroups.esk.autoencoder import AutoencoderSettings
from nucsift.barcodes.outgroups.esk.density import ScoreDensity
from nucsift.barcodes.outgroups.esk.scores import one_hot
from nucsift.barcodes.outgroups.find import find_outgroups
from nucsift.core.errors import UsageError

QUICK = AutoencoderSettings(layers=(16, 4), epochs=10)


@pytest.fixture(scope="module")
def cells():
    random = np.random.default_rng(0)
    sites = random.integers(0, 4, (4, 30), np.uint8)[random.integers(0, 4, 100)]
    sites[random.random(sites.shape) < 0.1] = 4
    return one_hot(sites, np.full((30, 4), 0.25))


def test_one_hot_masks_a_missing_site_and_keeps_a_deletion():
    cells, mask = one_hot(np.array([[1, 4, 5]], np.uint8), np.zeros((3, 4)))
    assert cells.tolist() == [[0, 1, 0, 0] + [0] * 8]
    assert mask.tolist() == [[1] * 4 + [0] * 4 + [1] * 4]


def test_the_loss_and_its_gradients_agree_with_pytorch(cells):
    torch = pytest.importorskip("torch")
    settings = AutoencoderSettings(layers=(8, 3), lambda1=1e-3, lambda2=2e-3, epochs=1)
    layers = autoencoder.fit(*cells, settings)
    tensors = [torch.tensor(array, requires_grad=True) for layer in layers for array in layer[:2]]
    inputs, mask = map(torch.tensor, cells)
    output = inputs
    for depth, (weights, bias) in enumerate(zip(tensors[::2], tensors[1::2], strict=True)):
        output = (torch.tanh(output) if depth else output) @ weights + bias
    penalty = sum(1e-3 * weights.square().sum() + 2e-3 * weights.abs().sum() for weights in tensors[::2])
    scores = ((output - inputs).square() * mask).sum(1) / mask.sum(1) + penalty
    scores.mean().backward()
    assert [layer.weights.shape for layer in layers] == [(120, 8), (8, 3), (3, 8), (8, 120)]
    np.testing.assert_allclose(
        autoencoder.outgroup_scores(layers, *cells, settings), scores.detach(), rtol=1e-5
    )
    for ours, theirs in zip(autoencoder.gradients(layers, *cells, settings), tensors, strict=True):
        np.testing.assert_allclose(ours, theirs.grad, atol=1e-7)


def test_training_learns_the_records_and_the_l1_penalty_empties_weights(cells):
    plain = AutoencoderSettings(layers=(16, 8), lambda1=0, lambda2=0, epochs=150)
    layers = autoencoder.fit(*cells, plain)
    assert autoencoder.outgroup_scores(layers, *cells, plain).mean() < 0.2 * 0.1875
    sparse = autoencoder.fit(*cells, AutoencoderSettings(layers=(16, 8), lambda2=1e-3, epochs=150))
    assert (np.abs(sparse[0].weights) < 0.003).mean() > 0.5 > (np.abs(layers[0].weights) < 0.003).mean()


def test_the_tail_is_the_integral_of_scikit_learns_density():
    density = ScoreDensity.fit(np.random.default_rng(1).gamma(2, size=700))
    grid = np.linspace(-3, 20, 20001)
    oracle = KernelDensity(kernel="epanechnikov", bandwidth=density.bandwidth).fit(density.scores[:, None])
    heights = np.exp(oracle.score_samples(grid[:, None]))
    np.testing.assert_allclose(
        density.tail(grid), 1 - (heights.cumsum() - heights / 2) * (23 / 20000), atol=1e-5
    )


@given(st.lists(st.floats(0, 1, width=16), min_size=1, max_size=30), st.floats(0.001, 0.999))
def test_the_threshold_leaves_alpha_above_it(scores, alpha):
    density = ScoreDensity.fit(np.array(scores))
    assert density.tail(np.array([density.threshold(alpha)]))[0] == pytest.approx(alpha, abs=1e-6)


@pytest.mark.parametrize("alpha", [None, 0.2])
def test_esk_ranks_intruders_first_and_flags_about_alpha_of_the_set(alpha):
    marker = Marker(1)
    records = {f"x{i}": text(marker.stranger()) for i in range(3)} | texts(marker.family(specimens=8))
    table = find_outgroups(records, method="esk", alpha=alpha, autoencoder=QUICK)
    assert set(np.argsort(-table["score"])[:3]) == {0, 1, 2}
    assert table.about["outgroup"] / len(records) == pytest.approx(alpha or 0.05, abs=0.04)
    assert [label == "outgroup" for label in table["label"]] == (table["p_value"] <= (alpha or 0.05)).tolist()


def test_esk_against_a_reference():
    marker = Marker(2)
    family = list(texts(marker.family()).items())
    table = find_outgroups([family[0], ("x", text(marker.stranger()))], reference=family[1:], method="esk")
    assert table["label"] == ["ingroup", "outgroup"]


def test_the_seed_alone_decides_the_scores():
    records = texts(Marker(3).family(specimens=1))
    first, again, other = (
        find_outgroups(
            records, method="esk", autoencoder=AutoencoderSettings((8,), epochs=2, seed=seed), threads=n
        )
        for seed, n in ((1, 1), (1, 2), (2, 1))
    )
    assert first["score"].tolist() == again["score"].tolist() != other["score"].tolist()


@pytest.mark.parametrize(
    "wrong", [{"layers": ()}, {"layers": (9999,)}, {"lambda1": -1}, {"lambda2": np.nan}, {"epochs": 0}]
)
def test_settings_out_of_range_are_refused(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        AutoencoderSettings(**wrong)
