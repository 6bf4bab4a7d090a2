"""The guess that ignores the audio: the training median, which has the least absolute error of any constant."""

from dataclasses import dataclass

import numpy as np

from speaker_age.backends.base import AGE, Backend, Examples, Fit, Outputs, Vectors
from speaker_age.data.datadir import real
from speaker_age.settings import Settings


@dataclass(frozen=True)
class Constant:
    age: float

    def predict(self, vectors: Vectors) -> Outputs:
        return {AGE: np.array(self.age)}  # it has no vectors to count, so the caller broadcasts


def fit(examples: Examples, settings: Settings) -> Fit:
    median = float(np.median(Examples(real(examples.utterances), {}).ages))
    return Fit(Constant(median), f"the training median, {median:g} years")


CONSTANT = Backend(fit, Constant)
