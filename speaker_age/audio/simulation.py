"""Children's voices made from young women's. Open corpora hold few children, and those from one place.

A child's vocal tract and vocal folds are smaller than a woman's by about the same factor, so a recording that is played
faster has roughly a child's formants and pitch. The pace is then set at random, as it is for other degraded copies,
so that neither the speed nor the marks of its change give an age away.
"""

import numpy as np

from speaker_age.data.datadir import Utterance
from speaker_age.dsp.voice_change import at_random_pace, resized
from speaker_age.hints import Array

SOURCE_AGES = (16, 35)
CHILD_AGES = (4.5, 12.5)
SIZE_BY_AGE = ((4, 6, 8, 10, 12, 14), (1.36, 1.28, 1.21, 1.14, 1.08, 1.03))  # a child's formants over a woman's
SIZE_SPREAD = 0.02
AGE_REACH = 1.5  # years; the age of such a voice is only known to be within this
UNCHANGED_PACE = 0.2  # the share of children who keep the speed that the resizing gives


def can_become_child(utterance: Utterance) -> bool:
    young = utterance.age is not None and SOURCE_AGES[0] <= utterance.age <= SOURCE_AGES[1]
    return young and utterance.gender == "f" and not utterance.is_simulated


def as_child(samples: Array, rate: int, rng: np.random.Generator) -> tuple[Array, tuple[float, float]]:
    """(samples,) -> the child's samples, and the bounds of its age."""
    age = round(rng.uniform(*CHILD_AGES), 1)
    ratio = float(np.interp(age, *SIZE_BY_AGE)) * rng.lognormal(0, SIZE_SPREAD)
    samples = resized(samples, rate, ratio)
    if rng.random() > UNCHANGED_PACE:
        samples = at_random_pace(samples, rate, rng, present=ratio)
    return samples, (round(age - AGE_REACH, 1), round(age + AGE_REACH, 1))
