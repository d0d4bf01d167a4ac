import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nucsift import Table
from nucsift.core.shortlist import Shortlist


@given(st.lists(st.lists(st.integers(0, 5), min_size=1), min_size=1), st.integers(1, 8))
def test_it_keeps_what_sorting_all_would(batches, limit):
    shortlist, everything = Shortlist(limit), [value for batch in batches for value in batch]
    for batch in batches:
        shortlist.add(Table({"value": batch}), np.array(batch, np.float64))
    expected = sorted(range(len(everything)), key=lambda row: -everything[row])[:limit]
    assert shortlist.table()["_row"].tolist() == expected
