"""From the outputs for windows to the answer for an utterance. Scoring, calibration and prediction all pool here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from speaker_age.backends.base import AGE, DOUBT, Outputs, Vectors
from speaker_age.backends.trained_system import System
from speaker_age.data.windows import Window
from speaker_age.hints import Array
from speaker_age.settings import Settings

WINDOWS_PER_BLOCK = 2048


@dataclass(frozen=True)
class Answer:
    outputs: Outputs  # of one window, utterance or speaker, and so without the first axis
    seconds: float  # of speech


def pooled(answers: Sequence[Answer], weights: Sequence[float] | None = None) -> Answer:
    """The mean of each output, by seconds of speech unless other weights are given."""
    if len(answers) == 1:
        return answers[0]
    seconds = [answer.seconds for answer in answers]
    stacked = {name: np.stack([answer.outputs[name] for answer in answers]) for name in answers[0].outputs}
    outputs = {name: np.average(rows, 0, weights or seconds) for name, rows in stacked.items()}
    if DOUBT in outputs:
        # Windows that disagree, as on a voice that could be a boy's or a woman's, add doubt on their side of the mean.
        apart = np.maximum(np.outer(stacked[AGE] - outputs[AGE], [-1, 1]), 0)
        outputs[DOUBT] = np.sqrt(outputs[DOUBT] ** 2 + 2 * np.average(apart**2, 0, weights or seconds))
    return Answer(outputs, sum(seconds))


def window_answers(system: System, windows: Sequence[Window], vectors_of: Callable[[slice], Vectors]) -> list[Answer]:
    """`vectors_of` gives the vectors for a slice of `windows`, so that they need not all be in memory at once."""
    answers: list[Answer] = []
    for start in range(0, len(windows), WINDOWS_PER_BLOCK):
        block = slice(start, start + WINDOWS_PER_BLOCK)
        outputs = system.predict(vectors_of(block))
        answers += (Answer(_row(outputs, row), window.seconds) for row, window in enumerate(windows[block]))
    return answers


def _row(outputs: Outputs, row: int) -> dict[str, Array]:
    """An output without axes, as the constant's is, holds for every row."""
    return {name: values[row] if values.ndim else values for name, values in outputs.items()}


def answers_by_utterance(windows: Sequence[Window], answers: Sequence[Answer]) -> dict[str, list[Answer]]:
    groups: dict[str, list[Answer]] = {}
    for window, answer in zip(windows, answers, strict=True):
        groups.setdefault(window.utterance, []).append(answer)
    return groups


def within_crop(windows: list[Window], settings: Settings) -> list[Window]:
    """Of one utterance's windows, the one at --frame-position if --max-frames is set, and otherwise all."""
    limit = settings.crop.max_frames * settings.features.frame_shift / 1000
    if not limit:
        return windows
    number = {"beginning": 0, "middle": (len(windows) - 1) // 2, "end": -1}[settings.crop.frame_position]
    return [windows[number]._replace(seconds=min(sum(window.seconds for window in windows), limit))]
