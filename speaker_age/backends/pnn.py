"""The PNN as the paper has it, on unscaled vectors; and scaled, with its width chosen on training speakers."""

from dataclasses import dataclass

import numpy as np

from speaker_age.backends.base import PROBABILITIES, Backend, Examples, Fit, Outputs, Vectors, joined
from speaker_age.backends.classifiers import best_setting
from speaker_age.hints import Array
from speaker_age.models.pnn import Patterns, arrange, log_scores, probabilities
from speaker_age.models.projection import Projection, fit_projection
from speaker_age.settings import Settings

# For vectors with a length of about 1. The first wins a tie.
STDS = (0.35, 0.5, 0.25, 0.7, 0.18, 1.0, 0.12, 0.08, 0.05)


@dataclass(frozen=True)
class Pnn:
    projection: Projection | None
    patterns: Patterns
    std: float

    def predict(self, vectors: Vectors) -> Outputs:
        inputs = self.projection(joined(vectors)) if self.projection else joined(vectors)
        return {PROBABILITIES: probabilities(self.patterns, inputs, self.std)}


def fit(examples: Examples, settings: Settings) -> Fit:
    std = settings.pnn.pnn_std
    return Fit(Pnn(None, arrange(joined(examples.vectors), examples.labels), std), f"std {std:g} on unscaled vectors")


def fit_tuned(examples: Examples, settings: Settings) -> Fit:
    projection = fit_projection(joined(examples.vectors), examples.mixed_units)
    std = best_setting(STDS, _classify, examples, projection, settings.random.seed, equal_priors=True)
    patterns = arrange(projection(joined(examples.vectors)), examples.labels)
    return Fit(Pnn(projection, patterns, std), f"std {std:g} on vectors scaled to a length of about 1")


def _classify(vectors: Array, labels: Array, inputs: Array) -> list[Array]:
    return list(np.unique(labels)[log_scores(arrange(vectors, labels), inputs, STDS).argmax(axis=2)])


PNN = Backend(fit, Pnn, settings=("pnn",), classifier=True)
PNN_TUNED = Backend(fit_tuned, Pnn, settings=("random",), classifier=True)
