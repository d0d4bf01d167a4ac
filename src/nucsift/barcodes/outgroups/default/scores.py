"""The default method: score each record by its isolation, and again without the suspects' support."""

import logging
from collections.abc import Callable

import numpy as np

from nucsift.barcodes.outgroups.default.distances import Comparison, Panel
from nucsift.barcodes.outgroups.default.isolation import Ingroup
from nucsift.barcodes.outgroups.default.model import Null, OutgroupModel
from nucsift.barcodes.outgroups.default.thresholds import candidate_cuts
from nucsift.barcodes.outgroups.regions import Region
from nucsift.core.arrays import Doubles, Ints
from nucsift.core.parallel import ordered_map

PANEL_RECORDS = 800
ROUNDS = ("first", "second")
FIRST_ODDS = -3.0
TRUSTED_ODDS = -8.0

_BLOCK = 128
log = logging.getLogger(__name__)


def draw_panel(region: Region) -> tuple[Ints, Panel, Comparison]:
    """The panel's uniques, the panel, and its comparison with itself."""
    members, copies = np.unique(region.sample(PANEL_RECORDS), return_counts=True)
    chosen = region.alignment.take(members)
    panel = Panel(chosen.sites, copies)
    return members, panel, panel.compare(chosen.sites, chosen.is_related, np.arange(len(members)))


def isolation_scores(region: Region, model: OutgroupModel, threads: int | None) -> tuple[Doubles, Null]:
    """Each sequence's score (NaN if it overlaps nothing), and the scores' distribution in clean sets."""
    log.info("scoring %s distinct sequences", f"{len(region.copies):,}")
    members, panel, itself = draw_panel(region)
    if not region.is_training.all():
        reference = Ingroup(panel, itself, np.full(len(members), TRUSTED_ODDS))

        def against_reference(block: Comparison) -> Doubles:
            return model.predict(
                "reference", reference.evidence(block, np.full(len(block.own), TRUSTED_ODDS))
            )

        everyone = np.arange(len(region.copies))
        return _score(region, everyone, panel, against_reference, threads), model.null("reference")

    ingroups: list[Ingroup] = []

    def against_set(block: Comparison) -> Doubles:
        """The mean log-odds of the rounds. The panel goes first, and its odds set whom each round trusts."""
        odds = [np.full(len(block.own), FIRST_ODDS)]
        for number, network in enumerate(ROUNDS):
            if block is itself:
                ingroups.append(Ingroup(panel, itself, odds[-1]))
            odds.append(model.predict(network, ingroups[number].evidence(block, odds[-1])))
        return np.asarray(np.mean(odds[1:], axis=0))

    odds = against_set(itself)
    cuts, evidence = candidate_cuts(np.where(itself.is_alone, odds.min(), odds), panel, itself)
    scores = np.empty(len(region.copies))
    others = np.setdiff1d(np.arange(len(scores)), members)
    scores[members] = np.where(itself.is_alone, np.nan, odds)
    scores[others] = _score(region, others, panel, against_set, threads)
    return scores - cuts[model.predict("cut", evidence).argmax()], model.null("set")


def _score(
    region: Region,
    uniques: Ints,
    panel: Panel,
    weigh: Callable[[Comparison], Doubles],
    threads: int | None,
) -> Doubles:
    """Score uniques as newcomers to the panel."""

    def score_block(start: int) -> Doubles:
        block = region.alignment.take(uniques[start : start + _BLOCK])
        comparison = panel.compare(block.sites, block.is_related, np.full(len(block.sites), -1))
        return np.where(comparison.is_alone, np.nan, weigh(comparison))

    return np.concatenate([[], *ordered_map(score_block, range(0, len(uniques), _BLOCK), threads)])
