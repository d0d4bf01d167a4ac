import json
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import nucsift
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
        ("default", [0.9949, 0.0114, 0.9967, 0.0069, 0.9802, 0.0048, 0.9916, 0.0067, 0.9776, 0.0524]),
        ("csn-paper", [0.9943, 0.0, 0.9954, 0.0001, 0.9979, 0.0, 0.9984, 0.0, 0.9976, 0.0]),
    ],
)
def test_stored_models_keep_their_meaning(examples, name, expected):
    """If these move while the shipped files have not, users' models have changed their meaning too."""
    found = classify_transcripts(examples / "transcripts.fasta", model=name)["probability"]
    assert found == pytest.approx(expected, abs=2e-4)


def test_shipped_models_stay_under_25_mb():
    assert (
        20e6
        < sum(path.stat().st_size for path in Path(nucsift.__file__).parent.rglob("*.safetensors"))
        < 25e6
    )


def format_1_file():
    """A default model as release 0.1.0 laid it out, with random contents."""
    random = np.random.default_rng(0)
    layers = {
        "orf": 68,
        "transcript": 16,
        "own": 64,
        "rivals": 64,
        "belief": 64,
        "summary": 80,
        "verdict": 64,
    }
    tensors = {
        "dicodons": np.tile(random.integers(-60, 60, (4, 65 * 65), np.int16), (2, 1)),
        "flanks": random.integers(-60, 60, (2, 65 * 65), np.int16),
        "start_context": random.normal(0, 0.3, (9, 5)).astype(np.float32),
        "protein_words": random.integers(0, 1 << 64, 1 << 20, np.uint64),
        "noncoding_words": random.integers(0, 1 << 64, 1 << 18, np.uint64),
        "feature_mean": np.full(288, 0.5, np.float32),
        "feature_scale": random.uniform(0.5, 2, 288).astype(np.float32),
        "calibration": np.array([1.1, -0.3], np.float32),
    }
    for name, inputs in layers.items():
        outputs = 1 if name in ("belief", "verdict") else 64
        tensors[f"net.{name}.weight"] = random.normal(0, 0.07, (3, outputs, inputs)).astype(np.float32)
        tensors[f"net.{name}.bias"] = random.normal(0, 0.1, (3, outputs, 1)).astype(np.float32)
    checksum = zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))
    header = {
        "format_version": 1,
        "method": "default",
        "checksum": f"crc32:{checksum:08x}",
        "provenance": {"seed": 7},
    }
    return safetensors.numpy.save(tensors, {"nucsift": json.dumps(header)})


def test_a_format_1_model_makes_the_calls_that_its_release_made(tmp_path, examples):
    (tmp_path / "old").write_bytes(format_1_file())
    save_model(load_model(tmp_path / "old"), tmp_path / "new")
    for name in ("old", "new"):
        calls = classify_transcripts(examples / "transcripts.fasta", model=tmp_path / name)
        assert calls["probability"] == pytest.approx(
            [0.4087, 0.4128, 0.4081, 0.3918, 0.4108, 0.4149, 0.4124, 0.4126, 0.4019, 0.392], abs=2e-4
        )
        assert list(calls["orf_start"]) == [503, 540, 3, 486, 294, 904, 1330, 98, 191, 621]
        assert load_model(tmp_path / name).provenance == {"seed": 7}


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
