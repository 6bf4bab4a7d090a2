"""Shards in forked processes, for work that is many short NumPy calls: threads would queue for Python's lock."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from speaker_age.errors import UserError
from speaker_age.threads import limit_threads
from speaker_age.workflow.shards import Shard

T = TypeVar("T")


def in_processes(work: Callable[[Shard], T], shards: list[Shard]) -> list[T]:
    """`map` with one process for each shard. The first failure ends the others, and is raised."""
    context, readers, children = multiprocessing.get_context("fork"), list[Any](), []
    results: dict[Any, T] = {}
    try:
        for shard in shards:
            reader, writer = context.Pipe(duplex=False)
            readers.append(reader)
            with _interrupt_held():
                child = context.Process(target=_serve, args=(work, shard, writer, readers), daemon=True)
                child.start()
                children.append(child)
            writer.close()
        while waiting := [reader for reader in readers if reader not in results]:
            ready: Any = wait(waiting)[0]
            kind, value = ready.recv()
            if kind == "failure":
                raise value
            if kind == "progress":
                shards[0].advance(value)
            else:
                results[ready] = value
    except EOFError:
        raise UserError("a worker was killed, perhaps for lack of memory. Repeat with a lower --nj.") from None
    finally:
        for child in children:
            child.kill()
            child.join()
    return [results[reader] for reader in readers]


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


def _serve(work: Callable[[Shard], Any], shard: Shard, writer: Connection, readers: list[Connection]) -> None:
    for reader in readers:
        reader.close()  # so that the pipe breaks, and the work stops, if the parent is killed
    limit_threads(1)
    with suppress(BrokenPipeError):
        try:
            writer.send(("result", work(replace(shard, advance=lambda count: writer.send(("progress", count))))))
        except (UserError, OSError, MemoryError) as error:
            writer.send(("failure", error))
