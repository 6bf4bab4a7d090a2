"""Sounds that lie behind a voice: noise of any colour, hum, music and babble. Their levels are arbitrary.

None is made from a recording, so no speaker of one fold can be heard in another.
"""

from functools import cache

import numpy as np

from speaker_age.dsp.synthesis import speak
from speaker_age.hints import Array

STOCK_RATE = 16000  # music and babble are made once at this rate, and played back at any speed
MUSIC_SECONDS, TALK_SECONDS, TALKERS = 48, 1.5, 16
CHORDS = ((0, 4, 7), (0, 3, 7), (0, 5, 9), (0, 4, 7, 10), (0, 3, 7, 12), (-12, 0, 7), (0,))  # in semitones
WAVE_SAMPLES = 2048


def noise_spectrum(hertz: Array, rng: np.random.Generator) -> Array:
    """From brown through pink and white to blue, with a few broad bumps. (bins,) -> (bins,), complex."""
    colour = np.maximum(hertz, 10 ** rng.uniform(1.3, 2.6)) ** np.float32(rng.choice([0, 0, -0.5, -0.5, -1, 0.3]))
    white = rng.random(2 * len(hertz), np.float32) - np.float32(0.5)
    return white.view(np.complex64) * (colour * bumps(hertz, rng.uniform(0, 4), rng))


def bumps(hertz: Array, decibels: float, rng: np.random.Generator) -> Array:
    """A gain that wanders by about `decibels` from one octave to the next. (bins,) -> (bins,)."""
    corners = 60 * 1.6 ** (np.arange(13) + rng.random())
    return np.interp(hertz, corners, 10 ** (rng.normal(0, decibels, len(corners)) / 20)).astype(np.float32)


def hum(length: int, rate: int, rng: np.random.Generator) -> Array:
    """The mains at 50 or 60 Hz, from a soft hum to a buzz. -> (length,)."""
    harmonics = np.arange(1, rng.choice([4, 8, 40]))
    wave = _wave(rng.lognormal(0, 0.7, len(harmonics)) / harmonics ** rng.uniform(0.5, 1.5), rng)
    return np.resize(_play(wave, int(rng.choice([50, 60])), rate, rate), length)


def music(length: int, rate: int, rng: np.random.Generator) -> Array:
    """-> (length,)."""
    return _excerpt(_music_stock(), length, rate, rng.uniform(0.6, 1.5), rng)


def babble(length: int, rate: int, rng: np.random.Generator) -> Array:
    """Three to seven synthetic voices of all ages at once. -> (length,)."""
    voices = (_excerpt(_talk_stock(), length, rate, 1, rng) for _ in range(rng.integers(3, 8)))
    return sum(voices, np.zeros(length, np.float32))


def _excerpt(stock: Array, length: int, rate: int, speed: float, rng: np.random.Generator) -> Array:
    """From a random place on, and round again at the end. (stock,) -> (length,)."""
    import soxr

    count, start = int(length * speed * STOCK_RATE / rate) + 16, -rng.integers(len(stock)) % len(stock)
    piece = np.resize(np.concatenate([stock[start : start + count], stock[: min(start, count)]]), count)
    return (
        piece[:length] if speed * STOCK_RATE == rate else soxr.resample(piece, speed * STOCK_RATE, rate, "QQ")[:length]
    )


def _wave(amplitudes: Array, rng: np.random.Generator) -> Array:
    """One period with these harmonics (harmonics,), in random phase. -> (WAVE_SAMPLES,)."""
    spectrum = np.r_[0, amplitudes * np.exp(2j * np.pi * rng.random(len(amplitudes)))]
    wave = np.fft.irfft(spectrum, WAVE_SAMPLES)
    return (wave / wave.std()).astype(np.float32)


def _play(wave: Array, hertz: float, length: int, rate: int) -> Array:
    return wave[(np.arange(length) * (hertz * WAVE_SAMPLES / rate)).astype(int) % WAVE_SAMPLES]


@cache
def _music_stock() -> Array:
    """Chords, held or struck, on an instrument that changes every few of them."""
    rng, chords = np.random.default_rng(1), list[Array]()
    while sum(map(len, chords)) < MUSIC_SECONDS * STOCK_RATE:
        harmonics = np.arange(1, rng.choice([2, 4, 7, 12]))
        wave = _wave(rng.lognormal(0, 0.4, len(harmonics)) / harmonics ** rng.uniform(0.5, 2), rng)
        length, decay = round(rng.uniform(0.2, 0.9) * STOCK_RATE), rng.choice([0, 1.5, 4])
        time = np.arange(length, dtype=np.float32) / STOCK_RATE
        envelope = np.exp(-decay * time) * np.minimum(np.minimum(time, time[::-1]) / 0.01, 1)
        for _ in range(4):
            notes = rng.integers(0, 24) + np.array(CHORDS[rng.integers(len(CHORDS))])
            chord = sum(_play(wave, 130 * 2 ** (note / 12), length, STOCK_RATE) for note in notes) * envelope
            chords.append(chord / chord.std())
    return np.concatenate(chords, dtype=np.float32)


@cache
def _talk_stock() -> Array:
    """One synthetic voice after another."""
    ages = np.geomspace(6, 70, TALKERS)
    return np.concatenate(
        [speak(age, "fm"[n % 2], 10**6 + n, 0, TALK_SECONDS, STOCK_RATE) for n, age in enumerate(ages)]
    )
