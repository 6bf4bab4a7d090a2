"""Badr's 30 voice features: F0 mean and deviation, jitter, shimmer and 26 sub-band centroids."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from speaker_age.hints import Array
from speaker_age.vectors.kind import Context, VectorKind


def _make(context: Context) -> Callable[[Array], Array]:
    from speaker_age.dsp.voice import voice_features  # brings in numba, which other vectors need not wait for

    return partial(voice_features, rate=context.rate, **asdict(context.settings.voice))


VOICE = VectorKind("audio", _make, lambda _: 30, ("voice",))
