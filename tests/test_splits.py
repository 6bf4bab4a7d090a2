import random
from collections import Counter
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speaker_age.data.datadir import Utterance
from speaker_age.data.splits import hold_out, speaker_folds
from speaker_age.errors import UserError


def people(traits):
    """Three utterances for each (age, gender, class)."""
    return [
        Utterance(f"s{number}-{take}", "r", "/r", f"s{number}", age=age, gender=gender, label=label)
        for number, (age, gender, label) in enumerate(traits)
        for take in range(3)
    ]


def speakers(utterances):
    return {u.speaker for u in utterances}


TRAITS = st.tuples(st.none() | st.integers(5, 90), st.sampled_from([None, "f", "m"]), st.sampled_from([None, "A", "B"]))


@given(st.lists(TRAITS, min_size=5, max_size=40), st.integers(2, 5), st.integers())
def test_folds_share_out_whole_speakers_evenly_in_any_order(traits, count, seed):
    utterances = people(traits)
    folds = speaker_folds(utterances, count, seed)
    assert Counter(u for fold in folds for u in fold) == Counter(utterances)
    assert sum(len(speakers(fold)) for fold in folds) == len(traits)
    for kind in [None, *{trait[1:] for trait in traits}]:
        sizes = [len(speakers(u for u in fold if kind in (None, (u.gender, u.label)))) for fold in folds]
        assert max(sizes) - min(sizes) <= 1
    assert speaker_folds(utterances[::-1], count, seed) == folds


@given(st.lists(TRAITS, min_size=1, max_size=30), st.data())
def test_hold_out_takes_exactly_as_many_speakers_as_asked(traits, data):
    count = data.draw(st.integers(1, len(traits)))
    rest, held = hold_out(people(traits), count, 0)
    assert (len(speakers(held)), len(held), len(rest)) == (count, 3 * count, 3 * (len(traits) - count))
    assert not speakers(rest) & speakers(held)


def test_ages_are_balanced_and_the_seed_matters():
    rng = random.Random(0)
    utterances = people((rng.uniform(5, 85), "fm"[number % 2], None) for number in range(200))
    mean = fmean(u.age for u in utterances)
    parts = [
        part for seed in range(5) for part in (*speaker_folds(utterances, 5, seed), hold_out(utterances, 40, seed)[1])
    ]
    # The mean age of 40 speakers drawn blindly would have a standard deviation of over 3 years.
    assert all(abs(fmean(u.age for u in part) - mean) < 1 for part in parts)
    assert all(sum(u.gender == "f" for u in part) == 60 for part in parts)
    assert len({frozenset(speakers(part)) for part in parts}) == len(parts)


def test_too_few_speakers():
    with pytest.raises(UserError, match="3 folds of 2 speakers"):
        speaker_folds(people([(20, "f", None)] * 2), 3, 0)
