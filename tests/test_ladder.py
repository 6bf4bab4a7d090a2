"""The mathematics under the general model."""

import numpy as np
import parselmouth
import pytest
from sklearn.linear_model import Ridge

from speaker_age.audio.simulation import as_child
from speaker_age.backends.answers import Answer, pooled
from speaker_age.backends.base import AGE, DOUBT
from speaker_age.data.datadir import Utterance
from speaker_age.data.splits import corpus_folds
from speaker_age.data.weights import example_weights
from speaker_age.dsp.synthesis import speak
from speaker_age.dsp.voice_change import resized, retimed
from speaker_age.errors import UserError
from speaker_age.models import median
from speaker_age.models.conformal import HeldOut, calibrate
from speaker_age.models.correction import fit_correction
from speaker_age.models.ridge import fit_linear
from speaker_age.settings import WeightSettings


def utterance(key, speaker, age=30, **labels):
    return Utterance(key, key, "", speaker, age=age, **labels)


@pytest.mark.parametrize("count", [20, 200])
def test_the_ridge_is_scikit_learns(count):
    rng = np.random.default_rng(0)
    vectors, targets, weights = rng.normal(3, 2, (count, 50)), rng.random((count, 3)), rng.random(count)
    machine = fit_linear(vectors, targets, weights, 0.5, standardise=True)
    oracle = Ridge(0.5).fit(machine.projection(vectors), targets, weights)
    np.testing.assert_allclose(machine(vectors + 1), oracle.predict(machine.projection(vectors + 1)), atol=1e-4)


def test_a_range_is_learnt_as_the_chance_of_being_older():
    rungs = np.arange(20.0, 51)
    [decade, exact] = median.encode_ranges(np.array([[30, 40], [35, 35]]), rungs)
    np.testing.assert_allclose(decade, np.clip((40 - (rungs[:-1] + 0.5)) / 10, 0, 1), atol=1e-9)
    np.testing.assert_allclose(exact, rungs[:-1] < 35)


def test_weights_follow_speakers_ages_corpora_and_the_simulated_share():
    def weights(utterances, *settings):
        return example_weights(utterances, WeightSettings(*settings))

    talkative = [utterance(f"a{n}", "a") for n in range(50)] + [utterance("b", "b")]
    assert weights(talkative)[:50].sum() < 2 * weights(talkative)[50]
    rare = [utterance(str(n), str(n)) for n in range(9)] + [utterance("old", "old", 80)]
    assert [weights(rare, exponent)[9] for exponent in (0, 1)] == pytest.approx([0.1, 0.5])
    pooled = [utterance("a", "a", corpus="x/en"), utterance("b", "b", corpus="y")]
    assert weights(pooled, 0, ("x:3",)) == pytest.approx([0.75, 0.25])
    assert weights([*rare, utterance("child", "0", 8, age_kind="simulated")], 0.5, (), 0.2)[10] == pytest.approx(0.2)


def test_folds_of_corpora_keep_each_part_whole():
    sizes = {"big/en": 6, "big/de": 3, "small": 2, "tiny": 1}
    utterances = [
        utterance(f"{name}{n}", f"{name}{n}", corpus=name) for name, size in sizes.items() for n in range(size)
    ]
    assert [{u.corpus for u in fold} for fold in corpus_folds(utterances, 2)] == [
        {"big/en"},
        {"big/de", "small", "tiny"},
    ]
    assert len(corpus_folds(utterances, 9)) == 4
    with pytest.raises(UserError, match="utt2corpus"):
        corpus_folds(utterances[:6], 2)


def errors_after_correction(speakers, offset, seed):
    rng = np.random.default_rng(seed)
    estimates, vectors = rng.uniform(20, 60, 2000), rng.normal(0, 0.1, (2000, 100))
    ages = estimates + offset + rng.laplace(0, 6, 2000)
    correction = fit_correction(estimates[:speakers], vectors[:speakers], ages[:speakers])
    return [np.abs(each - ages)[1000:].mean() for each in (estimates, correction(estimates, vectors))]


@pytest.mark.parametrize(("speakers", "harm"), [(2, 1.1), (10, 1.1), (100, 1.06), (1000, 1.04)])
def test_a_correction_does_little_harm_where_there_is_nothing_to_learn(speakers, harm):
    before, after = np.mean([errors_after_correction(speakers, 0, seed) for seed in range(10)], axis=0)
    assert after < harm * before


def test_a_correction_learns_an_offset():
    before, after = errors_after_correction(50, 12, 0)
    assert after < 0.6 * before


def test_what_was_learnt_from_the_old_leaves_a_child_alone():
    rng = np.random.default_rng(0)
    ages, vectors = rng.uniform(60, 85, 200), rng.normal(0, 0.1, (200, 100))
    correction = fit_correction(ages - 13 + rng.normal(0, 4, 200), vectors, ages)
    child, old = correction(np.array([9.0, 60.0]), vectors[:2])
    assert child == 9 and old > 68


def test_windows_that_disagree_add_doubt_on_their_side():
    def doubt(*ages):
        return pooled([Answer({AGE: np.array(age), DOUBT: np.array([3.0, 3.0])}, 5) for age in ages]).outputs[DOUBT]

    np.testing.assert_allclose(doubt(28, 28, 28), 3)
    down, up = doubt(10, 28, 28)
    assert down > 10 > up > 3


def test_a_large_corpus_does_not_outvote_the_others_in_calibration():
    rng, ones = np.random.default_rng(0), np.ones(10_200)
    corpora = np.r_[np.zeros(10_000), np.ones(200)]
    ages = 40 + rng.normal(0, 1 + 7 * corpora)
    low, high = calibrate(HeldOut(40 * ones, ages, ones, np.arange(10_200), ones > 0, None, corpora))(40 * ones, ones)
    assert np.mean(((low <= ages) & (ages <= high))[corpora == 1]) > 0.75


def praats_pitch(samples):
    hertz = parselmouth.Sound(samples.astype(float), 16000).to_pitch().selected_array["frequency"]
    return np.median(hertz[hertz > 0])


def test_retiming_keeps_the_pitch_and_resizing_changes_it():
    voice = speak(25, "f", 1, 0, 3, 16000)
    slow, small = retimed(voice, 16000, 0.6, 0, np.random.default_rng(0)), resized(voice, 16000, 1.25)
    assert len(slow) == pytest.approx(len(voice) / 0.6, rel=0.01)
    assert praats_pitch(slow) == pytest.approx(praats_pitch(voice), rel=0.02)
    assert praats_pitch(small) == pytest.approx(1.25 * praats_pitch(voice), rel=0.02)


def test_a_younger_simulated_child_has_a_higher_voice():
    voice, rng = speak(25, "f", 1, 0, 1.5, 16000), np.random.default_rng(0)
    children = [as_child(voice, 16000, rng) for _ in range(12)]
    pitches = [praats_pitch(samples) for samples, _ in children]
    assert min(pitches) > praats_pitch(voice)
    assert np.corrcoef(pitches, [sum(bounds) for _, bounds in children])[0, 1] < -0.8
