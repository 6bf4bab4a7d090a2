"""Taking out what a cable adds below any voice: an offset, rumble, and the lowest part of mains hum."""

from functools import cache

import numpy as np

from speaker_age.dsp.frames import quick_mean
from speaker_age.hints import Array

LOW_RATE = 500  # in Hz; what lies under the voice is worked out at about this rate, which is many times quicker
REACH_SECONDS = 0.08  # of the filter on either side, for a slope that is about 30 Hz wide
SPLINE_SPAN = 4  # low-rate samples that a cubic spline covers


def condition(samples: Array, rate: int, cutoff: float, tolerance: float = 0) -> Array:
    """Without the mean, and without what lies under `cutoff` Hz unless that is 0. (samples,) -> (samples,).

    The filter has no phase, so a glottal pulse keeps its shape and place. It halves the amplitude at `cutoff`, is
    50 dB down 20 Hz under it, and changes nothing from 20 Hz over it. A low band that has less than the share
    `tolerance` of the power is left in, and the filter fades in up to twice that share.
    """
    centred = samples - samples[0]  # makes a constant exactly 0, which the rounded mean would not
    centred -= quick_mean(centred)
    if not cutoff:
        return centred
    low = _low_band(centred, *_plan(rate, cutoff))
    if tolerance:
        low *= np.clip(float(low @ low) / (tolerance * float(centred @ centred) + 1e-30) - 1, 0, 1)
    centred -= low
    return centred


def _low_band(samples: Array, spline: Array, taps: Array) -> Array:
    """Decimate with a spline, low-pass, and interpolate with the same spline. (samples,) -> (samples,)."""
    step = spline.shape[1]
    rows = np.concatenate([samples, np.zeros(-len(samples) % step, np.float32)], dtype=np.float32).reshape(-1, step)
    parts = rows @ spline.T
    coarse = np.zeros(len(rows) + SPLINE_SPAN - 1, np.float32)
    for lag in range(SPLINE_SPAN):
        coarse[SPLINE_SPAN - 1 - lag :][: len(rows)] += parts[:, lag]
    low = np.convolve(coarse, taps)[len(taps) // 2 :]
    for lag in range(SPLINE_SPAN):
        parts[:, lag] = low[SPLINE_SPAN - 1 - lag :][: len(rows)]
    return np.matmul(parts, spline, out=rows).ravel()[: len(samples)]


@cache
def _plan(rate: int, cutoff: float) -> tuple[Array, Array]:
    """A cubic B-spline, cut into (SPLINE_SPAN, step), and the taps of the low-rate filter."""
    step = rate // LOW_RATE
    distance = np.abs((np.arange(SPLINE_SPAN * step) + 0.5) / step - SPLINE_SPAN / 2)
    spline = ((2 - distance) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    reach = round(REACH_SECONDS * rate / step)
    cycles = np.linspace(0, 0.5, 2049)  # for each low-rate sample
    response = (cycles * rate / step < cutoff) / np.sinc(cycles) ** 8  # the spline, used twice, droops by this much
    taps = np.roll(np.fft.irfft(response), reach)[: 2 * reach + 1] * np.kaiser(2 * reach + 1, 7) / step
    return spline.reshape(SPLINE_SPAN, step).astype(np.float32), taps.astype(np.float32)
