"""Whether the answers for a recording's windows fall into two groups that one speaker would not give."""

import numpy as np

from speaker_age.hints import Array

LEAST_SHARE, LEAST_SECONDS = 0.1, 1.0  # of the speech, for each group; a cough or one odd window is no second voice
USUAL_SHARE = 0.98  # of the pairs of one speaker's clips
FEWEST_PAIRS = 30
# The gap between the means of two groups shrinks with their sizes, but only so far: sorting alone makes a gap.
# With these numbers, Gaussian noise passes the limit about as seldom for any number of windows.
GAP_FLOOR, GAP_BY_SIZE = 0.62, 0.3


def usual_gap(values: Array, speakers: Array, windows: Array) -> float | None:
    """How far apart two windows of one speaker rarely are. All (utterances,); None if there are too few pairs."""
    order = np.argsort(speakers, kind="stable")
    one, other = order[:-1], order[1:]
    gaps = np.abs(values[one] - values[other]) * np.sqrt(2 / (1 / windows[one] + 1 / windows[other]))
    gaps = gaps[speakers[one] == speakers[other]]
    return float(np.quantile(gaps, USUAL_SHARE)) if len(gaps) >= FEWEST_PAIRS else None


def best_split(values: Array, seconds: Array, usual: float) -> tuple[float, Array]:
    """The gap between a lower and an upper group as a multiple of what one speaker gives, and who is in the upper.

    (n,), (n,) with n of 2 or more -> a number that is over 1 for two voices, and (n,) of bool.
    """
    order = np.argsort(values)
    weights, total = seconds[order], seconds.sum()
    below, sums, counts = np.cumsum(weights)[:-1], np.cumsum(weights * values[order]), np.arange(1, len(values))
    gaps = (sums[-1] - sums[:-1]) / (total - below) - sums[:-1] / below
    gaps[np.minimum(below, total - below) < max(LEAST_SHARE * total, LEAST_SECONDS)] = 0
    ratios = gaps / (usual * (GAP_FLOOR + GAP_BY_SIZE * np.sqrt(1 / counts + 1 / counts[::-1])))
    return float(ratios.max()), np.isin(np.arange(len(values)), order[ratios.argmax() + 1 :])
