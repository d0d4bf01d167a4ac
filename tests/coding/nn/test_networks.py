import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nucsift.coding.csn import network as csn
from nucsift.coding.default import network as orf_network
from nucsift.coding.default.evidence_columns import (
    COLUMNS,
    MORE_COLUMNS,
    ORF_COLUMNS,
    PRESENT,
    TRANSCRIPT_COLUMNS,
)
from nucsift.coding.nn.affine import affine
from nucsift.coding.nn.layers import PREDICTION, Backend

torch = pytest.importorskip("torch")
functional = torch.nn.functional


def random_arrays(shapes):
    random = np.random.default_rng(0)
    return {
        name: random.normal(0, shape[-1] ** -0.5, shape).astype(np.float32) for name, shape in shapes.items()
    }


@given(st.integers(1, 9), st.integers(1, 70), st.integers(1, 60), st.sampled_from([(), (3,)]))
def test_affine_matches_numpy_and_treats_all_columns_alike(outputs, inputs, columns, stack):
    weights, bias, x = random_arrays(
        {"w": (outputs, inputs), "b": (outputs, 1), "x": (*stack, inputs, columns)}
    ).values()
    result = affine(weights, bias, x)
    np.testing.assert_allclose(result, weights @ x + bias, atol=1e-5)
    np.testing.assert_array_equal(affine(weights, bias, x[..., ::-1]), result[..., ::-1])


def test_csn_matches_the_paper_in_pytorch_layers():
    weights = random_arrays(csn.shapes(84))
    inputs = random_arrays(dict.fromkeys(("input", *csn.CLASSES), (84, 5)))
    tensors = {name: torch.tensor(value) for name, value in weights.items()}

    def branch(name):
        x = torch.tensor(inputs[name]).T[:, None]
        for layer in (f"{name}.conv1", f"{name}.conv2"):
            kernel = tensors[f"{layer}.weight"].reshape(csn.FILTERS, 2, -1).transpose(1, 2)
            x = functional.conv1d(x, kernel, tensors[f"{layer}.bias"][:, 0], stride=1).relu()
        return x.flatten(1)

    def linear(name, x):
        return functional.linear(x, tensors[f"{name}.weight"], tensors[f"{name}.bias"][:, 0])

    expected = []
    for name in csn.CLASSES:
        x = branch("input") - branch(name)
        expected.append(
            linear(f"{name}.z2", linear(f"{name}.z1", x).relu()).sigmoid() + linear(f"{name}.z3", x).sigmoid()
        )
    references = csn.convolve_references(PREDICTION, weights, [inputs[name] for name in csn.CLASSES])
    ours = csn.similarities(PREDICTION, weights, inputs["input"], references)
    np.testing.assert_allclose(ours, torch.cat(expected, 1).T, atol=1e-5)


@pytest.mark.parametrize("second_stage", [False, True])
def test_the_orf_network_agrees_on_both_libraries_and_ignores_empty_slots(second_stage):
    weights = random_arrays(orf_network.shapes(second_stage=second_stage))
    evidence = random_arrays({"x": (COLUMNS + second_stage * MORE_COLUMNS, 7)})["x"]
    evidence[TRANSCRIPT_COLUMNS + PRESENT : COLUMNS : ORF_COLUMNS] = [[0.5], [0.5], [-0.5], [-0.5]]
    ours = orf_network.forward(PREDICTION, weights, evidence)
    backend = Backend(torch, lambda weight, bias, x: weight @ x + bias, torch.relu, lambda x, _: x)
    theirs = orf_network.forward(
        backend, {k: torch.tensor(v) for k, v in weights.items()}, torch.tensor(evidence)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    np.testing.assert_allclose(np.exp(ours[1:3]).sum(axis=0), 1, atol=1e-5)
