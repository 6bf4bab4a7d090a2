"""From samples to a system's answer, through the same functions that the recipe's steps call."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from speaker_age.backends.base import Vectors
from speaker_age.dsp.cepstra import outline
from speaker_age.dsp.features import cropped_audio, model_input, speech_features
from speaker_age.dsp.quality import bandwidth, not_speech
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array
from speaker_age.model.folder import Parameters, TrainingData
from speaker_age.models.gmm import Aligner
from speaker_age.settings import Settings
from speaker_age.vectors import KINDS
from speaker_age.vectors.kind import Context

MUCH_NARROWER = 0.55  # of the training bandwidth: a telephone's 4 kHz against 8, but not a dull microphone's 5
WINDOWS_PER_BLOCK = 256


@dataclass(frozen=True)
class Window:
    """A clip, or one part of a long one."""

    vectors: Vectors  # each (size,)
    seconds: float  # of speech
    bandwidth: float
    outline: Array  # for the comparison with the training audio


def speech_seconds(frames: int, settings: Settings) -> float:
    return min(frames, settings.crop.max_frames or frames) * settings.features.frame_shift / 1000


def whole_up_to(training: TrainingData) -> float:
    """Seconds. Longer audio is cut up, because vectors drift with length and a back end knows only its own."""
    return min(max(training.longest_seconds, 30), 600)


def too_narrow(hertz: float, training: TrainingData) -> str | None:
    if hertz >= MUCH_NARROWER * training.bandwidth:
        return None
    return (
        f"bandwidth of {hertz:.0f} Hz, where the training audio has {training.bandwidth:.0f} Hz. Train on such "
        "audio, or accept a poor estimate with --allow-narrowband true"
    )


def cut_windows(blocks: Iterable[Array], whole: int, size: int) -> Iterator[Array]:
    """All the samples at once if there are at most `whole`; else windows of `size`, the last a half to 1.5 of it."""
    held: list[Array] = []
    count, limit = 0, whole
    for block in blocks:
        held.append(block)
        count += len(block)
        if count > limit:
            samples, limit = np.concatenate(held), size * 3 // 2
            while len(samples) > limit:
                yield samples[:size]
                samples = samples[size:]
            held, count = [samples], len(samples)
    yield np.concatenate(held) if held else np.zeros(0, np.float32)


class Estimator:
    """Several threads may share one."""

    def __init__(self, settings: Settings, rate: int, parameters: Parameters, training: TrainingData) -> None:
        self.settings, self.rate, self.system, self.training = settings, rate, parameters.system, training
        ubm, scale = parameters.ubm, settings.alignment.posterior_scale
        self.aligner = Aligner(ubm, scale=scale) if ubm and parameters.matrix is not None else None
        context = Context(settings, rate, parameters.ubm, parameters.matrix)
        self.makers = {kind: KINDS[kind].make(context) for kind in self.system.design.kinds}

    def analyse(self, blocks: Iterable[Array]) -> list[Window]:
        """The windows that hold speech, from consecutive blocks of samples. Raises UnusableAudio if none does."""
        whole = whole_up_to(self.training)
        size = min(max(self.training.median_seconds, 5), whole)
        windows, reasons = [], []
        for samples in cut_windows(blocks, round(whole * self.rate), round(size * self.rate)):
            try:
                windows.append(self._window(samples))
            except UnusableAudio as reason:
                reasons.append(str(reason))
        if not windows:
            raise UnusableAudio(max(reasons, key=reasons.count))
        return windows

    def answers(self, clips: list[list[Window]], gender: str | None = None) -> Array:
        """Each clip's mean over its windows, by seconds of speech. -> ages (clips,) or (clips, classes)."""
        windows = [window for clip in clips for window in clip]
        blocks = (windows[start : start + WINDOWS_PER_BLOCK] for start in range(0, len(windows), WINDOWS_PER_BLOCK))
        answers = np.concatenate([self._predict(block, gender) for block in blocks])
        parts = np.split(answers, np.cumsum([len(clip) for clip in clips])[:-1])
        return np.array([np.average(p, 0, [w.seconds for w in clip]) for p, clip in zip(parts, clips, strict=True)])

    def _predict(self, windows: list[Window], gender: str | None) -> Array:
        vectors = {kind: np.stack([window.vectors[kind] for window in windows]) for kind in self.makers}
        return self.system.predict(vectors, [gender] * len(windows) if gender else None)

    def _window(self, samples: Array) -> Window:
        features = speech_features(samples, self.rate, self.settings.features)
        if reason := not_speech(samples, self.rate):
            raise UnusableAudio(reason)
        statistics = self.aligner.statistics(model_input(features, self.settings)) if self.aligner else np.zeros(0)
        sources = {
            "audio": cropped_audio(samples, self.rate, self.settings),
            "feats": features,
            "stats": statistics[None],
        }
        vectors = {}
        for kind, make in self.makers.items():
            try:
                vectors[kind] = make(sources[KINDS[kind].source]).ravel().astype(np.float32)
            except UnusableAudio:
                if kind not in self.system.design.stand_ins:
                    raise
                vectors[kind] = self.system.design.stand_ins[kind]
        seconds = speech_seconds(len(features), self.settings)
        return Window(vectors, seconds, bandwidth(samples, self.rate), outline(features))
