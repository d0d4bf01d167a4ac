"""ESK's third stage: an Epanechnikov kernel density estimate of the scores, and its upper tail."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nucsift.core.arrays import Doubles

_BLOCK = 256


@dataclass(frozen=True, eq=False)
class ScoreDensity:
    """The density (1 / nh) sum K((s - s_i) / h), where K(u) = 0.75 (1 - u^2) on [-1, 1]."""

    scores: Doubles
    bandwidth: float

    @classmethod
    def fit(cls, scores: Doubles) -> Self:
        """Silverman's rule for this kernel, on a spread that outgroups cannot inflate."""
        lower, upper = np.quantile(scores, [0.25, 0.75])
        spread = min(scores.std(), (upper - lower) / 1.349) or scores.std()
        # Scores are sums in single precision, so a narrower kernel would resolve only rounding.
        narrowest = 1e-6 * (np.abs(scores).max() or 1)
        return cls(np.sort(scores), float(max(2.345 * spread * len(scores) ** -0.2, narrowest)))

    def tail(self, points: Doubles) -> Doubles:
        """One minus the CDF, exactly: the kernel's integral is a cubic."""
        distinct, inverse = np.unique(points, return_inverse=True)
        mass = np.empty(len(distinct))
        for start in range(0, len(distinct), _BLOCK):
            block = distinct[start : start + _BLOCK]
            low, high = np.searchsorted(self.scores, [block[0] - self.bandwidth, block[-1] + self.bandwidth])
            u = np.clip((block[:, None] - self.scores[low:high]) / self.bandwidth, -1, 1)
            mass[start : start + _BLOCK] = ((1 - u) ** 2 * (2 + u)).sum(axis=1) / 4 + len(self.scores) - high
        return np.clip(mass[inverse] / len(self.scores), 0, 1)

    def threshold(self, alpha: float) -> float:
        """The score at which the CDF reaches 1 - alpha."""
        low = self.scores[0] - self.bandwidth
        high = self.scores[-1] + self.bandwidth
        for _ in range(64):
            middle = (low + high) / 2
            low, high = (middle, high) if self.tail(np.array([middle]))[0] > alpha else (low, middle)
        return float(high)
