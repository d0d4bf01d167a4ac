"""Fit the default model of `nucsift outgroups` on planted sets. It needs PyTorch, and about 20 minutes.

    PYTHONPATH=benchmarks python training/outgroups_fit.py DATA

Each network has one member for each fold of families, fitted without that fold. The next round, the cut
and the null distributions are all fitted on scores that a set got from the member that never saw it.
"""

import argparse
import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from outgroups_tasks import PlantedSet
from outgroups_training_sets import SHARES, training_records, training_sets

from nucsift.barcodes.outgroups.default.isolation import Evidence, Ingroup
from nucsift.barcodes.outgroups.default.model import FORMAT_VERSION, MODEL_PATH, OutgroupModel, as_matrix
from nucsift.barcodes.outgroups.default.scores import FIRST_ODDS, ROUNDS, TRUSTED_ODDS, draw_panel
from nucsift.barcodes.outgroups.default.thresholds import MAX_CUTS, candidate_cuts
from nucsift.barcodes.outgroups.regions import Region, find_regions
from nucsift.core.sequences import SequenceBatch

FOLDS = 4
FALSE_FLAG_COST = 20
"""Flagging 1 / FALSE_FLAG_COST of a clean set is as bad as missing every intruder of another."""
NULL_RECORDS = 20
"""Smaller sets are left out of the null distributions."""

Arrays = dict[str, np.ndarray]


@dataclass
class Example:
    """An aligned set. `foreign`, `copies` and `odds` have one entry for each sequence that is judged."""

    region: Region
    is_foreign: np.ndarray
    fold: int
    foreign: np.ndarray
    copies: np.ndarray
    odds: np.ndarray


def training_examples(data: Path, count: int) -> list[Example]:
    sources = {name: training_records(data, name) for name in SHARES}
    return aligned_examples(training_sets(sources, count, seed=1))


def aligned_examples(sets: Iterable[PlantedSet]) -> list[Example]:
    examples = []
    for planted in sets:
        batch = SequenceBatch.from_strings(*zip(*planted.sequences, strict=True))
        regions = find_regions(batch, np.arange(len(batch)), np.ones(len(batch), bool), threads=1)
        if regions:
            region = replace(regions[0], profile=None)
            fold = zlib.crc32(planted.family.encode()[::-1]) % FOLDS
            examples.append(Example(region, np.array(planted.foreign)[region.rows], fold, *[np.empty(0)] * 3))
    return examples


def within_set(example: Example) -> Evidence:
    members, panel, itself = draw_panel(example.region)
    foreign = np.bincount(example.region.uniques, example.is_foreign) / example.region.copies
    example.foreign, example.copies = foreign[members], panel.copies
    odds = example.odds if len(example.odds) else np.full(len(members), FIRST_ODDS)
    return Ingroup(panel, itself, odds).evidence(itself, odds)


def against_reference(example: Example) -> Evidence:
    """A fifth of the ingroup, and the intruders, against the rest of the ingroup."""
    members = np.flatnonzero(~example.is_foreign)
    is_training = np.isin(np.arange(len(example.is_foreign)), np.delete(members, np.s_[::5]))
    _, panel, itself = draw_panel(replace(example.region, is_training=is_training))
    queries = example.region.alignment.take(example.region.uniques[~is_training])
    comparison = panel.compare(queries.sites, queries.is_related, np.full(len(queries.sites), -1))
    example.foreign, example.copies = example.is_foreign[~is_training] * 1.0, np.ones(len(queries.sites))
    ingroup = Ingroup(panel, itself, np.full(len(panel.copies), TRUSTED_ODDS))
    return ingroup.evidence(comparison, np.full(len(queries.sites), TRUSTED_ODDS))


def fit_scorer(
    name: str, examples: list[Example], describe: Callable[[Example], Evidence], unused: str
) -> Arrays:
    """Fit one network, without the inputs whose names match `unused`, and give each set new odds."""
    random = np.random.default_rng(0)
    matrices, parts = [], []
    for example in examples:
        evidence = describe(example)
        matrices.append(as_matrix(evidence))
        chance = _chance_of_use(example, evidence["distance below top"])
        used = random.random(len(chance)) < chance
        # A member that does not even align with its family is more likely misfiled than a lesson.
        used &= (example.foreign > 0) | (evidence["unrelated"] == 0)
        # Sets count about equally, as they do in the benchmark.
        weights = example.copies / chance / (example.copies @ (example.foreign + 0.03) + 2)
        parts.append(
            (matrices[-1][used], example.foreign[used], weights[used], np.full(used.sum(), example.fold))
        )
    inputs, labels, weights, folds = (
        torch.tensor(np.concatenate(p), dtype=torch.float32) for p in zip(*parts, strict=True)
    )
    is_used = torch.tensor([not (unused and re.search(unused, key)) for key in evidence])
    members = []
    for fold in range(FOLDS):
        rows = torch.where(folds != fold)[0]

        def loss(network: torch.nn.Module, standard: torch.Tensor, rows: torch.Tensor = rows) -> torch.Tensor:
            batch = rows[torch.randint(len(rows), (1024,))]
            odds = network(standard[batch] + 0.15 * torch.randn(len(batch), standard.shape[1]))[:, 0]
            return torch.nn.functional.binary_cross_entropy_with_logits(
                odds, labels[batch], weights[batch] / weights.mean()
            )

        members.append(
            _train(inputs, is_used, (48, 16), loss, steps=min(len(examples) // 2, 4500), seed=fold)
        )
    for example, matrix in zip(examples, matrices, strict=True):
        example.odds = _model(name, [members[example.fold]]).predict(name, dict(enumerate(matrix.T)))
    return dict(_model(name, members).arrays)


def _chance_of_use(example: Example, below_top: np.ndarray) -> np.ndarray:
    """Most records are easy, so only a sample of those is used, with a weight to make up for it."""
    hardness = 0.6 * (below_top <= np.quantile(below_top, 0.12))
    intruders = max(np.count_nonzero(example.foreign), 1)
    return np.minimum(np.where(example.foreign > 0, 25 / intruders, 20 / len(below_top) + hardness), 1)


def fit_cut(examples: list[Example]) -> Arrays:
    """Fit the choice of a cut to the F1 that it gives, and measure each set's odds from its cut."""
    options = []
    for example in examples:
        _, panel, itself = draw_panel(example.region)
        options.append(candidate_cuts(example.odds, panel, itself))
    inputs = torch.zeros(len(examples), MAX_CUTS, len(options[0][1]))
    gains = torch.zeros(len(examples), MAX_CUTS)
    exists = torch.tensor([[place < len(cuts) for place in range(MAX_CUTS)] for cuts, _ in options])
    inputs[exists] = torch.tensor(np.concatenate([as_matrix(evidence) for _, evidence in options]))
    gains[exists] = torch.tensor(
        np.concatenate([_gains(e, cuts) for e, (cuts, _) in zip(examples, options, strict=True)])
    ).float()

    def loss(network: torch.nn.Module, standard: torch.Tensor) -> torch.Tensor:
        batch = torch.randint(len(standard), (256,))
        log_chance = network(standard[batch])[..., 0].masked_fill(~exists[batch], -30).log_softmax(1)
        return -(log_chance.exp() * (gains[batch] - 0.02 * log_chance)).sum(1).mean()

    is_used = torch.ones(inputs.shape[2], dtype=torch.bool)
    model = _model(
        "cut",
        [
            _train(inputs, is_used, (32, 16), loss, steps=min(len(examples) // 4, 2500), seed=seed)
            for seed in range(FOLDS)
        ],
    )
    for example, (cuts, evidence) in zip(examples, options, strict=True):
        example.odds = example.odds - cuts[model.predict("cut", evidence).argmax()]
    return dict(model.arrays)


def _gains(example: Example, cuts: np.ndarray) -> np.ndarray:
    flagged = (example.odds > cuts[:, None]) * example.copies
    if example.foreign.any():
        return 2 * flagged @ example.foreign / (flagged.sum(axis=1) + example.copies @ example.foreign)
    return -np.minimum(FALSE_FLAG_COST * flagged.sum(axis=1) / max(example.copies.sum(), 60), 3)


def fit_null(name: str, examples: list[Example]) -> Arrays:
    """The tail of the ingroup's scores, with each set counting equally."""
    examples = [example for example in examples if len(example.is_foreign) >= NULL_RECORDS]
    scores = np.concatenate([example.odds for example in examples])
    members = [example.copies * (1 - example.foreign) for example in examples]
    weights = np.concatenate([copies / copies.sum() for copies in members])
    log_tails = np.append(np.linspace(0, -0.9, 10), np.linspace(-1, np.log(1e-4), 34))
    points = np.quantile(scores, 1 - np.exp(log_tails), weights=weights, method="inverted_cdf")
    return {
        f"{name}.null.scores": points + 1e-6 * np.arange(len(points)),
        f"{name}.null.log_tails": log_tails,
    }


def _train(
    inputs: torch.Tensor,
    is_used: torch.Tensor,
    hidden: tuple[int, ...],
    loss: Callable,
    steps: int,
    seed: int,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each layer's weights and bias, with the standardising of the inputs folded into the first."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    flat = inputs.flatten(0, -2)
    mean, scale = flat.mean(0), is_used * (flat.std(0) > 1e-4) / (flat.std(0) + 1e-3)
    linear = [torch.nn.Linear(*sizes) for sizes in pairwise((len(mean), *hidden, 1))]
    network = torch.nn.Sequential(*[part for layer in linear for part in (layer, torch.nn.SiLU())][:-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=steps)
    standard = (inputs - mean) * scale
    for _ in range(steps):
        optimiser.zero_grad()
        loss(network, standard).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        linear[0].weight *= scale
        linear[0].bias -= linear[0].weight @ mean
    return [(layer.weight.detach().numpy().T, layer.bias.detach().numpy()[None]) for layer in linear]


def _model(name: str, members: list[list[tuple[np.ndarray, np.ndarray]]]) -> OutgroupModel:
    return OutgroupModel(
        {
            f"{name}.{part}.{depth}": np.ascontiguousarray([member[depth][index] for member in members])
            for depth in range(len(members[0]))
            for index, part in enumerate(("weights", "bias"))
        }
    )


def fit_within_set(examples: list[Example], unused: str = "") -> Arrays:
    arrays: Arrays = {}
    for example in examples:
        example.odds = np.empty(0)
    rounds = []
    for name in ROUNDS:
        arrays |= fit_scorer(name, examples, within_set, unused)
        rounds.append([example.odds for example in examples])
    for example, *odds in zip(examples, *rounds, strict=True):
        example.odds = np.mean(odds, axis=0)
    arrays |= fit_cut(examples)
    return arrays | fit_null("set", [example for example in examples if not example.is_foreign.any()])


def fit_reference(examples: list[Example]) -> Arrays:
    examples = [example for example in examples if np.count_nonzero(~example.is_foreign) > 5]
    return fit_scorer("reference", examples, against_reference, "") | fit_null("reference", examples)


def save(arrays: Arrays, path: Path) -> None:
    provenance = (
        "Fitted by training/outgroups_fit.py on sets planted from BOLD, GenBank, MitoFish and CBS records."
    )
    path.write_bytes(
        safetensors.numpy.save(arrays, {"format_version": FORMAT_VERSION, "provenance": provenance})
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds barcodes/")
    parser.add_argument("--sets", type=int, default=11000)
    parser.add_argument("-o", "--output", type=Path, default=MODEL_PATH)
    options = parser.parse_args()
    examples = training_examples(options.data, options.sets)
    save(fit_within_set(examples) | fit_reference(examples), options.output)


if __name__ == "__main__":
    main()
