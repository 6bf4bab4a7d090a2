"""A source-filter voice: glottal pulses through formants. It feeds the demo and gives tests voices of known make."""

from dataclasses import dataclass

import numpy as np

from speaker_age.hints import Array

# F1 to F6 in Hz of six vowels in a vocal tract of 17.5 cm. Shorter tracts raise them in proportion.
VOWELS = np.array(
    [
        [730, 1090, 2440, 3500, 4500, 5500],
        [660, 1720, 2410, 3500, 4500, 5500],
        [530, 1840, 2480, 3500, 4500, 5500],
        [570, 840, 2410, 3400, 4500, 5500],
        [290, 2250, 3000, 3600, 4500, 5500],
        [320, 870, 2240, 3400, 4500, 5500],
    ]
)
_RINGING_SECONDS = 0.04
_SINC_REACH = 12

_AGES = (6, 10, 13, 16, 20, 40, 60, 80)
_F0 = {"m": (275, 240, 195, 135, 124, 110, 112, 132), "f": (285, 255, 235, 220, 214, 196, 182, 170)}
_TRACT_CM = {
    "m": (11.6, 13.2, 14.8, 16.4, 16.9, 17.6, 18.3, 19.0),
    "f": (11.3, 12.7, 13.7, 14.3, 14.6, 15.2, 15.8, 16.4),
}
_ROUGHNESS = (1.4, 1.1, 1.0, 0.8, 0.7, 1.2, 2.0, 3.2)


@dataclass(frozen=True)
class _Speaker:
    f0: float
    formant_scale: float
    jitter: float
    shimmer: float
    breath: float
    syllable_seconds: float


def render_pulses(
    times: Array, amplitudes: Array, formants: Array, seconds: float, rate: int, bandwidth: float = 90
) -> Array:
    """The sound (samples,) of glottal pulses at `times` (pulses,), in seconds and not rounded to samples.

    `formants` (any,) are in Hz. Each is `bandwidth` Hz wide plus 3% of its frequency. The level is arbitrary.
    """
    length = round(seconds * rate)
    return _through_tract(_impulses(times * rate, amplitudes, length), formants, bandwidth, rate)


def speak(age: float, gender: str, speaker_seed: int, utterance_seed: int, seconds: float, rate: int) -> Array:
    """Babble (samples,) in float32 with a peak of 0.5, in a voice that follows age and gender ("m" or "f")."""
    speaker = _draw_speaker(age, gender, speaker_seed)
    random = np.random.default_rng([speaker_seed, utterance_seed, 1])
    length = round(seconds * rate)
    register = speaker.f0 * random.lognormal(0, 0.03)
    pieces = [np.zeros(round(min(random.uniform(0.05, 0.15), seconds / 10) * rate))]
    while (done := sum(map(len, pieces))) < length:
        declination = 1.06 - 0.12 * done / length
        pieces.append(_vowel(speaker, register * declination, rate, random))
        if random.random() < 0.4:
            pieces.append(_fricative(speaker, rate, random))
        if random.random() < 0.25:
            pieces.append(np.zeros(round(random.uniform(0.08, 0.25) * rate)))
    samples = np.concatenate(pieces)[:length] + random.normal(0, 0.003, length)
    return (0.5 / np.abs(samples).max() * samples).astype(np.float32)


def _draw_speaker(age: float, gender: str, seed: int) -> _Speaker:
    """The typical voice of that age and gender, moved far enough that no trait gives the age away exactly."""
    random = np.random.default_rng(seed)
    roughness = float(np.interp(age, _AGES, _ROUGHNESS))
    return _Speaker(
        f0=float(np.interp(age, _AGES, _F0[gender])) * random.lognormal(0, 0.06),
        formant_scale=17.5 / float(np.interp(age, _AGES, _TRACT_CM[gender])) * random.lognormal(0, 0.015),
        jitter=0.005 * roughness * random.lognormal(0, 0.15),
        shimmer=0.03 * roughness * random.lognormal(0, 0.15),
        breath=0.01 * roughness * random.lognormal(0, 0.15),
        syllable_seconds=0.19 * random.lognormal(0, 0.1),
    )


def _vowel(speaker: _Speaker, f0: float, rate: int, random: np.random.Generator) -> Array:
    """One vowel (samples,) near unit level, with its own accent and glide of pitch."""
    seconds = speaker.syllable_seconds * random.uniform(0.7, 1.4)
    f0 *= random.lognormal(0, 0.06)
    cycles = round(seconds * f0)
    glide = np.exp(random.normal(0, 0.05) * np.linspace(-1, 1, cycles))
    times = np.cumsum(glide * random.normal(1, speaker.jitter, cycles) / f0)
    length = round(times[-1] * rate)
    source = _impulses(times * rate, random.normal(1, speaker.shimmer, cycles), length)
    formants = random.choice(VOWELS) * speaker.formant_scale * random.lognormal(0, 0.025, VOWELS.shape[1])
    voiced = _through_tract(source, formants, 70 * speaker.formant_scale, rate)
    breath = random.normal(0, speaker.breath, length)
    return (voiced / voiced.std() + breath) * _swell(length) * random.uniform(0.6, 1)


def _fricative(speaker: _Speaker, rate: int, random: np.random.Generator) -> Array:
    """Hiss (samples,) from a random corner frequency up to the Nyquist frequency."""
    length = round(random.uniform(0.05, 0.11) * rate)
    corner = random.uniform(1500, 4000) * speaker.formant_scale
    gain = 1 - 1 / (1 + (np.fft.rfftfreq(length, 1 / rate) / corner) ** 4)
    hiss = np.fft.irfft(np.fft.rfft(random.normal(size=length)) * gain, length)
    return hiss / hiss.std() * _swell(length) * random.uniform(0.08, 0.2)


def _swell(length: int) -> Array:
    """An envelope (length,) that rises over its first fifth and falls over its last."""
    return np.interp(np.linspace(0, 1, length), (0, 0.2, 0.8, 1), (0, 1, 1, 0))


def _impulses(positions: Array, amplitudes: Array, length: int) -> Array:
    """Band-limited impulses (length,) at fractional sample positions (pulses,)."""
    indices = np.floor(positions).astype(int)[:, None] + np.arange(1 - _SINC_REACH, _SINC_REACH + 1)
    offsets = indices - positions[:, None]
    # A cut-off below the Nyquist frequency keeps a pulse's shape the same wherever it falls between samples.
    taps = amplitudes[:, None] * np.sinc(0.85 * offsets) * np.cos(np.pi / 2 * offsets / _SINC_REACH) ** 2
    inside = (indices >= 0) & (indices < length)
    return np.bincount(indices[inside], taps[inside], length)


def _through_tract(source: Array, formants: Array, bandwidth: float, rate: int) -> Array:
    """Filter by the glottal pulse, the lips and the formants. The filter is analogue, so alike at every rate."""
    size = 1024 * (1 + round(len(source) + _RINGING_SECONDS * rate) // 1024)
    s = 1j * np.fft.rfftfreq(size, 1 / rate)
    glottis_and_lips = s / (1 + s / 200) ** 2
    # The modes of a tube add with alternating signs and falling weights.
    tract = sum(
        (-1) ** mode / (2 * mode + 1) * centre**2 / (centre**2 + s * (s + bandwidth + 0.03 * centre))
        for mode, centre in enumerate(formants)
    )
    return np.fft.irfft(np.fft.rfft(source, size) * glottis_and_lips * tract, size)[: len(source)]
