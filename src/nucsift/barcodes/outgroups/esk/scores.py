"""ESK as published: a one-hot matrix, an elastic-net stacked autoencoder, and a KDE threshold."""

import logging

import numpy as np

from nucsift.barcodes.alignment.sites import base_counts
from nucsift.barcodes.outgroups.esk.autoencoder import AutoencoderSettings, fit, outgroup_scores
from nucsift.barcodes.outgroups.esk.density import ScoreDensity
from nucsift.barcodes.outgroups.regions import Region
from nucsift.core.arrays import Bytes, Doubles, Floats
from nucsift.core.errors import UsageError
from nucsift.core.parallel import ordered_map
from nucsift.core.sequences import MISSING

# Limits on the work and the memory, set by hand.
_TRAINING_RECORDS = 2000
_TRAINING_SITES = 4_000_000
_MAX_WEIGHTS = 100_000_000
_BLOCK = 256
log = logging.getLogger(__name__)


def one_hot(sites: Bytes, frequencies: Doubles) -> tuple[Floats, Floats]:
    """Four cells a site, less the column's base frequencies, and the mask of the cells that are known.

    A deletion is a site with none of the four bases.
    """
    cells = (sites[:, :, None] == np.arange(4, dtype=np.uint8)) - frequencies.astype(np.float32)
    mask = np.repeat(sites != MISSING, 4, axis=1).astype(np.float32)
    return cells.reshape(mask.shape) * mask, mask


def esk_scores(
    region: Region, settings: AutoencoderSettings, threads: int | None
) -> tuple[Doubles, ScoreDensity]:
    """Each unique sequence's outgroup score, and the density of the scores of the training records."""
    sites = region.alignment.sites
    sizes = np.array([4 * sites.shape[1], *settings.layers])
    if 2 * sizes[:-1] @ sizes[1:] > _MAX_WEIGHTS:
        raise UsageError(f"these layers would have over {_MAX_WEIGHTS:,} weights; choose smaller ones")
    null = np.repeat(
        np.arange(len(sites)), region.copies // np.gcd.reduce(region.copies)
    )  # A file given twice is one.
    size = min(_TRAINING_RECORDS, _TRAINING_SITES // sites.shape[1], len(null))
    training = null[(2 * np.arange(size) + 1) * len(null) // (2 * size)]
    if not region.is_training.all() and size > 1:
        # The input is new to the network, so it is measured against reference records that are new too.
        training, null = np.delete(training, np.s_[::3]), training[::3]
    known = np.maximum((sites[training] != MISSING).sum(axis=0), 1)
    frequencies = base_counts(sites[training]) / known[:, None]
    log.info("fitting the autoencoder to %s records", f"{len(training):,}")
    layers = fit(*one_hot(sites[training], frequencies), settings)

    def score_block(start: int) -> Doubles:
        return outgroup_scores(layers, *one_hot(sites[start : start + _BLOCK], frequencies), settings)

    scores = np.concatenate(list(ordered_map(score_block, range(0, len(sites), _BLOCK), threads)))
    return scores, ScoreDensity.fit(scores[null])
