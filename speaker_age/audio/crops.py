"""Short crops of the training audio, each freshly altered, for tuning an encoder."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from speaker_age.audio.excerpts import Speech, conditioned
from speaker_age.audio.reading import open_clips
from speaker_age.audio.simulation import as_child, can_become_child
from speaker_age.data.datadir import Utterance
from speaker_age.data.weights import example_weights
from speaker_age.dsp.degradation import degrade, draw_degradations
from speaker_age.dsp.log_mel import log_mel
from speaker_age.dsp.voice_change import at_random_pace, resized
from speaker_age.encoders.encoder import prepared
from speaker_age.encoders.tuning import Batch
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.hints import Array
from speaker_age.models import median
from speaker_age.settings import Settings

CLIPS_PER_BATCH = 16
CROP_FRAMES = (140, 200, 260)  # short crops show more voices in the same time, and leave little of what is said
EXCERPT_SECONDS = 5  # of audio that is altered to get one crop
SIZE_SPREAD = 0.02  # every voice is resized a little, so that the marks of resizing say nothing
PACED_SHARE, DEGRADED_SHARE = 0.65, 0.7
REVERSED_SHARE = 0.2  # speech that is played backwards keeps its voice, and loses its language and accent
CHILDHOOD_IMPORTANCE, GENDER_IMPORTANCE = 1.5, 2.0  # beside 1 for each year of an adult's age
MAX_FAILURES = 1000


class Crops:
    """Batches of training crops. Each follows from the seed and its step alone."""

    def __init__(self, utterances: list[Utterance], bands: int, settings: Settings) -> None:
        if not utterances:
            raise UserError("adapters learn from ages, and the training data has none. Add utt2age.")
        self.utterances, self.bands, self.settings = utterances, bands, settings
        self.chances = example_weights(utterances, settings.weights)
        self.child_chances = self.chances * [can_become_child(utterance) for utterance in utterances]
        rungs = median.LIFE_RUNGS
        by_age = np.diff(rungs) * np.where(rungs[1:] <= 20, CHILDHOOD_IMPORTANCE, 1)
        self.importance = np.r_[by_age, GENDER_IMPORTANCE]

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self.settings.random.seed, step])
        frames = int(rng.choice(CROP_FRAMES))
        rows = []
        for _ in range(CLIPS_PER_BATCH):
            spectrogram, speech, targets = _until_usable(lambda: self._heard(rng))
            # A clip that is too short starts again.
            chosen = (np.arange(frames) + rng.integers(max(len(speech) - frames, 0) + 1)) % len(speech)
            rows.append((spectrogram[chosen], speech[chosen], targets))
        return Batch(*map(np.stack, zip(*rows, strict=True)))

    def voice(self, rng: np.random.Generator) -> tuple[Array, int, Array]:
        """An altered excerpt: its samples (samples,), their rate, and the targets."""
        return _until_usable(lambda: self._altered(rng))

    def _heard(self, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """A spectrogram (frames, bands), its mask of speech (frames,), and the targets."""
        samples, rate, targets = self._altered(rng)
        samples, speech = prepared(samples, rate, self.settings.encoder.encoder_pause)
        return log_mel(samples, self.bands)[: len(speech)], speech, targets

    def _altered(self, rng: np.random.Generator) -> tuple[Array, int, Array]:
        simulate = bool(self.child_chances.any()) and rng.random() < self.settings.weights.simulated_share
        chances = self.child_chances / self.child_chances.sum() if simulate else self.chances
        utterance = self.utterances[rng.choice(len(chances), p=chances)]
        samples, rate = self._excerpt(utterance, rng)
        if rng.random() < REVERSED_SHARE:
            samples = samples[::-1].copy()
        if simulate:
            (samples, bounds), female = as_child(samples, rate, rng), 0.5
        else:
            bounds, female = utterance.age_bounds, utterance.female_target
            samples = resized(samples, rate, rng.lognormal(0, SIZE_SPREAD))
            samples = at_random_pace(samples, rate, rng) if rng.random() < PACED_SHARE else samples
        if rng.random() < DEGRADED_SHARE:
            drawn = draw_degradations(self.settings.degradation.degradations, rng) - {"pace"}
            samples = conditioned(degrade(samples, rate, drawn, rng), rate, self.settings)
        [older] = median.encode_ranges(np.array([bounds]), median.LIFE_RUNGS)
        return samples, rate, np.r_[older, female]

    def _excerpt(self, utterance: Utterance, rng: np.random.Generator) -> tuple[Array, int]:
        """Up to EXCERPT_SECONDS around a moment of speech in one of its windows, and the rate."""
        for _, clip in open_clips([utterance], self.settings.audio, self.settings.run.allow_pipes):
            if isinstance(clip, UnusableAudio):
                raise clip
            windows = list(Speech(utterance.id, clip, self.settings))
        window = windows[rng.integers(len(windows))]
        length, speech = round(EXCERPT_SECONDS * window.rate), window.speech[0]
        middle = int(rng.choice(np.flatnonzero(speech))) * len(window.samples) // len(speech)
        start = max(min(middle - length // 2, len(window.samples) - length), 0)
        return window.samples[start : start + length], window.rate


def _until_usable[T](draw: Callable[[], T]) -> T:
    for _ in range(MAX_FAILURES):
        with suppress(UnusableAudio):
            return draw()
    raise UserError("hardly any of the training audio can be used. Stage 1 of run.sh lists the reasons.")
