"""Vectors that are read straight off the Baum-Welch statistics."""

from functools import partial

import numpy as np

from speaker_age.hints import Array
from speaker_age.vectors.kind import VectorKind


def supervectors(statistics: Array, relevance: float) -> Array:
    """How far MAP adaptation moves each mean, in deviations. (count, components, 1 + dims) -> (count, size)."""
    return (statistics[:, :, 1:] / (statistics[:, :, :1] + np.float32(relevance))).reshape(len(statistics), -1)


def occupancies(statistics: Array) -> Array:
    """The square root of each Gaussian's share of the frames. (count, components, 1 + dims) -> (count, components)."""
    counts = statistics[:, :, 0]
    return np.sqrt(counts / counts.sum(axis=1, keepdims=True))


SUPERVECTOR = VectorKind(
    "stats",
    lambda context: partial(supervectors, relevance=context.settings.supervector.relevance),
    groups=("supervector",),
    mixed_units=False,
)
OCCUPANCY = VectorKind("stats", lambda _: occupancies, mixed_units=False)
