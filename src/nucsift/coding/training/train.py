"""From labelled transcripts to a model, with its held-out figures."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nucsift import __version__, defaults
from nucsift.coding.calls import Settings, make_calls
from nucsift.coding.csn.model import PaperModel
from nucsift.coding.default.model import DefaultModel
from nucsift.coding.inputs import Records, reasons_not_to_score
from nucsift.coding.labelled import Labelled, read_labelled
from nucsift.coding.model import Model, probability_of
from nucsift.coding.model_file import load_model
from nucsift.coding.reading import Reading, check_reading, learn_reading
from nucsift.coding.training import augmentation, default, fine_tuning, paper
from nucsift.coding.training.artefacts import find_artefacts, require_orfs
from nucsift.coding.training.default import Fit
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
        noncoding: lncRNAs. Without them, a base only learns the new proteins, unless it misses many of them.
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
    check_reading(strand, code, "accurate")
    if method == PaperModel.method and base not in (None, defaults.MODEL):
        raise UsageError("csn-paper always starts afresh; leave out --base")
    epochs = epochs or defaults.EPOCHS[method]
    start = _load_base(base) if method == DefaultModel.method else None
    data = usable(read_labelled(coding, noncoding, annotation, genome))
    reading = learn_reading([data.mrnas()], strand, code, "accurate")
    data = _oriented(data, reading)
    require_orfs(data, reading.code)
    for artefact in find_artefacts(data, reading.code):
        log.warning("%s", artefact)
    log.info("grouping transcripts by gene")
    folds = assign_folds(without_tails(data.batch), data.genes, seed)
    fit = _Fitter(method, reading.code, epochs, redraw_every, seed, threads)
    with one_blas_thread():
        trained = fit.afresh(data, folds) if start is None else fit.from_base(start, data, folds)
        scores = {"new": trained.log_odds}
        if compare:
            scores["shipped"] = _log_odds(load_model(), data, trained.held_out, reading.code)
    provenance = {
        "nucsift_version": __version__,
        "base": start and start.identity,
        "kept_base": trained.kept_base,
        **reading.about,
        "epochs": epochs,
        "redraw_every": redraw_every,
        "seed": seed,
        "files": describe_files(data),
        "decoys": bool(data.is_coding.all()) and not trained.kept_base,
        "held_out": list(held_out_figures(data, _species(data), trained.held_out, scores)),
    }
    return (PaperModel if method == PaperModel.method else DefaultModel)(trained.tensors, provenance)


@dataclass(frozen=True)
class _Fitter:
    method: str
    code: int
    epochs: int
    redraw_every: int | None
    seed: int
    threads: int | None

    def afresh(self, data: Labelled, folds: Ints) -> Fit:
        """It keeps the shipped protein network, which was fitted to more proteins than one species has."""
        return self._fit(default.FromProteins(load_model().tensors["protein_network"]), data, folds)

    def from_base(self, base: DefaultModel, data: Labelled, folds: Ints) -> Fit:
        """Refit the base only if the transcripts can show that to be better. Else only add their words."""
        examples = make_examples(data.batch, data.is_coding, _species(data), self.code)
        cautious = fine_tuning.with_new_words(base, examples, folds)
        if data.is_coding.all():
            return self._fit(base, data, folds) if fine_tuning.misses_many(cautious) else cautious
        refitted = self._fit(base, data, folds)
        return refitted if fine_tuning.is_better(refitted, cautious, data.is_coding) else cautious

    def _fit(self, start: DefaultModel | default.FromProteins, data: Labelled, folds: Ints) -> Fit:
        records = len(folds)
        if data.is_coding.all():
            log.warning("no lncRNAs were given: decoys made from the mRNAs stand in for them")
            data, folds = _with_decoys(data, folds, self.code, np.random.default_rng(self.seed))
        _require_both_classes(data.is_coding, folds)
        if self.method == PaperModel.method:
            rows, held_out = np.flatnonzero(folds != 0), np.flatnonzero(folds == 0)
            transcripts = without_tails(data.batch, self.code).select(rows)
            tensors = paper.fit_paper_model(
                transcripts, data.is_coding[rows], self.epochs, self.redraw_every, self.seed
            )
            fit = Fit(tensors, held_out, _log_odds(PaperModel(tensors, {}), data, held_out, self.code))
        else:
            examples = make_examples(data.batch, data.is_coding, _species(data), self.code)
            fit = default.fit_default_model(examples, folds, start, self.epochs, self.seed, self.threads)
        is_real = fit.held_out < records  # Decoys cannot measure a model.
        return Fit(fit.tensors, fit.held_out[is_real], fit.log_odds[is_real])


def _log_odds(model: Model, data: Labelled, rows: Ints, code: int) -> Floats:
    return model.score(without_tails(data.batch, code).select(rows)).log_odds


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


def usable(data: Labelled) -> Labelled:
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
    calls = make_calls(Records(data.batch), Settings(load_model(), reading, defaults.CUTOFF))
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


def describe_files(data: Labelled) -> list[dict[str, Any]]:
    sources, firsts, counts = np.unique(data.sources, return_index=True, return_counts=True)
    return [
        {"name": data.source_names[source], "coding": bool(data.is_coding[first]), "records": int(count)}
        for source, first, count in zip(sources, firsts, counts, strict=True)
    ]


def held_out_figures(
    data: Labelled, species: Ints, held_out: Ints, scores: dict[str, Floats]
) -> Iterator[dict[str, Any]]:
    subsets = {"all": np.ones(len(held_out), np.bool_)}
    for number in range(species.max() + 1 if species.any() else 0):
        subsets[data.source_names[data.sources[species == number][0]]] = species[held_out] == number
    for name, rows in subsets.items():
        truth = data.is_coding[held_out][rows]
        if truth.any():
            figures = {model: _errors(truth, probability_of(scores[model][rows])) for model in scores}
            yield {"set": name, "records": len(truth), **figures}


def _errors(truth: Bools, probability: Doubles) -> dict[str, float]:
    missed = {"missed": float(np.mean(probability[truth] < 0.5))}
    if truth.all():
        return missed
    return missed | {
        "error": balanced_error(truth, probability >= 0.5),
        "calibration_error": calibration_error(truth, probability),
    }
