"""Spectral sub-band centroids (Paliwal 1998), with the conventions of python_speech_features."""

from functools import cache

import numpy as np

from speaker_age.dsp.frames import preemphasise, split_frames
from speaker_age.dsp.pitch import FRAME_SECONDS, FRAMES_PER_SECOND, offset_and_peak
from speaker_age.hints import Array

BANDS = 26

_PRE_EMPHASIS = 0.97
_BLOCK_FRAMES = 128  # small enough for a block's spectra to stay in the processor's cache
_POWER_FLOOR = 1e-25  # gives digital silence the centroids of a flat spectrum


def mean_centroids(samples: Array, rate: int) -> Array:
    """The centre of gravity in Hz of each mel band (26,), averaged over all frames of `samples` (samples,)."""
    width, hop = int(FRAME_SECONDS * rate + 0.5), int(rate / FRAMES_PER_SECOND + 0.5)
    frames = 1 + max(0, -((width - len(samples)) // hop))
    size = max(512, 1 << (width - 1).bit_length())
    moments = _moment_weights(rate, size)
    floor = _POWER_FLOOR * moments.sum(axis=0)
    _, peak = offset_and_peak(samples)
    padded = np.zeros((_BLOCK_FRAMES, size), np.float32)
    total = np.zeros(BANDS)
    for first in range(0, frames, _BLOCK_FRAMES):
        count = min(_BLOCK_FRAMES, frames - first)
        piece = _emphasised(samples, first * hop, (count - 1) * hop + width) / peak
        padded[:count, :width] = split_frames(piece, width, hop)
        # The scale cancels out, but without one NumPy transforms in double precision.
        spectra = np.fft.rfft(padded[:count], norm="forward").view(np.float32)
        sums = np.square(spectra, out=spectra) @ moments + floor
        total += (sums[:, :BANDS] / sums[:, BANDS:]).sum(axis=0)
    return total / frames


def _emphasised(samples: Array, start: int, length: int) -> Array:
    """A stretch (length,) of the pre-emphasised signal, with zeros beyond the end of the audio."""
    history = min(start, 1)
    inside = preemphasise(samples[start - history : start + length], _PRE_EMPHASIS)[history:]
    piece = np.zeros(length, np.float32)
    piece[: len(inside)] = inside
    return piece


@cache
def _moment_weights(rate: int, size: int) -> Array:
    """Weights (2 * bins, 2 * 26) from squared real and imaginary parts to each band's first moment, then its power."""
    corners_hz = 700 * np.expm1(np.linspace(0, np.log1p(rate / 2 / 700), BANDS + 2))
    corners = np.floor((size + 1) * corners_hz / rate)
    bins = np.arange(size // 2 + 1)
    filters = np.stack([np.interp(bins, corners[band : band + 3], (0, 1, 0)) for band in range(BANDS)], axis=1)
    hertz = np.linspace(1, rate / 2, len(bins))
    return np.hstack([hertz[:, None] * filters, filters]).repeat(2, axis=0).astype(np.float32)
