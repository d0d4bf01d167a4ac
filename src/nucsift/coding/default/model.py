"""The default model: evidence on candidate ORFs, two stages of networks, and a calibration."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from nucsift.coding.default import network, protein_network, starts
from nucsift.coding.default.bloom_filters import NONCODING_CELLS, PROTEIN_CELLS
from nucsift.coding.default.candidates import (
    BEGIN,
    CODON_KINDS,
    COMPOSITION_CLASSES,
    CONTEXT_PLACES,
    END,
    FIRST_ATG,
    START,
)
from nucsift.coding.default.evidence import Tables, gather_evidence
from nucsift.coding.default.evidence_columns import COLUMNS, MORE_COLUMNS, SHIFT_GAIN
from nucsift.coding.default.network import BELIEFS, VERDICT
from nucsift.coding.default.second_stage import gather_more_evidence
from nucsift.coding.model import Layout, Model, Scores, ensemble_layout
from nucsift.coding.nn.layers import PREDICTION, Weights, in_blocks, member_weights
from nucsift.coding.transcripts import Transcripts
from nucsift.core.arrays import Bools, Floats, Ints
from nucsift.core.sequences import MISSING

MEMBERS = 3
# The prefixes of the networks of the first stage, for raw reads, and for starts.
FIRST, RAW, STARTS = "first.", "raw.", "starts."

# Where the first network is this sure of the class and of the ORF, there is no second stage.
_SURE_LOG_ODDS = 2.5
_SURE_OF_ORF = np.log(0.9)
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
            "protein_network": ("int16", protein_network.SHAPE),
            "feature_mean": ("float32", (COLUMNS + MORE_COLUMNS,)),
            "feature_scale": ("float32", (COLUMNS + MORE_COLUMNS,)),
            "calibration": ("float32", (2,)),
            **{
                prefix + name: ("float32", shape)
                for prefix in (FIRST, RAW)
                for name, shape in network.shapes(second_stage=False).items()
            },
            **{STARTS + name: ("float32", shape) for name, shape in starts.shapes().items()},
            **ensemble_layout(network.shapes(second_stage=True), MEMBERS),
        }

    @cached_property
    def tables(self) -> Tables:
        return Tables(*(self.tensors[name] for name in Tables._fields))

    def weights(self, prefix: str) -> Weights:
        return {
            name.removeprefix(prefix): self.tensors[name] for name in self.tensors if name.startswith(prefix)
        }

    @cached_property
    def members(self) -> list[Weights]:
        return [member_weights(self.tensors, member) for member in range(MEMBERS)]

    def score(self, transcripts: Transcripts, *, raw: bool = False) -> Scores:
        evidence, candidates = gather_evidence(transcripts, self.tables)
        frameshifted = evidence[:, SHIFT_GAIN] > _FRAMESHIFT_GAIN
        outputs = run_networks([self.weights(FIRST)], self._standardise(evidence, slice(COLUMNS)))
        if len(rows := np.flatnonzero(_are_unsure(outputs))):
            more = gather_more_evidence(transcripts.select(rows), candidates[rows], self.tables)
            both = np.hstack([evidence[rows], self._standardise(more, slice(COLUMNS, None))])
            outputs[:, rows] = run_networks(self.members, both)
        orfs = candidates[np.arange(transcripts.size), outputs[BELIEFS].argmax(axis=0)]
        if len(rows := np.flatnonzero((outputs[VERDICT] > -_SURE_LOG_ODDS) & starts.may_be_cut(orfs))):
            orfs[rows, START] = self._choose_starts(transcripts.select(rows), orfs[rows])
        slope, intercept = self.tensors["calibration"]
        log_odds = (
            run_networks([self.weights(RAW)], evidence)[VERDICT]
            if raw
            else slope * outputs[VERDICT] + intercept
        )
        return Scores(log_odds, orfs[:, START], orfs[:, END], frameshifted)

    def _choose_starts(self, transcripts: Transcripts, orfs: Ints) -> Ints:
        evidence = starts.gather_start_evidence(transcripts, orfs, self.tables)
        log_odds = in_blocks(partial(starts.forward, PREDICTION, self.weights(STARTS)), evidence)
        return np.where(log_odds[0] > 0, orfs[:, BEGIN], orfs[:, FIRST_ATG])

    def _standardise(self, evidence: Floats, columns: slice) -> Floats:
        """In place."""
        evidence -= self.tensors["feature_mean"][columns]
        evidence *= self.tensors["feature_scale"][columns]
        return evidence


def run_networks(members: Sequence[Weights], evidence: Floats) -> Floats:
    """The mean of their outputs."""
    return in_blocks(
        lambda block: np.mean([network.forward(PREDICTION, weights, block) for weights in members], axis=0),
        evidence,
    )


def _are_unsure(outputs: Floats) -> Bools:
    doubts_orf = (outputs[VERDICT] > 0) & (outputs[BELIEFS].max(axis=0) < _SURE_OF_ORF)
    return np.asarray((np.abs(outputs[VERDICT]) < _SURE_LOG_ODDS) | doubts_orf)
