"""Shards in forked processes, for work that is many short NumPy calls: threads would queue for Python's lock."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from tempfile import TemporaryFile

from speaker_age.errors import UserError
from speaker_age.threads import limit_threads
from speaker_age.workflow.shards import Shard

PROGRESS_SECONDS = 0.1
_inherited_task: Callable[[int], None]  # in a worker; the pool cannot send it a closure


def in_processes[T](work: Callable[[Shard], T], shards: list[Shard]) -> list[T]:
    """`map` with as many processes as shards. The first failure ends the others, and is raised."""
    progress, reported = multiprocessing.RawArray("q", len(shards)), 0

    def task(index: int) -> None:
        def advance(count: int) -> None:
            progress[index] += count

        pickle.dump(work(replace(shards[index], advance=advance)), results[index])
        results[index].seek(0)  # flushes, and rewinds for the parent too

    with ExitStack() as stack:
        # Results come back in files: the pool waits for ever if a worker is killed halfway through sending a large one.
        results = [stack.enter_context(TemporaryFile()) for _ in shards]
        running = stack.enter_context(_forked(task, len(shards)))
        while running:
            finished, running = wait(running, PROGRESS_SECONDS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
            shards[0].advance(news := sum(progress) - reported)
            reported += news
        return [pickle.load(result) for result in results]


@contextmanager
def _forked(task: Callable[[int], None], count: int) -> Iterator[set[Future[None]]]:
    """Start task(0) to task(count - 1). The workers end with the block, whether or not they have finished."""
    other_children = set(multiprocessing.active_children())
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start_worker, (task,)) as pool:
        try:
            with _interrupt_held():
                futures = {pool.submit(_run_task, index) for index in range(count)}
            yield futures
        except BrokenProcessPool:
            raise UserError("a worker was killed, perhaps for lack of memory. Repeat with a lower --nj.") from None
        finally:
            for worker in set(multiprocessing.active_children()) - other_children:
                worker.kill()  # pool.kill_workers would not wait for them to end


@contextmanager
def _interrupt_held() -> Iterator[None]:
    """Ctrl-C waits for the block's end. A child forked within never heeds it: the parent reports it, and ends them."""
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:
        signal.raise_signal(signal.SIGINT)


def _start_worker(task: Callable[[int], None]) -> None:
    global _inherited_task
    _inherited_task = task
    limit_threads(1)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """The pool's workers would otherwise outlive a parent that is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_task(index: int) -> None:
    try:
        _inherited_task(index)
    except Exception as error:
        # One that the parent cannot rebuild would look like a killed worker. Failing here shows both tracebacks.
        pickle.loads(pickle.dumps(error))
        raise
