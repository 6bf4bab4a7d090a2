"""Matrices that are too large to hold in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from speaker_age.hints import Array
from speaker_age.threads import parallel

ROWS_PER_BLOCK = 256


@dataclass(frozen=True)
class Rows:
    """Only the rows that are asked for are made, by `read` from their numbers: (rows,) -> (rows, columns)."""

    shape: tuple[int, int]
    read: Callable[[Array], Array]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Array | slice) -> Array:
        numbers = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        matrix = np.empty((len(numbers), self.shape[1]), np.float32)
        parallel(lambda block: np.copyto(matrix[block], self.read(numbers[block])), list(blocks_of(len(numbers))))
        return matrix


def blocks_of(count: int) -> Iterator[slice]:
    return (slice(start, start + ROWS_PER_BLOCK) for start in range(0, count, ROWS_PER_BLOCK))
