"""Work in threads. NumPy, LAPACK and the compiled loops release the interpreter's lock, so threads fill the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from threadpoolctl import threadpool_limits

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Budget(threading.local):
    threads = 1  # in a worker thread, so that work which is parallel already does not multiply


_budget = _Budget()
_budget.threads = available_cores()


def limit_threads(count: int) -> None:
    """Cap what `parallel` uses from this thread."""
    _budget.threads = min(count, available_cores())


def parallel[T](function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`map` over the cores. Threads of our own beat those of BLAS, which spin badly as soon as a core is shared."""
    threads = min(_budget.threads, len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with one_blas_thread():
        return in_threads(function, items, threads)


def streamed[T](function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """As `parallel`, but it takes only a few items ahead, so they need never be in memory all at once."""
    items, threads = iter(items), _budget.threads
    first = list(islice(items, 2))
    if threads <= 1 or len(first) <= 1:
        yield from map(function, chain(first, items))
        return
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        pending = deque[Future[T]]()
        for item in chain(first, items):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def in_threads[T](
    function: Callable[[Any], T], items: Iterable[Any], threads: int, stop: threading.Event | None = None
) -> list[T]:
    """`map` in threads. The first failure sets `stop`, drops the items not yet begun, and is raised."""
    stop = stop or threading.Event()
    failures: list[BaseException] = []

    def guarded(item: Any) -> Any:
        try:
            return None if stop.is_set() else function(item)
        except BaseException as error:
            failures.append(error)
            stop.set()

    with ThreadPoolExecutor(threads) as pool:
        try:
            results = list(pool.map(guarded, items))
        finally:
            stop.set()
    if failures:
        raise failures[0]
    return results


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our threads already fill the cores. The variables reach libraries that are loaded later, such as SciPy's BLAS."""
    before = {name: os.environ.get(name) for name in THREAD_VARIABLES}
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    try:
        with threadpool_limits(1):
            yield
    finally:
        for name, value in before.items():
            del os.environ[name]
            os.environ.update({name: value} if value else {})
