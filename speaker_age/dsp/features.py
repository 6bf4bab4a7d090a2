"""The front end: samples to the feature vectors of the speech frames."""

from functools import lru_cache

import numpy as np

from speaker_age.dsp.cepstra import FEATURE_TYPES, Transform
from speaker_age.dsp.frames import (
    crop,
    deltas,
    detect_speech,
    frame_power,
    normalise,
    preemphasise,
    quick_mean,
    split_frames,
)
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array
from speaker_age.settings import FeatureSettings, Settings

FRAMES_PER_BLOCK = 512  # bounds the spectra held at once, and keeps them in the cache


def frame_sizes(rate: int, settings: FeatureSettings) -> tuple[int, int]:
    """A frame's length and shift in samples."""
    return round(rate * settings.frame_length / 1000), round(rate * settings.frame_shift / 1000)


def find_speech(samples: Array, rate: int, settings: FeatureSettings) -> tuple[Array, float]:
    """Which frames are speech, (frames,) of bool, and their mean power."""
    length, shift = frame_sizes(rate, settings)
    if len(samples) < max(length, settings.min_speech * rate):
        raise UnusableAudio(f"too short: {len(samples) / rate:.2f} s of audio")
    power = frame_power(samples, length, shift)
    speech = detect_speech(power, settings.speech_range)
    if not speech.any():
        raise UnusableAudio("silence")
    seconds = np.count_nonzero(speech) * shift / rate
    if seconds < settings.min_speech:
        raise UnusableAudio(f"too short: {seconds:.2f} s of speech, under --min-speech={settings.min_speech:g}")
    return speech, float(quick_mean(power[speech]))


def speech_features(
    samples: Array, rate: int, settings: FeatureSettings, found: tuple[Array, float] | None = None
) -> Array:
    """Cepstra, deltas and double deltas of the speech frames. (samples,) -> (speech frames, 3 * cepstra).

    The speech is first scaled to unit power, so c0 is kept while loudness changes nothing. A caller that has the
    result of `find_speech` already passes it as `found`.
    """
    speech, power = found or find_speech(samples, rate, settings)
    length, shift = frame_sizes(rate, settings)
    window, fft_size, transform = _plan(rate, settings)
    window = window / np.float32(np.sqrt(power))
    frames = split_frames(preemphasise(samples, settings.preemphasis), length, shift)

    # Only speech and the neighbours that its double deltas reach need a spectrum.
    reach = 2 * settings.delta_window
    needed = np.convolve(speech, np.ones(2 * reach + 1))[reach:-reach].nonzero()[0]
    static = np.empty((len(needed), settings.num_ceps), np.float32)
    padded = np.zeros((min(FRAMES_PER_BLOCK, len(needed)), fft_size), np.float32)
    for start in range(0, len(needed), FRAMES_PER_BLOCK):
        rows = needed[start : start + FRAMES_PER_BLOCK]
        np.einsum("ij,j->ij", frames[rows], window, out=padded[: len(rows), :length], casting="same_kind")
        static[start : start + len(rows)] = transform(padded[: len(rows)])

    delta = deltas(static, settings.delta_window)
    return np.concatenate([static, delta, deltas(delta, settings.delta_window)], axis=1)[speech[needed]]


def model_input(features: Array, settings: Settings) -> Array:
    """Speech frames as the UBM sees them: cropped first, so that normalisation knows only the crop."""
    kept = crop(features, settings.crop.max_frames, settings.crop.frame_position)
    return normalise(kept, settings.normalisation.normalisation)


@lru_cache
def _plan(rate: int, settings: FeatureSettings) -> tuple[Array, int, Transform]:
    length, _ = frame_sizes(rate, settings)
    fft_size = 1 << (length - 1).bit_length()
    transform = FEATURE_TYPES[settings.feature_type](settings, fft_size, rate)
    return np.hamming(length).astype(np.float32), fft_size, transform
