"""Cutting a signal into frames, finding the speech among them, and operations along a sequence of frames."""

import numpy as np

from speaker_age.hints import Array


def preemphasise(samples: Array, coefficient: float) -> Array:
    """y[n] = x[n] - a x[n-1], Osman's equation 1; the first sample is kept. (samples,) -> (samples,)."""
    result = np.empty_like(samples)
    result[:1] = samples[:1]
    np.multiply(samples[:-1], -coefficient, out=result[1:])
    result[1:] += samples[1:]
    return result


def split_frames(samples: Array, length: int, shift: int) -> Array:
    """Every whole frame, as a view. (samples,) -> (frames, length)."""
    if len(samples) < length:
        return np.empty((0, length), samples.dtype)
    count, step = (len(samples) - length) // shift + 1, samples.itemsize
    frames = np.ndarray((count, length), samples.dtype, np.ascontiguousarray(samples), strides=(shift * step, step))
    frames.flags.writeable = False
    return frames


def quick_mean(values: Array) -> Array:
    """Over the last axis, in under half the time that `mean` takes. (..., count) -> (...)."""
    return np.einsum("...i->...", values) / values.shape[-1]


def frame_power(samples: Array, length: int, shift: int) -> Array:
    """The mean square of each frame, without the recording's DC offset. (samples,) -> (frames,)."""
    frames = split_frames(samples - quick_mean(samples), length, shift)
    return np.vecdot(frames, frames) / length


def detect_speech(power: Array, speech_range: float) -> Array:
    """Which frames are speech: within `speech_range` dB of the loud ones, and clear of the background.

    Every level is relative to the recording's own, so gain changes nothing. (frames,) -> (frames,) of bool.
    """
    if not (loudest := power.max(initial=0)):
        return np.zeros(len(power), bool)
    levels = 10 * np.log10(np.maximum(power / loudest, 1e-12))
    ranked = np.sort(levels)
    background = ranked[len(ranked) // 20]
    # The 95th percentile ignores clicks; the second term takes over when a long recording is nearly all pause.
    loud = max(ranked[-1 - len(ranked) // 20], ranked[-min(20, len(ranked))] - 10)
    threshold = max(loud - speech_range, background + 0.3 * (loud - background))
    # A recording without pauses has no background to rise above.
    return (levels > min(threshold, loud - 6)) & (power > 0)


def deltas(features: Array, window: int) -> Array:
    """The regression slope over 2 `window` + 1 frames, Osman's equation 8; edges repeat. (frames, dims) -> same."""
    count = len(features)
    padded = features.take(np.arange(-window, count + window), axis=0, mode="clip")
    slope = padded[window + 1 :][:count] - padded[window - 1 :][:count]
    for n in range(2, window + 1):
        slope += n * (padded[window + n :][:count] - padded[window - n :][:count])
    return slope / (2 * sum(n * n for n in range(1, window + 1)))


def crop(features: Array, max_frames: int, position: str) -> Array:
    """At most `max_frames` consecutive frames (0 keeps all) from the beginning, middle or end. (frames, dims)."""
    spare = len(features) - max_frames
    if max_frames == 0 or spare <= 0:
        return features
    start = {"beginning": 0, "middle": spare // 2, "end": spare}[position]
    return features[start : start + max_frames]


def normalise(features: Array, method: str) -> Array:
    """Remove nothing, the utterance's mean, or its mean and variance. (frames, dims) -> same."""
    if method == "none":
        return features
    centred = features - np.full(len(features), 1 / len(features), features.dtype) @ features  # a quicker mean
    return centred if method == "mean" else centred / np.maximum(centred.std(axis=0), 1e-6)
