"""Regression to the conditional median, which is what an absolute error rewards.

Least squares on the age finds the conditional mean, and for a voice that is either a child's or an adult's the mean
is an age that it cannot be. So a machine learns "is this speaker older than q?" for a ladder of ages q instead, and
the estimate is the age at which its answers cross one half.
"""

from itertools import pairwise

import numpy as np

from speaker_age.hints import Array

QUANTILES = 25
WIDEST_GAP = 2  # years; an estimate is drawn towards the nearest rung, so rare ages need close ones too
SHARPNESS = 6.0  # a steep ramp rather than a step, so that the estimate moves smoothly with the voice
LIFE_RUNGS = np.r_[4:20:1.5, 20:40:2, 40:92:3]  # closer where a voice changes faster
RANGE_POINTS = 20


def ladder(ages: Array) -> Array:
    """Distinct quantiles of the ages, with more rungs in any wide gap. (n,) -> (rungs,), ascending."""
    quantiles = np.unique(np.quantile(ages, np.linspace(0, 1, QUANTILES), method="nearest"))
    filled = (np.linspace(low, high, int(np.ceil((high - low) / WIDEST_GAP)) + 1) for low, high in pairwise(quantiles))
    return np.unique(np.concatenate([quantiles, *filled]))


def life_ladder(ages: Array) -> Array:
    """The rungs of LIFE_RUNGS among these ages, and one at each end. (n,) -> (rungs,), ascending."""
    return np.r_[ages.min() - 0.5, LIFE_RUNGS[(ages.min() < LIFE_RUNGS) & (ages.max() > LIFE_RUNGS)], ages.max() + 0.5]


def encode_ranges(bounds: Array, rungs: Array) -> Array:
    """The mean of `encode` over ages spread evenly between two bounds. (n, 2), (rungs,) -> (n, rungs - 1)."""
    points = (np.arange(RANGE_POINTS) + 0.5) / RANGE_POINTS
    return np.mean([encode(bounds @ [1 - point, point], rungs) for point in points], axis=0)


def encode(ages: Array, rungs: Array) -> Array:
    """How much of each gap between rungs lies below each age. (n,), (rungs,) -> (n, rungs - 1), from 0 to 1."""
    return np.clip((ages[:, None] - rungs[:-1]) / np.diff(rungs), 0, 1)


def decode(older: Array, rungs: Array, sharpness: float = SHARPNESS, share: float = 0.5) -> Array:
    """The age that this `share` of such voices are under. (n, rungs - 1), (rungs,) -> (n,), within the ladder."""
    return rungs[0] + np.clip(0.5 + sharpness * (older - (1 - share)), 0, 1) @ np.diff(rungs)
