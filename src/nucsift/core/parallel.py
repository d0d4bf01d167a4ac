"""The thread pool. Results never depend on the number of threads."""

import gc
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, wraps
from itertools import chain, islice
from typing import Any, TypeVar, cast

from nucsift.core.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")
Setting = TypeVar("Setting", bound=Callable[[], AbstractContextManager[object]])


def thread_count(threads: int | None) -> int:
    """`threads`, or for None the CPUs that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise UsageError(f"threads must be at least 1, not {threads}")
    return threads


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> Iterator[Result]:
    """Like `map`, on threads. It reads only a few items ahead, so memory does not grow with the input."""
    threads = thread_count(threads)
    items = iter(items)
    first_two = list(islice(items, 2))
    if threads == 1 or len(first_two) < 2:
        yield from map(function, chain(first_two, items))
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(first_two, items):
            pending.append(pool.submit(function, item))
            while pending and (len(pending) > 2 * threads or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def for_blocks(function: Callable[[int, int], object], count: int, size: int, threads: int | None) -> None:
    """Call `function(start, stop)` on threads, for consecutive blocks that cover `range(count)`."""
    starts = range(0, count, size)
    deque(ordered_map(lambda start: function(start, min(start + size, count)), starts, threads), maxlen=0)


def process_wide(setting: Setting) -> Setting:
    """Share a context that changes a setting of the whole process: the last thread to leave puts it back."""
    lock, stack, holders = threading.Lock(), ExitStack(), 0

    @wraps(setting)
    @contextmanager
    def shared() -> Iterator[None]:
        nonlocal holders
        with lock:
            if not holders:
                stack.enter_context(setting())
            holders += 1
        try:
            yield
        finally:
            with lock:
                holders -= 1
                if not holders:
                    stack.close()

    return cast("Setting", shared)


@process_wide
@contextmanager
def no_collections() -> Iterator[None]:
    """Pause the cycle collector, which takes a quarter of the time of reading millions of small objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@process_wide
@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently on different numbers of threads, and would oversubscribe our pool."""
    # threadpoolctl lets only the thread that set a limit lift it, and the first caller may not leave last.
    limit = ExitStack()
    with ThreadPoolExecutor(1) as keeper:
        try:
            keeper.submit(
                lambda: limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            ).result()
            yield
        finally:
            keeper.submit(limit.close).result()


@cache
def _thread_pools() -> Any:
    import numpy  # noqa: F401  (its BLAS must be loaded before it can be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
