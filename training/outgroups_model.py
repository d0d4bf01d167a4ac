"""Fit the default model of `nucsift outgroups` to planted sets, and write it into the package.

    python training/outgroups_model.py DATA

It takes about a quarter of an hour on two cores. `--keep FOLDER` keeps the sets' evidence for further fits.
"""

import argparse
import pickle
import random
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, repeat
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from planted_sets import SOURCES, PlantedSet, Pool, planted_sets

from nucsift.barcodes.outgroups.default import network
from nucsift.barcodes.outgroups.default.evidence import Evidence, Ingroup
from nucsift.barcodes.outgroups.default.scores import TRUSTED
from nucsift.barcodes.outgroups.regions import Records, Region, find_regions
from nucsift.core.parallel import one_blas_thread
from nucsift.core.sequences import SequenceBatch

# Chosen on held-out families, where wider, deeper and longer fits gained under half a point.
WIDTH, MEMBERS, EPOCHS, BATCH_SETS = 48, 6, 10, 24
LEARNING_RATE, WEIGHT_DECAY = 0.004, 0.2
# Each set's distances are scaled by about this much, and its GC content moved, so that no family can be
# learned.
DISTANCE_NOISE, GC_NOISE = 0.15, 0.03
# Flagging 1% of a clean set costs as much as this many points of F1 in a planted one.
FALSE_FLAG_COST = 12
SETS, SHARDS = 16_000, 8


class Example(NamedTuple):
    """One planted set, by cluster.

    Attributes:
        inputs: The evidence, by name.
        sizes: Each cluster's weight in the ingroup; 0 for one that is judged against a reference.
        records: Its records that are judged.
        foreign: Those of them that were planted.
    """

    planted: tuple[str, str, str, str]
    inputs: Evidence
    sizes: np.ndarray
    records: np.ndarray
    foreign: np.ndarray


def examples_of(planted: PlantedSet, chance: random.Random) -> Iterator[tuple[str, Example]]:
    """The set by itself and, now and then, the rest of it against most of its members."""
    count, is_foreign = len(planted.sequences), np.array(planted.is_foreign)
    batch = SequenceBatch.from_strings([""] * count, planted.sequences)
    everyone = np.ones(count, np.bool_)
    regions = find_regions(Records(batch, everyone, ~everyone), np.arange(count), threads=1)
    if not regions:
        return
    region, name = regions[0], (planted.source, planted.rank, planted.kind, planted.taxon)
    is_foreign = is_foreign[region.rows]
    ingroup = Ingroup(region, planted.rank)
    clusters = np.zeros(len(region.copies), np.int64)
    clusters[ingroup.sampled] = ingroup.clusters
    is_sampled = np.isin(region.uniques, ingroup.sampled)
    records, foreign = (
        np.bincount(clusters[region.uniques], is_sampled * counted) for counted in (1, is_foreign)
    )
    yield "set", Example(name, ingroup.describe_clusters(), ingroup.sizes, records, foreign)

    # A reference lacks some whole clusters, as it lacks some species.
    kept = np.random.default_rng(chance.getrandbits(32)).random(len(records)) < chance.uniform(0.3, 0.9)
    is_training = ~is_foreign & kept[clusters[region.uniques]]
    if chance.random() < 0.5 and 5 <= is_training.sum() < len(is_training):
        yield "reference", _against_reference(name, _with_reference(region, is_training), is_foreign)


def _with_reference(region: Region, is_training: np.ndarray) -> Region:
    return Region(
        region.rows, is_training, region.is_reversed, region.uniques, region.sequences, region.alignment, None
    )


def _against_reference(name: tuple[str, str, str, str], region: Region, is_foreign: np.ndarray) -> Example:
    ingroup = Ingroup(region, name[1])
    queries = np.flatnonzero(region.copies == 0)[:: 1 + len(region.copies) // 150]
    clusters, others = ingroup.describe_others(region.alignment.take(queries))
    own, queries = ingroup.describe_clusters(), queries[clusters < 0]
    records, foreign = (
        np.append(0 * ingroup.sizes, np.bincount(region.uniques, counted)[queries])
        for counted in (None, is_foreign)
    )
    inputs = {key: np.append(own[key], others[key]) for key in own}
    return Example(name, inputs, np.append(ingroup.sizes, 0 * queries), records, foreign)


def make_examples(pools: dict[str, Pool], count: int, seed: int) -> list[tuple[str, Example]]:
    chance = random.Random(seed)
    with one_blas_thread():
        return [
            pair
            for planted in islice(planted_sets(pools, seed), count)
            for pair in examples_of(planted, chance)
        ]


class Batch(NamedTuple):
    """Several examples end to end. `members` says which set each cluster is in, with a row for each set."""

    inputs: torch.Tensor
    members: torch.Tensor
    shares: torch.Tensor
    records: torch.Tensor
    foreign: torch.Tensor

    @classmethod
    def of(cls, examples: list[Example], names: list[str]) -> "Batch":
        inputs = np.concatenate(
            [np.array([example.inputs[name] for name in names]).T for example in examples]
        )
        sizes, records, foreign = (
            np.concatenate(part) for part in zip(*(example[2:] for example in examples), strict=True)
        )
        members = np.repeat(np.eye(len(examples)), [len(example.sizes) for example in examples], axis=1)
        shares = np.array([members * (sizes > 0), members * sizes])
        arrays = inputs, members, shares / shares.sum(axis=2, keepdims=True), records, foreign
        return cls(*(torch.tensor(array, dtype=torch.float32) for array in arrays))


def loss(log_odds: torch.Tensor, batch: Batch) -> torch.Tensor:
    """Half log-loss, and half what users get: each planted set's F1, and each clean one's false flags."""
    members, records, foreign = batch.members, batch.records, batch.foreign
    share, weights = foreign / records.clamp(min=1), records**0.7
    weights = weights / ((members @ (weights * (share / 2 + 0.02)) + 2) @ members)
    log_loss = members @ (
        weights * torch.nn.functional.binary_cross_entropy_with_logits(log_odds, share, reduction="none")
    )
    probability = log_odds.sigmoid()
    flagged, planted = members @ (probability * records), members @ foreign
    missed = 1 - 2 * (members @ (probability * foreign)) / (planted + flagged + 1e-6)
    false_flags = FALSE_FLAG_COST * flagged / (members @ records).clamp(min=10)
    return (log_loss + torch.where(planted > 0, missed, false_flags)).mean() / 2


def fit_member(examples: list[Example], names: list[str], seed: int) -> dict[str, np.ndarray]:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    chance = random.Random(seed)
    examples = chance.sample(examples, len(examples))
    batches = [
        Batch.of(examples[start : start + BATCH_SETS], names) for start in range(0, len(examples), BATCH_SETS)
    ]
    sample = torch.cat([batch.inputs for batch in batches[::5]])
    mean, spread = sample.mean(dim=0), sample.std(dim=0) + 0.05
    shapes = {"input": (len(names), WIDTH), "output": (WIDTH, 1)}
    for layer in range(network.LAYERS):
        shapes |= {
            f"own{layer}": (WIDTH, WIDTH),
            f"set{layer}": (3 * WIDTH, WIDTH),
            f"update{layer}": (WIDTH, WIDTH),
        }
    weights = {
        f"{name}.weight": (2 * torch.rand(shape) - 1) / shape[0] ** 0.5 for name, shape in shapes.items()
    }
    weights |= {
        f"{name}.bias": torch.zeros(1, shape[1])
        for name, shape in shapes.items()
        if not name.startswith("set")
    }
    usual_log_odds = -3.0  # Added outside the weights, where their decay cannot reach it.
    parameters = [weight.requires_grad_() for weight in weights.values()]
    optimiser = torch.optim.AdamW(parameters, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, EPOCHS * len(batches), pct_start=0.15
    )
    is_distance = torch.tensor([name.startswith("distance") for name in names])
    own_noise = DISTANCE_NOISE / 2 * is_distance + GC_NOISE * torch.tensor(
        [name == "set: GC" for name in names]
    )
    for _ in range(EPOCHS):
        for batch in chance.sample(batches, len(batches)):
            sets = len(batch.members)
            noise = DISTANCE_NOISE * is_distance * torch.randn(sets, 1) + own_noise * torch.randn(
                sets, len(names)
            )

            def summarise(layer: int, states: torch.Tensor, batch: Batch = batch) -> torch.Tensor:
                return batch.members.T @ network.summary(torch, weights, layer, states, batch.shares)

            inputs = (batch.inputs + batch.members.T @ noise - mean) / spread
            optimiser.zero_grad()
            loss(network.forward(torch, weights, inputs, summarise) + usual_log_odds, batch).backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1)
            optimiser.step()
            schedule.step()
    with torch.no_grad():  # The first and last layers take over the scaling and the offset.
        weights["input.weight"] /= spread[:, None]
        weights["input.bias"] -= mean @ weights["input.weight"]
        weights["output.bias"] += usual_log_odds
    return {name: weight.detach().numpy() for name, weight in weights.items()}


def fit(examples: list[Example], names: list[str], members: int = MEMBERS) -> network.Model:
    """An ensemble that reads the named evidence, with the null distribution of the examples' clean sets."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        fitted = list(pool.map(fit_member, repeat(examples), repeat(names), range(members)))
    model = network.Model(names, {name: np.stack([member[name] for member in fitted]) for name in fitted[0]})
    return with_null(model, examples)


def with_null(model: network.Model, examples: list[Example]) -> network.Model:
    """Each clean set counts equally. The members that its reference holds count too, as never flagged."""
    clean = [example for example in examples if example.planted[2] == "clean" and example.records.any()]
    scores = np.concatenate([predict(model, example) for example in clean])
    shares = [one.records / (one.records.sum() + one.sizes[one.records == 0].sum()) for one in clean]
    weights = np.concatenate(shares) / len(clean)
    points = np.linspace(TRUSTED + 1, 15, 341)
    tails = np.array([weights[scores >= point].sum() for point in points])
    # A tail that falls strictly, to below the least alpha, makes the threshold of any alpha one score.
    log_tails = np.log(tails + 1e-5 * np.exp(-np.maximum(points, 0))) - 1e-5 * np.arange(1, len(points) + 1)
    log_tails[0] = 0
    return network.Model(model.inputs, {**model.tensors, "null.scores": points, "null.log_tails": log_tails})


def predict(model: network.Model, example: Example) -> np.ndarray:
    inside = example.sizes > 0
    _, judge = model.judge(
        {name: values[inside] for name, values in example.inputs.items()}, example.sizes[inside]
    )
    return judge(example.inputs)


def load_examples(
    data: Path, sets: int, keep: Path | None, *, held_out: bool = False
) -> dict[str, list[Example]]:
    """The examples of so many planted sets, for each use."""
    path = keep and keep / f"{'held_out' if held_out else 'training'}.{sets}.pickle"
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    pools = {
        name: Pool(data, name, held_out=held_out)
        for name, source in SOURCES.items()
        if source.share or held_out
    }
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        shards = pool.map(make_examples, repeat(pools), repeat(sets // SHARDS), range(SHARDS))
        pairs = [pair for shard in shards for pair in shard]
    examples = {use: [example for own, example in pairs if own == use] for use in ("set", "reference")}
    if path:
        path.write_bytes(pickle.dumps(examples))
    return examples


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds barcodes/")
    parser.add_argument("--sets", type=int, default=SETS)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    examples = load_examples(options.data, options.sets, options.keep)
    names = list(examples["set"][0].inputs)
    models = {
        "set": fit(examples["set"], names),
        "reference": fit(examples["reference"], names, MEMBERS // 3),
    }
    network.MODEL_PATH.write_bytes(network.serialise(models, {"sets": options.sets}))


if __name__ == "__main__":
    main()
