"""Degraded copies of a training window, from which a back end learns to hear the voice and not the recording."""

import zlib
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from speaker_age.audio.excerpts import Excerpt, conditioned, measured
from speaker_age.dsp.degradation import degrade, draw_degradations
from speaker_age.errors import UnusableAudio

COPY_SETTINGS = ("degradation", "random")


def degraded_copies(excerpt: Excerpt) -> Iterator[Excerpt]:
    """They depend on the seed and the window's id alone, so a fold or a cluster job makes the same ones."""
    settings, original, rate = excerpt.settings, excerpt.window, excerpt.rate
    for number in range(1, settings.degradation.degraded_copies + 1):
        rng = np.random.default_rng([settings.random.seed, number, zlib.crc32(original.id.encode())])
        samples = degrade(excerpt.samples, rate, draw_degradations(settings.degradation.degradations, rng), rng)
        window = original._replace(id=f"{original.id}#copy{number}", copy=number)
        with suppress(UnusableAudio):  # noise may leave too little of a short clip
            yield measured(window, conditioned(samples, rate, settings), rate, settings)
