"""The mathematics of the fusion: regression to the median, its kernel, and intervals over speakers."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from speaker_age.backends.base import Examples
from speaker_age.backends.fusion import FUSION, Mixture
from speaker_age.data.datadir import Utterance
from speaker_age.files import conf
from speaker_age.models import conformal, median
from speaker_age.models.projection import fit_projection
from speaker_age.models.rows import Rows
from speaker_age.settings import Settings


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
    ends = [
        conformal.upper_end(rng.normal(size=30)[speakers] + rng.normal(0, 0.1, 600), np.full(600, 1 / 20))
        for _ in range(400)
    ]
    assert 0.025 < norm.sf(ends, scale=1.005).mean() < 0.053


def test_a_perfect_predictor_is_close_at_rare_ages_too():
    rng = np.random.default_rng(0)
    ages = np.r_[rng.integers(18, 40, 380), rng.integers(40, 80, 20)].astype(float)
    rungs = median.ladder(ages)
    assert np.abs(median.decode(median.encode(ages, rungs), rungs) - ages).max() < 0.7


def simulated_errors(rng, speakers, seconds):
    """Each speaker has an error of their own, and each clip one that shrinks with its length."""
    return rng.normal(0, 4, speakers.max() + 1)[speakers] + rng.normal(0, 5, len(seconds)) / np.sqrt(seconds)


def calibrated(rng, count, each, long_clips=0):
    speakers, seconds = np.repeat(np.arange(count), each), rng.uniform(1, 5, count * each)
    seconds[rng.permutation(len(seconds))[:long_clips]] = 300
    predicted = rng.uniform(30, 50, count)[speakers]
    ages = predicted + simulated_errors(rng, speakers, seconds)
    return conformal.calibrate(conformal.HeldOut(predicted, ages, seconds, speakers, np.ones(len(ages), bool)))


def coverage(intervals, rng, seconds):
    predicted, lengths = rng.uniform(30, 50, 4000), np.full(4000, seconds)
    ages = predicted + simulated_errors(rng, np.arange(4000), lengths)
    low, high = intervals(predicted, lengths)
    return np.mean((low <= ages) & (ages <= high))


@pytest.mark.parametrize("long_clips", [0, 1, 200, 1200])
@pytest.mark.parametrize("seconds", [2.0, 300.0, 3600.0])
def test_a_speakers_own_error_never_averages_out(long_clips, seconds):
    rng = np.random.default_rng(0)
    assert 0.87 < np.mean([coverage(calibrated(rng, 120, 20, long_clips), rng, seconds) for _ in range(10)]) < 0.97


@pytest.mark.parametrize("each", [1, 10])
@pytest.mark.parametrize("speakers", [9, 12, 18, 19, 30])
def test_few_speakers_give_intervals_that_hold(speakers, each):
    rng = np.random.default_rng(0)
    assert np.mean([coverage(calibrated(rng, speakers, each), rng, 3.0) for _ in range(200)]) > 0.88


def children_among_the_young(rng, count):
    """A fifth of the voices that sound under 25 are children's. Other errors are Gaussian."""
    predicted, ones = rng.uniform(18, 70, count), np.ones(count)
    is_child = (predicted < 25) & (rng.random(count) < 0.2)
    ages = np.where(is_child, rng.uniform(6, 12, count), predicted + rng.normal(0, 3, count)).round()
    return conformal.HeldOut(predicted, ages, ones, np.arange(count), ones > 0)


def test_with_many_speakers_only_a_voice_that_may_be_a_childs_reaches_into_childhood():
    rng = np.random.default_rng(0)
    intervals, new = conformal.calibrate(children_among_the_young(rng, 3000)), children_among_the_young(rng, 5000)
    low, high = intervals(new.predicted, new.seconds)
    assert np.mean((low <= new.ages) & (new.ages <= high)) == pytest.approx(0.9, abs=0.025)
    assert low[new.predicted < 23].max() < 13
    assert np.mean((high - low)[new.predicted > 40]) == pytest.approx(2 * 3 * norm.isf(0.05), abs=1.5)
    assert intervals(new.predicted[0], new.seconds[0]) == pytest.approx((low[0], high[0]))


@pytest.mark.parametrize("count", [40, 3000])
def test_the_probability_never_rises_with_the_threshold(count):
    held_out = children_among_the_young(np.random.default_rng(0), count)
    intervals, known = conformal.calibrate(held_out), (held_out.predicted[:40], held_out.seconds[:40])
    assert np.diff([intervals.at_least(age, *known) for age in np.arange(0, 120, 0.25)], axis=0).max() < 1e-12


def test_the_offset_of_a_corpus_that_was_left_out_does_not_move_the_probabilities_away_from_the_estimate():
    rng, ones = np.random.default_rng(0), np.ones(900)
    predicted, corpora = np.r_[rng.uniform(11, 17, 150), rng.uniform(20, 70, 750)], np.arange(900) // 150
    ages = predicted + np.where(corpora == 0, -4 + rng.normal(0, 1, 900), rng.normal(0, 6, 900))
    held_out = conformal.HeldOut(predicted, ages, ones, np.arange(900), ones > 0)
    same, other = (
        conformal.calibrate(each).at_least(14, np.array(14.0), np.array(1.0))
        for each in (held_out, held_out._replace(corpora=corpora))
    )
    assert same < 0.05 and 0.2 < other < 0.6  # its share of the offset of all the errors remains


def test_too_few_give_none():
    assert calibrated(np.random.default_rng(0), 8, 20) is None


def test_an_interval_reaches_where_the_back_end_doubts():
    rng = np.random.default_rng(0)
    doubt, predicted, ones = rng.uniform(1, 10, (2000, 2)), np.full(2000, 40.0), np.ones(2000)
    steps = rng.normal(size=2000)
    ages = predicted + steps * np.where(steps < 0, *doubt.T)
    held_out = conformal.HeldOut(predicted, ages, ones, np.arange(2000), ones > 0, doubt)
    low, high = conformal.calibrate(held_out)(predicted, ones, doubt)
    np.testing.assert_allclose(np.c_[40 - low, high - 40] / doubt, norm.isf(0.05), rtol=0.08)


def test_training_never_holds_all_the_vectors():
    rng = np.random.default_rng(0)
    ages = rng.uniform(5, 80, 40_000)
    vectors = (ages[:, None] / 20 + rng.normal(size=(len(ages), 1000))).astype(np.float32)
    utterances = [Utterance(f"u{n}", f"s{n % 50}", f"u{n}", "", age=age) for n, age in enumerate(ages)]
    on_disk = Examples(utterances, {"supervector": Rows(vectors.shape, vectors.__getitem__)})
    tracemalloc.start()
    model = FUSION.fit(on_disk, conf.with_values(Settings(), {"max_exact": 64})).model
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.nbytes / 2
    assert np.abs(model.predict({"supervector": vectors[:500]})["age"] - ages[:500]).mean() < 3
