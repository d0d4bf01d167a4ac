"""The Class Similarity Network paper's experiments, with nucsift's features and training loop."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from timing import print_table
from transcript_data import parser_for, read_split

from nucsift import defaults
from nucsift.coding.csn import network as csn
from nucsift.coding.csn.features import longest_orfs, paper_features
from nucsift.coding.nn.layers import PREDICTION, dense
from nucsift.coding.training import paper
from nucsift.coding.training.folds import assign_folds
from nucsift.coding.transcripts import without_tails
from nucsift.core.arrays import sigmoid
from nucsift.core.parallel import one_blas_thread

PATHS = {"z2": ["z2"], "z3": ["z3"], "z2 + z3": ["z2", "z3"]}


def plain_cnn(backend, weights, features, references, paths):
    """The same layers, with nothing subtracted."""
    x = csn.convolve(backend, weights, "input", features)
    return backend.xp.concat([csn.class_node(backend, weights, name, x, paths) for name in csn.CLASSES])


def siamese(backend, weights, features, references):
    """One embedding for all three inputs. A node falls with the Euclidean distance to its reference."""

    def embed(x):
        convolved = backend.dropout(csn.convolve(backend, weights, "input", x), 0.2)
        return backend.relu(dense(backend, weights, "positive.z1", convolved))

    own = embed(features)
    distances = [backend.xp.sqrt(((own - embed(other)) ** 2).sum(0) + 1e-9)[None] for other in references]
    return sigmoid(weights["positive.z2.bias"] - backend.xp.concat(distances), backend.xp)


def prepare(data_folder, size):
    """Features of `size` human transcripts, and of all those of a fifth of the genes."""
    data, species = read_split(data_folder, "train")
    data = data.take(np.flatnonzero(species == "human"))
    transcripts = without_tails(data.batch)
    folds = assign_folds(transcripts, data.genes, 0)
    chosen = np.random.default_rng(0).choice(np.flatnonzero(folds >= 2), size, replace=False)
    tensors, features = paper.fit_features(transcripts.select(chosen), data.is_coding[chosen])
    held_out = transcripts.select(np.flatnonzero(folds < 2))
    raw = paper_features(held_out, longest_orfs(held_out), tensors["kmer_bias"], tensors["start_bias"])
    return (
        features,
        data.is_coding[chosen],
        (raw - tensors["feature_mean"]) * tensors["feature_scale"],
        data.is_coding[folds < 2],
    )


def plot(results, path):
    figure = Figure(figsize=(7.5, 0.32 * len(results) + 0.8), layout="constrained")
    axes = figure.subplots()
    for place, runs in enumerate(results.values()):
        axes.plot(runs[:, 0], np.full(len(runs), place), "o", color="#0072b2", alpha=0.5)
        axes.plot(runs[:, 0].mean(), place, "|", color="#d55e00", markersize=16, markeredgewidth=2)
    axes.set_yticks(range(len(results)), results)
    axes.set(xlabel="Validation accuracy, % (dots: runs; bar: mean)", ylim=(len(results) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    figure.savefig(path, dpi=110)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--size", type=int, default=6000, help="training transcripts")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--plots", type=Path, default=Path("docs/images"))
    options = parser.parse_args()
    features, is_coding, held_out, truth = prepare(options.data, options.size)
    print(
        f"{len(features):,} to train on, {is_coding.sum():,} of them mRNAs; {len(truth):,} to validate on\n"
    )

    def run(seed, network=paper.similarity_network, redraw_every=None, reference_random=None):
        random = np.random.default_rng(seed)
        weights = paper.fit_network(
            features,
            is_coding,
            defaults.EPOCHS["csn-paper"],
            redraw_every,
            random,
            network,
            "",
            reference_random,
        )
        positive, negative = network(PREDICTION, weights, held_out.T, paper.class_means(features, is_coding))
        right = (positive > negative) == truth
        return 100 * np.array([right.mean(), right[truth].mean(), right[~truth].mean()])

    def repeat(**settings):
        return np.array([run(seed, **settings) for seed in range(options.runs)])

    networks = {
        f"{name}, {label}": repeat(network=partial(network, paths=paths))
        for label, paths in PATHS.items()
        for name, network in (("CSN", paper.similarity_network), ("Plain CNN", plain_cnn))
    } | {"Siamese": repeat(network=siamese)}
    references = {
        "Ten draws, one seed": np.array(
            [run(0, reference_random=np.random.default_rng(100 + n)) for n in range(10)]
        )
    }
    references |= {
        f"Redrawn every {epochs} epochs": repeat(redraw_every=epochs) for epochs in (5, 10, 15, 20)
    }
    options.plots.mkdir(parents=True, exist_ok=True)
    for name, results in (("networks", networks), ("references", references)):
        plot(results, options.plots / f"csn-{name}.png")
        print_table(
            [name.title(), "Accuracy, %", "Sensitivity, %", "Specificity, %", "Range of accuracy"],
            (
                [
                    label,
                    *(f"{v.mean():.2f} ± {v.std(ddof=1):.2f}" for v in runs.T),
                    f"{runs[:, 0].min():.2f} to {runs[:, 0].max():.2f}",
                ]
                for label, runs in results.items()
            ),
        )


if __name__ == "__main__":
    with one_blas_thread():
        main()
