"""A degraded copy of a clip: the same voice in another room, over another background, through another channel."""

import numpy as np

from speaker_age.dsp import backgrounds
from speaker_age.dsp.voice_change import at_random_pace
from speaker_age.hints import Array

# The chance of each degradation in a copy. Of the backgrounds, a copy has one at most.
CHANCES = {"room": 0.4, "microphone": 0.5, "codec": 0.2, "telephone": 0.15, "clipping": 0.1}
BACKGROUND_CHANCES = {"noise": 0.37, "music": 0.22, "babble": 0.13, "hum": 0.1}
PACE_CHANCE = 0.65  # no fault of a recording, so it is drawn only where it is asked for
SNR_DB = {"noise": (5, 25), "music": (8, 25), "babble": (10, 25), "hum": (10, 30)}
LONGEST_DECAY = 1.5  # seconds for a room's sound to fall by 60 dB
CODEC_FRAME_SECONDS = 0.02


def draw_degradations(allowed: tuple[str, ...], rng: np.random.Generator) -> set[str]:
    """At least one of `allowed`."""
    while True:
        drawn = {name for name, chance in CHANCES.items() if rng.random() < chance}
        chances = list(BACKGROUND_CHANCES.values())
        drawn.add(str(rng.choice([*BACKGROUND_CHANCES, ""], p=[*chances, 1 - sum(chances)])))
        if "pace" in allowed and rng.random() < PACE_CHANCE:
            drawn.add("pace")
        if drawn := drawn & set(allowed):
            return drawn


def degrade(samples: Array, rate: int, degradations: set[str], rng: np.random.Generator) -> Array:
    """In the order in which a sound meets them. (samples,) -> (samples,), as many as before unless the pace changes."""
    from scipy.fft import irfft, next_fast_len, rfft

    if "pace" in degradations:
        samples = at_random_pace(samples, rate, rng)
    length = len(samples)
    size = next_fast_len(length + round(rate * LONGEST_DECAY / 2), real=True)  # room for an echo to die away
    hertz = np.linspace(0, rate / 2, size // 2 + 1, dtype=np.float32)
    spectrum = rfft(samples, size)
    if "room" in degradations:
        spectrum *= rfft(room_response(rate, rng), size)
    for name in sorted(degradations & BACKGROUND_CHANCES.keys()):
        if name == "noise":
            background = backgrounds.noise_spectrum(hertz, rng)
            energy = _energy(background) * length / size
        else:
            background = rfft(getattr(backgrounds, name)(length, rate, rng), size)
            energy = _energy(background)
        spectrum += background * np.float32(
            np.sqrt(_energy(spectrum) / energy) / 10 ** (rng.uniform(*SNR_DB[name]) / 20)
        )
    if "microphone" in degradations:
        spectrum *= microphone_response(hertz, rng)
    if "telephone" in degradations:
        spectrum *= telephone_response(hertz, rng)
    result = irfft(spectrum, size)[:length]
    if "clipping" in degradations:
        limit = np.abs(result).max() / np.float32(10 ** (rng.uniform(3, 27) / 20))
        result = np.clip(result, -limit, limit)
    if "codec" in degradations:
        result = transform_coded(result, rate, rng)
    return through_mu_law(result, rate) if "telephone" in degradations else result


def _energy(spectrum: Array) -> float:
    return float(np.vdot(spectrum, spectrum).real) + 1e-30


def room_response(rate: int, rng: np.random.Generator) -> Array:
    """The direct sound, then echoes that grow denser and duller as they die away. -> (taps,)."""
    decay = rng.uniform(0.15, LONGEST_DECAY)
    time = np.arange(round(0.7 * decay * rate)) / rate
    echoes = rng.standard_normal(len(time))
    density = np.minimum(0.02 + (time / rng.uniform(0.01, 0.08)) ** 2, 1)
    echoes *= (rng.random(len(time)) < density) / np.sqrt(density) * (time > rng.uniform(0.002, 0.02))
    dull = np.convolve(echoes, np.ones(3) / 3, "same")
    tail = dull * 1000 ** (-time / decay) + (echoes - dull) * 1000 ** (-time / decay * rng.uniform(1, 2.5))
    tail *= 10 ** (rng.uniform(-12, 8) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail.astype(np.float32)


def microphone_response(hertz: Array, rng: np.random.Generator) -> Array:
    """Bumps, a loss of bass and a loss of treble. (bins,) -> gains (bins,)."""
    bass, treble = np.float32(10 ** rng.uniform(1.5, 2.5)), np.float32(10 ** rng.uniform(3.5, 4.5))
    return backgrounds.bumps(hertz, 3.5, rng) * hertz / np.hypot(hertz, bass) * treble / np.hypot(hertz, treble)


def telephone_response(hertz: Array, rng: np.random.Generator) -> Array:
    """Anything from the classic 300 to 3,400 Hz to plain sampling at 8 kHz. (bins,) -> gains (bins,)."""
    low, high = np.float32(rng.choice([30, rng.uniform(150, 350)], p=[0.3, 0.7])), np.float32(rng.uniform(3300, 3900))
    rise = (hertz / low) ** int(rng.integers(2, 7))
    return rise / np.hypot(rise, 1) * np.clip((high + 100 - hertz) / 300, 0, 1) ** 2


def through_mu_law(samples: Array, rate: int) -> Array:
    """Eight bits at 8 kHz, as in G.711, and back to `rate`. (samples,) -> (samples,)."""
    import soxr

    narrow = soxr.resample(samples, rate, 8000)
    peak = 2 * np.abs(narrow).max() + np.float32(1e-20)
    levels = np.rint(np.log1p(255 / peak * np.abs(narrow)) * np.float32(127 / np.log(256)))
    decoded = np.copysign(np.expm1(levels * np.float32(np.log(256) / 127)) * peak / 255, narrow)
    return np.resize(soxr.resample(decoded, 8000, rate), len(samples))


def transform_coded(samples: Array, rate: int, rng: np.random.Generator) -> Array:
    """As MP3, AAC and Opus do at a low bit rate: each band of each frame is rounded to a share of its own level."""
    from scipy.fft import irfft, rfft

    hop, band = round(CODEC_FRAME_SECONDS * rate / 16) * 16, 16
    window = np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))
    halves = np.pad(samples, (hop, hop + -len(samples) % hop)).reshape(-1, hop)
    spectra = rfft(np.hstack([halves[:-1], halves[1:]]) * window)[:, :hop]
    bands = np.ascontiguousarray(spectra).view(np.float32).reshape(len(spectra), -1, 2 * band)
    levels = np.sqrt(np.vecdot(bands, bands) / (2 * band))[..., None]
    steps = (
        np.float32(rng.uniform(0.5, 1.5)) * levels + np.float32(10 ** rng.uniform(-3.5, -2)) * levels.max(1)[:, None]
    )
    steps += np.float32(1e-20)
    frames = irfft((np.rint(bands / steps) * steps).reshape(len(spectra), -1).view(np.complex64), 2 * hop) * window
    return (frames[:-1, hop:] + frames[1:, :hop]).ravel()[: len(samples)]
