"""Work that holds the interpreter's lock, such as parsing, done in a second process.

Unlike `multiprocessing`, this neither forks a program that has threads nor runs the user's script again.
"""

import logging
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from logging.handlers import BufferingHandler
from typing import Any, TypeVar

Result = TypeVar("Result")


@contextmanager
def in_background(job: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Start a job that can be pickled. Calling what this gives waits for its result, warnings and errors."""
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        assert child.stdin is not None
        with child.stdin:
            pickle.dump(job, child.stdin)
        try:
            yield cache(partial(_result, child, job))
        finally:
            child.kill()


def _result(child: Any, job: Callable[[], Result]) -> Any:
    answer = child.stdout.read()
    if child.wait():
        return job()  # Done here, it fails in the usual way.
    result, warnings = pickle.loads(answer)
    for warning in warnings:
        logging.getLogger("nucsift").warning("%s", warning)
    return result


if __name__ == "__main__":
    logging.getLogger("nucsift").addHandler(handler := BufferingHandler(1000))
    pickle.dump(
        (pickle.load(sys.stdin.buffer)(), [own.getMessage() for own in handler.buffer]), sys.stdout.buffer
    )
