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


def ladder(ages: Array) -> Array:
    """Distinct quantiles of the ages, with more rungs in any wide gap. (n,) -> (rungs,), ascending."""
    quantiles = np.unique(np.quantile(ages, np.linspace(0, 1, QUANTILES), method="nearest"))
    filled = (np.linspace(low, high, int(np.ceil((high - low) / WIDEST_GAP)) + 1) for low, high in pairwise(quantiles))
    return np.unique(np.concatenate([quantiles, *filled]))


def encode(ages: Array, rungs: Array) -> Array:
    """How much of each gap between rungs lies below each age. (n,), (rungs,) -> (n, rungs - 1), from 0 to 1."""
    return np.clip((ages[:, None] - rungs[:-1]) / np.diff(rungs), 0, 1)


def decode(older: Array, rungs: Array, sharpness: float = SHARPNESS, share: float = 0.5) -> Array:
    """The age that this `share` of such voices are under. (n, rungs - 1), (rungs,) -> (n,), within the ladder."""
    return rungs[0] + np.clip(0.5 + sharpness * (older - (1 - share)), 0, 1) @ np.diff(rungs)
