"""Ordinary recording conditions, made with sox and a model of a room. Training's degraded copies use neither."""

import subprocess
from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np
from scipy.signal import fftconvolve

from speaker_age.hints import Array

RATE = 16000
FLOATS = f"-t f32 -r {RATE} -c 1"
CHORDS = ("C3 E3 G3 C4", "A2 E3 A3 C4", "F3 A3 C4 F4", "G3 B3 D4 G4", "E3 G3 B3 E4", "D4 F4 A4 D5")

# From a clip, the other clips of its set and a generator, to the clip in that condition.
Condition = Callable[[Array, list[Array], np.random.Generator], Array]


def sox(command: str, samples: Array | None = None) -> Array:
    """The output of a shell command in which IN and OUT stand for sox's raw samples."""
    command = command.replace("IN", f"{FLOATS} -").replace("OUT", f"{FLOATS} -").replace("sox", "sox -R -V1")
    given = b"" if samples is None else (0.3 * samples / np.abs(samples).max()).astype(np.float32).tobytes()
    return np.frombuffer(subprocess.run(command, shell=True, input=given, capture_output=True, check=True).stdout, "f4")


@cache
def sound(effects: str) -> Array:
    return sox(f"sox -n OUT {effects}")


@cache
def chords(instrument: str) -> Array:
    notes = (" ".join(f"{instrument} {note}" for note in chord.split()) for chord in CHORDS)
    return np.concatenate([sound(f"synth 0.7 {each} remix - fade 0.01 -0 0.03") for each in notes])


def mixed(samples: Array, background: Array, below: float, rng: np.random.Generator) -> Array:
    """With a background that is `below` dB under the power of the whole clip."""
    piece = np.resize(np.roll(background, rng.integers(len(background))), len(samples))
    return samples + piece * samples.std() / piece.std() * 10 ** (-below / 20)


def over(effects: str, below: float) -> Condition:
    return lambda samples, _, rng: mixed(samples, sound(f"synth 30 {effects}"), below, rng)


def babble(samples: Array, others: list[Array], rng: np.random.Generator) -> Array:
    voices = [others[number] for number in rng.integers(len(others), size=5)]
    crowd = np.sum([np.resize(np.roll(v / v.std(), rng.integers(len(v))), len(samples)) for v in voices], axis=0)
    return mixed(samples, crowd, 15, rng)


@cache
def room(seed: int, decay: float = 0.4) -> Array:
    """The response of a box-shaped room, 1 to 2 m from the speaker, by Allen and Berkley's images."""
    rng = np.random.default_rng(seed)
    size, angle = rng.uniform((4, 4, 2.5), (7, 6, 3.2)), rng.uniform(0, 2 * np.pi)
    mouth = size / 2 + rng.uniform(-0.4, 0.4, 3)
    microphone = mouth + rng.uniform(1, 1.5) * np.array([np.cos(angle), np.sin(angle), -0.2])
    surface = 2 * (size * np.roll(size, 1)).sum()
    reflected = np.exp(-0.161 * size.prod() / (surface * decay) / 2)  # of the amplitude, by Eyring's formula
    images = np.array(list(product(range(-30, 31), repeat=3)))
    distances = np.linalg.norm(images * size + np.where(images % 2, size - mouth, mouth) - microphone, axis=1)
    delays = np.rint((distances - distances.min()) / 343 * RATE).astype(int)
    return np.bincount(delays, (-reflected) ** np.abs(images).sum(axis=1) / distances)[: round(decay * RATE)]


def through(command: str) -> Condition:
    return lambda samples, *_: sox(command, samples)


CONDITIONS: dict[str, Condition] = {
    "clean": lambda samples, *_: samples,
    "an offset of 1% of full scale": lambda samples, *_: samples + 0.01,
    "50 Hz hum, 20 dB down": over("sine 50", 20),
    "60 Hz hum with harmonics, 20 dB down": over("sine 60 sine 120 sine 180 remix 1v0.5,2v0.25,3v0.15", 20),
    "rumble, 20 dB down": over("brownnoise lowpass 100", 20),
    "pink noise at 15 dB": over("pinknoise", 15),
    "white noise at 15 dB": over("whitenoise", 15),
    "babble at 15 dB": babble,
    "plucked chords at 15 dB": lambda samples, _, rng: mixed(samples, chords("pluck"), 15, rng),
    "held chords at 15 dB": lambda samples, _, rng: mixed(samples, chords("triangle"), 15, rng),
    "a room with a decay of 0.4 s": lambda x, _, rng: fftconvolve(x, room(int(rng.integers(20))))[: len(x)],
    "sox reverb 60": through("sox IN OUT reverb 60"),
    "white noise at 10 dB": over("whitenoise", 10),
    "clipping, 20 dB over full scale": through("sox IN OUT gain 30.5"),
    "MP3 at 24 kbit/s": through("sox IN -t mp3 -C 24 - | sox -t mp3 - OUT"),
    "a telephone line": through("sox IN -t ul -r 8000 - sinc 300-3400 | sox -t ul -r 8000 -c 1 - OUT"),
    "a mobile telephone (GSM)": through("sox IN -t gsm -r 8000 - | sox -t gsm - OUT"),
}
