"""The one source of parallelism.

Numerical libraries run single-threaded, and threads share out pieces of work that do not depend on
their number. That keeps to `--threads`, and gives the same result at any count.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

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
    """Results in order, computed only `ahead` per thread. `function` must not itself use the pool."""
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
    """All results, in order. `function` must not itself use the pool: with `threads` of 0, nothing does."""
    return list(stream(function, items, threads, math.inf) if threads else map(function, items))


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
