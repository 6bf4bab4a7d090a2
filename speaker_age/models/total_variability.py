"""The total-variability model: an utterance's Gaussian means are m + T w, with w ~ N(0, I).

Statistics are those of `Aligner.statistics`, so all covariances are the identity here. T has the shape
(components, dims, rank). Given occupancies N and first-order statistics F, the posterior of w has the precision
L = I + sum_c N_c T_c' T_c and the mean L^-1 T' F, which is the i-vector.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from speaker_age.hints import Array
from speaker_age.models.arrays import CPU, Arrays, Tensor, packed_positions
from speaker_age.threads import parallel


@dataclass
class Sums:
    """What one pass of EM gathers. Sums over different utterances add."""

    second: Tensor  # (components + 1, packed): sum of N_c E[w w']; the last row has weight 1, for the prior
    first: Tensor  # (components * dims, rank): sum of F E[w]'
    log_likelihood: float  # the gain over the UBM alone, with the alignment fixed
    frames: float
    utterances: int

    def __add__(self, other: Sums) -> Sums:
        """Adds in place, since `second` can take most of a gigabyte."""
        self.second += other.second
        self.first += other.first
        self.log_likelihood += other.log_likelihood
        self.frames += other.frames
        self.utterances += other.utterances
        return self


class Extractor:
    """T on a device, with each T_c' T_c worked out so that a block's precisions are one matrix product."""

    def __init__(self, matrix: Tensor, xp: Arrays = CPU) -> None:
        components, _, rank = matrix.shape
        matrix = xp.put(matrix)
        self.xp, self.matrix = xp, matrix
        self.grams = xp.empty(components + 1, rank * (rank + 1) // 2)
        self.grams[-1:] = xp.pack(xp.put(np.eye(rank)[None]))  # the prior, as one more component of occupancy 1

        def fill(part: slice) -> None:
            self.grams[part] = xp.pack(matrix[part].mT @ matrix[part])

        parallel(fill, _parts(components, xp))

    def ivectors(self, statistics: Tensor) -> Array:
        """(utterances, components, 1 + dims) -> (utterances, rank)."""
        counts, first = self._unpack(statistics)
        linear = first @ self.matrix.reshape(first.shape[1], -1)
        return self.xp.get(self.xp.solve(counts @ self.grams, linear[:, None])[0][:, 0])

    def accumulate(self, blocks: Iterable[Tensor]) -> Sums:
        """The E-step over at least one block of (utterances, components, 1 + dims)."""
        each = map(self._expect, blocks)
        return sum(each, next(each))

    def _expect(self, statistics: Tensor) -> Sums:
        counts, first = self._unpack(statistics)
        linear = first @ self.matrix.reshape(first.shape[1], -1)
        means, moments, log_determinants = self.xp.gaussian_moments(counts @ self.grams, linear)
        log_likelihood = 0.5 * float(((linear * means).sum(1) - log_determinants).sum())
        return Sums(counts.T @ moments, first.T @ means, log_likelihood, float(counts[:, :-1].sum()), len(counts))

    def _unpack(self, statistics: Tensor) -> tuple[Tensor, Tensor]:
        counts = self.xp.empty(len(statistics), len(self.grams))
        counts[:, :-1] = statistics[:, :, 0]
        counts[:, -1] = 1
        return counts, statistics[:, :, 1:].reshape(len(statistics), -1)


def random_matrix(components: int, dims: int, rank: int, rng: np.random.Generator) -> Array:
    """Where subspace.py starts from. Its scale matters little, because the first pass resets it."""
    return rng.standard_normal((components, dims, rank), np.float32) * np.float32(0.1 / np.sqrt(rank))


def maximise(sums: Sums, xp: Arrays = CPU) -> Tensor:
    """The M-step, then minimum divergence: T is rescaled so that w has unit second moment. Uses `sums` up."""
    first, second = xp.put(sums.first), xp.put(sums.second)
    components, rank = len(second) - 1, first.shape[1]
    prior = xp.get(second[-1])[packed_positions(rank)].astype(np.float64) / sums.utterances
    rescale = xp.put(np.linalg.cholesky(prior))
    matrix = first.reshape(components, -1, rank)

    def update(part: slice) -> None:
        # A thousandth of a frame keeps the system solvable for a Gaussian that no utterance reached.
        systems = second[part] + second[-1] * (1e-3 / sums.utterances)
        matrix[part] = xp.solve(systems, matrix[part])[0] @ rescale

    parallel(update, _parts(components, xp))
    return matrix


def _parts(components: int, xp: Arrays) -> list[slice]:
    step = 16 if xp is CPU else xp.matrices_per_block
    return [slice(start, min(start + step, components)) for start in range(0, components, step)]
