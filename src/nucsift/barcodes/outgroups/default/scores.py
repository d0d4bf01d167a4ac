"""The default method: each cluster of near-identical sequences gets the log-odds that it is foreign."""

import logging
from collections.abc import Mapping

import numpy as np

from nucsift.barcodes.outgroups.default.evidence import Evidence, Ingroup
from nucsift.barcodes.outgroups.default.network import Model, Null
from nucsift.barcodes.outgroups.regions import Region
from nucsift.core.arrays import Doubles
from nucsift.core.parallel import for_blocks

TRUSTED = -20.0
"""The score of a sequence that a reference holds, or nearly holds: below any threshold."""

_BLOCK = 256
log = logging.getLogger(__name__)


def default_scores(
    region: Region, rank: str, models: Mapping[str, Model], threads: int | None
) -> tuple[Doubles, Null]:
    """Each unique sequence's score (NaN if it overlaps nothing), and their distribution in clean sets."""
    log.info("scoring %s distinct sequences", f"{len(region.copies):,}")
    has_reference = not region.is_training.all()
    model = models["reference" if has_reference else "set"]
    ingroup = Ingroup(region, rank)
    evidence = ingroup.describe_clusters()
    of_clusters, judge = model.judge(evidence, ingroup.sizes)
    if has_reference:
        of_clusters[:] = TRUSTED
    elif len(of_clusters) > 1:
        of_clusters = _where_comparable(of_clusters, evidence)
    scores = np.empty(len(region.copies))
    scores[ingroup.sampled] = of_clusters[ingroup.clusters]
    others = np.setdiff1d(np.arange(len(scores)), ingroup.sampled)

    def score_block(start: int, stop: int) -> None:
        rows = others[start:stop]
        clusters, evidence = ingroup.describe_others(region.alignment.take(rows))
        scores[rows] = of_clusters[clusters]
        scores[rows[clusters < 0]] = _where_comparable(judge(evidence), evidence)

    for_blocks(score_block, len(others), _BLOCK, threads)
    if has_reference:
        scores[region.copies > 0] = TRUSTED
    return scores, model.null


def _where_comparable(log_odds: Doubles, evidence: Evidence) -> Doubles:
    """A fragment of the marker that overlaps no other cluster has nothing to be measured against."""
    return np.where((evidence["overlaps"] > 0) | (evidence["aligns"] == 0), log_odds, np.nan)
