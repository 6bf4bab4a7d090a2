"""Two checks on audio before an age is put on it: how high its content reaches, and whether it is speech at all."""

from functools import cache

import numpy as np

from speaker_age.dsp.cepstra import spectrum
from speaker_age.dsp.frames import quick_mean
from speaker_age.hints import Array

FRAME_SECONDS = 0.032  # bins of 31.25 Hz

# Bandwidth. Levels are in dB relative to the strongest band.
BRIGHT_FRAMES = 8
BAND_HZ, BINS_PER_BAND = 250.0, 8
DULL, FAINT, NOTHING = -38, -42, -90
CLIFF_BANDS, CLIFF_DB, DULL_CLIFF_DB = 5, 35, 48
FIRST_CLIFF_BAND = 8  # below 2 kHz, the fall after a formant can be as steep as a filter's
NEARBY_BANDS = 6  # a cliff's foot is judged this far, since a cheap upsampler leaves images further up
FLOOR_BANDS, FLOOR_RIPPLE_DB = 8, 5.5

# Speech. See `_change` for the scale of NOISE_CHANGE and HUM_CHANGE.
SPEECH, SILENCE = "speech", "silence"
NOT_SPEECH = {
    SILENCE: "silence",
    "click": "a click or a brief sound, not speech",
    "tone": "a tone or beeps, not speech",
    "noise": "noise, not speech",
    "held": "a steady tone, hum, noise or held vowel, not speech",
}
PIECE_SECONDS = 10
TELEPHONE_BINS = slice(3, 125)  # 100 to 3,900 Hz, so that the rate makes no difference
VOICE_BINS = 97  # those of them up to 3,100 Hz, where a voice stands highest above noise
MIN_FRAMES, MAX_FRAMES = 4, 64
STEADY_DB = 0.35  # over half of the loud frames; even white noise varies by more
LINE_BINS, PURE = 4, 1e-4  # a voice leaves more than this share beside its two strongest partials
DULL_VOWEL = 0.1  # a low, held "oo" leaves less than this, and has as smooth a spectrum as noise
OUTLINE_DEGREE, NOISE_CHANGE = 3, 0.73
# One vowel changes little, so the shorter a sound, the steadier it must be to count as a hum.
HUM_SECONDS, HUM_CHANGE = (0.5, 1.0, 2.0), (0.2, 0.45, 0.7)


def bandwidth(samples: Array, rate: int) -> float:
    """The frequency in Hz up to which (samples,) has content, in steps of 250 Hz and whatever its gain.

    Content ends where the spectrum falls off a cliff, as after a resampler, or sinks into the flat floor that
    quantisation leaves. Audio that is silent or shorter than a frame gives half the rate: nothing shows it narrower.
    """
    frames = _frames(samples, rate)
    if len(frames) > BRIGHT_FRAMES:
        # A few slopes from the middle of each frame are enough to find those that are loud at high frequencies.
        middle = frames[:, 7 * frames.shape[1] // 16 : 9 * frames.shape[1] // 16]
        slopes = middle[:, 1:] - middle[:, :-1]
        frames = frames[np.argpartition(np.vecdot(slopes, slopes), -BRIGHT_FRAMES)[-BRIGHT_FRAMES:]]
    power = _power(frames, slice(1, None)).sum(axis=0)
    bands = power[: len(power) - len(power) % BINS_PER_BAND].reshape(-1, BINS_PER_BAND).sum(axis=1)
    if not bands.any():
        return rate / 2
    levels = 10 * np.log10(bands / bands.max() + 1e-20)
    if levels[-1] >= FAINT:  # each kind of end has only faint bands above it
        return rate / 2
    highest = _highest_above(levels)
    ends = [*_cliffs(levels, highest), *_floors(levels, highest), *np.flatnonzero(highest < NOTHING)]
    return float(min(ends)) * BAND_HZ if ends else rate / 2


def clipped_samples(samples: Array) -> int:
    """How many of (samples,) lie at the top or the bottom, or in the ripple that resampling leaves there."""
    low, high = float(samples.min()), float(samples.max())
    if not low < 0 < high:
        return 0
    return int(np.count_nonzero((samples > 0.85 * high) | (samples < 0.85 * low)))


def kind_of_sound(samples: Array, rate: int) -> str:
    """SPEECH if some part of (samples,) may be, or else a key of NOT_SPEECH. Gain does not matter. Music may pass."""
    verdict = SILENCE
    count = round(len(samples) / (PIECE_SECONDS * rate))
    for piece in np.array_split(samples, count) if count > 1 else [samples]:
        sound = _judge(piece, rate)
        if sound == SPEECH:
            return SPEECH
        if verdict == SILENCE:
            verdict = sound
    return verdict


def _highest_above(levels: Array) -> Array:
    """For each band (bands,), the highest level from there up."""
    return np.maximum.accumulate(levels[::-1])[::-1]


def _cliffs(levels: Array, highest: Array) -> list[int]:
    """The bands that lie part of the way down a fall that is too steep for a vocal tract."""
    nearby = levels[np.minimum(np.arange(len(levels))[:, None] + np.arange(NEARBY_BANDS), len(levels) - 1)].max(axis=1)
    top, bottom = nearby[:-CLIFF_BANDS], nearby[CLIFF_BANDS:]
    steep = (top - bottom > np.where(top > DULL, CLIFF_DB, DULL_CLIFF_DB)) & (highest[CLIFF_BANDS:] < FAINT)
    starts = FIRST_CLIFF_BAND + np.flatnonzero(steep[FIRST_CLIFF_BAND:])
    return [int(start + np.argmax(nearby[start:] < top[start] - CLIFF_DB / 2)) for start in starts]


def _floors(levels: Array, highest: Array) -> Array:
    """The bands from which on the levels stay faint and flat."""
    lowest = -_highest_above(-levels[:-1])  # the last band lies on the slope of any converter's filter
    flat = (highest[:-1] - lowest < FLOOR_RIPPLE_DB) & (highest[:-1] < FAINT)
    return np.flatnonzero(flat[:-FLOOR_BANDS])


def _judge(samples: Array, rate: int) -> str:
    """Speech changes in level and in spectrum, and has more than two partials."""
    if not len(samples) or samples.max() - samples.min() <= 1e-5 * abs(samples[0]):
        return SILENCE
    frames = _frames(samples, rate)
    power = _power(frames - quick_mean(frames)[:, None], TELEPHONE_BINS)
    energies = power.sum(axis=1)
    order = _loudest_first(energies)
    if len(order) < MIN_FRAMES:
        return "click"
    energies = energies[order]
    shares = power[order[:MAX_FRAMES]] / energies[:MAX_FRAMES, None]
    beside_two_lines = _upper(_beside_two_lines(shares))
    if beside_two_lines < PURE:
        return "tone"
    if energies[len(order) // 10] < energies[len(order) * 6 // 10] * 10 ** (STEADY_DB / 10):
        return "held"

    logs = np.log(shares[:, :VOICE_BINS] + 1e-6)
    logs -= quick_mean(logs)[:, None]
    typical = np.sort(logs, axis=0)[len(logs) // 2]
    strong = np.count_nonzero(energies >= energies[MIN_FRAMES - 1] / 4)  # speech in noise shows in these frames
    if _change(logs[:strong], _outline(typical)) < NOISE_CHANGE:
        return "noise" if beside_two_lines > DULL_VOWEL else "held"
    if _change(logs, typical) < np.interp(len(order) * FRAME_SECONDS, HUM_SECONDS, HUM_CHANGE):
        return "held"
    return SPEECH


def _loudest_first(energies: Array) -> Array:
    """The numbers of those frames (frames,) within 20 dB of the loudest, where a click or two do not count as that."""
    order = (-energies).argsort()
    top = energies[order[:MIN_FRAMES]].tolist() or [0]
    return order[: np.count_nonzero(energies > max(0.01 * top[-1], 1e-6 * top[0]))]


def _beside_two_lines(power: Array) -> Array:
    """The power (frames,) that is left of spectra (frames, bins) without the two highest peaks of each."""
    for _ in range(2):
        power = power * _beside_line(power.shape[1])[power.argmax(axis=1)]
    return power.sum(axis=1)


@cache
def _beside_line(bins: int) -> Array:
    """For a line in each bin, 1 in the bins that it does not cover. -> (bins, bins)."""
    return (np.abs(np.arange(bins) - np.arange(bins)[:, None]) > LINE_BINS).astype(np.float32)


def _change(logs: Array, reference: Array) -> float:
    """How far log spectra (frames, bins) stray from a shape (bins,): their arithmetic over their geometric mean, as a
    logarithm. That is 0 for an unchanging sound, about 0.6 for noise of that shape, and mostly above 1 for speech."""
    ratios = logs - reference
    return _upper(np.log(quick_mean(np.exp(ratios))) - quick_mean(ratios))


def _outline(log_spectrum: Array) -> Array:
    """A curve (bins,) supple enough for the colour of a noise, and too stiff for formants."""
    return _outline_fitter() @ log_spectrum


@cache
def _outline_fitter() -> Array:
    """The least-squares fit of a polynomial over octaves, as a matrix (bins, bins)."""
    powers = np.vander(np.log2(TELEPHONE_BINS.start + np.arange(VOICE_BINS)), OUTLINE_DEGREE + 1)
    return (powers @ np.linalg.pinv(powers)).astype(np.float32)


def _upper(values: Array) -> float:
    """The 70th percentile: above the frames in which speech looks steady, below those where a tone starts or stops."""
    return float(np.sort(values)[(len(values) - 1) * 7 // 10])


def _frames(samples: Array, rate: int) -> Array:
    """Frames (frames, length) that do not overlap."""
    length = round(FRAME_SECONDS * rate)
    return samples[: len(samples) - len(samples) % length].reshape(-1, length)


def _power(frames: Array, bins: slice) -> Array:
    """Power spectra (frames, bins), under a window whose leakage stays 90 dB down."""
    windowed = frames * _window(frames.shape[1])
    return np.square(np.abs(spectrum(windowed).view(np.result_type(windowed, 1j))[:, bins]))


@cache
def _window(length: int) -> Array:
    return np.kaiser(length, 12).astype(np.float32)
