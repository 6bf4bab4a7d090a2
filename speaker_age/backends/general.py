"""The general model as a back end: as it is, and adapted to the training speakers."""

from dataclasses import dataclass

import numpy as np

from speaker_age.backends.base import AGE, Backend, Examples, Fit, Outputs, Vectors, joined
from speaker_age.backends.ladder import Ladder
from speaker_age.hints import Array
from speaker_age.models.correction import Correction, fit_correction
from speaker_age.settings import Settings

MAX_SPEAKERS = 4096  # the time grows with the cube of their number


@dataclass(frozen=True)
class Adapted:
    general: Ladder
    correction: Correction

    def predict(self, vectors: Vectors) -> Outputs:
        outputs = self.general.predict(vectors)
        return outputs | {AGE: self.correction(outputs[AGE], self.general.machine.projection(joined(vectors)))}


def take(examples: Examples, settings: Settings) -> Fit:
    assert examples.start
    return Fit(examples.start, "the general model as it is")


def adapt(examples: Examples, settings: Settings) -> Fit:
    """One speaker's errors are alike, so it learns from the mean of each speaker at each age."""
    general = examples.start
    assert isinstance(general, Ladder)
    _, group = np.unique(np.column_stack([examples.speakers, examples.ages]), axis=0, return_inverse=True)
    order, counts = np.argsort(group.ravel()), np.bincount(group.ravel())

    def means(rows: Array) -> Array:
        return (np.add.reduceat(rows[order], np.cumsum(counts) - counts).T / counts).T

    kept = np.random.default_rng(0).permutation(len(counts))[:MAX_SPEAKERS]
    vectors = general.machine.projection(joined(examples.vectors))
    estimates = general.predict(examples.vectors)[AGE]
    correction = fit_correction(*(means(rows)[kept] for rows in (estimates, vectors, examples.ages)))
    return Fit(
        Adapted(general, correction), f"the general model, adapted to {len(np.unique(examples.speakers))} speakers"
    )


GENERAL = Backend(take, Ladder, gives_gender=True, knows_ranges=True, builds_on_general=True, learns=False)
ADAPTED = Backend(adapt, Adapted, gives_gender=True, builds_on_general=True)
