"""Fit the default coding model's protein network: proteins against translations that are none."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from nucsift.coding.default.protein_network import RESIDUES, ROW_OF_CODON, SCALE, SHAPE, UNITS, WINDOW
from nucsift.coding.training.examples import Examples
from nucsift.coding.training.loop import Schedule, optimise
from nucsift.core.sequences import SequenceBatch, offsets_of

NO_RESIDUE = len(RESIDUES)
SHORTEST, LONGEST = 25, 64
LONGEST_COUNTED = 200
"""A long protein is drawn no more often than one of so many residues, since small ones are the hard ones."""
N_TERMINAL_SHARE = 0.35
STEPS, BATCH = 12_000, 256
SIGNS = np.resize(np.array([1, -1], np.float32), UNITS)


class Peptides(NamedTuple):
    residues: np.ndarray
    offsets: np.ndarray
    cumulative_weights: np.ndarray

    @classmethod
    def of(cls, translations: Iterator[np.ndarray]) -> "Peptides":
        kept = [residues for residues in translations if len(residues) >= SHORTEST]
        lengths = np.array([len(residues) for residues in kept])
        return cls(np.concatenate(kept), offsets_of(lengths), np.minimum(lengths, LONGEST_COUNTED).cumsum())

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Windows, padded to one length. Some are from the start, and begin with a methionine."""
        rows = np.searchsorted(self.cumulative_weights, random.random(count) * self.cumulative_weights[-1])
        whole = self.offsets[rows + 1] - self.offsets[rows]
        lengths = np.minimum(random.integers(SHORTEST, LONGEST + 20, count).clip(max=LONGEST), whole)
        is_start = random.random(count) < N_TERMINAL_SHARE
        starts = self.offsets[rows] + random.integers(whole - lengths + 1) * ~is_start
        windows = self.residues.take(starts[:, None] + np.arange(LONGEST), mode="clip")
        windows[is_start, 0] = RESIDUES.index("M")
        return np.where(np.arange(LONGEST) < lengths[:, None], windows, NO_RESIDUE)


def translated(codes: np.ndarray) -> np.ndarray:
    """Without its stops, so that non-coding sequence gives windows as long as a protein's."""
    residues = ROW_OF_CODON[
        (codes[: len(codes) // 3 * 3] & 3).reshape(-1, 3) @ np.array([16, 4, 1], np.uint8)
    ]
    return residues[residues != NO_RESIDUE]


def _pools(examples: Examples, proteins: SequenceBatch) -> list[Peptides]:
    """Curated proteins and translated CDSs; then lncRNAs with 3' UTRs, and the other frames of CDSs."""
    records = np.split(examples.batch.codes, examples.batch.offsets[1:-1])
    mrnas = [(records[row], *examples.cds[row]) for row in np.flatnonzero(examples.trust > 0)]
    cdss = [codes[start:end] for codes, start, end in mrnas]
    noncoding = [records[row] for row in np.flatnonzero(~examples.is_coding)]
    noncoding += [codes[end : end + 900] for codes, _, end in mrnas]
    shifted = (cds[1 + n % 5 :] if n % 5 < 2 else 3 - cds[::-1][n % 5 - 2 :] for n, cds in enumerate(cdss))
    return [
        Peptides.of(map(translated, np.split(proteins.codes, proteins.offsets[1:-1]))),
        Peptides.of(map(translated, cdss)),
        Peptides.of(translated(codes[frame:]) for codes in noncoding for frame in range(3)),
        Peptides.of(map(translated, shifted)),
    ]


def fit_protein_network(examples: Examples, proteins: SequenceBatch, seed: int) -> np.ndarray:
    """`proteins` are back-translated. The result is a model's `protein_network`."""
    random = np.random.default_rng(seed)
    pools = _pools(examples, proteins)
    counts = BATCH * np.array([2, 2, 3, 1]) // 8
    truth = torch.arange(BATCH) < BATCH // 2
    one_hot = torch.eye(NO_RESIDUE + 1)[:, :NO_RESIDUE]

    def loss(_backend, weights, _rows):
        windows = np.concatenate(
            [pool.draw(count, random) for pool, count in zip(pools, counts, strict=True)]
        )
        residues = one_hot[torch.from_numpy(windows).long()].transpose(1, 2)
        units = torch.conv1d(residues, weights["taps"], padding=WINDOW // 2).relu()
        log_odds = (units * residues.sum(1, keepdim=True)).sum(2) @ torch.from_numpy(SIGNS)
        return torch.nn.functional.binary_cross_entropy_with_logits(log_odds, truth.float())

    start = {"taps": random.normal(0, 0.01, (UNITS, NO_RESIDUE, WINDOW)).astype(np.float32)}
    schedule = Schedule(1, 1, 0.002, annealed=True, weight_decay=0.01)
    taps = optimise(start, loss, lambda _: np.arange(STEPS), schedule, random, "the protein network")["taps"]
    weights = np.zeros(SHAPE, np.int16)
    weights[:NO_RESIDUE] = (SCALE * taps[:, :, ::-1]).transpose(1, 2, 0).reshape(NO_RESIDUE, -1).round()
    return weights
