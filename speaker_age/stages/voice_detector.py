"""The end of stage 4: a linear machine that tells a voice from music, in the vectors of the tuned encoder."""

from contextlib import suppress

import numpy as np

from speaker_age.audio.crops import Crops
from speaker_age.audio.excerpts import conditioned
from speaker_age.dsp.degradation import degrade, draw_degradations
from speaker_age.dsp.log_mel import RATE
from speaker_age.dsp.music import tune
from speaker_age.encoders.encoder import Encoder
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array
from speaker_age.models.ridge import fit_linear
from speaker_age.settings import Settings
from speaker_age.threads import parallel

EXAMPLES, FEWEST_EXAMPLES, RIDGE = 1000, 100, 1.0
MUSIC_SECONDS = (1.5, 6)
OVER_MUSIC_SHARE, OVER_MUSIC_DB = 0.3, (3, 20)  # a voice with music behind it is still a voice
DEGRADATIONS = ("noise", "room", "microphone", "clipping", "codec", "telephone")
# Refusing a voice is the worse mistake, so the limit stays this many deviations under the outputs for held-out voices.
HELD_OUT_SHARE, MARGIN = 0.25, 4


def fit_voice_detector(encoder: Encoder, crops: Crops, settings: Settings) -> Array:
    """Weights and then an offset, (size + 1,), which give a voice's vector a value over 0."""

    def example(number: int) -> tuple[Array, bool] | None:
        rng, is_voice = np.random.default_rng([settings.random.seed, number, 1]), bool(number % 2)
        samples, rate = _voice(crops, rng) if is_voice else (_music(settings, rng), RATE)
        with suppress(UnusableAudio):
            return encoder.embed(samples, rate), is_voice
        return None

    count = min(max(settings.tuning.tuning_steps, FEWEST_EXAMPLES), EXAMPLES)
    vectors, targets = map(np.array, zip(*filter(None, parallel(example, range(count))), strict=True))
    learnt = np.arange(len(vectors)) >= HELD_OUT_SHARE * len(vectors)
    machine = fit_linear(vectors[learnt], 1.0 * targets[learnt, None], np.ones(learnt.sum()), RIDGE, standardise=True)
    voices = machine(vectors[~learnt & targets])
    limit, weights = min(0.5, voices.mean() - MARGIN * voices.std()), machine.weights[:, 0] * machine.projection.scale
    return np.r_[weights, machine.offsets[0] - machine.projection.mean @ weights - limit].astype(np.float32)


def _voice(crops: Crops, rng: np.random.Generator) -> tuple[Array, int]:
    samples, rate, _ = crops.voice(rng)
    if rng.random() < OVER_MUSIC_SHARE:
        music = tune(len(samples), rate, rng)
        samples = samples + music * samples.std() / (music.std() + 1e-9) / 10 ** (rng.uniform(*OVER_MUSIC_DB) / 20)
    return samples, rate


def _music(settings: Settings, rng: np.random.Generator) -> Array:
    samples = tune(round(RATE * rng.uniform(*MUSIC_SECONDS)), RATE, rng)
    return conditioned(degrade(samples, RATE, draw_degradations(DEGRADATIONS, rng), rng), RATE, settings)
