"""Glottal pulses with sub-sample timing, and how much their periods and amplitudes change from cycle to cycle."""

from typing import NamedTuple

import numpy as np
import soxr

from speaker_age.compiled import compiled
from speaker_age.dsp.pitch import BLOCK_FRAMES, DIP_REACH, FRAMES_PER_SECOND, LAGS_AT_ONCE, dip_bottom, offset_and_peak
from speaker_age.dsp.spans import runs
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.hints import Array

_RATE = 16000  # at 8 kHz, a child's pulse spans too few samples to be timed and measured well
_HOP = _RATE // FRAMES_PER_SECOND

# In periods: where the next cycle is sought, and how far to each side of a pulse its amplitude is taken.
_NEAREST, _FARTHEST = 0.8, 1.25
_AMPLITUDE_REACH = 0.12

# How well a cycle must correlate with its neighbour: within a voiced stretch, and just beyond its end.
_LIKENESS_INSIDE, _LIKENESS_OUTSIDE = 0.3, 0.7

# Larger steps from one cycle to the next are breaks in the voice, not roughness. These are the customary limits.
_PERIOD_RATIO, _AMPLITUDE_RATIO = 1.3, 1.6
_FEWEST_PAIRS = 3
_TERMS = 8  # of a correlation that are added up in a register


class Pulses(NamedTuple):
    """Unbroken runs of pulses, with NaN in both arrays between runs, so that no difference spans a gap."""

    times: Array  # (pulses,) in seconds
    amplitudes: Array  # (pulses,) RMS around the pulse, as a share of the peak sample


def find_pulses(samples: Array, rate: int, f0: Array) -> Pulses:
    """Follow the waveform of `samples` (samples,) from cycle to cycle wherever its pitch track (frames,) is voiced."""
    if not f0.any():
        return Pulses(np.zeros(0), np.zeros(0))
    offset, peak = offset_and_peak(samples)
    stretches = []
    for first in range(0, len(f0), BLOCK_FRAMES):
        start, stop = (frame * rate // FRAMES_PER_SECOND for frame in (first, first + BLOCK_FRAMES))
        piece = (samples[start:stop] - offset).astype(np.float32, copy=False)
        piece *= 1 / peak
        if rate != _RATE:
            piece = soxr.resample(piece, rate, _RATE, "LQ")
        block = f0[first : first + BLOCK_FRAMES].astype(float)
        for onset, end in runs(np.flatnonzero(block)):
            positions, amplitudes = _follow(piece, onset * _HOP, _RATE / block[onset:end])
            stretches.append((start / rate + positions / _RATE, amplitudes))
    return Pulses(*map(np.concatenate, zip(*stretches, strict=True)))


def measure_jitter(pulses: Pulses, form: str = "local") -> float:
    """The mean change between consecutive periods: over the mean period ("local"), or in seconds ("absolute")."""
    if form not in ("local", "absolute"):
        raise UserError(f"unknown form of jitter '{form}'; use local or absolute")
    periods = np.diff(pulses.times)
    earlier, later = _pairs(periods, _PERIOD_RATIO)
    change = np.abs(later - earlier).mean()
    return float(change if form == "absolute" else change / later.mean())


def measure_shimmer(pulses: Pulses, form: str = "local") -> float:
    """The mean change between consecutive amplitudes: over the mean amplitude ("local"), or in decibels ("db")."""
    if form not in ("local", "db"):
        raise UserError(f"unknown form of shimmer '{form}'; use local or db")
    # Only a pulse between two like periods is sure to be a whole cycle's.
    amplitudes = np.where(_steady(np.diff(pulses.times), _PERIOD_RATIO), pulses.amplitudes[1:-1], np.nan)
    earlier, later = _pairs(amplitudes, _AMPLITUDE_RATIO)
    if form == "db":
        return float(np.abs(20 * np.log10(later / earlier)).mean())
    return float(np.abs(later - earlier).mean() / amplitudes[np.isfinite(amplitudes)].mean())


def _steady(values: Array, ratio: float) -> Array:
    """Whether each of `values` (n,) is within `ratio` of the next (n - 1,). NaN never is."""
    return np.maximum(values[:-1], values[1:]) < ratio * np.minimum(values[:-1], values[1:])


def _pairs(values: Array, ratio: float) -> tuple[Array, Array]:
    """The earlier and the later members (pairs,) of all steady pairs of neighbours."""
    steady = _steady(values, ratio)
    if np.count_nonzero(steady) < _FEWEST_PAIRS:
        raise UnusableAudio("too few regular voice cycles to measure jitter and shimmer")
    return values[:-1][steady], values[1:][steady]


@compiled()
def _follow(samples: Array, onset: int, periods: Array) -> tuple[Array, Array]:
    """Positions and amplitudes (pulses,) in a voiced stretch that starts at sample `onset`; NaN at both ends.

    The walk goes both ways from the largest sample of the middle cycle. `periods` (frames,) are in samples.
    """
    end = onset + len(periods) * _HOP
    middle, period = (onset + end) // 2, periods[len(periods) // 2]
    seed = min(middle, len(samples) - 1)
    for i in range(max(0, middle - int(period / 2)), min(len(samples), middle + int(period / 2) + 1)):
        if abs(samples[i]) > abs(samples[seed]):
            seed = i
    room = int((end - onset) / periods.min()) + 4  # for each half, even if every step is as short as it can be
    positions, amplitudes = np.full(2 * room + 1, np.nan), np.full(2 * room + 1, np.nan)
    positions[room], amplitudes[room] = seed, _amplitude(samples, float(seed), period)
    for direction in (-1, 1):
        position = float(seed)
        for step in range(1, room):
            frame = min(max((position - onset) / _HOP - 0.5, 0.0), len(periods) - 1.0)
            low, high = periods[int(frame)], periods[min(int(frame) + 1, len(periods) - 1)]
            period = low + frame % 1 * (high - low)
            lag, likeness = _best_match(samples, position, period, direction)
            position += direction * lag
            inside = onset <= position <= end
            if likeness > (_LIKENESS_INSIDE if inside else _LIKENESS_OUTSIDE):
                slot = room + direction * step
                positions[slot], amplitudes[slot] = position, _amplitude(samples, position, period)
            if not inside:
                break
    return positions, amplitudes


@compiled(fastmath=True, error_model="numpy")
def _best_match(samples: Array, position: float, period: float, direction: int) -> tuple[float, float]:
    """The distance to the next cycle in that direction, and its correlation with the cycle at `position`.

    If there is none to be found, the distance is `period` and the correlation 0.
    """
    start, stop = int(position - period / 2 + 0.5), int(position + period / 2 + 1.5)
    nearest, farthest = int(_NEAREST * period) - DIP_REACH, int(_FARTHEST * period) + 1 + DIP_REACH
    best_lag, best = period, 0.0
    count, cycle = farthest - nearest + 1, samples[start:stop]
    padded = count + -count % LAGS_AT_ONCE
    first = start + nearest if direction > 0 else start - farthest
    if min(start, first) < 0 or max(stop, first + padded - 1 + stop - start) > len(samples):
        return best_lag, best
    others = samples[first:]
    products, energy, other_energy = _correlations(cycle, others, padded), np.float32(0), np.float32(0)
    for j in range(len(cycle)):
        energy, other_energy = energy + cycle[j] * cycle[j], other_energy + others[j] * others[j]
    change = 0.0
    mismatch = np.empty(count, np.float32)
    for i in range(count):
        if i:
            change += others[i - 1 + len(cycle)] ** 2 - others[i - 1] ** 2
        likeness = products[i] / np.sqrt(np.float32(energy * max(other_energy + change, 1e-5 * other_energy) + 1e-30))
        mismatch[i if direction > 0 else count - 1 - i] = 1 - likeness
    for i in range(DIP_REACH, len(mismatch) - DIP_REACH):
        if mismatch[i - 1] > mismatch[i] <= mismatch[i + 1]:
            place, lowest = dip_bottom(mismatch, i)
            if 1 - lowest > best:
                best_lag, best = nearest + place, 1 - lowest
    return best_lag, best


@compiled(fastmath=True)
def _correlations(cycle: Array, samples: Array, lags: int) -> Array:
    """The products (lags,) of `cycle` with `samples` from each lag on. The compiler takes many lags at once."""
    products, whole = np.zeros(lags, np.float32), len(cycle) // _TERMS * _TERMS
    for start in range(0, whole, _TERMS):
        part, onward = cycle[start:], samples[start:]
        for lag in range(lags):
            total = products[lag]
            for j in range(_TERMS):
                total += part[j] * onward[j + lag]
            products[lag] = total
    for j in range(whole, len(cycle)):
        value, onward = cycle[j], samples[j:]
        for lag in range(lags):
            products[lag] += value * onward[lag]
    return products


@compiled(fastmath=True, error_model="numpy")
def _amplitude(samples: Array, position: float, period: float) -> float:
    """The RMS under a bell around a pulse. Unlike the peak sample, it does not depend on where the samples fall."""
    reach = max(2.0, _AMPLITUDE_REACH * period)
    energy = weight = 0.0
    for i in range(max(0, int(position - reach) + 1), min(len(samples), int(position + reach) + 1)):
        bell = (1 - ((i - position) / reach) ** 2) ** 4
        energy += bell * samples[i] ** 2
        weight += bell
    return np.sqrt(energy / weight)
