"""Work in threads. NumPy, LAPACK and the compiled loops release the interpreter's lock, so threads fill the cores."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")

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


def parallel(function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`map` over the cores. Threads of our own beat those of BLAS, which spin badly as soon as a core is shared."""
    threads = min(_budget.threads, len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with one_blas_thread():
        return in_threads(function, items, threads)


def in_threads(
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
