import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nucsift.barcodes.mislabels.trees import Trees


@given(st.integers(1, 5), st.sampled_from([0, 3, 1100]), st.integers(0, 99))
def test_the_score_is_that_of_walking_each_tree(depth, count, seed):
    draw, inner = np.random.default_rng(seed), 2**depth - 1
    trees = Trees(
        draw.integers(4, size=(2, inner)), draw.integers(3, size=(2, inner)) / 1, draw.random((2, inner + 1))
    )
    inputs = draw.integers(4, size=(count, 4)) / 1

    def walk(row, columns, limits, leaves, node=0):
        while node < inner:
            node = 2 * node + (1 if row[columns[node]] <= limits[node] else 2)
        return leaves[node - inner]

    assert np.allclose(
        trees.score(inputs), [sum(walk(row, *tree) for tree in zip(*trees, strict=True)) for row in inputs]
    )
