"""Training as the Class Similarity Network paper describes it."""

from collections.abc import Callable, Sequence

import numpy as np

from nucsift.coding.csn import network as csn
from nucsift.coding.csn.features import BIAS_PLACES, KMER_OFFSETS, composition, longest_orfs, paper_features
from nucsift.coding.csn.model import MEMBERS
from nucsift.coding.nn.layers import Array, Backend, Weights
from nucsift.coding.training.loop import Schedule, initial_weights, optimise, stack_members, standardisation
from nucsift.coding.transcripts import Transcripts
from nucsift.core.arrays import Bools, Doubles, Floats, Ints
from nucsift.core.sequences import MISSING

Network = Callable[[Backend, Weights, Array, Sequence[Array]], Array]
"""Features and the two references in; the positive and the negative node out."""


def fit_paper_model(
    transcripts: Transcripts, is_coding: Bools, epochs: int, redraw_every: int | None, seed: int
) -> dict[str, Floats]:
    """The tensors of a `PaperModel`."""
    tensors, features = fit_features(transcripts, is_coding)
    members = [
        fit_network(features, is_coding, epochs, redraw_every, random, name=f"network {number} of {MEMBERS}")
        for number, random in enumerate(np.random.default_rng(seed).spawn(MEMBERS), 1)
    ]
    return tensors | stack_members(members)


def fit_features(transcripts: Transcripts, is_coding: Bools) -> tuple[dict[str, Floats], Floats]:
    """Fit the tables and the scaling; return them with the scaled features."""
    orfs = longest_orfs(transcripts)
    in_orfs = transcripts._replace(
        starts=transcripts.starts + orfs[:, 0], stops=transcripts.starts + orfs[:, 1]
    )
    classes = np.flatnonzero(is_coding), np.flatnonzero(~is_coding)
    kmer_bias = np.array(
        [
            np.subtract(*(_log_kmer_shares(part.select(rows)) for rows in classes))
            for part in (transcripts, in_orfs)
        ],
        np.float32,
    )
    start_shares = (_log_start_shares(transcripts.select(rows), orfs[rows]) for rows in classes)
    start_bias = np.subtract(*start_shares).astype(np.float32)
    features = paper_features(transcripts, orfs, kmer_bias, start_bias)
    mean, scale = standardisation(features)
    features = (features - mean) * scale
    tensors = {
        "kmer_bias": kmer_bias,
        "start_bias": start_bias,
        "feature_mean": mean,
        "feature_scale": scale,
        "class_means": class_means(features, is_coding),
    }
    return tensors, features


def class_means(features: Floats, is_coding: Bools) -> Floats:
    means = [features[rows].mean(axis=0, dtype=np.float64) for rows in (is_coding, ~is_coding)]
    return np.array(means, np.float32)[:, :, None]


def similarity_network(
    backend: Backend,
    weights: Weights,
    features: Array,
    references: Sequence[Array],
    paths: Sequence[str] = csn.DENSE_PATHS,
) -> Array:
    return csn.similarities(
        backend, weights, features, csn.convolve_references(backend, weights, references), paths
    )


def fit_network(
    features: Floats,
    is_coding: Bools,
    epochs: int,
    redraw_every: int | None,
    random: np.random.Generator,
    network: Network = similarity_network,
    name: str = "network",
    reference_random: np.random.Generator | None = None,
) -> dict[str, Floats]:
    """Pair each row with a random member of each class, once or every few epochs; fit by squared error."""
    classes = np.flatnonzero(is_coding), np.flatnonzero(~is_coding)
    targets = np.array([is_coding, ~is_coding], np.float32)
    partners = np.empty((2, len(features)), np.int64)
    pairing = reference_random or random.spawn(1)[0]

    def draw_rows(epoch: int) -> Ints:
        if epoch % (redraw_every or epochs) == 0:
            partners[:] = [pairing.choice(members, len(features)) for members in classes]
        return random.permutation(len(features))

    def loss(backend: Backend, weights: Weights, rows: Ints) -> Array:
        own, *references = (
            backend.xp.asarray(features[chosen].T.copy()) for chosen in (rows, *partners[:, rows])
        )
        nodes = network(backend, weights, own, references)
        return ((nodes - backend.xp.asarray(targets[:, rows])) ** 2).mean()

    start = initial_weights(csn.shapes(features.shape[1]), random)
    return optimise(start, loss, draw_rows, Schedule(epochs), random, name)


def _log_kmer_shares(transcripts: Transcripts) -> Doubles:
    # One more transcript, with every k-mer equally often, keeps unseen k-mers finite.
    tables = [table + 1 / len(table) for table in np.split(composition(transcripts), KMER_OFFSETS[1:])]
    return np.concatenate([np.log(table / table.sum()) for table in tables])


def _log_start_shares(transcripts: Transcripts, orfs: Ints) -> Doubles:
    counts = np.ones((len(BIAS_PLACES), 4))
    for index, shift in enumerate(BIAS_PLACES):
        places = transcripts.starts + orfs[:, 0] + shift
        inside = (orfs[:, 1] > 0) & (places >= transcripts.starts) & (places < transcripts.stops)
        counts[index] += np.bincount(transcripts.codes[places[inside]], minlength=MISSING + 1)[:MISSING]
    shares: Doubles = np.log(counts / counts.sum(axis=1, keepdims=True))
    return shares
