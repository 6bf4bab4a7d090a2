"""Synthetic music of many kinds, from which an encoder learns what is no voice."""

import numpy as np

from speaker_age.dsp.backgrounds import CHORDS
from speaker_age.hints import Array

SCALE = np.array([0, 2, 4, 5, 7, 9, 11, 12, 14, 16])  # in semitones
PART_CHANCES = {"chords": 0.65, "melody": 0.65, "bass": 0.4, "drums": 0.4}


def tune(length: int, rate: int, rng: np.random.Generator) -> Array:
    """Some of chords, a melody, a bass and drums, in one key and tempo. -> (length,)."""
    beat, key = round(rate * rng.uniform(0.12, 0.5)), 110 * 2 ** rng.random()
    names = [name for name, chance in PART_CHANCES.items() if rng.random() < chance] or ["melody"]
    parts = [
        _drums(length, beat, rate, rng) if name == "drums" else _part(name, length, beat, key, rate, rng)
        for name in names
    ]
    gains = rng.lognormal(0, 0.6, len(parts)) / (np.std(parts, axis=1) + 1e-9)
    return (gains @ np.stack(parts)).astype(np.float32)


def _part(name: str, length: int, beat: int, key: float, rate: int, rng: np.random.Generator) -> Array:
    """One instrument: struck or held, dull or bright, with or without vibrato."""
    harmonics = np.arange(1, rng.choice([2, 4, 8, 16, 30]))
    levels = rng.lognormal(0, 0.6, len(harmonics)) / harmonics ** rng.uniform(0.4, 2)
    decay, attack, vibrato = rng.choice([0, 0, 2, 5, 12]), 10 ** rng.uniform(-2.7, -1), rng.choice([0, 0, 0.006, 0.02])
    key *= {"chords": int(rng.choice([1, 2])), "melody": int(rng.choice([1, 2, 4, 6])), "bass": 0.5}[name]
    part, start = np.zeros(length, np.float32), 0
    while start < length:
        beats = int(rng.choice([1, 2, 4, 8] if name == "chords" else [1, 1, 2, 3]))
        time = np.arange(min(round(beats * beat * rng.uniform(0.7, 1.4)), length - start), dtype=np.float32) / rate
        envelope = np.exp(-decay * time) * np.minimum(np.minimum(time / attack, time[::-1] / 0.02), 1)
        wobble = time + vibrato / 35 * np.sin(35 * time)
        steps = rng.choice(SCALE) + np.array(CHORDS[rng.integers(len(CHORDS))] if name == "chords" else [0])
        for hertz in key * 2 ** (steps / 12):
            heard = harmonics * hertz < rate / 2
            phases = np.outer(2 * np.pi * hertz * harmonics[heard], wobble).astype(np.float32)
            part[start : start + len(time)] += levels[heard] @ np.sin(phases) * envelope
        start += beats * beat
    return part


def _drums(length: int, beat: int, rate: int, rng: np.random.Generator) -> Array:
    time = np.arange(beat) / rate
    kick = 3 * np.sin(2 * np.pi * rng.uniform(60, 200) * time * (1 - time)) * np.exp(-20 * time)
    snare = np.convolve(rng.normal(size=beat), np.ones(3) / 2, "same") * np.exp(-rng.uniform(12, 40) * time)
    cymbal = 0.3 * np.diff(rng.normal(size=beat + 1)) * np.exp(-rng.uniform(8, 80) * time)
    return np.resize((rng.random((8, 3)) < (0.4, 0.3, 0.7)) @ np.stack([kick, snare, cymbal]), length)
