"""The level, range and movement of the pitch, and how periodic the voice is."""

from collections.abc import Callable

import numpy as np

from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array
from speaker_age.vectors.kind import Context, VectorKind

SHARES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


def quantiles(values: Array) -> Array:
    """np.quantile(values, SHARES), which on a few hundred values spends most of its time on checks."""
    return np.interp(SHARES * (len(values) - 1), np.arange(len(values)), np.sort(values))


def pitch_statistics(f0: Array, aperiodicity: Array) -> Array:
    """A pitch track, with 0 where unvoiced. (frames,), (frames,) -> (19,)."""
    voiced = f0 > 0
    log_f0 = np.log(np.where(voiced, f0, 1))
    steps = np.abs(np.diff(log_f0))[voiced[1:] & voiced[:-1]]
    if not len(steps):
        raise UnusableAudio("no voiced speech")
    level = quantiles(log_f0[voiced])
    movement, noise = (np.log(quantiles(values) + 1e-4) for values in (steps, aperiodicity[voiced]))
    return np.concatenate([level, np.delete(level - level[2], 2), movement, noise])


def _make(context: Context) -> Callable[[Array], Array]:
    from speaker_age.dsp.pitch import track_pitch  # brings in numba, which other vectors need not wait for

    own = context.settings.pitch
    return lambda samples: pitch_statistics(*track_pitch(samples, context.rate, own.pitch_min, own.pitch_max))


# A whisper has no pitch, yet its spectrum still tells of age.
PITCH = VectorKind("audio", _make, lambda _: 4 * len(SHARES) - 1, ("pitch",), fusion_weight=0.07, optional=True)
