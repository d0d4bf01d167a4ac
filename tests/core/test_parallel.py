import itertools
import time

import pytest

from nucsift import UsageError
from nucsift.core.parallel import ordered_map


def test_results_keep_their_order():
    def slow_at_first(number):
        time.sleep(0.02 * (number < 2))
        return number

    assert list(ordered_map(slow_at_first, range(30), 3)) == list(range(30))


def test_input_is_read_only_a_little_ahead():
    source = itertools.count()
    next(ordered_map(abs, source, 2))
    assert next(source) < 10


def test_threads_must_be_positive():
    with pytest.raises(UsageError, match="at least 1"):
        list(ordered_map(abs, [1], 0))
