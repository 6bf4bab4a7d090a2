"""F0 by YIN (de Cheveigné and Kawahara 2002), with voicing and octave chosen along the cheapest path through time.

The difference function is summed once for each 5 ms cell of an 8 kHz copy; a frame is a weighted sum of its cells.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import soxr

from speaker_age.compiled import compiled
from speaker_age.errors import UnusableAudio, UserError
from speaker_age.hints import Array

FRAME_SECONDS = 0.025
FRAMES_PER_SECOND = 100
BLOCK_FRAMES = 1000
LOWEST_F0, HIGHEST_F0 = 40, 1000
DIP_REACH = 4

_RATE = 8000
_CELL = _RATE // FRAMES_PER_SECOND // 2
_MARGIN_FRAMES = 7  # holds half a frame's span and one period at the lowest F0
_CANDIDATES = 5
LAGS_AT_ONCE = 8  # in a vector register; left-over lags would each take as long as eight
_SLACK = 1.01  # a voice right at a limit of the range is held there, rather than dropped or halved
# Takes out what lies close to 4 kHz, which no short filter can interpolate.
_SMOOTHING = np.array([-0.0625, 0.25, 0.625, 0.25, -0.0625], np.float32)
# A windowed sinc for the value halfway between the middle two of eight samples.
_HALFWAY = np.array([-0.0105, 0.0505, -0.1585, 0.6185, 0.6185, -0.1585, 0.0505, -0.0105], np.float32)

# What a path pays, in units of aperiodicity.
_UNVOICED_COST = 0.55
_LOW_PITCH_COST = 0.01  # for each octave down, since every multiple of a period is a period too
_JUMP_COST = 0.35  # for each octave between neighbouring frames
_SWITCH_COST = 0.17  # for each start or end of voicing
_QUIET_LEVEL = 0.022  # RMS as a share of the peak sample; below it, unvoiced frames get cheaper
# Under this level, an unvoiced frame saves more than two switches cost, so no pitch need be sought.
_SILENT_LEVEL = _QUIET_LEVEL * (1 - (_UNVOICED_COST + 2 * _SWITCH_COST) / 2)
_NEVER = 1e30


class PitchTrack(NamedTuple):
    """Frame i is centred (i + 0.5) / FRAMES_PER_SECOND seconds into the audio."""

    f0: Array  # (frames,) in Hz, 0 where unvoiced
    aperiodicity: Array  # (frames,) 0 for an exactly periodic sound, from about 0.6 to 1 for noise, 1 if very faint


def track_pitch(samples: Array, rate: int, f0_min: float = 75, f0_max: float = 500) -> PitchTrack:
    """F0 and aperiodicity for each whole 10 ms of `samples` (samples,), whatever their gain and offset."""
    if not LOWEST_F0 <= f0_min < f0_max <= HIGHEST_F0:
        raise UserError(f"cannot seek F0 from {f0_min} to {f0_max} Hz; use a range within {LOWEST_F0}-{HIGHEST_F0} Hz")
    frames = len(samples) * FRAMES_PER_SECOND // rate
    if frames == 0:
        return PitchTrack(np.zeros(0), np.ones(0))
    offset, peak = offset_and_peak(samples)
    blocks = []
    for first in range(0, frames, BLOCK_FRAMES):
        count = min(BLOCK_FRAMES, frames - first)
        start = (first - _MARGIN_FRAMES) * rate // FRAMES_PER_SECOND
        stop = (first + count + _MARGIN_FRAMES) * rate // FRAMES_PER_SECOND
        piece = np.zeros(stop - start, np.float32)
        inside = samples[max(start, 0) : stop]
        np.subtract(inside, offset, out=piece[max(-start, 0) :][: len(inside)], casting="same_kind")
        piece *= 1 / peak
        blocks.append(_candidates(piece, rate, count, float(f0_min), float(f0_max)))
    f0s, depths, levels = map(np.concatenate, zip(*blocks, strict=True))
    path = _cheapest_path(f0s, depths, levels)
    chosen = np.arange(frames), path
    return PitchTrack(f0s[chosen].astype(float), np.where(path > 0, depths[chosen], depths.min(axis=1)).astype(float))


def offset_and_peak(samples: Array) -> tuple[float, float]:
    """The value at which the signal rests, and the largest distance from it (1 for a constant signal)."""
    lowest, highest = float(samples.min()), float(samples.max())
    if not np.isfinite(highest - lowest):
        raise UnusableAudio("some samples are not finite numbers")
    # The mean would not do: lopsided pulses shift it. A few thousand samples fix the median well enough.
    ranked = np.sort(samples[:: 1 + len(samples) // 4000])
    offset = (float(ranked[len(ranked) // 2]) + float(ranked[(len(ranked) - 1) // 2])) / 2
    return offset, max(highest - offset, offset - lowest) or 1.0


@compiled(fastmath=True, error_model="numpy")
def dip_bottom(curve: Array, index: int) -> tuple[float, float]:
    """The fractional index and the value of the local minimum at `index`, which needs DIP_REACH values on each side.

    A bright voice's dips are too narrow for a parabola through whole lags: it would misplace them, and make one at a
    multiple of the period look deeper. So the values halfway to the neighbours are interpolated first.
    """
    left = right = np.float32(0)
    for tap in range(len(_HALFWAY)):
        left += _HALFWAY[tap] * curve[index - DIP_REACH + tap]
        right += _HALFWAY[tap] * curve[index - DIP_REACH + tap + 1]
    place, before, here, after = float(index), left, curve[index], right
    if left < min(here, right):
        place, before, here, after = index - 0.5, curve[index - 1], left, curve[index]
    elif right < here:
        place, before, here, after = index + 0.5, curve[index], right, curve[index + 1]
    shift = 0.5 * (before - after) / (before - 2 * here + after + 1e-30)
    return place + shift / 2, here - 0.25 * (before - after) * shift


def _candidates(piece: Array, rate: int, frames: int, f0_min: float, f0_max: float) -> tuple[Array, Array, Array]:
    """F0s and aperiodicities (frames, 1 + candidates) and RMS levels (frames,) of a block between its margins."""
    weights = _cell_weights(f0_min)
    cells = 2 * (frames - 1) + len(weights)
    edges = (2 * _MARGIN_FRAMES + 1 - len(weights) // 2 + np.arange(cells + 1)) * _CELL
    narrow = piece if rate == _RATE else soxr.resample(piece, rate, _RATE)
    taper, smooth = weights[:, 0].copy(), _smoothed(narrow)
    power, (mean, square) = _moments(piece, edges * rate // _RATE, taper)[1], _moments(smooth, edges, taper)
    f0s, depths = _dips(smooth, edges, weights, square - mean**2, power > _SILENT_LEVEL**2, f0_min, f0_max)
    # What lies above the narrow band counts as aperiodic, or the faint remains of a fricative would pass for a voice.
    narrow_share = np.minimum(1, _moments(narrow, edges, taper)[1] / (power + 1e-20))
    return f0s, 1 - (1 - depths) * narrow_share[:, None], np.sqrt(power)


@cache
def _cell_weights(f0_min: float) -> Array:
    """Weights (cells, lags) that sum to one for each lag: a Hann taper on both samples of every compared pair."""
    # A frame has to hold nearly two periods, so it grows when the floor is set low.
    span = _RATE * (max(FRAME_SECONDS, 1.8 / f0_min) + 1 / f0_min)
    reach = round(span / 2 / _CELL)
    centres = (np.arange(-reach, reach)[:, None] + 0.5) * _CELL
    lags = np.arange(int(_SLACK * _RATE / f0_min) + 2 + DIP_REACH)
    early, late = (np.cos(np.pi * np.clip(times / span, -0.5, 0.5)) for times in (centres, centres + lags))
    weights = (early * late) ** 2
    return (weights / weights.sum(axis=0)).astype(np.float32)


@compiled(fastmath=True)
def _smoothed(samples: Array) -> Array:
    """(samples,) -> (samples,). The ends, which lie in the margins, are 0."""
    result = np.zeros_like(samples)
    inner = result[len(_SMOOTHING) // 2 :]
    for i in range(len(samples) - len(_SMOOTHING) + 1):
        total = np.float32(0)
        for tap in range(len(_SMOOTHING)):
            total += _SMOOTHING[tap] * samples[i + tap]
        inner[i] = total
    return result


@compiled(fastmath=True, error_model="numpy")
def _moments(samples: Array, edges: Array, taper: Array) -> Array:
    """The mean and mean square (2, frames) of (samples,) under `taper` (cells in a frame,), given all cells' edges."""
    cells = np.empty((2, len(edges) - 1), np.float32)
    for cell in range(len(edges) - 1):
        own, total, squares = samples[edges[cell] : edges[cell + 1]], np.float32(0), np.float32(0)
        for j in range(len(own)):
            total, squares = total + own[j], squares + own[j] * own[j]
        cells[0, cell], cells[1, cell] = total / len(own), squares / len(own)
    moments = np.zeros((2, (len(edges) + 1 - len(taper)) // 2), np.float32)
    for frame in range(moments.shape[1]):
        for cell in range(len(taper)):
            moments[0, frame] += taper[-1 - cell] * cells[0, 2 * frame + cell]
            moments[1, frame] += taper[-1 - cell] * cells[1, 2 * frame + cell]
    return moments


@compiled(fastmath=True)
def _cell_differences(samples: Array, starts: Array, needed: Array, lags: int) -> Array:
    """Mean squared differences (cells, lags) between the samples of each `needed` cell and those `lag` later."""
    lags += -lags % LAGS_AT_ONCE
    differences = np.empty((len(needed), lags), np.float32)
    for cell in np.flatnonzero(needed):
        # Indices that cannot be negative and a cell of constant size let the compiler take many lags at once.
        onward = samples[starts[cell] :]
        for lag in range(lags):
            total = np.float32(0)
            for j in range(_CELL):
                gap = onward[j] - onward[j + lag]
                total += gap * gap
            differences[cell, lag] = total / np.float32(_CELL)
    return differences


@compiled(fastmath=True, error_model="numpy")
def _dips(
    samples: Array, edges: Array, weights: Array, variances: Array, audible: Array, f0_min: float, f0_max: float
) -> tuple[Array, Array]:
    """F0s and depths (frames, 1 + candidates) of the best dips in each audible frame's normalised difference function.

    Column 0 stands for no pitch. Like any column left unfilled, it has an F0 of 0 and a depth of 1.
    """
    cells, lags = weights.shape
    frames, needed = len(variances), np.zeros(len(edges) - 1, np.bool_)
    for frame in np.flatnonzero(audible):
        needed[2 * frame : 2 * frame + cells] = True
    cell_differences = _cell_differences(samples, edges, needed, lags)
    f0s = np.zeros((frames, 1 + _CANDIDATES), np.float32)
    depths = np.ones((frames, 1 + _CANDIDATES), np.float32)
    costs = np.empty(1 + _CANDIDATES, np.float32)
    difference = np.empty(lags, np.float32)
    for frame in np.flatnonzero(audible):
        difference[:] = 0
        for cell in range(cells):
            own, weight = cell_differences[2 * frame + cell], weights[cell]
            for lag in range(lags):
                difference[lag] += weight[lag] * own[lag]
        # Rumble makes YIN's cumulative mean too small, so it is held at or above what an aperiodic frame would give.
        floor = max(2 * variances[frame], 1e-20)
        costs[:] = _NEVER
        cumulative = 0.0
        for lag in range(1, lags - DIP_REACH):
            cumulative += difference[lag]
            if lag < DIP_REACH or not difference[lag - 1] > difference[lag] <= difference[lag + 1]:
                continue
            period, lowest = dip_bottom(difference, lag)
            f0, depth = _RATE / period, max(lowest, 0.0) / max(cumulative / lag, floor)
            if f0_min / _SLACK <= f0 <= f0_max * _SLACK and depth < 1:
                f0 = min(max(f0, f0_min), f0_max)
                worst = 1
                for column in range(2, len(costs)):
                    if costs[column] > costs[worst]:
                        worst = column
                cost = depth - _LOW_PITCH_COST * np.log2(f0)
                if cost < costs[worst]:
                    costs[worst], f0s[frame, worst], depths[frame, worst] = cost, f0, depth
    return f0s, depths


@compiled(fastmath=True)
def _cheapest_path(f0s: Array, depths: Array, levels: Array) -> Array:
    """The column (frames,) to take in each frame, by the Viterbi algorithm."""
    frames, columns = f0s.shape
    came_from = np.zeros((frames, columns), np.int8)
    totals, last_totals = np.zeros(columns), np.zeros(columns)
    octaves, last_octaves = np.zeros(columns), np.zeros(columns)
    for frame in range(frames):
        totals, last_totals, octaves, last_octaves = last_totals, totals, last_octaves, octaves
        for column in range(columns):
            totals[column] = _NEVER
            if column == 0:
                own = _UNVOICED_COST - 2 * max(0.0, 1 - levels[frame] / _QUIET_LEVEL)
            elif f0s[frame, column] > 0:
                octaves[column] = np.log2(f0s[frame, column] / 500)
                own = depths[frame, column] - _LOW_PITCH_COST * octaves[column]
            else:
                continue
            for last in range(columns):
                if column and last:
                    move = _JUMP_COST * abs(octaves[column] - last_octaves[last])
                else:
                    move = _SWITCH_COST * (column != last)
                if last_totals[last] + move + own < totals[column]:
                    totals[column], came_from[frame, column] = last_totals[last] + move + own, last
    path = np.empty(frames, np.int8)
    path[-1] = totals.argmin()
    for frame in range(frames - 1, 0, -1):
        path[frame - 1] = came_from[frame, path[frame]]
    return path
