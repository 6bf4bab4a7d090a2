"""Whisper's input: a log-mel spectrogram of 16 kHz audio, with a frame every 10 ms."""

from functools import cache

import numpy as np

from speaker_age.dsp.cepstra import Transform, filtered_power
from speaker_age.dsp.frames import split_frames
from speaker_age.hints import Array

RATE, FRAME, HOP = 16000, 400, 160
RANGE_IN_DECADES = 8


def log_mel(samples: Array, bands: int) -> Array:
    """(samples,) -> (samples // HOP, bands). Frame i is centred on the sample i * HOP."""
    window, energies = _plan(bands)
    frames = split_frames(np.pad(samples, FRAME // 2, "reflect"), FRAME, HOP)[: len(samples) // HOP]
    levels = np.log10(np.maximum(energies(frames * window), np.float32(1e-10)))
    return (np.maximum(levels, levels.max() - RANGE_IN_DECADES) + 4) / 4


@cache
def _plan(bands: int) -> tuple[Array, Transform]:
    """Slaney's mel scale is linear up to 1 kHz, which is 15 mel, and his triangles have the same area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, bands + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(FRAME, 1 / RATE)
    triangles = np.stack([np.interp(hertz, corners[band : band + 3], (0, 1, 0)) for band in range(bands)], axis=1)
    return np.hanning(FRAME + 1)[:-1].astype(np.float32), filtered_power(triangles * 2 / (corners[2:] - corners[:-2]))
