"""Boosted decision trees, all of one depth."""

from typing import NamedTuple

import numpy as np

from nucsift.core.arrays import Bytes, Doubles, Floats

_BLOCK = 1024


class Trees(NamedTuple):
    """One row for each tree. The children of node `i` are `2i + 1` and `2i + 2`, and the leaves come last.

    Attributes:
        columns: The input that each node tests. A value above its `limits` goes to the second child.
        leaves: What each adds to the score.
    """

    columns: Bytes
    limits: Doubles
    leaves: Floats

    def score(self, inputs: Doubles) -> Doubles:
        trees, inner = np.arange(len(self.columns)), self.columns.shape[1]
        scores = np.empty(len(inputs))
        for start in range(0, len(inputs), _BLOCK):
            block = inputs[start : start + _BLOCK]
            nodes = np.zeros((len(block), len(trees)), np.int64)
            for _ in range(inner.bit_length()):
                values = np.take_along_axis(block, self.columns[trees, nodes], 1)
                nodes = 2 * nodes + 1 + (values > self.limits[trees, nodes])
            scores[start : start + _BLOCK] = self.leaves[trees, nodes - inner].sum(1, np.float64)
        return scores
