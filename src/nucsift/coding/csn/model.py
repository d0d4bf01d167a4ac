"""`csn-paper`: the paper's features, and an ensemble of three of its networks."""

from functools import cached_property

import numpy as np

from nucsift.coding.csn import network
from nucsift.coding.csn.features import BIAS_PLACES, FEATURE_COUNT, KMER_COUNT, longest_orfs, paper_features
from nucsift.coding.model import Layout, Model, Scores, ensemble_layout
from nucsift.coding.nn.layers import PREDICTION, Weights, in_blocks, member_weights
from nucsift.coding.transcripts import Transcripts
from nucsift.core.arrays import Floats

MEMBERS = 3  # As in the paper.


class PaperModel(Model):
    method = "csn-paper"

    @classmethod
    def layout(cls) -> Layout:
        return {
            "kmer_bias": ("float32", (2, KMER_COUNT)),
            "start_bias": ("float32", (len(BIAS_PLACES), 4)),
            "feature_mean": ("float32", (FEATURE_COUNT,)),
            "feature_scale": ("float32", (FEATURE_COUNT,)),
            "class_means": ("float32", (2, FEATURE_COUNT, 1)),
            **ensemble_layout(network.shapes(FEATURE_COUNT), MEMBERS),
        }

    def score(self, transcripts: Transcripts, *, raw: bool = False) -> Scores:
        orfs = longest_orfs(transcripts)
        features = paper_features(transcripts, orfs, self.tensors["kmer_bias"], self.tensors["start_bias"])
        features -= self.tensors["feature_mean"]
        features *= self.tensors["feature_scale"]
        positive, negative = np.log(in_blocks(self._summed_nodes, features) + np.float32(1e-12))
        return Scores(positive - negative, orfs[:, 0], orfs[:, 1], np.zeros(len(orfs), np.bool_))

    def _summed_nodes(self, features: Floats) -> Floats:
        nodes = [
            network.similarities(PREDICTION, weights, features, means) for weights, means in self._members
        ]
        summed: Floats = np.sum(nodes, axis=0)
        return summed

    @cached_property
    def _members(self) -> list[tuple[Weights, list[Floats]]]:
        """With class means as references, the two reference branches are constants."""
        members = [member_weights(self.tensors, member) for member in range(MEMBERS)]
        means = list(self.tensors["class_means"])
        return [(weights, network.convolve_references(PREDICTION, weights, means)) for weights in members]
