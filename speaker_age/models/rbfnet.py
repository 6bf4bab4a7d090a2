"""The radial-basis-function network that Osman et al. describe under the name LSSVR (equations 19 to 21)."""

import warnings

import numpy as np

from speaker_age.hints import Array


def kmeans_centres(vectors: Array, count: int, seed: int) -> Array:
    """(n, dims) -> (min(count, n), dims)."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # repeated vectors give repeated centres: harmless
        return KMeans(min(count, len(vectors)), n_init=1, random_state=seed).fit(vectors).cluster_centers_


def descend(activations: Array, targets: Array, rate: float, epochs: int, seed: int) -> tuple[Array, float]:
    """For one example after another: w += rate (y - F) phi, b += rate (y - F). (n, units), (n,) -> (units,), b.

    At a fixed rate the weights never settle, so the result is their mean over the second half of the steps.
    """
    from sklearn.linear_model import SGDRegressor

    steps = epochs * len(targets)
    descent = SGDRegressor(
        penalty=None, learning_rate="constant", eta0=rate, max_iter=epochs, tol=None,
        average=max(steps // 2, 1), random_state=seed,
    )  # fmt: skip
    descent.fit(activations, targets, intercept_init=[np.mean(targets)])
    return descent.coef_, float(descent.intercept_[0])
