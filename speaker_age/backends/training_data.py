"""What a system has learnt from, which says what its answers can be trusted for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from speaker_age.data.datadir import Utterance, real
from speaker_age.data.windows import Window, by_utterance

MUCH_NARROWER = 0.55  # of the training bandwidth: a telephone's 4 kHz against 8, but not a dull microphone's 5


@dataclass(frozen=True)
class TrainingData:
    utterances: int
    speakers: int
    hours: float
    youngest: float | None  # None where there are classes but no ages
    oldest: float | None
    bandwidth: float  # in Hz; the narrowest that it has learnt
    median_seconds: float
    longest_seconds: float
    synthetic: bool
    ages_are_decades: bool
    degraded_copies: int = 0

    def on_top_of(self, start: TrainingData) -> TrainingData:
        """For a system that began as another, and still knows its ages and its narrow audio."""
        ages = [age for each in (self, start) for age in (each.youngest, each.oldest) if age is not None]
        bandwidth, synthetic = min(self.bandwidth, start.bandwidth), self.synthetic or start.synthetic
        return replace(self, youngest=min(ages), oldest=max(ages), bandwidth=bandwidth, synthetic=synthetic)

    def too_narrow(self, windows: Sequence[Window]) -> str | None:
        """Why an utterance with these windows would mislead the system, or None."""
        hertz = sorted(window.bandwidth for window in windows)[len(windows) // 2]
        if not 0 < hertz < MUCH_NARROWER * self.bandwidth:
            return None
        return (
            f"bandwidth of {hertz:.0f} Hz, and the model has learnt nothing under {self.bandwidth:.0f} Hz. Train on "
            "such audio, or accept a poor estimate with --allow-narrowband true"
        )


def describe_training(
    utterances: Sequence[Utterance], windows: Sequence[Window], synthetic: bool, knows_ranges: bool = False
) -> TrainingData:
    """From each utterance that was used, once, and all the windows. Simulated voices are not counted."""
    utterances = real(utterances)
    counted = {utterance.id for utterance in utterances}
    windows = [window for window in windows if window.utterance in counted]
    ages = [utterance.age for utterance in utterances if utterance.age is not None]
    originals = by_utterance(window for window in windows if not window.copy)
    seconds = [own[-1].end - own[0].start for own in originals.values()] or [0]
    return TrainingData(
        utterances=len(utterances),
        speakers=len({utterance.speaker for utterance in utterances}),
        hours=sum(seconds) / 3600,
        youngest=min(ages, default=None),
        oldest=max(ages, default=None),
        bandwidth=_learnt_bandwidth(windows),
        median_seconds=float(np.median(seconds)),
        longest_seconds=max(seconds),
        synthetic=synthetic,
        ages_are_decades=(all if knows_ranges else any)(utterance.age_is_inexact for utterance in utterances),
        degraded_copies=sum(window.copy > 0 for window in windows),
    )


def _learnt_bandwidth(windows: Sequence[Window]) -> float:
    """What nine original windows in ten have at least; or that of the telephone copies, if there are any."""
    usual = float(np.percentile([window.bandwidth for window in windows if not window.copy] or [0], 10))
    widths = {window.utterance: window.bandwidth for window in windows if not window.copy}
    narrowed = [w.bandwidth for w in windows if w.copy and w.bandwidth < MUCH_NARROWER * widths.get(w.utterance, 0)]
    return min(usual, float(np.median(narrowed))) if narrowed else usual
