"""Split-conformal 90% intervals, whose width follows the predicted age, the amount of speech and a back end's doubt.

One speaker's errors are alike, so it is speakers that are exchangeable, not utterances. Each speaker has the same
weight throughout, and more speech narrows an interval only as far as many speakers have shown that it does.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from speaker_age.hints import Array
from speaker_age.models.thresholds import Odds, fit_odds, odds_from_ends

COVERAGE = 0.9
# A new speaker lies beyond the worst of n others once in n + 1 times. So 5% on each side takes 19 speakers, and 10%
# on both sides together takes 9.
SPEAKERS_FOR_EACH_END, FEWEST_SPEAKERS = 19, 9
# With this many, the probabilities of thresholds.py are sure enough to place the ends. They know which ages are rare,
# so that the chance of a child behind one voice of 20 does not stretch the interval of every voice of 50.
SPEAKERS_FOR_ODDS = 400
# Less speech cannot make an estimate surer, whatever a noisy fit says; nor does error grow faster than sampling's.
SECONDS_EXPONENTS = (-0.5, -0.02)
AGE_EXPONENTS = (0.0, 1.5)
UNFITTED_EXPONENTS = (0.3, -0.1)  # for so few speakers that a fit would follow their errors and flatter the width
# A corpus's speakers share its offset, so among corpora that were left out, none counts for more speakers than this.
SPEAKERS_OF_A_CORPUS = 200
MEASURED_SHARE = 0.75  # of the utterances have less speech than `longest`


@dataclass(frozen=True)
class Intervals:
    age_exponent: float
    seconds_exponent: float
    longest: float  # seconds of speech beyond which no narrowing is claimed: what is left is the speaker's own error
    below: float
    above: float
    follows_doubt: bool
    odds: Odds | None = None  # None where only the ends are known
    end_odds: tuple[float, float] | None = None  # if given, the ends lie where `odds` has these log odds

    def scale(self, predicted: Array, seconds: Array, doubt: Array | None) -> Array:
        """(n,), (n,), (n, 2) -> the unit of error downwards and upwards, (n, 2)."""
        by_age, by_speech = np.maximum(predicted, 1) ** self.age_exponent, np.minimum(seconds, self.longest)
        sides = doubt if self.follows_doubt and doubt is not None else np.ones(2)
        return np.expand_dims(by_age * by_speech**self.seconds_exponent, -1) * sides

    def __call__(self, predicted: Array, seconds: Array, doubt: Array | None = None) -> tuple[Array, Array]:
        """(n,), (n,), (n, 2) -> the lower and the upper ends, each (n,)."""
        scale = self.scale(predicted, seconds, doubt)
        if self.odds and self.end_odds:
            low, high = (self.odds.age_at(end, np.asarray(predicted), scale) for end in self.end_odds)
            # The odds are too sure at ages that few held-out speakers were put at, so the back end's doubt stays.
            down, up = (0, 0) if doubt is None else doubt.T
            return np.minimum(low, np.maximum(predicted - down, 0)), np.maximum(high, predicted + up)
        return np.maximum(predicted + self.below * scale[..., 0], 0), predicted + self.above * scale[..., 1]

    def at_least(self, age: float, predicted: Array, seconds: Array, doubt: Array | None = None) -> Array:
        """The probability of this age or more. (n,), (n,), (n, 2) -> (n,)."""
        odds = self.odds or odds_from_ends(self.below, self.above, COVERAGE)
        return odds.at_least(age, np.asarray(predicted), self.scale(predicted, seconds, doubt))


class HeldOut(NamedTuple):
    """Predictions for unseen speakers, each (n,)."""

    predicted: Array
    ages: Array
    seconds: Array
    speakers: Array
    typical: Array  # the clips that are like test utterances; they set the level, and all help to fit the shape
    doubt: Array | None = None  # (n, 2): how many years younger and older the back end thinks each speaker may be
    corpora: Array | None = None  # given if whole corpora were left out

    @property
    def weights(self) -> Array:
        """Each speaker has the same in all, but for those of a large corpus."""
        weights = _share_of_speaker(self.speakers)
        if self.corpora is None:
            return weights
        corpus = np.unique(self.corpora, return_inverse=True)[1]
        return weights * np.minimum(SPEAKERS_OF_A_CORPUS / np.bincount(corpus, weights), 1)[corpus]

    def subset(self, rows: Array) -> HeldOut:
        return HeldOut._make(None if column is None else column[rows] for column in self)


def calibrate(held_out: HeldOut) -> Intervals | None:
    """None if the speakers are too few."""
    predicted, ages, seconds, speakers, typical, doubt, corpora = held_out
    count, errors, weights = len(np.unique(speakers[typical])), ages - predicted, held_out.subset(typical).weights
    longest = _quantile(seconds[typical], MEASURED_SHARE, weights)
    shape = Intervals(*UNFITTED_EXPONENTS, longest, 0, 0, doubt is not None)
    if count >= SPEAKERS_FOR_EACH_END:
        unit = 1 if doubt is None else np.where(errors < 0, *doubt.T)
        design = np.log(np.column_stack([np.maximum(predicted, 1), np.minimum(seconds, longest)]))
        slopes = np.linalg.lstsq(design - design.mean(axis=0), np.log((np.abs(errors) + 0.5) / unit), rcond=1e-6)[0]
        shape = replace(
            shape,
            age_exponent=float(np.clip(slopes[0], *AGE_EXPONENTS)),
            seconds_exponent=float(np.clip(slopes[1], *SECONDS_EXPONENTS)),
        )
    scale = shape.scale(predicted, seconds, doubt)
    scores = (errors[:, None] / scale)[typical]
    below, above = upper_end(-scores[:, 0], weights), upper_end(scores[:, 1], weights)
    # A fold's offset on a corpus that it left out says nothing about the whole model's on the next corpus.
    odds = fit_odds(predicted[typical], ages[typical], scale[typical], weights, centred=corpora is not None)
    if weights.sum() >= SPEAKERS_FOR_ODDS:
        passing = odds.of_passing(ages[typical], predicted[typical], scale[typical])
        shape = replace(shape, end_odds=(upper_end(passing, weights), -upper_end(-passing, weights)))
    return supported_by(replace(shape, below=-below, above=above, odds=odds), count)


def supported_by(intervals: Intervals, speakers: int) -> Intervals | None:
    """Too few speakers for each end on its own leave only the worst error of all, on both sides, or nothing."""
    if speakers >= SPEAKERS_FOR_EACH_END:
        return intervals
    worst = max(-intervals.below, intervals.above)
    return replace(intervals, below=-worst, above=worst, odds=None) if speakers >= FEWEST_SPEAKERS else None


def upper_end(scores: Array, weights: Array) -> float:
    """The score that an utterance of a new speaker exceeds 5% of the time at most.

    Both are (n,), and the weights sum to the number of speakers.
    The quantile is raised as if the new speaker had the highest score of all, which makes that hold for few speakers.
    """
    count = round(weights.sum())
    return max(_quantile(scores, min((1 + COVERAGE) / 2 * (count + 1) / count, 1), weights), 0)


def _share_of_speaker(speakers: Array) -> Array:
    _, speaker, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    return 1 / counts[speaker]


def _quantile(values: Array, share: float, weights: Array) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))
