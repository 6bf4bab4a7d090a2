"""The input of Osman's "feature + LSSVR" baseline."""

from collections.abc import Callable

import numpy as np

from speaker_age.dsp.frames import crop
from speaker_age.hints import Array
from speaker_age.vectors.kind import Context, VectorKind


def mean_and_deviation(features: Array) -> Array:
    """(frames, dims) -> (2 * dims,)."""
    return np.concatenate([features.mean(axis=0), features.std(axis=0)])


def _make(context: Context) -> Callable[[Array], Array]:
    length, position = context.settings.crop.max_frames, context.settings.crop.frame_position
    return lambda features: mean_and_deviation(crop(features, length, position))


POOLED = VectorKind("feats", _make, lambda settings: 6 * settings.features.num_ceps, ("crop",))
