"""Shards of a step's work, and its progress bar."""

import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tqdm import tqdm

from speaker_age.settings import RunSettings
from speaker_age.threads import available_cores


def local_threads(run: RunSettings) -> int:
    """--nj, up to the cores that there are."""
    return min(run.nj or available_cores(), available_cores())


def progress_bar(label: str, total: int, unit: str) -> tqdm:
    """Appears once a step has taken a moment, and writes seldom where the output is a file."""
    pause = 0.5 if sys.stderr.isatty() else 10
    return tqdm(desc=label, total=total, unit=f" {unit}", leave=False, delay=pause, mininterval=pause)


def even_block(total: int, limit: int) -> int:
    """A block size up to `limit` that makes an even number of equal blocks, so that no core waits for another."""
    return -(-total // (2 * -(-total // (2 * limit))))


class Cancelled(Exception):
    """Ends a thread's work once the step has failed or been interrupted."""


@dataclass(frozen=True)
class Shard:
    index: int
    count: int
    total: int  # items over all shards
    block: int  # items in a block
    advance: Callable[[int], object] = lambda _: None
    stop: threading.Event = field(default_factory=threading.Event)

    def blocks(self) -> Iterator[slice]:
        """This shard's blocks of items."""
        for start in range(self.index * self.block, self.total, self.count * self.block):
            if self.stop.is_set():
                raise Cancelled
            yield slice(start, min(start + self.block, self.total))
            self.advance(min(self.block, self.total - start))
