"""Comparing models and other tools on transcripts whose class is known."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nucsift import defaults
from nucsift.coding.classify import classify_transcripts
from nucsift.coding.labelled import Labelled, read_labelled
from nucsift.coding.model import Model
from nucsift.coding.model_file import load_model
from nucsift.coding.reading import Reading, check_reading, learn_reading
from nucsift.core import metrics
from nucsift.core.arrays import Bools, Doubles
from nucsift.core.errors import NucsiftError, UsageError, require_probability
from nucsift.core.table import Table
from nucsift.io.files import PathLike, display_name
from nucsift.io.peer_calls import PeerCall, read_calls
from nucsift.io.sources import Sequences

log = logging.getLogger(__name__)


class _Classifier(NamedTuple):
    name: str
    probability: Doubles
    called: Bools


def evaluate_models(
    coding: Sequences | None = None,
    noncoding: Sequences | None = None,
    *,
    annotation: Sequences | None = None,
    genome: PathLike | None = None,
    models: Sequence[PathLike | Model] = (defaults.MODEL,),
    calls: Sequence[PathLike] = (),
    strand: str = defaults.AUTO,
    code: int | str = defaults.AUTO,
    reads: str = defaults.AUTO,
    cutoff: float = defaults.CUTOFF,
    cpat_cutoff: float | None = None,
    threads: int | None = None,
) -> Table:
    """Measure models, and other tools' calls, against known classes.

    Args:
        coding: mRNAs.
        noncoding: lncRNAs.
        annotation: GTF or GFF3 files whose biotypes give both classes, in place of the two above.
        genome: The FASTA file that annotations refer to.
        models: Names, files or loaded models.
        calls: Tables from CPAT, CPC2 or `nucsift coding`. A record that one lacks counts as non-coding.
        strand: As for `classify_transcripts`, like `code` and `reads`. They are learned from the mRNAs.
        cutoff: The least probability that a model calls coding.
        cpat_cutoff: The same for CPAT's tables, which hold no label. By default its human cutoff.
        threads: By default, all the CPUs that this process may use.

    Returns:
        One row for each model and metric: `model`, `metric`, `value`, and `low` and `high`, the 95%
        interval. Each model after the first also has McNemar's test against the first.

    Raises:
        NucsiftError: A class is empty, a sequence is in both classes, or an input cannot be used.
    """
    if isinstance(models, str) or isinstance(calls, str) or not (models or calls):
        raise UsageError("give a list of models, or of tables of calls")
    if annotation is None and noncoding is None:
        raise UsageError("give both classes: --coding and --noncoding, or an --annotation with its --genome")
    check_reading(strand, code, reads)
    require_probability("cutoff", cutoff)
    require_probability("CPAT cutoff", cpat_cutoff or 0)
    if cutoff != defaults.CUTOFF and not models:
        raise UsageError("cutoff applies to models, and none was given; a table has its own labels")
    loaded = [load_model(model) for model in models]
    tables = [(display_name(path), read_calls(path)) for path in calls]
    if cpat_cutoff is not None and not any(_lacks_labels(table) for _, table in tables):
        raise UsageError("--cpat-cutoff applies to CPAT's table; give one with --calls, or leave it out")
    data = _checked(read_labelled(coding, noncoding, annotation, genome))
    reading = learn_reading([data.mrnas()], strand, code, reads)
    classifiers = [_run_model(model, data, reading, cutoff, threads) for model in loaded]
    classifiers += [_look_up(name, table, data.batch.ids, cpat_cutoff) for name, table in tables]
    truth = data.is_coding
    rows = [(one.name, *row) for one in classifiers for row in _measure(truth, one, classifiers[0])]
    names, metric_names, *numbers = zip(*rows, strict=True)
    columns = {"model": list(names), "metric": list(metric_names)}
    curves = [
        (
            one.name,
            metrics.ranking_curves(truth, one.probability),
            metrics.calibration_curve(truth, one.probability),
        )
        for one in classifiers
    ]
    about = {
        "coding": int(truth.sum()),
        "noncoding": int((~truth).sum()),
        **reading.about,
        "models": [model.identity for model in loaded],
        "errors": [
            {"model": one.name, "error": metrics.balanced_error(truth, one.called)} for one in classifiers
        ],
    }
    figures = dict(zip(("value", "low", "high"), np.array(numbers), strict=True))
    return Table({**columns, **figures}, about, {"curves": curves}, "evaluate")


def _checked(data: Labelled) -> Labelled:
    for name, rows in (("coding", data.is_coding), ("non-coding", ~data.is_coding)):
        if not rows.any():
            raise NucsiftError(
                f"{data.source_names[0]}: the {name} class is empty; evaluation needs both classes"
            )
    if found := data.contradictions():
        raise NucsiftError(
            f"{data.describe(found[0])}; {len(found)} records are in both classes, so remove them"
        )
    return data


def _run_model(
    model: Model, data: Labelled, reading: Reading, cutoff: float, threads: int | None
) -> _Classifier:
    table = classify_transcripts(
        data.batch,
        model=model,
        strand=reading.strand,
        code=reading.code,
        reads=reading.reads,
        cutoff=cutoff,
        threads=threads,
    )
    if table.about["unscored"]:
        log.warning(
            "%s: %d unscored records count as its non-coding calls", model.name, table.about["unscored"]
        )
    return _Classifier(model.name, np.nan_to_num(table["probability"]), np.array(table["label"]) == "coding")


def _lacks_labels(calls: dict[str, PeerCall]) -> bool:
    return any(call.is_coding is None for call in calls.values())


def _look_up(name: str, calls: dict[str, PeerCall], ids: list[str], cpat_cutoff: float | None) -> _Classifier:
    # CPAT writes every id in capitals.
    keys = [record.upper() for record in ids] if all(record == record.upper() for record in calls) else ids
    repeated, times = Counter(keys).most_common(1)[0]
    if times > 1:
        raise NucsiftError(
            f"{name}: {times} records have the id {repeated!r}, so its calls are ambiguous; rename them"
        )
    absent = sum(key not in calls for key in keys)
    if absent == len(keys):
        raise NucsiftError(
            f"{name}: its ids, such as {next(iter(calls), '')!r}, match no record, such as {ids[0]!r}"
        )
    if absent:
        log.warning(
            "%s lacks %d of the %d records; they count as its non-coding calls", name, absent, len(keys)
        )
    if cpat_cutoff is None:
        cpat_cutoff = defaults.CPAT_CUTOFF
        if _lacks_labels(calls):
            log.warning(
                "%s has no labels: using CPAT's human cutoff, %s; see --cpat-cutoff", name, cpat_cutoff
            )
    found = [calls.get(key, PeerCall(0.0, False)) for key in keys]
    called = [probability >= cpat_cutoff if label is None else label for probability, label in found]
    return _Classifier(name, np.array([call.probability for call in found]), np.array(called))


def _measure(
    truth: Bools, classifier: _Classifier, first: _Classifier
) -> Iterator[tuple[str, float, float, float]]:
    estimates = metrics.call_metrics(truth, classifier.called) | metrics.ranking_metrics(
        truth, classifier.probability
    )
    yield from ((metric, *estimate) for metric, estimate in estimates.items())
    plain = {"calibration_error": metrics.calibration_error(truth, classifier.probability)}
    plain["error"] = metrics.balanced_error(truth, classifier.called)
    if classifier is not first:
        test = metrics.mcnemar(first.called == truth, classifier.called == truth)
        plain |= {f"mcnemar_{field}": value for field, value in test._asdict().items()}
    yield from ((metric, value, math.nan, math.nan) for metric, value in plain.items())
