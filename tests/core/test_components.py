import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nucsift.core.components import connected_components


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), max_size=30))
def test_components(pairs):
    expected = list(range(20))
    for first, second in pairs:
        low, high = sorted((expected[first], expected[second]))
        expected = [low if group == high else group for group in expected]
    found = connected_components(*np.array(pairs, np.int64).reshape(-1, 2).T, 20).tolist()
    assert [found.index(group) for group in found] == expected
