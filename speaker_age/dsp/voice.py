"""The 30 voice features of Badr and Abdul-Hassan 2022."""

import numpy as np

from speaker_age.dsp.centroids import mean_centroids
from speaker_age.dsp.pitch import track_pitch
from speaker_age.dsp.pulses import find_pulses, measure_jitter, measure_shimmer
from speaker_age.errors import UnusableAudio
from speaker_age.hints import Array

_CLEAR_APERIODICITY, _CLEAR_FRAMES = 0.15, 3
_LASTING_SHARE = 0.2


def voice_features(
    samples: Array, rate: int, f0_min: float = 75, f0_max: float = 500, jitter: str = "local", shimmer: str = "local"
) -> Array:
    """F0 mean, F0 deviation, jitter, shimmer and 26 centroid means (30,) of mono `samples` (samples,).

    `jitter` is "local" or "absolute", `shimmer` "local" or "db". Audio with too little voice raises UnusableAudio.
    """
    f0, aperiodicity = track_pitch(samples, rate, f0_min, f0_max)
    voiced = f0[f0 > 0]
    # Rumble and hiss look faintly periodic now and then; a voice is either clear somewhere or present for long.
    clear_frames = np.count_nonzero(aperiodicity[f0 > 0] < _CLEAR_APERIODICITY)
    if len(voiced) < 2 or (clear_frames < _CLEAR_FRAMES and len(voiced) < _LASTING_SHARE * len(f0)):
        raise UnusableAudio(f"no voicing between {f0_min:g} and {f0_max:g} Hz")
    pulses = find_pulses(samples, rate, f0)
    source = voiced.mean(), voiced.std(ddof=1), measure_jitter(pulses, jitter), measure_shimmer(pulses, shimmer)
    return np.concatenate([source, mean_centroids(samples, rate)])
