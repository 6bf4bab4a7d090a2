"""How much each training example counts, so that neither a talkative speaker nor a common age rules the result."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from speaker_age.data.datadir import Utterance, real
from speaker_age.errors import UserError
from speaker_age.hints import Array
from speaker_age.settings import WeightSettings

USEFUL_UTTERANCES, UTTERANCE_EXPONENT = 4, 0.3  # four utterances of a speaker count one and a half times as much as one
AGE_SMOOTHING = 5  # years
RAREST = 25  # no age counts as more than this many times rarer than the commonest
AGES = np.arange(121)


def example_weights(utterances: Sequence[Utterance], settings: WeightSettings) -> Array:
    """Weights (utterances,) that sum to 1. An utterance may stand several times, once for each of its windows."""
    simulated = np.array([u.is_simulated for u in utterances])
    others, weights = real(utterances), np.zeros(len(utterances))
    weights[~simulated] = _by_age(_by_speaker(others), others, settings.age_weighting) * _by_corpus(others, settings)
    weights /= weights.sum()
    if simulated.any():
        weights *= 1 - settings.simulated_share
        weights[simulated] = settings.simulated_share / simulated.sum()
    return weights / weights.sum()


def corpus_factors(settings: WeightSettings) -> dict[str, float]:
    factors = {}
    for entry in settings.corpus_weights:
        name, _, text = entry.rpartition(":")
        if not name or not text.replace(".", "", 1).isdecimal() or not float(text):
            raise UserError(f"--corpus-weights: cannot read '{entry}'. Write CORPUS:WEIGHT, with a weight over 0.")
        factors[name] = float(text)
    return factors


def _by_speaker(utterances: Sequence[Utterance]) -> Array:
    rows = Counter(u.speaker for u in utterances)
    distinct = Counter(speaker for speaker, _ in {(u.speaker, u.id) for u in utterances})
    return np.array(
        [min(distinct[u.speaker], USEFUL_UTTERANCES) ** UTTERANCE_EXPONENT / rows[u.speaker] for u in utterances]
    )


def _by_age(weights: Array, utterances: Sequence[Utterance], exponent: float) -> Array:
    """Divided by a power of each age's density: 0 keeps the ages as they are, and 1 makes all equally common."""
    ages = np.array([u.age for u in utterances], float)
    histogram = np.bincount(np.rint(ages).astype(int), weights, len(AGES))
    density = np.exp(-0.5 * ((AGES[:, None] - AGES) / AGE_SMOOTHING) ** 2) @ histogram
    return weights / np.interp(ages, AGES, np.maximum(density, density.max() / RAREST)) ** exponent


def _by_corpus(utterances: Sequence[Utterance], settings: WeightSettings) -> Array:
    factors = corpus_factors(settings)
    return np.array([factors.get(utterance.whole_corpus, 1.0) for utterance in utterances])
