import numpy as np
import pytest
from family_tools import Marker, batch_of, texts

from nucsift import NucsiftError
from nucsift.barcodes.outgroups.default import network
from nucsift.barcodes.outgroups.default.evidence import Ingroup
from nucsift.barcodes.outgroups.regions import Records, find_regions


def test_evidence_is_bound_by_name():
    batch = batch_of(texts(Marker(1).family()).values())
    (region,) = find_regions(Records.of(batch, batch.ids, np.ones(96, bool)), np.arange(96), 1)
    ingroup, model = Ingroup(region, "family"), network.shipped_models()["set"]
    evidence = ingroup.describe_clusters()
    log_odds, judge = model.judge(evidence, ingroup.sizes)
    assert set(evidence) == set(model.inputs)
    assert judge(dict(reversed(evidence.items()))).tolist() == log_odds.tolist()


def test_a_damaged_model_is_refused(tmp_path, monkeypatch):
    data = network.MODEL_PATH.read_bytes()
    (tmp_path / "model").write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    monkeypatch.setattr(network, "MODEL_PATH", tmp_path / "model")
    with pytest.raises(NucsiftError, match="install nucsift again"):
        network.shipped_models.__wrapped__()
