"""From labelled transcripts to a model, with its held-out figures."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nucsift import __version__, defaults
from nucsift.coding.calls import make_calls
from nucsift.coding.csn.model import PaperModel
from nucsift.coding.default.model import DefaultModel
from nucsift.coding.inputs import Records, reasons_not_to_score
from nucsift.coding.labelled import Labelled, read_labelled
from nucsift.coding.model import Model, probability_of
from nucsift.coding.model_file import load_model
from nucsift.coding.reading import Reading, check_reading, learn_reading
from nucsift.coding.training import augmentation, default, paper
from nucsift.coding.training.artefacts import find_artefacts, require_orfs
from nucsift.coding.training.examples import make_examples
from nucsift.coding.training.folds import FOLDS, assign_folds
from nucsift.coding.transcripts import without_tails
from nucsift.core.arrays import Bools, Doubles, Floats, Ints
from nucsift.core.errors import NucsiftError, UsageError, require_choice
from nucsift.core.metrics import balanced_error, calibration_error
from nucsift.core.parallel import one_blas_thread
from nucsift.core.sequences import SequenceBatch
from nucsift.io.files import PathLike
from nucsift.io.sources import Sequences

MIN_PER_CLASS = 100  # Ten for each fold.
log = logging.getLogger(__name__)


def train_model(
    coding: Sequences | None = None,
    noncoding: Sequences | None = None,
    *,
    annotation: Sequences | None = None,
    genome: PathLike | None = None,
    method: str = defaults.MODEL,
    base: PathLike | Model | None = defaults.MODEL,
    strand: str = defaults.AUTO,
    code: int | str = defaults.AUTO,
    epochs: int | None = None,
    redraw_every: int | None = None,
    seed: int = defaults.SEED,
    compare: bool = True,
    threads: int | None = None,
) -> Model:
    """Train a model on your own transcripts. It needs the `train` extra.

    Args:
        coding: mRNAs. With as many `noncoding` files as `coding` ones, each pair is one species.
        noncoding: lncRNAs. Without them, decoys are made from the mRNAs.
        annotation: GTF or GFF3 files whose biotypes give both classes, in place of the two above.
        genome: The FASTA file that annotations refer to.
        method: `default`, or `csn-paper` for the published network, which always starts afresh.
        base: The model to fine-tune, or None to start afresh.
        strand: As for `classify_transcripts`, like `code`. Both are learned from the mRNAs. With `both`, each
            transcript is turned to its likelier strand.
        epochs: By default 12, or 60 for `csn-paper`.
        redraw_every: For `csn-paper`, draw new references every so many epochs.
        seed: One seed gives one model, at any number of threads.
        compare: Also measure the shipped model on the held-out genes.
        threads: By default, all the CPUs that this process may use.

    Returns:
        The model. `provenance["held_out"]` has its figures on genes that were set aside.

    Raises:
        NucsiftError: An input cannot be used, or a class is too small.
    """
    _check_options(method, epochs, redraw_every, seed)
    check_reading(strand, code)
    if method == PaperModel.method and base not in (None, defaults.MODEL):
        raise UsageError("csn-paper always starts afresh; leave out --base")
    epochs = epochs or defaults.EPOCHS[method]
    start = _load_base(base) if method == DefaultModel.method else None
    random = np.random.default_rng(seed)
    data = _usable(read_labelled(coding, noncoding, annotation, genome))
    reading = learn_reading([data.mrnas()], strand, code)
    data = _oriented(data, reading)
    require_orfs(data, reading.code)
    for artefact in find_artefacts(data, reading.code):
        log.warning("%s", artefact)
    files = _describe_files(data)
    log.info("grouping transcripts by gene")
    folds = assign_folds(without_tails(data.batch), data.genes, seed)
    if has_decoys := bool(data.is_coding.all()):
        log.warning("no lncRNAs were given: decoys made from the mRNAs stand in, and flatter the figures")
        data, folds = _with_decoys(data, folds, reading.code, random)
    _require_both_classes(data.is_coding, folds)
    transcripts, species = without_tails(data.batch, reading.code), _species(data)
    with one_blas_thread():
        if method == PaperModel.method:
            rows = np.flatnonzero(folds != 0)
            held_out = np.flatnonzero(folds == 0)
            fitted = paper.fit_paper_model(
                transcripts.select(rows), data.is_coding[rows], epochs, redraw_every, seed
            )
            model: Model = PaperModel(fitted, {})
            log_odds = model.score(transcripts.select(held_out)).log_odds
        else:
            examples = make_examples(data.batch, data.is_coding, species, reading.code)
            tensors, held_out, log_odds = default.fit_default_model(
                examples, folds, start, epochs, seed, threads
            )
            model = DefaultModel(tensors, {})
        scores = {"new": log_odds}
        if compare:
            scores["shipped"] = load_model().score(transcripts.select(held_out)).log_odds
    model.provenance = {
        "nucsift_version": __version__,
        "base": start and start.identity,
        **reading.about,
        "epochs": epochs,
        "redraw_every": redraw_every,
        "seed": seed,
        "files": files,
        "decoys": has_decoys,
        "held_out": list(_figures(data, species, held_out, scores)),
    }
    return model


def _check_options(method: str, epochs: int | None, redraw_every: int | None, seed: int) -> None:
    require_choice("method", method, defaults.MODELS)
    if redraw_every is not None and method != PaperModel.method:
        raise UsageError("--redraw-every belongs to --method csn-paper")
    if seed < 0 or any(value is not None and value < 1 for value in (epochs, redraw_every)):
        raise UsageError("epochs and redraw_every must be at least 1, and the seed at least 0")


def _load_base(base: PathLike | Model | None) -> DefaultModel | None:
    model = None if base is None else load_model(base)
    if model is not None and not isinstance(model, DefaultModel):
        raise UsageError(f"{model.name} is a {model.method} model; only default models can be fine-tuned")
    return model


def _usable(data: Labelled) -> Labelled:
    if reasons := reasons_not_to_score(data.batch, without_tails(data.batch)):
        row, reason = next(iter(reasons.items()))
        log.warning("%d records are left out, such as %r (%s)", len(reasons), data.batch.ids[row], reason)
        data = data.take(np.delete(np.arange(len(data.batch)), list(reasons)))
    data = data.without_contradictions()
    mrnas, others = int(data.is_coding.sum()), int((~data.is_coding).sum())
    if mrnas < MIN_PER_CLASS or 0 < others < MIN_PER_CLASS:
        raise NucsiftError(
            f"{mrnas} mRNAs and {others} lncRNAs are too few; give {MIN_PER_CLASS} of each, or mRNAs alone"
        )
    return data


def _oriented(data: Labelled, reading: Reading) -> Labelled:
    """Unoriented transcripts, each on the strand that the shipped model would judge it by."""
    if reading.strand == "forward":
        return data
    calls = make_calls(Records(data.batch), load_model(), reading, defaults.CUTOFF)
    return replace(data, batch=data.batch.reverse_complement(calls.is_reverse))


def _require_both_classes(is_coding: Bools, folds: Ints) -> None:
    if any(len(np.unique(is_coding[rows])) < 2 for rows in (folds == fold for fold in range(FOLDS))):
        raise NucsiftError("the transcripts come from too few genes to hold some out; give more genes")


def _with_decoys(
    data: Labelled, folds: Ints, code: int, random: np.random.Generator
) -> tuple[Labelled, Ints]:
    """A decoy shares its mRNA's fold."""
    batch, parents = augmentation.decoys(
        make_examples(data.batch, data.is_coding, data.sources, code), random
    )
    is_coding = np.arange(len(folds) + len(batch)) < len(folds)
    both = SequenceBatch.concatenate([data.batch, batch])
    labelled = Labelled(both, is_coding, (~is_coding).astype(np.int64), ["all", "decoys"], [None] * len(both))
    return labelled, np.concatenate([folds, folds[parents]])


def _species(data: Labelled) -> Ints:
    """The n-th file of each class is one species, if the classes have equally many."""
    coding, noncoding = (
        np.unique(data.sources[rows], return_inverse=True) for rows in (data.is_coding, ~data.is_coding)
    )
    species = np.zeros(len(data.batch), np.int64)
    if len(coding[0]) == len(noncoding[0]):
        species[data.is_coding] = coding[1]
        species[~data.is_coding] = noncoding[1]
    return species


def _describe_files(data: Labelled) -> list[dict[str, Any]]:
    sources, firsts, counts = np.unique(data.sources, return_index=True, return_counts=True)
    return [
        {"name": data.source_names[source], "coding": bool(data.is_coding[first]), "records": int(count)}
        for source, first, count in zip(sources, firsts, counts, strict=True)
    ]


def _figures(
    data: Labelled, species: Ints, held_out: Ints, scores: dict[str, Floats]
) -> Iterator[dict[str, Any]]:
    subsets = {"all": np.ones(len(held_out), np.bool_)}
    for number in range(species.max() + 1 if species.any() else 0):
        subsets[data.source_names[data.sources[species == number][0]]] = species[held_out] == number
    for name, rows in subsets.items():
        truth = data.is_coding[held_out][rows]
        if truth.any() and not truth.all():
            figures = {model: _errors(truth, probability_of(scores[model][rows])) for model in scores}
            yield {"set": name, "records": len(truth), **figures}


def _errors(truth: Bools, probability: Doubles) -> dict[str, float]:
    return {
        "error": balanced_error(truth, probability >= 0.5),
        "calibration_error": calibration_error(truth, probability),
    }
