"""The one source of parallelism.

Numerical libraries run single-threaded, and threads share out pieces of work that do not depend on
their number. That keeps to `--threads`, and gives the same result at any count.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "amber")


def _result(future: Future[Result]) -> Result:
    # Once Polars has set its signal handler, Ctrl-C does not end a wait that has no time limit.
    while not wait([future], timeout=0.2).done:
        pass
    return future.result()


def stream(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: float = 2
) -> Iterator[Result]:
    """Results in order, computed only `ahead` per thread.

    `function` must not itself use the pool: with `threads` of 0, nothing does.
    """
    if not threads:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(threads).submit(function, item))
            if len(pending) > ahead * threads:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def gather(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """All results of `stream` at once."""
    return list(stream(function, items, threads, math.inf))


@contextmanager
def beside(threads: int, *tasks: Callable[[], Any]) -> Iterator[list[Any]]:
    """Run tasks that do not use the pool while the block runs. The list has their results once it ends."""
    futures = [_pool(threads).submit(task) for task in tasks if threads > 1]
    results: list[Any] = []
    try:
        yield results
        results += map(_result, futures) if futures else [task() for task in tasks]
    finally:
        # After an error, none may go on writing into a folder that is about to be removed.
        wait([future for future in futures if not future.cancel()])


def each_locked(locks: list[Lock]) -> Iterator[int]:
    """Each lock's number while it is held, those that are free first."""
    left = list(range(len(locks)))
    while left:
        left.remove(number := min(left, key=lambda each: locks[each].locked()))
        with locks[number]:
            yield number


def in_processes(
    function: Callable[[Item], Result], items: Iterable[Item], processes: int
) -> Iterator[Result]:
    """Results in order, for a library that holds the GIL or has global state. One process is this one."""
    from joblib import Parallel, delayed
    from joblib.externals.loky import get_reusable_executor

    try:
        yield from Parallel(processes, return_as="generator")(map(delayed(function), items))
    except BrokenExecutor as error:
        raise ChildProcessError("a worker process died; if memory ran out, use fewer --threads") from error
    if processes > 1:
        # They would otherwise idle on, holding their memory, through the stages that follow.
        get_reusable_executor(reuse=True).shutdown()
