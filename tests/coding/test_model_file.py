import json
import pickle
from importlib.resources import files

import numpy as np
import pytest
import safetensors.numpy

from nucsift import NucsiftError, classify_transcripts, load_model, save_model
from nucsift.coding.model_file import FORMAT_VERSION, serialise


@pytest.mark.parametrize("name", ["default", "csn-paper"])
def test_models_round_trip_whole(tmp_path, name):
    shipped = load_model(name)
    scrambled = type(shipped)(
        {key: np.asfortranarray(value) for key, value in shipped.tensors.items()}, shipped.provenance
    )
    save_model(scrambled, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert (loaded.method, loaded.checksum, loaded.provenance) == (name, shipped.checksum, shipped.provenance)
    assert all(np.array_equal(loaded.tensors[key], value) for key, value in shipped.tensors.items())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("default", [0.9885, 0.0323, 0.9974, 0.0121, 0.9799, 0.0135, 0.9899, 0.0128, 0.9791, 0.0537]),
        ("csn-paper", [0.9943, 0.0, 0.9954, 0.0001, 0.9979, 0.0, 0.9984, 0.0, 0.9976, 0.0]),
    ],
)
def test_stored_models_keep_their_meaning(examples, name, expected):
    """If these move while the shipped files have not, users' models have changed their meaning too."""
    found = classify_transcripts(examples / "transcripts.fasta", model=name)["probability"]
    assert found == pytest.approx(expected, abs=2e-4)


def test_shipped_models_stay_under_15_mb():
    assert sum(len(path.read_bytes()) for path in files("nucsift.coding").joinpath("models").iterdir()) < 15e6


def with_header(**header):
    return safetensors.numpy.save({"x": np.zeros(1)}, {"nucsift": json.dumps(header)})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-10], "damaged"),
        (lambda data: data[:-10] + bytes([data[-10] ^ 1]) + data[-9:], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: pickle.dumps({}), "not a nucsift model"),
        (lambda data: safetensors.numpy.save({"x": np.zeros(1)}), "not a nucsift model"),
        (lambda data: with_header(format_version=FORMAT_VERSION, method="default"), "not a nucsift model"),
        (lambda data: with_header(format_version=FORMAT_VERSION + 1), "newer release.*upgrade nucsift"),
    ],
)
def test_a_bad_file_is_named(tmp_path, damage, message):
    (tmp_path / "model").write_bytes(damage(serialise(load_model("csn-paper"))))
    with pytest.raises(NucsiftError, match=message):
        load_model(tmp_path / "model")


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(NucsiftError, match="default, csn-paper"):
        load_model("human")
