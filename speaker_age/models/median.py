"""Regression to the conditional median, which is what an absolute error rewards.

Least squares on the age finds the conditional mean, and for a voice that is either a child's or an adult's the mean
is an age that it cannot be. So a machine learns "is this speaker older than q?" for a ladder of ages q instead, and
the estimate is the age at which its answers cross one half.
"""

import numpy as np

from speaker_age.hints import Array

RUNGS = 25
SHARPNESS = 6  # a steep ramp rather than a step, so that the estimate moves smoothly with the voice


def ladder(ages: Array) -> Array:
    """Distinct quantiles of the ages, from the youngest to the oldest. (n,) -> (rungs,)."""
    return np.unique(np.quantile(ages, np.linspace(0, 1, RUNGS), method="nearest"))


def encode(ages: Array, rungs: Array) -> Array:
    """How much of each gap between rungs lies below each age. (n,), (rungs,) -> (n, rungs - 1), from 0 to 1."""
    return np.clip((ages[:, None] - rungs[:-1]) / np.diff(rungs), 0, 1)


def decode(older: Array, rungs: Array) -> Array:
    """(n, rungs - 1), (rungs,) -> ages (n,), which never leave the ladder."""
    return rungs[0] + np.clip(0.5 + SHARPNESS * (older - 0.5), 0, 1) @ np.diff(rungs)
