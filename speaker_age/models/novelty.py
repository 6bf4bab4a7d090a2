"""Whether a clip is unlike the training audio, by the Mahalanobis distance of its spectrum's outline."""

from dataclasses import dataclass

import numpy as np

from speaker_age.hints import Array

USUAL_SHARE = 0.99  # of unseen speakers' utterances, in recordings like the training data


@dataclass(frozen=True)
class Novelty:
    mean: Array  # (dims,)
    whitener: Array  # (dims, dims)
    limit: float

    def distance(self, vectors: Array) -> Array:
        """(n, dims) -> (n,)."""
        return np.linalg.norm((vectors - self.mean) @ self.whitener, axis=1)


def fit_novelty(vectors: Array, folds: Array) -> Novelty:
    """(n, dims), (n,). The limit comes from held-out folds, since a Gaussian fits its own speakers too well."""
    distances = [_gaussian(vectors[folds != fold], 0).distance(vectors[folds == fold]) for fold in np.unique(folds)]
    return _gaussian(vectors, float(np.quantile(np.concatenate(distances), USUAL_SHARE)))


def _gaussian(vectors: Array, limit: float) -> Novelty:
    mean = vectors.mean(axis=0, dtype=np.float64)
    covariance = (vectors - mean).T @ (vectors - mean) / len(vectors)
    covariance += np.diag(0.05 * np.diag(covariance) + 1e-8)
    return Novelty(mean, np.linalg.cholesky(np.linalg.inv(covariance)), limit)
