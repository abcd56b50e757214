"""Reading many things at once, in bounded memory."""

import collections
import concurrent.futures
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def map_ahead(
    pool: concurrent.futures.Executor, function: Callable[[T], R], items: Iterable[T]
) -> Iterator[R]:
    """`pool.map`, but only a few results ahead of the consumer, so that memory stays flat."""
    running: collections.deque[concurrent.futures.Future[R]] = collections.deque()
    ahead = 4 * (os.cpu_count() or 1)
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
