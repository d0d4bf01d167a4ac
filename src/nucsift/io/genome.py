"""Splicing transcripts out of a genome, in one pass and with no index."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from nucsift.core.arrays import Bytes, Ints
from nucsift.core.errors import NucsiftError, some
from nucsift.core.sequences import SequenceBatch, copy_spans, offsets_of
from nucsift.io.annotations.model import TranscriptModel
from nucsift.io.fasta import CHUNK_BYTES, read_pieces
from nucsift.io.files import PathLike, display_name, open_input


def spliced_batches(
    models: Sequence[TranscriptModel], genome: PathLike
) -> Iterator[tuple[SequenceBatch, Sequence[TranscriptModel]]]:
    """Each model's sequence from 5' to 3', in the models' order. Unstranded ones read as `+`."""
    lengths = [0 if model.problem else sum(end - start for start, end in model.exons) for model in models]
    names = [model.id for model in models]
    letters = _splice([model for model in models if not model.problem], genome)
    whole = SequenceBatch(names, letters, offsets_of(lengths), headers_are_ids=True)
    for row, model in enumerate(models):
        if model.strands and not model.problem:
            _turn_exons(letters[whole.offsets[row] : whole.offsets[row + 1]], model)
    remaining = iter(models)
    for batch in whole.split(CHUNK_BYTES):
        part = list(islice(remaining, len(batch)))
        is_reverse = [model.strand == "-" and not model.strands for model in part]
        yield batch.reverse_complement(np.array(is_reverse)), part


def _turn_exons(letters: Bytes, model: TranscriptModel) -> None:
    exons = SequenceBatch(
        list(model.strands), letters, offsets_of([end - start for start, end in model.exons])
    )
    letters[:] = exons.reverse_complement(np.array([strand == "-" for strand in model.strands])).letters


def _splice(models: Sequence[TranscriptModel], genome: PathLike) -> Bytes:
    positions = chain.from_iterable(chain.from_iterable(model.exons for model in models))
    starts, ends = np.fromiter(positions, np.int64).reshape(-1, 2).T
    targets = offsets_of(ends - starts)
    exons_on = _exons_by_chromosome(models, starts)
    letters = np.empty(targets[-1], np.uint8)
    sizes: dict[str, int] = {}
    name = display_name(genome)
    with open_input(genome) as stream:
        for chromosome, position, piece in read_pieces(stream, name):
            if position == 0:
                if chromosome in sizes and chromosome in exons_on:
                    raise NucsiftError(
                        f"{name}: two sequences are named {chromosome!r}; remove or rename one"
                    )
                exons = exons_on.get(chromosome, np.empty(0, np.int64))
                sorted_starts, reach = starts[exons], np.maximum.accumulate(ends[exons])
            sizes[chromosome] = end = position + len(piece)
            near = exons[np.searchsorted(reach, position, "right") : np.searchsorted(sorted_starts, end)]
            near = near[ends[near] > position]
            first = np.maximum(starts[near], position)
            last = np.minimum(ends[near], end)
            copy_spans(piece, first - position, last - first, letters, targets[near] + first - starts[near])
    _check_fit(models, sizes, name)
    return letters


def _exons_by_chromosome(models: Sequence[TranscriptModel], starts: Ints) -> dict[str, Ints]:
    """The numbers of each chromosome's exons, in the order of their starts."""
    numbers: dict[str, list[int]] = defaultdict(list)
    total = 0
    for model in models:
        numbers[model.chromosome] += range(total, total + len(model.exons))
        total += len(model.exons)
    arrays = {name: np.array(exons, np.int64) for name, exons in numbers.items()}
    return {name: exons[np.argsort(starts[exons])] for name, exons in arrays.items()}


def _check_fit(models: Sequence[TranscriptModel], sizes: dict[str, int], genome: str) -> None:
    if absent := [model for model in models if model.chromosome not in sizes]:
        wanted = list(dict.fromkeys(model.chromosome for model in absent))
        raise NucsiftError(
            f"{absent[0].place} lies on a sequence that {genome} lacks. "
            f"The annotation has {some(wanted)}, and the genome has {some(list(sizes))}; "
            "use the genome that was annotated, or rename one side"
        )
    for model in models:
        if (end := max(model.exons)[1]) > sizes[model.chromosome]:
            raise NucsiftError(
                f"{model.place} ends at {end:,}, but {model.chromosome!r} in {genome} "
                f"has only {sizes[model.chromosome]:,} nt; use the assembly that was annotated"
            )
