"""What comes before a kernel: centring, scaling, within-class covariance normalisation, length normalisation."""

from dataclasses import dataclass, replace

import numpy as np

from speaker_age.hints import Array
from speaker_age.models.rows import Rows, blocks_of

WCCN_SHRINKAGE = 0.1  # of the mean variance; without it, directions that no speaker varied in would explode


@dataclass(frozen=True)
class Projection:
    mean: Array  # (dims,)
    scale: Array  # (dims,)
    whitener: Array | None  # (dims, dims)
    length_norm: bool

    def __call__(self, vectors: Array) -> Array:
        """(n, dims) -> (n, dims) in float32, with a mean squared length of 1 over the training vectors."""
        projected = np.subtract(vectors, self.mean, dtype=np.float32)
        projected *= self.scale
        if self.whitener is not None:
            projected = projected @ self.whitener
        if self.length_norm:
            projected /= np.sqrt(np.vecdot(projected, projected) + 1e-12)[:, None]
        return projected


def fit_projection(
    vectors: Array | Rows, standardise: bool, speakers: Array | None = None, length_norm: bool = False
) -> Projection:
    """Vectors (n, dims). With `speakers`, (n,) of integers, the variation within each is whitened (WCCN)."""
    mean, variance = _mean_and_variance(vectors)
    varies = variance > 1e-12 * mean**2 + 1e-30
    scale = varies / np.sqrt(np.where(varies, variance, 1)) if standardise else np.ones_like(variance)
    scale /= np.sqrt(max(variance @ scale**2, 1e-30))
    plain = Projection(mean, scale.astype(np.float32), None, False)
    whitener = None if speakers is None else wccn(plain(vectors[:]), speakers)
    return replace(plain, whitener=whitener, length_norm=length_norm)


def _mean_and_variance(vectors: Array | Rows) -> tuple[Array, Array]:
    """In one pass over the rows that are not NaN, which stands for a missing vector. (n, dims) -> (dims,) twice."""
    count, mean, squares = 0, np.zeros(vectors.shape[1]), np.zeros(vectors.shape[1])
    for block in map(vectors.__getitem__, blocks_of(len(vectors))):
        missing = np.isnan(block[:, 0])
        if len(block := block[~missing] if missing.any() else block):
            own_mean = block.mean(axis=0, dtype=np.float64)
            centred, share = block - own_mean.astype(block.dtype), len(block) / (count + len(block))
            squares += np.einsum("ij,ij->j", centred, centred) + count * share * (own_mean - mean) ** 2
            count, mean = count + len(block), mean + share * (own_mean - mean)
    return mean.astype(np.float32), squares / max(count, 1)


def wccn(vectors: Array, speakers: Array) -> Array:
    """B with B B' proportional to the inverse within-speaker covariance. (n, dims) centred -> (dims, dims)."""
    _, speakers, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(vectors[np.argsort(speakers)], np.cumsum(counts) - counts, dtype=np.float64)
    total = (vectors.T @ vectors).astype(np.float64) / len(vectors)
    within = total - (sums.T / counts) @ sums / len(vectors)
    within += (WCCN_SHRINKAGE * np.trace(total) / len(total) + 1e-30) * np.eye(len(total))
    whitener = np.linalg.cholesky(np.linalg.inv(within))
    return (whitener / np.sqrt(max(np.sum(total @ whitener * whitener), 1e-30))).astype(np.float32)
