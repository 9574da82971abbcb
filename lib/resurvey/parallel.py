"""The one source of parallelism: an ordered map over threads.

BLAS, OpenMP and numba kernels stay single-threaded, because their sums change with the thread count. Work is spread
over folds, trees and tiles instead, so results are the same on any number of cores.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def thread_count() -> int:
    """Threads that the caller may use: `RESURVEY_THREADS` or all cores, and one inside a parallel map."""
    if getattr(_worker, "busy", False):
        return 1
    return int(os.environ.get("RESURVEY_THREADS") or usable_cores())


def usable_cores() -> int:
    """Inside a cluster's allocation or under `taskset`, these are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `work(item)` in order, with only a few results in memory at a time."""
    threads = thread_count()
    if threads == 1:
        yield from map(work, items)
        return
    from threadpoolctl import threadpool_limits

    def start_worker() -> None:
        _worker.busy = True
        threadpool_limits(1, user_api="openmp")  # OpenMP keeps its limit for each thread

    with threadpool_limits(1), ThreadPoolExecutor(threads, initializer=start_worker) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
