"""From the answers for windows to what is claimed about a speaker. Scoring and prediction both conclude here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from speaker_age.backends.answers import Answer, pooled
from speaker_age.backends.base import AGE, DOUBT, FEMALE
from speaker_age.hints import Array
from speaker_age.model.card import Calibration
from speaker_age.models.conformal import Intervals
from speaker_age.models.two_groups import best_split

# For each output, the least gap that counts as usual for one speaker, and the one for a model that has not measured it.
LEAST_GAPS, UNMEASURED_GAPS = {AGE: 0.25, FEMALE: 0.4}, {AGE: 0.9, FEMALE: 0.7}


@dataclass(frozen=True)
class Verdict:
    answer: Answer
    voices: list[Answer]  # the answer alone, or one for each of two voices
    intervals: Intervals | None

    @property
    def is_mixed(self) -> bool:
        return len(self.voices) > 1

    def interval(self) -> tuple[float, float] | None:
        """It spans all the voices."""
        if not self.intervals:
            return None
        ends = np.array([self.intervals(*_arguments(voice)) for voice in self.voices])
        return float(ends.min()), float(ends.max())

    def at_least(self, age: float) -> float | None:
        if not self.intervals:
            return None
        chances = [self.intervals.at_least(age, *_arguments(voice)) for voice in self.voices]
        return float(np.average(chances, weights=[voice.seconds for voice in self.voices]))


def verdict_on(windows: Sequence[Answer], held_out: Calibration | None, answer: Answer | None = None) -> Verdict:
    """`answer` is given where it is not the windows' usual mean."""
    answer, gaps = answer or pooled(windows), held_out.usual_gaps if held_out else {}
    return Verdict(answer, _two_voices(windows, gaps) or [answer], held_out.intervals if held_out else None)


def comparable(name: str, values: Array) -> Array:
    """An output on a scale on which one speaker's windows differ about as much everywhere. (n,) -> (n,)."""
    return np.log(values) if name == AGE else values


def _two_voices(windows: Sequence[Answer], usual_gaps: dict[str, float]) -> list[Answer] | None:
    seconds = np.array([window.seconds for window in windows])
    splits = [
        best_split(
            comparable(name, np.array([window.outputs[name] for window in windows], float)),
            seconds,
            max(usual_gaps.get(name, UNMEASURED_GAPS[name]), least),
        )
        for name, least in LEAST_GAPS.items()
        if len(windows) > 1 and name in windows[0].outputs
    ]
    ratio, upper = max(splits, key=lambda split: split[0], default=(0, seconds))
    if ratio <= 1:
        return None
    return [pooled(list(compress(windows, side))) for side in (~upper, upper)]


def _arguments(voice: Answer) -> tuple[Array, Array, Array | None]:
    return voice.outputs[AGE], np.array(voice.seconds), voice.outputs.get(DOUBT)
