"""Finding beeps among speech. A loud one would set the level by which the speech is found, and be taken for a voice."""

from functools import cache
from statistics import median

import numpy as np

from speaker_age.dsp.cepstra import spectrum
from speaker_age.dsp.frames import split_frames
from speaker_age.hints import Array

SHORTEST = 6  # cells of 20 ms
STEADY = 1.3  # the most that the power of one cell differs from another's, as a ratio; speech may go on beneath
LINE_SHARE = 0.4  # of the power: a square wave has 0.8 in its strongest line, and a telephone's key 0.5
PHASE_WOBBLE = 0.015  # radians from one 10 ms to the next; a voice's strongest partial wavers more


def steady_cells(power: Array, floor: float) -> Array:
    """The cells over `floor` where the level stands still for SHORTEST cells. (cells,) -> (cells,) of bool."""
    if len(power) < SHORTEST:
        return np.zeros(len(power), bool)
    stretches = split_frames(power, len(power) - SHORTEST + 1, 1)  # one in each column, which reduces far sooner
    lowest = stretches.min(axis=0)
    return np.convolve((stretches.max(axis=0) < STEADY * lowest) & (lowest > floor), np.ones(SHORTEST)) > 0


def is_beep(samples: Array, rate: int) -> bool:
    """Whether one line of the spectrum is strong in (samples,), and keeps its frequency as no voice does."""
    frames = split_frames(samples.astype(np.float32, copy=False), rate // 50, rate // 100)
    spectra = spectrum(frames * _window(frames.shape[1])).view(np.complex64)
    power = np.square(np.abs(spectra)).sum(axis=0)
    line = int(power.argmax())
    if power[max(line - 2, 0) : line + 3].sum() < LINE_SHARE * power.sum():
        return False
    own = spectra[:, line].astype(complex)  # in single precision, the fourth power of a loud one would overflow
    turns = own[1:] * own[:-1].conj()
    return median(np.abs(np.angle(turns * turns.sum().conj())).tolist()) < PHASE_WOBBLE


@cache
def _window(length: int) -> Array:
    return np.hanning(length).astype(np.float32)
