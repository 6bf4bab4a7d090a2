"""Recordings in groups that keep all cores busy: short ones side by side, and a long one alone, window by window."""

import time
from collections.abc import Callable, Iterable, Iterator

from speaker_age.threads import available_cores

MOST_RECORDINGS = 64  # the back end's support vectors are read once for each batch
MOST_BYTES = 20_000_000
LONG_BYTES = 2_000_000  # a minute of WAV, or ten of compressed speech
SLOW_SECONDS = 0.1  # inputs that come this slowly are live, and their answers must not wait for later ones


def batches[T](items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """In their order. The first batches are small, so that the first answers come soon."""
    batch, total, limit = list[T](), 0, available_cores()
    began = time.monotonic()
    for item in items:
        if (size := size_of(item)) > LONG_BYTES:
            yield from filter(None, (batch, [item]))
            batch, total, began = [], 0, time.monotonic()
            continue
        batch.append(item)
        total += size
        if len(batch) >= limit or total > MOST_BYTES or time.monotonic() - began > SLOW_SECONDS:
            yield batch
            batch, total, limit = [], 0, max(min(2 * limit, MOST_RECORDINGS), limit)
            began = time.monotonic()
    yield batch
