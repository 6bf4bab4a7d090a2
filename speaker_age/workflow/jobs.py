"""Mapping a task over shards and adding up the results, in threads, processes or cluster jobs.

A *task* is a module-level function that loads what its shards share and returns the work for one shard:

    def count(folder: Path) -> Callable[[Shard], int]: ...

Its arguments and result must be storable (files/store.py), and results must add. Work is dealt out in blocks
whose bounds do not depend on the number of shards, so neither do the results, beyond the order of one sum.
"""

import operator
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from tqdm import tqdm

from speaker_age.settings import RunSettings
from speaker_age.threads import available_cores, in_threads, one_blas_thread
from speaker_age.workflow.cluster import run_jobs
from speaker_age.workflow.processes import in_processes
from speaker_age.workflow.shards import Shard, local_threads

GPU_FEEDERS = 8  # processes that prepare audio for one GPU; each holds about 1 GB of its memory


@dataclass(frozen=True)
class Jobs:
    run: RunSettings
    folder: Path  # where cluster jobs leave their logs and results
    bar: tqdm
    fork: bool = False  # for work on one utterance at a time, whose results are small

    def local(self) -> Jobs:
        """For work that is too small to send to a cluster. A submitting machine need not have a GPU."""
        return replace(self, run=replace(self.run, cmd="", device="cpu")) if self.run.cmd else self

    def sum[T](self, task: Callable[..., Callable[[Shard], T]], total: int, block: int, **arguments: Any) -> T:
        """Run `task(**arguments)` over `total` items, and add up its shards' results."""
        blocks = -(-total // block)
        if self.run.cmd:
            count = min(self.run.nj or available_cores(), blocks)
            result = reduce(
                operator.add, run_jobs(task, arguments, Shard(0, count, total, block), self.run, self.folder)
            )
            self.bar.update(total)
            return result
        feeders = GPU_FEEDERS if self.fork else 1  # one thread's matrices fill a GPU
        count, stop = min(local_threads(self.run), feeders if self.run.on_gpu else blocks, blocks), threading.Event()
        shards = [Shard(index, count, total, block, self.bar.update, stop) for index in range(count)]
        with one_blas_thread():
            # A GPU cannot be opened before a fork, so there each worker loads the task for itself.
            work = (lambda shard: task(**arguments)(shard)) if self.run.on_gpu else task(**arguments)
            # Neither torch nor the system libraries of macOS survive a fork.
            if self.fork and count > 1 and sys.platform == "linux" and "torch" not in sys.modules:
                return reduce(operator.add, in_processes(work, shards))
            return reduce(operator.add, in_threads(work, shards, count, stop))
