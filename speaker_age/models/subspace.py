"""A start for the T-matrix: the principal components of the utterances' offsets from the UBM.

They are found by subspace iteration, whose passes take a seventh of the time of EM's, as they invert no matrix for
each utterance. After three passes, one iteration of EM fits unseen speakers as well as five do from noise.
Statistics and T have the shapes of total_variability.py.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from speaker_age.hints import Array
from speaker_age.models.arrays import CPU, Arrays, Tensor

PASSES = 3
SHRINKAGE = 0.2  # an offset that rests on this share of its Gaussian's usual frames is halved
FAINTEST = 1e-6  # of the largest variance; float32 knows nothing of fainter directions


@dataclass
class Products:
    """What one pass gathers, for offsets x and their coordinates y. Sums over different utterances add."""

    cross: Tensor  # (components * dims, rank): sum of x y'
    square: Tensor  # (rank, rank): sum of y y'
    utterances: int

    def __add__(self, other: Products) -> Products:
        self.cross += other.cross
        self.square += other.square
        self.utterances += other.utterances
        return self


def usual_occupancy(statistics: Array) -> Array:
    """(utterances, components, 1 + dims) -> (components,), above 0 even for a Gaussian that none of them reached."""
    return statistics[:, :, 0].mean(axis=0) + np.float32(1e-3)


def accumulate(matrix: Tensor, usual: Array, blocks: Iterable[Tensor], xp: Arrays = CPU) -> Products:
    """One pass over at least one block of statistics. Each Gaussian counts by its `usual` occupancy, (components,)."""
    usual = xp.put(usual)[:, None]
    weighted = (xp.put(matrix) * usual[:, None]).reshape(-1, matrix.shape[2])

    def products(statistics: Tensor) -> Products:
        gains = (1 + SHRINKAGE) / (statistics[:, :, :1] + SHRINKAGE * usual)
        offsets = (statistics[:, :, 1:] * gains).reshape(len(statistics), -1)
        coordinates = offsets @ weighted
        return Products(offsets.T @ coordinates, coordinates.T @ coordinates, len(statistics))

    each = map(products, blocks)
    return sum(each, next(each))


def loadings(sums: Products, components: int, xp: Arrays = CPU) -> Tensor:
    """The T that predicts the offsets best from their coordinates, once those have unit covariance."""
    variances, axes = np.linalg.eigh(xp.get(xp.put(sums.square)).astype(np.float64) / sums.utterances)
    whitener = axes / np.sqrt(np.maximum(variances, FAINTEST * variances[-1]) + 1e-30) @ axes.T
    return (xp.put(sums.cross) @ xp.put(whitener / sums.utterances)).reshape(components, -1, len(axes))
