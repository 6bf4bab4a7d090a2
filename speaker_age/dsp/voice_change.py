"""Making a voice smaller or larger, and its speech faster or slower."""

import numpy as np

from speaker_age.dsp.frames import split_frames
from speaker_age.hints import Array

GRAIN_SECONDS, SEARCH_SECONDS = 0.03, 0.0125
PACE_SECONDS = 0.3  # the pace changes about this often
TEMPOS, MOST_UNEVEN = (0.6, 1.3), 0.4


def resized(samples: Array, rate: int, ratio: float) -> Array:
    """Pitch, formants and tempo all multiplied by `ratio`. (samples,) -> (samples / ratio,)."""
    import soxr

    return soxr.resample(samples, rate * ratio, rate)


def retimed(samples: Array, rate: int, tempo: float, unevenness: float, rng: np.random.Generator) -> Array:
    """The same voice at `tempo` times the speed, by overlapping grains where they match best (WSOLA).

    The pace wanders around `tempo` with the log deviation `unevenness`, as it does in unprepared speech.
    (samples,) -> about (samples / tempo,).
    """
    hop, search = round(GRAIN_SECONDS * rate / 2), round(SEARCH_SECONDS * rate)
    knots = np.linspace(0, len(samples), int(len(samples) / (PACE_SECONDS * rate)) + 2)
    lasts = np.r_[0, np.cumsum(np.diff(knots) / tempo * rng.lognormal(0, unevenness, len(knots) - 1))]
    wanted = np.interp(np.arange(0, lasts[-1], hop), lasts, knots).astype(int)
    padded = np.pad(samples, (search // 2 + hop, search + 3 * hop))
    starts = [wanted[0] + search // 2]
    for place in wanted[1:]:
        natural = padded[starts[-1] + hop :][: 2 * hop]
        starts.append(place + int(np.correlate(padded[place : place + search + 2 * hop], natural).argmax()))
    grains = split_frames(padded, 2 * hop, 1)[starts] * np.hanning(2 * hop + 1)[:-1].astype(np.float32)
    return np.r_[(grains[:-1, hop:] + grains[1:, :hop]).ravel(), grains[-1, hop:]]


def at_random_pace(samples: Array, rate: int, rng: np.random.Generator, present: float = 1) -> Array:
    """Anything from halting to hurried, for speech that has been made `present` times as fast already."""
    tempo = np.exp(rng.uniform(*np.log(TEMPOS)))
    return retimed(samples, rate, tempo / present, rng.uniform(0, MOST_UNEVEN), rng)
