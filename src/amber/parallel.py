"""The one source of parallelism.

Numerical libraries run single-threaded, and threads share out pieces of work that do not depend on
their number. That keeps to `--threads`, and gives the same result at any count.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "amber")


def stream(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Results in order, computed only a little ahead. `function` must not itself use the pool."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(threads).submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def gather(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """All results, in order. `function` must not itself use the pool: with `threads` of 0, nothing does."""
    return list(_pool(threads).map(function, items) if threads else map(function, items))
