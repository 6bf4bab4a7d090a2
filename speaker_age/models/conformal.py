"""Split-conformal 90% intervals whose width follows the predicted age and the amount of speech."""

from dataclasses import dataclass

import numpy as np

from speaker_age.hints import Array

COVERAGE = 0.9
# Less speech cannot make an estimate surer, whatever a noisy fit says; nor does error grow faster than sampling's.
SECONDS_EXPONENTS = (-0.5, -0.05)
AGE_EXPONENTS = (0.0, 1.5)


@dataclass(frozen=True)
class Intervals:
    age_exponent: float
    seconds_exponent: float
    longest: float  # seconds of speech beyond which nothing was measured, so that no narrowing is claimed
    below: float
    above: float

    def scale(self, predicted: Array, seconds: Array) -> Array:
        return (
            np.maximum(predicted, 1) ** self.age_exponent * np.minimum(seconds, self.longest) ** self.seconds_exponent
        )

    def __call__(self, predicted: Array, seconds: Array) -> tuple[Array, Array]:
        """(n,), (n,) -> the lower and the upper ends, each (n,)."""
        scale = self.scale(predicted, seconds)
        return np.maximum(predicted + self.below * scale, 0), predicted + self.above * scale


def calibrate(predicted: Array, ages: Array, seconds: Array, speakers: Array, typical: Array) -> Intervals:
    """From predictions for unseen speakers, all (n,).

    Every clip helps to fit the shape. Only the `typical` ones, which are like test utterances, set the level.
    """
    errors = ages - predicted
    design = np.log(np.column_stack([np.maximum(predicted, 1), seconds]))
    slopes = np.linalg.lstsq(design - design.mean(axis=0), np.log(np.abs(errors) + 0.5), rcond=None)[0]
    exponents = float(np.clip(slopes[0], *AGE_EXPONENTS)), float(np.clip(slopes[1], *SECONDS_EXPONENTS))
    longest = float(seconds.max())
    scores = (errors / Intervals(*exponents, longest, 0, 0).scale(predicted, seconds))[typical]
    return Intervals(*exponents, longest, -upper_end(-scores, speakers[typical]), upper_end(scores, speakers[typical]))


def upper_end(scores: Array, speakers: Array) -> float:
    """What an utterance of a new speaker exceeds 5% of the time at most, given 19 speakers or more. (n,), (n,).

    One speaker's errors are alike, so it is speakers that are exchangeable, not utterances: each has the same weight,
    and so has the new one, who is counted as lying above all.
    """
    _, speaker, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    level = min((1 + COVERAGE) / 2 * (len(counts) + 1) / len(counts), 1)
    return max(float(np.quantile(scores, level, weights=1 / counts[speaker], method="inverted_cdf")), 0)
