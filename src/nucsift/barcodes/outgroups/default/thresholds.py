"""Where a set's log-odds may be cut in two: at one of their widest gaps, or above them all."""

import numpy as np

from nucsift.barcodes.outgroups.default.distances import Comparison, Panel
from nucsift.barcodes.outgroups.default.isolation import Evidence, cluster_sizes
from nucsift.core.arrays import Doubles

MAX_CUTS = 24


def candidate_cuts(odds: Doubles, panel: Panel, itself: Comparison) -> tuple[Doubles, Evidence]:
    """The middles of the gaps that leave under half of the records above, and what describes each."""
    order = np.argsort(-odds, kind="stable")
    odds, copies = odds[order], panel.copies[order]
    clusters = copies / cluster_sizes(panel, itself)[order]
    upper = np.append(max(odds[0] + 1.5, 1), odds[:-1])
    records_above = np.cumsum(copies) - copies
    promise = (upper - odds) * np.exp(-np.square(upper + odds) / 200) * (records_above < copies.sum() / 2)
    promise[0] = np.inf
    places = np.argsort(-promise, kind="stable")[: min(MAX_CUTS, np.count_nonzero(promise))]
    low, high = odds[places], upper[places]
    cuts = (low + high) / 2

    above = (odds > cuts[:, None]) * clusters
    below = clusters - above
    mean_below = below @ odds / below.sum(axis=1)
    evidence = {
        "low": low,
        "high": high,
        "gap": np.log(high - low + 0.05),
        "top": np.full(len(cuts), odds[0]),
        "flags nothing": (places == 0).astype(np.float64),
        "records": np.full(len(cuts), np.log(copies.sum())),
        "records above": np.log(records_above[places] + 0.5),
        "clusters above": np.log(above.sum(axis=1) + 0.5),
        "clusters below": np.log(below.sum(axis=1)),
        "mean above": (above @ odds + 0.01 * high) / (above.sum(axis=1) + 0.01),
        "mean below": mean_below,
        "spread below": np.sqrt(
            (below * np.square(odds - mean_below[:, None])).sum(axis=1) / below.sum(axis=1)
        ),
    }
    for side, weights in (("above", above), ("below", below)):
        for bandwidth in (0.5, 1.5):
            density = (weights * np.exp(-np.abs(odds - cuts[:, None]) / bandwidth)).sum(axis=1)
            evidence[f"density {side} at {bandwidth}"] = np.log(density + 0.05)
    return cuts, evidence
