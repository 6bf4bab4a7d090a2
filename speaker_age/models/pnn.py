"""The probabilistic neural network: a Parzen density for each class, with equal priors.

The kernel is exp(-d^2 / std^2), without the textbook's factor 2, so a `std` of 25 is a sigma of 17.7.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speaker_age.hints import Array

BLOCK_CELLS = 1 << 21  # pairs of an input and a pattern that are held at once: 16 MB
LOWEST_EXPONENT = -100.0  # beside a term of 1 this adds nothing, and exp is slow where it underflows


@dataclass(frozen=True)
class Patterns:
    vectors: Array  # (n, dims), class after class
    counts: Array  # (classes,)


def arrange(vectors: Array, labels: Array) -> Patterns:
    """All the training there is. (n, dims), (n,); classes are in sorted order of label."""
    return Patterns(vectors[np.argsort(labels, kind="stable")], np.unique(labels, return_counts=True)[1])


def log_scores(patterns: Patterns, inputs: Array, stds: Sequence[float]) -> Array:
    """Log densities, up to a constant for each input and width. (n, dims) -> (stds, n, classes)."""
    # Centred and in double precision, since the squares of thousands of Hz would swallow differences of a few.
    centre = patterns.vectors.mean(axis=0, dtype=np.float64)
    centred = patterns.vectors - centre
    squares, starts = np.vecdot(centred, centred), np.cumsum(patterns.counts) - patterns.counts
    scores = np.empty((len(stds), len(inputs), len(starts)))
    step = max(BLOCK_CELLS // len(centred), 1)
    for rows in (slice(start, start + step) for start in range(0, len(inputs), step)):
        # Minus the squared distance, but for the input's own square: no class gains by that, and from far away
        # it would drown what tells them apart.
        closeness = (2 * (inputs[rows] - centre)) @ centred.T
        closeness -= squares
        nearest = np.maximum.reduceat(closeness, starts, axis=1)
        closeness -= np.repeat(nearest, patterns.counts, axis=1)
        nearest -= nearest.max(axis=1, keepdims=True)
        for own, std in zip(scores, stds, strict=True):
            kernels = np.maximum(closeness, LOWEST_EXPONENT * std**2)
            np.exp(np.divide(kernels, std**2, out=kernels), out=kernels)
            own[rows] = nearest / std**2 + np.log(np.add.reduceat(kernels, starts, axis=1) / patterns.counts)
    return scores


def softmax(scores: Array) -> Array:
    """Log scores -> probabilities, along the last axis."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def probabilities(patterns: Patterns, inputs: Array, std: float) -> Array:
    """(n, dims) -> (n, classes)."""
    return softmax(log_scores(patterns, inputs, [std])[0])
