"""The mathematics of the fusion: regression to the median, its kernel, and intervals over speakers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from speaker_age.backends.fusion import Mixture
from speaker_age.models import conformal, median
from speaker_age.models.projection import fit_projection


@given(st.lists(st.floats(1, 120), min_size=1, max_size=80), st.integers(0, 100))
def test_any_answers_decode_to_an_age_on_the_ladder_and_older_answers_to_no_younger_one(ages, seed):
    rungs = median.ladder(np.array(ages))
    answers = np.random.default_rng(seed).normal(0.5, 1, (10, len(rungs) - 1))
    decoded = median.decode(answers, rungs)
    assert (decoded >= min(ages) - 1e-9).all() and (decoded <= max(ages) + 1e-9).all()
    assert (median.decode(answers + 0.1, rungs) >= decoded - 1e-9).all()
    np.testing.assert_allclose(median.decode(median.encode(rungs, rungs), rungs), rungs)


def test_the_mean_of_the_codes_decodes_to_the_median_not_the_mean():
    rng = np.random.default_rng(0)
    ages = np.concatenate([rng.uniform(6, 10, 700), rng.uniform(50, 70, 300)])
    rungs = median.ladder(ages)
    [decoded] = median.decode(median.encode(ages, rungs).mean(axis=0)[None], rungs)
    assert decoded == pytest.approx(np.median(ages), abs=0.3)
    assert ages.mean() > 20


def test_distances_are_the_weighted_sum_of_each_kinds_own():
    rng = np.random.default_rng(0)
    vectors, weights = {"a": rng.normal(5, 100, (50, 30)), "b": rng.normal(0, 0.01, (50, 2))}, {"a": 3, "b": 1}
    mixed = Mixture({kind: fit_projection(own, False) for kind, own in vectors.items()}, weights)(vectors)
    expected = sum(weights[k] / 4 * np.sum((v[0] - v[1]) ** 2) / v.var(axis=0).sum() for k, v in vectors.items())
    assert np.sum((mixed[0] - mixed[1]) ** 2) == pytest.approx(expected, rel=1e-4)


def test_intervals_hold_for_a_new_speaker_when_each_speakers_errors_are_alike():
    rng, speakers = np.random.default_rng(0), np.repeat(np.arange(30), 20)
    ends = [conformal.upper_end(rng.normal(size=30)[speakers] + rng.normal(0, 0.1, 600), speakers) for _ in range(400)]
    assert 0.025 < norm.sf(ends, scale=1.005).mean() < 0.053
