"""Spectral sub-band centroids (Paliwal 1998), with the conventions of python_speech_features."""

from functools import cache

import numpy as np

from speaker_age.dsp.cepstra import Transform, filtered_power
from speaker_age.dsp.frames import preemphasise, split_frames
from speaker_age.dsp.pitch import FRAME_SECONDS, FRAMES_PER_SECOND
from speaker_age.hints import Array

BANDS = 26

_PRE_EMPHASIS = 0.97
_BLOCK_FRAMES = 512  # bounds the spectra held at once
_POWER_FLOOR = 1e-20  # gives digital silence the centroids of a flat spectrum


def mean_centroids(samples: Array, rate: int) -> Array:
    """The centre of gravity in Hz of each mel band (26,), averaged over all frames of `samples` (samples,)."""
    width, hop = int(FRAME_SECONDS * rate + 0.5), int(rate / FRAMES_PER_SECOND + 0.5)
    frames = 1 + max(0, -((width - len(samples)) // hop))
    size = max(512, 1 << (width - 1).bit_length())
    moments, floor = _moments(rate, size)
    peak = max(float(samples.max()), -float(samples.min())) or 1.0
    padded = np.zeros((min(_BLOCK_FRAMES, frames), size), np.float32)
    total = np.zeros(BANDS)
    for first in range(0, frames, _BLOCK_FRAMES):
        count = min(_BLOCK_FRAMES, frames - first)
        piece = _emphasised(samples, first * hop, (count - 1) * hop + width)
        piece *= 1 / peak
        padded[:count, :width] = split_frames(piece, width, hop)
        sums = moments(padded[:count]) + floor
        total += np.ones(count, np.float32) @ (sums[:, ::2] / sums[:, 1::2])
    return total / frames


def _emphasised(samples: Array, start: int, length: int) -> Array:
    """A stretch (length,) of the pre-emphasised signal, with zeros beyond the end of the audio."""
    history = min(start, 1)
    inside = preemphasise(samples[start - history : start + length], _PRE_EMPHASIS)[history:]
    return inside if len(inside) == length else np.concatenate([inside, np.zeros(length - len(inside), inside.dtype)])


@cache
def _moments(rate: int, size: int) -> tuple[Transform, Array]:
    """From (frames, size) to each band's first moment and its power in turn, (frames, 2 * 26); and their floors."""
    corners_hz = 700 * np.expm1(np.linspace(0, np.log1p(rate / 2 / 700), BANDS + 2))
    corners = np.floor((size + 1) * corners_hz / rate)
    bins = np.arange(size // 2 + 1)
    filters = np.stack([np.interp(bins, corners[band : band + 3], (0, 1, 0)) for band in range(BANDS)], axis=1)
    hertz = np.linspace(1, rate / 2, len(bins))
    weights = np.stack([hertz[:, None] * filters, filters], axis=2).reshape(len(bins), -1)
    return filtered_power(weights), (_POWER_FLOOR * weights.sum(axis=0)).astype(np.float32)
