"""The default model: evidence on candidate ORFs, an ensemble of networks, and a calibration."""

from functools import cached_property

import numpy as np

from nucsift.coding.default import network
from nucsift.coding.default.bloom_filters import NONCODING_CELLS, PROTEIN_CELLS
from nucsift.coding.default.candidates import CODON_KINDS, COMPOSITION_CLASSES, CONTEXT_PLACES, END, START
from nucsift.coding.default.evidence import Tables, gather_evidence
from nucsift.coding.default.evidence_columns import COLUMNS, SHIFT_GAIN
from nucsift.coding.model import Layout, Model, Scores, ensemble_layout
from nucsift.coding.nn.layers import PREDICTION, Weights, in_blocks, member_weights
from nucsift.coding.transcripts import Transcripts
from nucsift.core.arrays import Floats
from nucsift.core.sequences import MISSING

MEMBERS = 3

# Where the first network is this sure of the class and of the ORF, the others are not asked.
_SURE_LOG_ODDS = 4.0
_SURE_OF_ORF = np.log(0.95)
_FRAMESHIFT_GAIN = 0.2


class DefaultModel(Model):
    method = "default"

    @classmethod
    def layout(cls) -> Layout:
        return {
            "dicodons": ("int16", (COMPOSITION_CLASSES, CODON_KINDS**2)),
            "flanks": ("int16", (2, CODON_KINDS**2)),
            "start_context": ("float32", (len(CONTEXT_PLACES), MISSING + 1)),
            "protein_words": ("uint64", (PROTEIN_CELLS,)),
            "noncoding_words": ("uint64", (NONCODING_CELLS,)),
            "feature_mean": ("float32", (COLUMNS,)),
            "feature_scale": ("float32", (COLUMNS,)),
            "calibration": ("float32", (2,)),
            **ensemble_layout(network.shapes(), MEMBERS),
        }

    @cached_property
    def tables(self) -> Tables:
        return Tables(*(self.tensors[name] for name in Tables._fields))

    @cached_property
    def members(self) -> list[Weights]:
        return [member_weights(self.tensors, member) for member in range(MEMBERS)]

    def score(self, transcripts: Transcripts) -> Scores:
        evidence, candidates = gather_evidence(transcripts, self.tables)
        frameshifted = evidence[:, SHIFT_GAIN] > _FRAMESHIFT_GAIN
        outputs = self._judge(evidence)
        believed = candidates[np.arange(transcripts.size), outputs[1:].argmax(axis=0)]
        return Scores(outputs[0], believed[:, START], believed[:, END], frameshifted)

    def _judge(self, evidence: Floats) -> Floats:
        """The ensemble's outputs, with calibrated log-odds. It standardises `evidence` in place."""
        evidence -= self.tensors["feature_mean"]
        evidence *= self.tensors["feature_scale"]
        outputs = run_network(self.members[0], evidence)
        is_coding = outputs[0] > 0
        is_unsure = (np.abs(outputs[0]) < _SURE_LOG_ODDS) | (
            is_coding & (outputs[1:].max(axis=0) < _SURE_OF_ORF)
        )
        if is_unsure.any():
            hard = evidence[is_unsure]
            outputs[:, is_unsure] = (
                sum((run_network(other, hard) for other in self.members[1:]), outputs[:, is_unsure]) / MEMBERS
            )
        slope, intercept = self.tensors["calibration"]
        outputs[0] = slope * outputs[0] + intercept
        return outputs


def run_network(weights: Weights, evidence: Floats) -> Floats:
    return in_blocks(lambda block: network.forward(PREDICTION, weights, block), evidence)
