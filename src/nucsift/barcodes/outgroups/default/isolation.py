"""The default method's evidence: how isolated a record is, at several scales, beside the rest of its set.

Panel members count in proportion to how far they are trusted, and in two ways: by record, so that many
stray species cannot outvote a well-sampled taxon, and by cluster, so that many copies of one contaminant
cannot vouch for each other.
"""

import numpy as np

from nucsift.barcodes.outgroups.default.distances import DISTANCES, FARTHEST, Comparison, Panel
from nucsift.core.arrays import Doubles, Floats, sigmoid

CLUSTER_RADIUS = 0.02
"""Records nearer than this count as one cluster."""

Evidence = dict[str, Doubles]

_PLAIN_SHARES = np.array([0.004, 0.015, 0.04, 0.1, 0.25, 0.6])
_OTHER_SHARES = {"records": np.array([0.04, 0.6]), "clusters": np.array([0.015, 0.1, 0.6])}
_PASSED_ON = ("all clusters 1", "all clusters 5", "all records 4", "transversions clusters 1")
_RANK_STEPS = {
    "odds": np.array([-3, -2, -1, -0.4, 0.4, 1, 2]),
    "distance": np.array([-0.3, -0.15, -0.07, 0.07, 0.15, 0.3]),
}


def cluster_sizes(panel: Panel, comparison: Comparison) -> Floats:
    """The number of records in each unique sequence's cluster, its own included."""
    sizes: Floats = (comparison.distances[0] < CLUSTER_RADIUS) @ panel.copies + (comparison.own < 0)
    return np.maximum(sizes, 1)


class Ingroup:
    """A panel whose members have log-odds of being foreign, from the round before."""

    def __init__(self, panel: Panel, itself: Comparison, odds: Doubles) -> None:
        self._panel, self._itself, self._odds = panel, itself, odds
        sizes = cluster_sizes(panel, itself)
        trust = (sigmoid(-odds) + 1e-4).astype(np.float32)
        self._clusters = panel.copies / sizes
        self._one_copy = {"records": trust, "clusters": trust / sizes}
        self._weights = {name: weight * panel.copies for name, weight in self._one_copy.items()}
        self._bands = self._measure_bands(itself)
        self._passed_on = np.column_stack([trust, np.log(sizes), *map(self._bands.__getitem__, _PASSED_ON)])
        records, clusters = self._weights["records"], self._weights["clusters"]
        self._facts = {
            "records": np.log(panel.copies.sum()),
            "clusters": np.log(clusters.sum() + 0.5),
            "foreign records": np.log(1.003 - records.sum() / panel.copies.sum()),
            "foreign clusters": np.log(1.003 - clusters.sum() / self._clusters.sum()),
            "singletons": np.average(sizes < 1.5, weights=self._clusters),
            "trusted singletons": np.average(sizes < 1.5, weights=clusters),
            "cluster size": np.average(np.log(sizes), weights=clusters),
            "periodicity": min(panel.periodicity, 3),
            "length": np.log(np.median(panel.bases) + 1),
            "diversity": np.log(panel.diversity + 0.01),
            "near records": np.average(self._bands["all records 2"], weights=records),
            "far records": np.average(self._bands["all records 5"], weights=records),
        }

    def evidence(self, comparison: Comparison, odds: Doubles) -> Evidence:
        """The network's inputs, by name, for uniques that had these odds in the round before."""
        bands = self._bands if comparison is self._itself else self._measure_bands(comparison)
        return {
            **bands,
            **self._against_the_set(bands),
            **self._neighbourhood(comparison, odds),
            **self._rank("odds", odds, self._odds),
            **self._rank("distance", _overall(bands), _overall(self._bands)),
            "odds": np.clip(odds, -8, 8),
            "bases": np.log((comparison.bases + 1) / (np.median(self._panel.bases) + 1)),
            "unrelated": 1.0 - comparison.is_related,
            **{f"set {name}": np.full(len(odds), value) for name, value in self._facts.items()},
        }

    def _measure_bands(self, comparison: Comparison) -> Evidence:
        bands: Evidence = {}
        for kind, distance in enumerate(DISTANCES):
            for unit, beyond in (("records", 0.0), ("clusters", CLUSTER_RADIUS)):
                shares = _OTHER_SHARES[unit] if kind else _PLAIN_SHARES
                means = comparison.band_means(kind, self._weights[unit], self._one_copy[unit], beyond, shares)
                bands |= {f"{distance} {unit} {i}": band for i, band in enumerate(np.log(means.T + 0.02))}
        return bands

    def _against_the_set(self, bands: Evidence) -> Evidence:
        shares = self._weights["clusters"] / self._weights["clusters"].sum()
        found = {}
        for name, band in bands.items():
            mean = self._bands[name] @ shares
            spread = np.sqrt(np.square(self._bands[name] - mean) @ shares)
            found[f"{name} excess"] = band - mean
            found[f"{name} z"] = np.clip((band - mean) / (spread + 0.03), -6, 6)
        return found

    def _neighbourhood(self, comparison: Comparison, odds: Doubles) -> Evidence:
        """How many records lie close by, and how the nearest other clusters are judged themselves."""
        copies, distances = self._panel.copies, comparison.distances[0]
        sizes = cluster_sizes(self._panel, comparison)
        is_kin = distances < CLUSTER_RADIUS
        kin_odds = is_kin @ (copies * np.clip(self._odds, -8, 8).astype(np.float32))
        others = np.where(is_kin, 9, distances)
        nearest = others.min(axis=1)
        found = {
            "copies": np.log(np.where(comparison.own < 0, 1, copies[comparison.own])),
            "kin": np.log(sizes),
            "kin share": np.log(sizes / copies.sum()),
            "kin odds": (kin_odds + (comparison.own < 0) * np.clip(odds, -8, 8)) / sizes,
            "nearest": np.log(np.minimum(nearest, FARTHEST)),
        }
        for radius in (0.06, 0.12):
            is_within = (distances < radius).astype(np.float32)
            found[f"records within {radius}"] = np.log((is_within @ copies + 1) / copies.sum())
            found[f"clusters within {radius}"] = np.log(is_within @ self._clusters + 0.5)
        for scale in (0.01, 0.03):
            closeness = np.exp(np.maximum((nearest[:, None] - others) / scale, -40)) * self._clusters
            means = closeness @ self._passed_on.astype(np.float32) / closeness.sum(axis=1, keepdims=True)
            found |= {f"neighbours at {scale} {i}": mean for i, mean in enumerate(means.T)}
        return found

    def _rank(self, name: str, values: Doubles, panel_values: Doubles) -> Evidence:
        """How much of the set lies above each value, and above values a few steps away."""
        order = np.argsort(panel_values, kind="stable")
        found = {f"{name} below top": panel_values.max() - values}
        for unit, weights in (("records", self._panel.copies), ("clusters", self._clusters)):
            steps = _RANK_STEPS[name] if unit == "clusters" else _RANK_STEPS[name][1:2]
            above = np.cumsum(weights[order][::-1])[::-1]
            points = values + np.append(0, steps)[:, None]
            here, *nearby = np.log1p(np.interp(points, panel_values[order], above, right=0))
            found[f"{name} rank in {unit}"] = here - np.log(weights.sum())
            found |= {f"{name} rank in {unit} {i}": there - here for i, there in enumerate(nearby)}
        return found


def _overall(bands: Evidence) -> Doubles:
    return (bands["all clusters 1"] + bands["all clusters 3"] + bands["transversions clusters 1"]) / 3
