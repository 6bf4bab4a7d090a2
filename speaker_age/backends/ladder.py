"""A linear machine that answers "is this speaker older than q?" for a ladder of ages, from childhood to old age.

It suits pooled corpora: it weighs examples, takes decades and ranges as ranges, and keeps no speaker's vector.
"""

from dataclasses import dataclass

import numpy as np

from speaker_age.backends.base import AGE, DOUBT, FEMALE, Backend, Examples, Fit, Outputs, Vectors, joined
from speaker_age.data.weights import example_weights
from speaker_age.hints import Array
from speaker_age.models import median
from speaker_age.models.ridge import Linear, fit_linear
from speaker_age.settings import Settings

DOUBT_SHARE = 0.15  # further out, a ladder's answers are too noisy to say how far a speaker's age may be


def ladder_outputs(answers: Array, rungs: Array, sharpness: float, doubt_share: float) -> Outputs:
    """From (n, rungs - 1) answers for the gaps between rungs. A further column, if there is one, says FEMALE."""
    older, female = np.hsplit(answers, [len(rungs) - 1])
    low, age, high = (median.decode(older, rungs, sharpness, share) for share in (doubt_share, 0.5, 1 - doubt_share))
    outputs = {AGE: age, DOUBT: np.column_stack([age - low, high - age]) + 0.5}  # labels are whole years
    return outputs | {FEMALE: female[:, 0].clip(0, 1)} if female.size else outputs


@dataclass(frozen=True)
class Ladder:
    machine: Linear
    rungs: Array
    sharpness: float
    doubt_share: float

    def predict(self, vectors: Vectors) -> Outputs:
        return ladder_outputs(self.machine(joined(vectors)), self.rungs, self.sharpness, self.doubt_share)


def fit(examples: Examples, settings: Settings) -> Fit:
    rungs, ridge = median.life_ladder(examples.ages), settings.ladder.ladder_ridge
    older = median.encode_ranges(np.array([utterance.age_bounds for utterance in examples.utterances]), rungs)
    # The copies of an utterance share its weight, so the ridge means the same for any number of them.
    weights = example_weights(examples.utterances, settings.weights) * len(examples.each_once().utterances)
    targets = np.hstack([older, examples.female])
    machine = fit_linear(joined(examples.vectors), targets, weights, ridge, examples.mixed_units)
    return Fit(Ladder(machine, rungs, median.SHARPNESS, DOUBT_SHARE), f"{len(rungs)} rungs, ridge {ridge:g}")


LADDER = Backend(fit, Ladder, settings=("ladder", "weights"), gives_gender=True, knows_ranges=True)
